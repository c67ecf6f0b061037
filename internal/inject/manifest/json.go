package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxJSONDepth is far beyond the deepest CustomResourceDefinition.
const maxJSONDepth = 1000

// jsonStart distinguishes JSON, even with a comment, from YAML in braces.
var jsonStart = regexp.MustCompile(`^\s*\{\s*["/}]`)

// A jsonParser gives JSON the syntax tree that YAML has. The YAML parser
// itself rejects surrogate pairs, and one value after another as jq prints them.
type jsonParser struct {
	text                 string
	decoder              *json.Decoder
	offset, line, column int // of the latest token
}

// parseJSON returns the values that precede an error along with it.
func parseJSON(text string) ([]*yaml.Node, error) {
	p := jsonParser{text: text, decoder: json.NewDecoder(strings.NewReader(text)), line: 1, column: 1}
	p.decoder.UseNumber()
	var documents []*yaml.Node
	for strings.TrimSpace(text[p.decoder.InputOffset():]) != "" {
		root, err := p.value(0)
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return documents, fmt.Errorf("line %d: broken JSON: %w", p.line, err)
		}
		documents = append(documents, &yaml.Node{Kind: yaml.DocumentNode, Line: root.Line, Column: root.Column, Content: []*yaml.Node{root}})
	}
	return documents, nil
}

func (p *jsonParser) value(depth int) (*yaml.Node, error) {
	token, err := p.token()
	if err != nil {
		return nil, err
	}
	n := &yaml.Node{Kind: yaml.ScalarNode, Line: p.line, Column: p.column}
	switch token := token.(type) {
	case json.Delim:
		n.Kind, n.Style = yaml.MappingNode, yaml.FlowStyle
		if token == '[' {
			n.Kind = yaml.SequenceNode
		}
		return n, p.fill(n, depth+1)
	case string:
		n.Value, n.Style = token, yaml.DoubleQuotedStyle
	case nil:
		n.Value = "null"
	default:
		n.Value = fmt.Sprint(token)
	}
	n.Tag = n.ShortTag()
	return n, nil
}

func (p *jsonParser) fill(n *yaml.Node, depth int) error {
	if depth > maxJSONDepth {
		return fmt.Errorf("nested more than %d deep", maxJSONDepth)
	}
	for p.decoder.More() {
		child, err := p.value(depth)
		if err != nil {
			return err
		}
		n.Content = append(n.Content, child)
	}
	_, err := p.token()
	return err
}

// token reads a token and notes where it starts.
func (p *jsonParser) token() (json.Token, error) {
	start := len(p.text) - len(strings.TrimLeft(p.text[p.decoder.InputOffset():], " \t\n,:"))
	start = min(start, len(p.text)-1)
	for _, r := range p.text[p.offset:start] {
		p.column++
		if isBreak(r) {
			p.line, p.column = p.line+1, 1
		}
	}
	p.offset = start
	token, err := p.decoder.Token()
	switch {
	case err == nil:
	case strings.ContainsAny(p.text[start:start+1], "/#"):
		err = errors.New("it has a comment")
	case strings.ContainsAny(p.text[start:start+1], "]}") && strings.HasSuffix(strings.TrimSpace(p.text[:start]), ","):
		err = errors.New("a comma precedes this closing bracket")
	}
	return token, err
}

// asOneValue keeps one JSON value one value: when documents are added to it
// they all go into a List, and when they are removed again the List goes too.
func (f *File) asOneValue(edited *File) string {
	if len(f.syntax) != 1 || len(edited.syntax) == 0 {
		return edited.text
	}
	s := newSource(edited.text)
	textOf := func(n *yaml.Node) string { return s.text[s.start(n):s.end(n)] }
	root := edited.Documents[0]
	step := s.flowStep(root.source)
	newline := func(depth int) string {
		if step == "" {
			return ""
		}
		return "\n" + strings.Repeat(step, depth)
	}
	if len(edited.Documents) > 1 {
		if root.Get("items") != nil {
			return edited.text // kubectl reads no list within a List
		}
		var items []string
		for _, document := range edited.Documents {
			items = append(items, newline(2)+strings.ReplaceAll(textOf(document.source), "\n", "\n"+step+step))
		}
		return "{" + newline(1) + `"kind": "List",` + newline(1) + `"apiVersion": "v1",` + newline(1) +
			`"items": [` + strings.Join(items, ",") + newline(1) + "]" + newline(0) + "}\n"
	}
	if items := root.Get("items").Items(); isWrapper(root) && len(items) == 1 && len(meaning(f.syntax[0].Content[0]).Get("items").Items()) > 1 {
		return strings.ReplaceAll(textOf(items[0].source), "\n"+step+step, "\n") + "\n"
	}
	return edited.text
}

// isWrapper distinguishes the List that asOneValue writes from kubectl's, which has metadata and sorted keys.
func isWrapper(n *Node) bool {
	return slices.EqualFunc(n.keys, []string{"kind", "apiVersion", "items"}, func(k *Node, name string) bool { return k.value == name })
}
