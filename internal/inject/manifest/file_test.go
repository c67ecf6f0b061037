package manifest

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

func rewrite(t *testing.T, text string, change func(*File)) string {
	t.Helper()
	f, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	change(f)
	out, err := f.Bytes()
	if err != nil {
		t.Fatal(err)
	}
	return string(out)
}

func expect(t *testing.T, want, got string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAddingAKeyAndDeletingItAgain(t *testing.T) {
	for name, tt := range map[string]struct{ before, after string }{
		"kubectl's style":     {"a:\n  b:\n  - 1\n", "a:\n  b:\n  - 1\n  new:\n  - k: v\n"},
		"indented dashes":     {"a:\n    b:\n      - 1\n", "a:\n    b:\n      - 1\n    new:\n      - k: v\n"},
		"no final newline":    {"a:\n  b: 1", "a:\n  b: 1\n  new:\n  - k: v"},
		"comments":            {"a:\n  b: 1 # one\n    # more\n\n# next\nc: 2\n", "a:\n  b: 1 # one\n    # more\n  new:\n  - k: v\n\n# next\nc: 2\n"},
		"folded plain scalar": {"a:\n  b: é one\n    two # c\n", "a:\n  b: é one\n    two # c\n  new:\n  - k: v\n"},
		"quoted scalars":      {"a:\n  b: \"x\\\"\n   #y\"\n  c: 'it''s\n   so'\n", "a:\n  b: \"x\\\"\n   #y\"\n  c: 'it''s\n   so'\n  new:\n  - k: v\n"},
		"block scalar":        {"a:\n  b: |\n    x\n\n    # y\n\nc: 1\n", "a:\n  b: |\n    x\n\n    # y\n  new:\n  - k: v\n\nc: 1\n"},
		"kept blank lines":    {"a:\n  b: |+\n    x\n\n\nc: 1\n", "a:\n  b: |+\n    x\n\n\n  new:\n  - k: v\nc: 1\n"},
		"null":                {"a:\n  b:\nc: 1\n", "a:\n  b:\n  new:\n  - k: v\nc: 1\n"},
		"anchor and tag":      {"a: &x !!map\n  b: &y !!str 1\n", "a: &x !!map\n  b: &y !!str 1\n  new:\n  - k: v\n"},
		"merge key":           {"x: &x {b: 1}\na:\n  <<: *x\n", "x: &x {b: 1}\na:\n  <<: *x\n  new:\n  - k: v\n"},
		"duplicate keys":      {"a:\n  b: 1\n  b: 2\n", "a:\n  b: 1\n  b: 2\n  new:\n  - k: v\n"},
		"flow":                {"a: {b: [1] }\n", "a: {b: [1], new: [{k: v}] }\n"},
		"flow on many lines":  {"a: {\n  b: 1,\n}\n", "a: {\n  b: 1,\n  new: [\n    {\n      k: v\n    }\n  ],\n}\n"},
		"JSON":                {`{"a": {"b": "\ud83d\ude00\/"}}`, `{"a": {"b": "\ud83d\ude00\/", "new": [{"k": "v"}]}}`},
		"JSON with tabs":      {"{\"a\": {\n\t\"b\": null\n}}\n", "{\"a\": {\n\t\"b\": null,\n\t\"new\": [\n\t\t{\n\t\t\t\"k\": \"v\"\n\t\t}\n\t]\n}}\n"},
		"JSON among YAML":     {"{\"a\": {\"b\": 1}}\n---\nc: 1\n", "{\"a\": {\"b\": 1, \"new\": [{\"k\": \"v\"}]}}\n---\nc: 1\n"},
		"other documents":     {"%YAML 1.1\n---\na:\n  b: 1\n...\n--- # two\n---\n", "%YAML 1.1\n---\na:\n  b: 1\n  new:\n  - k: v\n...\n--- # two\n---\n"},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, tt.after, rewrite(t, tt.before, func(f *File) { f.Documents[0].Get("a").Set("new", Seq(Map("k", "v"))) }))
			expect(t, tt.before, rewrite(t, tt.after, func(f *File) { f.Documents[0].Get("a").Delete("new") }))
		})
	}
}

func TestFillingAnEmptyValueAndRestoringIt(t *testing.T) {
	for before, after := range map[string]string{
		"a:\nb: 1\n":         "a:\n- x\nb: 1\n",
		"a: [] # none\n":     "a: # none\n- x\n",
		"a: ~\n":             "a:\n- x\n",
		"a:\n  []\n":         "a:\n- x\n",
		"{a: [], b: 1}\n":    "{a: [x], b: 1}\n",
		`{"a": null}` + "\n": `{"a": ["x"]}` + "\n",
	} {
		var literal string
		expect(t, after, rewrite(t, before, func(f *File) {
			literal = f.Documents[0].Get("a").Literal()
			f.Documents[0].Set("a", Seq("x"))
		}))
		old, err := FromLiteral(literal)
		if err != nil {
			t.Fatal(err)
		}
		expect(t, before, rewrite(t, after, func(f *File) { f.Documents[0].Set("a", old) }))
	}
}

func TestFillingEmptyBracketsKeepsTheirComments(t *testing.T) {
	filled := rewrite(t, "a: [ # none\n  # yet\n]\n", func(f *File) { f.Documents[0].Set("a", Seq("x")) })
	expect(t, "a:\n# none\n# yet\n- x\n", filled)
	expect(t, "a: []\n# none\n# yet\n", rewrite(t, filled, func(f *File) { f.Documents[0].Set("a", Seq[string]()) }))
}

func TestAChangeDoesNotSpreadThroughAnchors(t *testing.T) {
	for before, after := range map[string]string{
		"a: &x\n  k: yes\nb: *x\n":                "a: &x\n  k: yes\n  new: 1\nb:\n  k: yes\n",
		"b: &x {k: v}\na: *x # same\n":            "b: &x {k: v}\na: # same\n  k: v\n  new: 1\n",
		"a: &x {k: v}\nb:\n- *x\nc: [*x]\n":       "a: &x {k: v, new: 1}\nb:\n- k: v\nc: [{k: v}]\n",
		"a: &x {k: v}\nb:\n  <<: *x\n  l: w\n":    "a: &x {k: v, new: 1}\nb:\n  <<:\n    k: v\n  l: w\n",
		"b: &x {a: {k: v}, c: 1}\n<<: *x\nd: 2\n": "b: &x {a: {k: v}, c: 1}\nd: 2\na:\n  k: v\n  new: 1\nc: 1\n",
	} {
		expect(t, after, rewrite(t, before, func(f *File) { f.Documents[0].Get("a").Set("new", 1) }))
	}
}

func TestMergeKeysAreReadAsKubectlReadsThem(t *testing.T) {
	for text, want := range map[string]string{
		"<<: {a: 1}\na: 2\n":       "2",
		"a: 1\n<<: {a: 2}\n":       "2",
		"<<: {a: 1}\n<<: {a: 2}\n": "2",
		"<<: [{a: 1}, {a: 2}]\n":   "1",
	} {
		expect(t, text, rewrite(t, text, func(f *File) { expect(t, want, f.Documents[0].Get("a").Text()) }))
	}
	expect(t, "a: [2, 3]\nb: 1\n", rewrite(t, "a: [1]\n<<: {a: [2], b: 1}\n", func(f *File) { f.Documents[0].Get("a").Append(3) }))
}

func TestDeletingAFirstKey(t *testing.T) {
	for before, after := range map[string]string{
		"- a: 1\n  b: 2\n":     "- b: 2\n",
		"- {a: 1, b: 2}\n":     "- {b: 2}\n",
		"- a: &x 1\n  b: *x\n": "- b: 1\n",
	} {
		expect(t, after, rewrite(t, before, func(f *File) { f.Documents[0].Items()[0].Delete("a") }))
	}
}

func TestAddingADocumentAndDeletingItAgain(t *testing.T) {
	for before, after := range map[string]string{
		"a: 1\n# end\n":           "a: 1\n# end\n---\nb: 2\n",
		"{\"a\": 1}\n---\nc: 3\n": "{\"a\": 1}\n---\nc: 3\n---\nb: 2\n",
		"---\na: 1\n---\n":        "---\na: 1\n---\n---\nb: 2\n",
		"{\"a\": 1}\n{\"a\": 2}":  "{\"a\": 1}\n{\"a\": 2}\n{\"b\": 2}",
		"{\n \"a\": 1\n}\n":       "{\n \"kind\": \"List\",\n \"apiVersion\": \"v1\",\n \"items\": [\n  {\n   \"a\": 1\n  },\n  {\n   \"b\": 2\n  }\n ]\n}\n",
	} {
		expect(t, after, rewrite(t, before, func(f *File) { f.Documents = append(f.Documents, Map("b", 2)) }))
		expect(t, before, rewrite(t, after, func(f *File) {
			if !f.Documents[0].Get("items").DeleteItems(func(n *Node) bool { return n.Get("b") != nil }) {
				f.Documents = f.Documents[:len(f.Documents)-1]
			}
		}))
	}
}

func TestNewStringsStayStrings(t *testing.T) {
	for _, text := range []string{"", "true", "on", "1.0", "null", "<<", "a: b", "# c", "*", "a, b", " x\n", "x\n\ny\n", "x\n\n", "x\n \ty", "\x00\u2028"} {
		for _, into := range []string{"a: 1\n", "{a: 1}\n", `{"a": 1}`} {
			out := rewrite(t, into, func(f *File) { f.Documents[0].Set("s", text) })
			rewrite(t, out, func(f *File) {
				if got := f.Documents[0].Get("s"); got.Text() != text || got.tag != tagString {
					t.Errorf("%q was written as %q", text, out)
				}
			})
		}
	}
}

func TestFilesFromWindows(t *testing.T) {
	const clean = "a: é\n---\nb: |\n  x\n"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	texts := []string{crlf, "\ufeff" + crlf, "\ufeffa: é\r\n\ufeff---\r\nb: |\r\n  x\r\n"}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf)
		if err != nil {
			t.Fatal(err)
		}
		texts = append(texts, text)
	}
	for _, text := range texts {
		expect(t, clean, rewrite(t, text, func(*File) {}))
	}
}

func TestErrorsGiveTheLineAndQuoteNothing(t *testing.T) {
	var bomb strings.Builder
	bomb.WriteString("a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n")
	for i := range 9 {
		fmt.Fprintf(&bomb, "a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 10))
	}
	for text, want := range map[string]string{
		"a: 1\n---\nb:\n  c: 1\n  d: 2\n e: hunter2\n": "line 6: broken YAML: did not find expected key",
		"a:\n\tb: hunter2\n":                           "line 2: broken YAML: it is indented with a tab",
		"a:\u00a01\nb: hunter2\n":                      "line 1: broken YAML: it has a no-break space, as text copied from a web page can",
		"a: 1\npassword: *hunter2\n":                   "line 2: broken YAML: unknown anchor referenced",
		"a: 1\nb: 'hunter2\nc: 3\n":                    "line 2: broken YAML: found unexpected end of stream",
		"a: 1\nb: \xffhunter2\n":                       "line 2: broken YAML: invalid leading UTF-8 octet",
		"a: 1\nb: {{ .Values.b }}\n":                   "line 2: broken YAML: this looks like a template; render it first, as with helm template",
		"{{- if .Values.b }}\na: 1\n":                  "line 1: broken YAML: this looks like a template; render it first, as with helm template",
		"```yaml\na: hunter2\n```\n":                   "line 1: broken YAML: this is the fence of a Markdown code block",
		"a: &x [*x]\n":                                 "line 1: broken YAML: an anchor contains its own alias",
		"a:\n  <<: hunter2\n":                          "line 2: broken YAML: only mappings can be merged with <<",
		"{\n\"a\": \"hunter2\"\n\"b\": 2}\n":           `line 3: broken JSON: invalid character '"' after object key:value pair`,
		"{\"a\": [\n1,\n":                              "line 2: broken JSON: unexpected EOF",
		"{\n\"a\": \"hunter2\",\n}\n":                  "line 3: broken JSON: a comma precedes this closing bracket",
		`{"a": ["hunter2", ]}`:                         "line 1: broken JSON: a comma precedes this closing bracket",
		"{\n// hunter2\n\"a\": 1}\n":                   "line 2: broken JSON: it has a comment",
		"\n/* hunter2 */ {\"a\": 1}\n":                 errComment(2).Error(),
		"// hunter2\n{\n\"a\": 1}\n":                   errComment(1).Error(),
		"a: 1\n---\n// hunter2\nb: 2\n":                errComment(3).Error(),
		`{"a":` + strings.Repeat("[", 200_000):         "line 1: broken JSON: nested more than 1000 deep",
		bomb.String():                                  "line 6: aliases stand for more than 200000 values",
	} {
		if _, err := Parse([]byte(text)); err == nil || err.Error() != want {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func TestALayoutThatCannotBeEditedIsRefused(t *testing.T) {
	f, err := Parse([]byte("[a: 1]\n"))
	if err != nil {
		t.Fatal(err)
	}
	f.Documents[0].Items()[0].Set("b", 2)
	if out, err := f.Bytes(); !errors.Is(err, ErrLayout) {
		t.Errorf("got %q, %v", out, err)
	}
}

// FuzzEdit changes every collection of any file that parses. Bytes checks its own result.
func FuzzEdit(f *testing.F) {
	for _, seed := range []string{"a: &x\n  - b: |+\n     c\n\n  - 'd' # e\nf: *x\n---\n{g: [h, {}], <<: {i: }}\n", `{"a": [1, {"b": null}]} {}`, "? a\n: !!str b\n"} {
		f.Add(seed)
	}
	var change func(n *Node)
	change = func(n *Node) {
		for _, value := range n.values {
			change(value)
		}
		n.Delete("a")
		if n.IsMap() {
			n.Set("new", Seq("x"))
		} else if n.IsSeq() {
			n.Append(Map("k", "v"))
			n.Prepend("first")
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Parse([]byte(text))
		if err != nil {
			return
		}
		if out, err := file.Bytes(); err == nil && string(out) != Decode([]byte(text)) {
			t.Fatalf("without a change, got %q", out)
		}
		for _, document := range file.Documents {
			change(document)
		}
		if _, err := file.Bytes(); err != nil && !errors.Is(err, ErrLayout) {
			t.Fatal(err)
		}
	})
}
