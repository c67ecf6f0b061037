package sidecar

import (
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// marker is in every part of a planted secret, so that one that is cut in two is still found. No digest or ID has it.
const marker = "zq9zq"

// A planter puts secrets that look like names into pkg/attribute's samples, which cover every dialect and tool.
type planter struct {
	*rand.Rand
	// shape is one of shapes, with a random word for each star.
	shape string
}

var shapes = []string{"*", "sk-live-*", "*/*", "*.*", "*:*"}

func (p planter) secret() string {
	return strings.ReplaceAll(p.shape, "*", fmt.Sprintf("%s%x", marker, p.Uint32()))
}

type sample struct {
	ID, Line, Cwd string
	Argv, Env     []string
}

func (s sample) invocation() collect.Invocation {
	return collect.Invocation{Argv: s.Argv, Cwd: s.Cwd, Env: s.Env}
}

func samples(t *testing.T, pattern string) (all []sample) {
	files, _ := filepath.Glob("../../pkg/attribute/testdata/" + pattern)
	for _, file := range files {
		data, err := os.ReadFile(file)
		for line := range strings.Lines(string(data)) {
			all = append(all, sample{})
			err = json.Unmarshal([]byte(line), &all[len(all)-1])
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if len(all) == 0 {
		t.Fatalf("no samples match %s", pattern)
	}
	return all
}

// kept lists the exported strings of what a parser returns, by field.
func kept(parsed any) map[string]string {
	fields := map[string]string{}
	var add func(reflect.Value, string)
	add = func(v reflect.Value, path string) {
		for field, value := range v.Fields() {
			switch {
			case !field.IsExported():
			case value.Kind() == reflect.String && value.String() != "":
				fields[path+field.Name] = value.String()
			case value.Kind() == reflect.Struct:
				add(value, path+field.Name+".")
			}
		}
	}
	add(reflect.ValueOf(parsed), "")
	return fields
}

// A planting is a text with one secret in it.
type planting struct {
	text string
	// replaced is the word that the secret stands for, if any.
	replaced string
}

var wordPattern = regexp.MustCompile(`[\w.-]+`)

// inWords plants a secret in the place of each word, and another after each word that a space follows.
func (p planter) inWords(text string) iter.Seq[planting] {
	return func(yield func(planting) bool) {
		for _, at := range wordPattern.FindAllStringIndex(text, 300) {
			before, word, after := text[:at[0]], text[at[0]:at[1]], text[at[1]:]
			if strings.HasSuffix(before, `\`) || strings.HasSuffix(before, "\x1b[") { // an escape or a colour
				continue
			}
			if !yield(planting{before + p.secret() + after, word}) ||
				strings.HasPrefix(after, " ") && !yield(planting{text: before + word + " " + p.secret() + after}) {
				return
			}
		}
	}
}

// otherKeys are those under which programs log things that are no names, though some dialect may have its object there.
var otherKeys = []string{
	"key", "token", "password", "secret", "value", "id", "uid", "user", "url", "request", "object", "resource", "source", "type", "job",
	"kind", "reason", "error", "err", "workspace", "application", "rollout", "bundle", "release", "path", "lock", "secret_name",
}

// inFields adds a field to a line of any encoding.
func (p planter) inFields(line string, hasName bool) iter.Seq[planting] {
	return func(yield func(planting) bool) {
		for _, key := range otherKeys {
			// These would be the place of the line's object: Argo CD's, controller-runtime's, and that of an analysis's Rollout.
			secret := p.secret()
			if (key == "application" || key == "request") && !hasName && strings.Contains(secret, "/") || key == "rollout" && strings.Contains(line, "analysisrun=") {
				continue
			}
			text := fmt.Sprintf("%s %s=%q", line, key, secret)
			if object, found := strings.CutSuffix(line, "}"); found && strings.Contains(line, `{"`) {
				text = fmt.Sprintf("%s,%q:%q}", object, key, secret)
			}
			if !yield(planting{text: text}) {
				return
			}
		}
	}
}

// leaks returns the fields that hold the secret. One that stands for a word of a field, such as an object's
// name, may be kept in that field: named reports that, since nothing can tell it from a name.
func (p planting) leaks(before, after map[string]string) (fields []string, named bool) {
	if maps.Equal(before, after) {
		return nil, false
	}
	word := strings.ToLower(strings.Trim(p.replaced, "."))
	// These stand where a cluster-scoped object has no namespace, and where cert-manager's logger can name a controller.
	inPlaceOfAName := word == "null" || word == "controller" && before["Dialect"] == "cert-manager" || slices.ContainsFunc(slices.Collect(maps.Keys(before)), func(field string) bool {
		value := strings.ToLower(before[field])
		return word != "" && field != "Event" && field != "Dialect" && field != "ErrorClass" && (strings.Contains(value, word) || len(value) > 2 && strings.Contains(word, value))
	})
	for field, value := range after {
		// An Ansible task's name is free text, which the docs say is kept.
		if strings.Contains(value, marker) && (inPlaceOfAName || field == "Task" && before[field] != "") {
			named = true
		} else if strings.Contains(value, marker) {
			fields = append(fields, field)
		}
	}
	return fields, named
}

// plantedLines returns every sample with a secret in each place that holds no name, having checked each with the parser.
func plantedLines(t *testing.T, p planter, parser *attribute.Parser) (lines [][]string) {
	for _, s := range samples(t, "*loglines.jsonl") {
		// These have a single word where a namespace and a name would be the object's.
		if strings.Contains(s.ID, "-bare-") && p.shape == "*/*" {
			continue
		}
		before, own := kept(parser.Log(s.Line)), []string{}
		for _, planted := range slices.AppendSeq(slices.Collect(p.inWords(s.Line)), p.inFields(s.Line, before["Object.Name"] != "")) {
			if fields, named := planted.leaks(before, kept(parser.Log(planted.text))); len(fields) > 0 {
				t.Errorf("%s keeps a secret in %v: %s", s.ID, fields, planted.text)
			} else if !named {
				own = append(own, planted.text)
			}
		}
		lines = append(lines, own)
	}
	return lines
}

// plantedCommands is plantedLines for command lines, where a secret is also tried as a new argument in each place.
func plantedCommands(t *testing.T, p planter, parser *attribute.Parser) (commands [][]string) {
	const separator = "\x00"
	for _, s := range samples(t, "*cmdlines.jsonl") {
		plantings := slices.Collect(p.inWords(strings.Join(s.Argv, separator)))
		for i := range s.Argv {
			for _, argument := range []string{p.secret(), "--token=" + p.secret(), "--password" + separator + p.secret()} {
				plantings = append(plantings, planting{text: strings.Join(slices.Insert(slices.Clone(s.Argv), i+1, argument), separator)})
			}
		}
		before := kept(parser.Command(s.invocation()))
		for _, planted := range plantings {
			s.Argv = strings.Split(planted.text, separator)
			if program, _, _ := strings.Cut(s.Argv[0], " "); strings.Contains(program, marker) {
				continue // it is the program's name
			}
			if fields, named := planted.leaks(before, kept(parser.Command(s.invocation()))); len(fields) > 0 {
				t.Errorf("%s keeps a secret in %v: %q", s.ID, fields, s.Argv)
			} else if !named {
				commands = append(commands, s.Argv)
			}
		}
	}
	return commands
}
