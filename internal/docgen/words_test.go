package docgen_test

import (
	"go/scanner"
	"go/token"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/docgen"
)

// plainWords gives, for each word that Kubernetes users would stumble over, the one that they know.
var plainWords = map[string]string{
	"folders?":           "directory",
	"ledgers?":           "CPU accounting",
	"book(s|ed|ing)?":    "attribute",
	"abilit(y|ies)":      "check, or data source",
	"tell(s|ing)?|told":  "report, or show",
	"rights":             "RBAC permissions",
	"sight":              "visibility",
	"mend(s|ed|ing)?":    "fix",
	"deaths?":            "termination",
	"calm":               "steady state",
	"ceilings?":          "limit, or node capacity",
	"born|scene|cramped": "a literal word",
}

var (
	// promised matches the uses of a released name, such as a JSON field or a label, that are not prose.
	promised = regexp.MustCompile("`(abilit(y|ies))`|\\.abilit(y|ies)|ability!~|, ability\\)|\\{\\{ability\\}\\}|json:\"abilities")
	// script matches a comment or a string of JavaScript, and code what a template string computes.
	script = regexp.MustCompile("(?s)/\\*.*?\\*/|//[^\n]*|\"(?:[^\"\\\\\n]|\\\\.)*\"|`[^`]*`")
	code   = regexp.MustCompile(`\$\{.*?\}`)
)

func TestUsersReadPlainWords(t *testing.T) {
	houseWords := slices.Sorted(maps.Keys(plainWords))
	house := regexp.MustCompile(`(?i)\b(` + strings.Join(houseWords, "|") + `)\b`)
	for _, name := range shipped(t) {
		for _, text := range prose(name, docgen.Read(t, name)) {
			for _, word := range house.FindAllString(promised.ReplaceAllString(text, ""), -1) {
				i := slices.IndexFunc(houseWords, func(pattern string) bool { return regexp.MustCompile(`(?i)^(` + pattern + `)$`).MatchString(word) })
				t.Errorf("%s: for %q, write %s: %.200s", name, word, plainWords[houseWords[i]], strings.TrimSpace(text))
			}
		}
	}
}

// prose returns the parts of a file that a user may read: a program's strings of several words, and all of anything else.
func prose(name, source string) (texts []string) {
	switch path.Ext(name) {
	case ".go":
		var s scanner.Scanner
		s.Init(token.NewFileSet().AddFile(name, -1, len(source)), []byte(source), nil, 0)
		for _, kind, text := s.Scan(); kind != token.EOF; _, kind, text = s.Scan() {
			if kind == token.STRING && strings.Contains(text, " ") {
				texts = append(texts, text)
			}
		}
	case ".js":
		for _, text := range script.FindAllString(source, -1) {
			if text[0] != '/' {
				texts = append(texts, code.ReplaceAllString(text, ""))
			}
		}
	case ".css", ".sql":
	default:
		texts = strings.Split(source, "\n")
	}
	return texts
}
