// Package manifest edits YAML and JSON files without disturbing them.
//
// Encoding a parsed document again changes its indentation, quoting, line
// breaks and blank lines. So a File keeps the text that it was read from:
// callers change plain trees of values, and Bytes splices only the differences
// into that text, in the style of their surroundings.
package manifest

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A File is a stream of YAML documents or JSON values.
type File struct {
	// Documents may be changed, removed and added to. An empty one is null.
	Documents []*Node

	text         string // UTF-8, with every line ended by "\n"
	unterminated bool   // the last "\n" was not in the input
	json         bool
	syntax       []*yaml.Node // a DocumentNode for each document read
}

// Decode returns a file's text as UTF-8 with Unix line ends, however Windows saved it.
func Decode(data []byte) string {
	// Neither decoder fails: one copies bytes, and the other replaces bad ones.
	data, _, _ = transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	// Files that were joined end to end bring their own marks along.
	return strings.NewReplacer("\r\n\ufeff", "\n", "\n\ufeff", "\n", "\r\n", "\n", "\r", "\n").Replace(string(data))
}

// Parse reads YAML or JSON. Its errors give the line, and quote none of the input, which may hold Secrets.
func Parse(data []byte) (*File, error) {
	f := &File{text: Decode(data)}
	if f.text != "" && !strings.HasSuffix(f.text, "\n") {
		f.text += "\n"
		f.unterminated = true
	}
	if err := f.parse(); err != nil {
		return nil, err
	}
	var r resolver
	for _, document := range f.syntax {
		if key := secondKind(document.Content[0]); key != nil {
			return nil, fmt.Errorf("line %d: a second kind in one document: put --- between objects", key.Line)
		}
		root, err := r.resolve(document.Content[0])
		if err != nil {
			return nil, err
		}
		f.Documents = append(f.Documents, root)
	}
	return f, nil
}

// secondKind finds the sign of files that were joined end to end, where the later object would hide the earlier.
func secondKind(root *yaml.Node) *yaml.Node {
	seen := false
	for pair := range slices.Chunk(root.Content, 2) {
		if root.Kind == yaml.MappingNode && pair[0].Value == "kind" {
			if seen {
				return pair[0]
			}
			seen = true
		}
	}
	return nil
}

// leadingComment must be looked for, since to YAML it starts a string that takes in what follows.
var leadingComment = regexp.MustCompile(`^\s*/[/*]`)

func errComment(line int) error {
	return fmt.Errorf("line %d: a comment in the style of // or /*, which neither JSON nor YAML has: delete it", line)
}

func (f *File) parse() error {
	if comment := leadingComment.FindString(f.text); comment != "" {
		return errComment(1 + strings.Count(comment, "\n"))
	}
	var jsonErr, err error
	if jsonStart.MatchString(f.text) {
		// Broken JSON can pass for YAML, and would come out as a mix of both. Whole values with "---" between them are YAML.
		if f.syntax, jsonErr = parseJSON(f.text); jsonErr == nil || len(f.syntax) == 0 {
			f.json = true
			return jsonErr
		}
	}
	if f.syntax, err = parseYAML(f.text); err == nil {
		return nil
	}
	if jsonErr != nil {
		return jsonErr
	}
	return f.explain(err)
}

// parseYAML returns the documents that precede an error along with it.
func parseYAML(text string) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		document := new(yaml.Node)
		if err := decoder.Decode(document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return documents, err
		}
		documents = append(documents, document)
	}
}

// explain finds the line of a syntax error. The parser names none for some
// errors, and for others the start of the enclosing block, which can be far
// away; so this looks for the fewest lines that fail in the same way.
func (f *File) explain(err error) error {
	noise := regexp.MustCompile(`^yaml: (line \d+: )?|'.*' (referenced)$`)
	cause := func(err error) string { return noise.ReplaceAllString(err.Error(), "$2") }
	lines := newSource(f.text).lines
	first := 0
	if len(f.syntax) > 0 {
		first = f.syntax[len(f.syntax)-1].Line - 1
	}
	line := first + sort.Search(len(lines)-first-1, func(n int) bool {
		_, again := parseYAML(f.text[lines[first]:lines[first+n]])
		return again != nil && cause(again) == cause(err)
	})
	line = max(line, 1)
	switch text := f.text[lines[line-1]:lines[line]]; {
	case strings.Contains(text, "{{"):
		return errTemplate(line)
	case strings.HasPrefix(text, "```"):
		return fmt.Errorf("line %d: broken YAML: this is the fence of a Markdown code block", line)
	case strings.HasPrefix(strings.TrimLeft(text, " "), "\t"):
		return fmt.Errorf("line %d: broken YAML: it is indented with a tab", line)
	}
	// The parser reads on past these, and fails on the next line.
	for _, n := range []int{max(line-1, 1), line} {
		text := f.text[lines[n-1]:lines[n]]
		if leadingComment.MatchString(text) {
			return errComment(n)
		}
		if strings.Contains(text, ":\u00a0") || strings.HasPrefix(strings.TrimLeft(text, " -"), "\u00a0") {
			return fmt.Errorf("line %d: broken YAML: it has a no-break space, as text copied from a web page can", n)
		}
	}
	return fmt.Errorf("line %d: broken YAML: %s", line, cause(err))
}

func errTemplate(line int) error {
	return fmt.Errorf("line %d: broken YAML: this looks like a template; render it first, as with helm template", line)
}

// Bytes returns the file's text with the changes to its documents.
func (f *File) Bytes() ([]byte, error) {
	text, err := f.edit()
	if err != nil {
		return nil, err
	}
	// YAML has many odd corners, and a wrong manifest is worse than none.
	edited, err := Parse([]byte(text))
	if err != nil || !slices.EqualFunc(edited.Documents, f.Documents, (*Node).Equal) {
		return nil, ErrLayout
	}
	if f.json {
		text = f.asOneValue(edited)
	}
	if f.unterminated {
		text = strings.TrimSuffix(text, "\n")
	}
	return []byte(text), nil
}

// ErrLayout says that a change could not be spliced into the text.
var ErrLayout = errors.New("this YAML is laid out in a way that cannot be edited in place")

// Format writes new documents as YAML.
func Format(documents ...*Node) []byte {
	texts := make([]string, len(documents))
	for i, document := range documents {
		texts[i] = kubectlStyle.render(document, 0)
	}
	return []byte(strings.Join(texts, "---\n"))
}
