package server

import (
	"fmt"
	"io/fs"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/diagnose"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/report"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/web"
)

func webFile(t *testing.T, path string) string {
	t.Helper()
	data, err := fs.ReadFile(web.Files, path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// A typeChecker compares JSDoc types with Go's, as encoding/json writes them.
type typeChecker struct {
	typedefs map[string]string
	used     map[string]bool
	faults   []string
}

var (
	docComment = regexp.MustCompile(`(?s)/\*\*.*?\*/`)
	docTag     = regexp.MustCompile(`@(typedef|property) \{(.*)\} (\[?)(\w+)`)
)

func newTypeChecker(source string) *typeChecker {
	c := &typeChecker{typedefs: map[string]string{}, used: map[string]bool{}}
	for _, comment := range docComment.FindAllString(source, -1) {
		tags := docTag.FindAllStringSubmatch(comment, -1)
		var properties []string
		for _, tag := range tags[1:] {
			properties = append(properties, tag[4]+strings.Replace(tag[3], "[", "?", 1)+": "+tag[2])
		}
		if c.typedefs[tags[0][4]] = tags[0][2]; len(properties) > 0 {
			c.typedefs[tags[0][4]] = "{" + strings.Join(properties, ",") + "}"
		}
	}
	return c
}

// splitOutside splits an expression at a separator outside any brackets.
func splitOutside(expression string, separator rune) (parts []string) {
	depth, start := 0, 0
	for i, r := range expression {
		switch {
		case strings.ContainsRune("({<", r):
			depth++
		case strings.ContainsRune(")}>", r):
			depth--
		case r == separator && depth == 0:
			parts, start = append(parts, strings.TrimSpace(expression[start:i])), i+1
		}
	}
	return append(parts, strings.TrimSpace(expression[start:]))
}

func jsType(t reflect.Type) string {
	switch {
	case t == reflect.TypeFor[time.Time](), t.Kind() == reflect.String:
		return "string"
	case t.Kind() == reflect.Bool:
		return "boolean"
	case t.Kind() <= reflect.Float64:
		return "number"
	}
	return t.Kind().String()
}

func (c *typeChecker) is(path, want string, t reflect.Type) bool {
	if jsType(t) != want {
		c.faults = append(c.faults, fmt.Sprintf("%s is a %s in JavaScript, and %s in Go", path, want, t))
	}
	return jsType(t) == want
}

func (c *typeChecker) check(path, expression string, t reflect.Type) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	for _, separator := range "|&" {
		if parts := splitOutside(expression, separator); len(parts) > 1 {
			for _, part := range parts {
				c.check(path, part, t)
			}
			return
		}
	}
	name, argument, _ := strings.Cut(strings.TrimSuffix(expression, ">"), "<")
	switch inner := expression[1:max(1, len(expression)-1)]; {
	case expression == "null":
	case strings.HasSuffix(expression, "[]"):
		if c.is(path, "slice", t) {
			c.check(path, strings.TrimSuffix(expression, "[]"), t.Elem())
		}
	case expression[0] == '(':
		c.check(path, inner, t)
	case expression[0] == '"':
		c.is(path, "string", t)
	case expression[0] == '{':
		c.checkFields(path, splitOutside(inner, ','), t)
	case name == "Record":
		c.checkRecord(path, splitOutside(argument, ','), t)
	case c.typedefs[name] != "":
		c.used[name] = true
		c.check(path, regexp.MustCompile(`\bT\b`).ReplaceAllString(c.typedefs[name], argument), t)
	default:
		c.is(path, expression, t)
	}
}

// checkRecord takes the key and the value of a map, or of a struct with a field for each of the key's words.
func (c *typeChecker) checkRecord(path string, arguments []string, t reflect.Type) {
	key, value := arguments[0], arguments[1]
	if t.Kind() == reflect.Map {
		c.check(path, value, t.Elem())
		return
	}
	c.used[key] = true
	for _, word := range splitOutside(c.typedefs[key], '|') {
		c.checkFields(path, []string{strings.Trim(word, `"`) + ": " + value}, t)
	}
}

func (c *typeChecker) checkFields(path string, properties []string, t reflect.Type) {
	if !c.is(path, "struct", t) {
		return
	}
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		fields[name] = field
	}
	for _, property := range properties {
		name, expression, _ := strings.Cut(property, ": ")
		name, optional := strings.CutSuffix(name, "?")
		field, ok := fields[name]
		switch {
		case !ok:
			c.faults = append(c.faults, fmt.Sprintf("%s.%s is not in %s", path, name, t))
		case !optional && strings.Contains(field.Tag.Get("json"), ",omit"):
			c.faults = append(c.faults, fmt.Sprintf("%s.%s can be absent", path, name))
		case field.Type.Kind() == reflect.Pointer && !optional && !strings.HasSuffix(expression, "| null"):
			c.faults = append(c.faults, fmt.Sprintf("%s.%s can be null", path, name))
		default:
			c.check(path+"."+name, expression, field.Type)
		}
	}
}

func TestTheDashboardsTypesAreTheAPIs(t *testing.T) {
	c := newTypeChecker(webFile(t, "js/types.js"))
	for expression, value := range map[string]any{
		"Status": statusAnswer{}, "List<Usage>": model.Page[model.Usage]{}, "OperatorLoad": model.OperatorLoad{},
		"Snapshot<Process>": snapshot[attribute.Process]{}, "ListedReconcile": model.ListedReconcile{},
		"ControllerTotal": model.ControllerTotal{}, "Coverage": model.Coverage{}, "LoopCause": model.LoopCause{},
		"Vitals": report.Vitals{}, "FindingCheck": diagnose.Check{},
		"ObjectTotal": model.ObjectTotal{}, "KindTotal": model.KindTotal{}, "TaskTotal": model.TaskTotal{},
		"Capture": model.Capture{}, "Incident": model.Incident{}, "Finding": model.Finding{}, "Signal": model.Signal{},
		"CacheSample": model.CacheSample{}, "Queue": model.Queue{}, "Work": workPage{},
	} {
		c.check(expression, expression, reflect.TypeOf(value))
	}
	for _, fault := range c.faults {
		t.Error(fault)
	}
	for name := range c.typedefs {
		if !c.used[name] {
			t.Errorf("%s is compared with no Go type", name)
		}
	}
}

func TestTheTypeCheckerFindsEachFault(t *testing.T) {
	for _, expression := range []string{"{ missing: string }", "{ controller: number }", "{ kind: string }", "{ in_work: { name: boolean }[] }", "{ depth: number[] }"} {
		c := newTypeChecker("")
		if c.check("Queue", expression, reflect.TypeFor[model.Queue]()); len(c.faults) != 1 {
			t.Errorf("%s: got %q, want one fault", expression, c.faults)
		}
	}
	c := newTypeChecker("")
	if c.check("Vitals", "{ cpu_cores: number }", reflect.TypeFor[report.Vitals]()); len(c.faults) != 1 {
		t.Errorf("got %q, want a fault for a figure that can be null", c.faults)
	}
}

// Only the status knows which flags an operator has, and one that it lacks stops it from starting.
func TestTheDashboardNamesNoFlag(t *testing.T) {
	flag, cssProperty := regexp.MustCompile(`.?--[a-z][a-z-]+.{0,2}`), regexp.MustCompile(`^\(--|^"--[a-z]+":`)
	err := fs.WalkDir(web.Files, "js", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		for _, match := range flag.FindAllString(webFile(t, path), -1) {
			if !cssProperty.MatchString(match) {
				t.Errorf("%s has %q", path, match)
			}
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}
