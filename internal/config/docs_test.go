package config

import (
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/docgen"
)

func TestDocsListEveryKey(t *testing.T) {
	table := docgen.NewTable("Key", "What it does")
	addKeys(t, table, reflect.TypeFor[Config](), "")
	docgen.Check(t, "docs/configuration.md", "keys", table.String())
}

// initial matches what a key has in lower case: "M" in MaxAge, and "CPU" in CPUDuration.
var initial = regexp.MustCompile(`^(CPU|.)`)

// addKeys describes each field by its comment, and checks that the file has such a key.
func addKeys(t *testing.T, table *docgen.Table, section reflect.Type, prefix string) {
	t.Helper()
	for i, field := range docgen.Fields(t, "internal/config/config.go", section.Name()) {
		key := prefix + initial.ReplaceAllStringFunc(field.Name, strings.ToLower)
		if inner := section.Field(i).Type; inner.Kind() == reflect.Struct {
			addKeys(t, table, inner, key+".")
			continue
		}
		meaning, described := strings.CutPrefix(field.Comment, field.Name+" ")
		if _, err := Parse([]byte(strings.ReplaceAll(key, ".", ":\n ") + ":")); err != nil || !described {
			t.Fatalf("%s needs a comment and a reader: %v", key, err)
		}
		table.Add(docgen.Code(key), strings.ToUpper(meaning[:1])+meaning[1:])
	}
}
