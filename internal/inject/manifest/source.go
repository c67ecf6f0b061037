package manifest

import (
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// A source finds syntax nodes in their text. The parser gives only the line
// and column at which each starts.
type source struct {
	text  string // ends with "\n"
	lines []int  // the offset of each line, and of the text's end
}

func newSource(text string) source {
	s := source{text: text, lines: []int{0}}
	for i, r := range text {
		if isBreak(r) {
			s.lines = append(s.lines, i+utf8.RuneLen(r))
		}
	}
	return s
}

// isBreak reports whether the parser counts r as the end of a line.
func isBreak(r rune) bool { return r == '\n' || r == '\u0085' || r == '\u2028' || r == '\u2029' }

func isSpace(r rune) bool { return r == ' ' || r == '\t' || isBreak(r) }

func isFlow(n *yaml.Node) bool { return n.Style&yaml.FlowStyle != 0 }

func isBlock(n *yaml.Node) bool { return len(n.Content) > 0 && !isFlow(n) }

// start returns the offset of a node, with its anchor and tag.
func (s source) start(n *yaml.Node) int {
	at := s.lines[min(n.Line, len(s.lines))-1]
	for range n.Column - 1 {
		_, size := utf8.DecodeRuneInString(s.text[at:])
		at += size
	}
	return at
}

// body returns the offset of a node after its anchor and tag, and where those end.
func (s source) body(n *yaml.Node) (at, propertiesEnd int) {
	at = s.start(n)
	propertiesEnd = at
	for _, has := range []bool{n.Anchor != "", n.Style&yaml.TaggedStyle != 0} {
		if has {
			propertiesEnd = at + max(0, strings.IndexAny(s.text[at:], " \t\n,]}"))
			at = s.skip(propertiesEnd, "")
		}
	}
	return at, propertiesEnd
}

// end returns the offset just after a node's last character.
func (s source) end(n *yaml.Node) int {
	at, propertiesEnd := s.body(n)
	switch {
	case n.Kind == yaml.AliasNode:
		return at + len("*") + len(n.Value)
	case n.Kind != yaml.ScalarNode:
		return s.collectionEnd(n, at)
	case n.Style&(yaml.DoubleQuotedStyle|yaml.SingleQuotedStyle) != 0:
		return s.quotedEnd(at)
	case n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		return s.blockScalarEnd(n, at)
	case n.Value == "":
		return propertiesEnd
	}
	return s.pass(at, n.Value)
}

func (s source) collectionEnd(n *yaml.Node, at int) int {
	end := at + len("[")
	if len(n.Content) > 0 {
		end = s.end(n.Content[len(n.Content)-1])
	}
	if !s.bracketed(n) {
		return end
	}
	return min(s.skip(end, ",:")+len("]"), len(s.text))
}

// bracketed is false for block collections, and for the mapping in "[key: value]".
func (s source) bracketed(n *yaml.Node) bool {
	at, _ := s.body(n)
	return isFlow(n) && at < len(s.text) && (s.text[at] == '{' || s.text[at] == '[')
}

func (s source) quotedEnd(open int) int {
	for i := open + 1; i < len(s.text); i++ {
		switch quote := s.text[open]; {
		case quote == '"' && s.text[i] == '\\', quote == '\'' && strings.HasPrefix(s.text[i:], "''"):
			i++
		case s.text[i] == quote:
			return i + 1
		}
	}
	return len(s.text)
}

func (s source) blockScalarEnd(n *yaml.Node, header int) int {
	end := s.nextLine(s.pass(s.nextLine(header)-1, n.Value))
	// Blank lines at the end are part of the value, if it has them.
	blank := n.Value[len(strings.TrimRightFunc(n.Value, isSpace)):]
	for range strings.Count(blank, "\n") - 1 {
		end = s.nextLine(end)
	}
	return end - 1
}

// pass returns the end of an unquoted scalar, whose text differs from its value only in white space.
func (s source) pass(at int, value string) int {
	for word := range strings.FieldsFuncSeq(value, isSpace) {
		at = min(len(s.text)-len(strings.TrimLeftFunc(s.text[at:], isSpace))+len(word), len(s.text))
	}
	return at
}

// skip passes over white space, comments and the given punctuation.
func (s source) skip(at int, punctuation string) int {
	for at < len(s.text) {
		switch r, size := utf8.DecodeRuneInString(s.text[at:]); {
		case r == '#':
			at = s.nextLine(at)
		case isSpace(r) || strings.ContainsRune(punctuation, r):
			at += size
		default:
			return at
		}
	}
	return at
}

func (s source) lineStart(at int) int { return strings.LastIndexByte(s.text[:at], '\n') + 1 }

func (s source) nextLine(at int) int { return at + strings.IndexByte(s.text[at:], '\n') + 1 }

func (s source) column(at int) int { return at - s.lineStart(at) }

// indent returns the white space that starts the line of an offset.
func (s source) indent(at int) string {
	line := s.text[s.lineStart(at):]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// startsLine reports whether only white space precedes an offset on its line.
func (s source) startsLine(at int) bool { return len(s.indent(at)) == s.column(at) }

// flowStep returns one level of a flow collection's indentation, or "" if it is on one line.
func (s source) flowStep(n *yaml.Node) string {
	if len(n.Content) == 0 || !s.startsLine(s.start(n.Content[0])) {
		return ""
	}
	return strings.TrimPrefix(s.indent(s.start(n.Content[0])), s.indent(s.start(n)))
}

// blockStyle returns the commonest indentation of the mappings and sequences
// nested in n, and the fallback's where n has none.
func (s source) blockStyle(n *yaml.Node, fallback block) block {
	steps := map[yaml.Kind]*int{yaml.MappingNode: &fallback.mapStep, yaml.SequenceNode: &fallback.seqStep}
	votes := map[yaml.Kind]map[int]int{yaml.MappingNode: {}, yaml.SequenceNode: {}}
	for queue := []*yaml.Node{n}; len(queue) > 0; queue = queue[1:] {
		parent := queue[0]
		for i, child := range parent.Content {
			if !isBlock(child) {
				continue
			}
			queue = append(queue, child)
			if parent.Kind != yaml.MappingNode || i%2 == 0 {
				continue
			}
			at, _ := s.body(child)
			step, tally, best := s.column(at)-(parent.Content[i-1].Column-1), votes[child.Kind], steps[child.Kind]
			if step < 0 || step == 0 && child.Kind == yaml.MappingNode {
				continue // the key was an explicit one, after a "?"
			}
			if tally[step]++; tally[step] > tally[*best] {
				*best = step
			}
		}
	}
	return fallback
}
