package manifest

import (
	"encoding/json"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// A block writes new nodes as indented YAML.
type block struct {
	mapStep int // from a key to the keys below it
	seqStep int // from a key to the dashes below it
}

var kubectlStyle = block{mapStep: 2}

// render returns a collection's entries as whole lines.
func (b block) render(n *Node, indent int) string {
	var out strings.Builder
	for i, value := range n.values {
		out.WriteString(strings.Repeat(" ", indent))
		switch {
		case n.IsMap():
			head, lines := b.value(value, indent)
			out.WriteString(scalar(n.keys[i]) + ":" + head + "\n" + lines)
		case len(value.values) > 0:
			out.WriteString("- " + b.render(value, indent+2)[indent+2:])
		default:
			head, lines := b.value(value, indent)
			out.WriteString("-" + head + "\n" + lines)
		}
	}
	return out.String()
}

// value returns what follows a key at the given indent: on the same line, and on the lines below.
func (b block) value(n *Node, indent int) (head, lines string) {
	switch {
	case n.IsNull() && n.value == "":
		return "", ""
	case n.IsEmpty() && n.hanging > indent:
		return n.Literal(), ""
	case n.IsEmpty():
		return " " + flow{}.render(n, ""), ""
	case n.IsMap():
		return "", b.render(n, indent+b.mapStep)
	case n.IsSeq():
		return "", b.render(n, indent+b.seqStep)
	case !suitsLiteralStyle(n.value):
		return " " + scalar(n), ""
	}
	var out strings.Builder
	for line := range strings.Lines(n.value) {
		if line != "\n" {
			out.WriteString(strings.Repeat(" ", indent+b.mapStep))
		}
		out.WriteString(line)
	}
	return " |", out.String()
}

// suitsLiteralStyle reports whether a bare "|" can introduce the text.
func suitsLiteralStyle(text string) bool {
	return strings.TrimSpace(text)+"\n" == text && text != "\n" &&
		!strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) })
}

func scalar(n *Node) string {
	if n.plain {
		return n.value
	}
	if strings.Contains(n.value, `"`) && !strings.ContainsFunc(n.value, func(r rune) bool { return r == '\'' || !unicode.IsPrint(r) }) {
		return "'" + n.value + "'"
	}
	return strconv.Quote(n.value) // YAML has all of Go's escapes
}

// A flow writes new nodes in brackets, as YAML or as JSON.
type flow struct {
	json bool
	step string // one level of indentation; "" keeps everything on one line
}

// render writes a node that starts on a line with the given indent.
func (f flow) render(n *Node, indent string) string {
	if n.kind == yaml.ScalarNode {
		return f.scalar(n)
	}
	opening, closing := "{", "}"
	if n.IsSeq() {
		opening, closing = "[", "]"
	}
	if f.step != "" && len(n.values) > 0 {
		opening, closing = opening+"\n"+indent+f.step, "\n"+indent+closing
	}
	return opening + f.entries(n, indent+f.step) + closing
}

// entries writes a collection without its brackets.
func (f flow) entries(n *Node, indent string) string {
	entries := make([]string, len(n.values))
	for i, value := range n.values {
		entries[i] = f.render(value, indent)
		if n.IsMap() {
			entries[i] = f.scalar(n.keys[i]) + ": " + entries[i]
		}
	}
	return strings.Join(entries, f.separator(indent))
}

func (f flow) separator(indent string) string {
	if f.step == "" {
		return ", "
	}
	return ",\n" + indent
}

func (f flow) scalar(n *Node) string {
	switch {
	case n.IsNull() && (f.json || n.value == ""):
		return "null"
	case f.json && n.tag == tagString:
		quoted, _ := json.Marshal(n.value) // a string always encodes
		return string(quoted)
	case n.tag == tagString && strings.ContainsAny(n.value, ",:?[]{}"):
		return strconv.Quote(n.value)
	}
	return scalar(n)
}
