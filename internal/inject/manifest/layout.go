package manifest

import (
	"cmp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Each way of adding an entry here is undone exactly by the way of deleting it.

// updateBlock edits an indented collection, by whole lines where it can.
func (e *editor) updateBlock(old *yaml.Node, entries []entry, added *Node) {
	start, _ := e.body(old)
	indent := e.column(start)
	style := func() block { return e.blockStyle(old, e.document) }
	var end int
	var leading bool // the entry follows a dash, on the dash's line
	for i, en := range entries {
		if i == 0 {
			leading = !e.startsLine(start)
		} else {
			start = e.skip(end, "")
		}
		end = e.end(en.value)
		switch {
		case en.want == nil && leading:
			e.forget(en.value)
			e.splice(start, e.skip(end, ""), "")
			continue
		case en.want == nil:
			e.forget(en.value)
			e.splice(e.lineStart(start), e.nextLine(end), "")
		case e.update(en.value, en.want):
		case en.key == nil:
			e.splice(start, end, strings.TrimSpace(style().render(Seq(en.want), indent)))
		default:
			e.replaceValue(en, style(), indent)
		}
		leading = false
	}
	if !added.IsEmpty() {
		at := e.afterComments(e.nextLine(end), indent)
		e.splice(at, at, style().render(added, indent))
	}
}

// afterComments passes the comments that belong to the entry above them, being indented further than it.
func (e *editor) afterComments(at, indent int) int {
	for at < len(e.text) {
		space := len(e.indent(at))
		if space <= indent || e.text[at+space] != '#' {
			break
		}
		at = e.nextLine(at)
	}
	return at
}

// replaceValue gives a key another value, and keeps the comments around the old one.
func (e *editor) replaceValue(en entry, style block, indent int) {
	colon := min(e.skip(e.end(en.key), "")+len(":"), len(e.text))
	start, end := max(e.start(en.value), colon), e.end(en.value)
	head, lines := style.value(en.want, indent)
	if isFlow(en.value) && len(en.value.Content) == 0 {
		lines = commentsIn(e.text[start:end], indent) + lines
	}
	if strings.Contains(e.text[colon:start], "#") {
		e.splice(colon, colon, head)
		e.splice(e.lineStart(start)-len("\n"), end, "")
	} else {
		e.splice(colon, end, head)
	}
	e.splice(e.nextLine(end), e.nextLine(end), lines)
}

// commentsIn returns the comments of text that holds no scalar, as whole lines.
func commentsIn(text string, indent int) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		if i := strings.IndexByte(line, '#'); i >= 0 && strings.HasSuffix(line, "\n") {
			out.WriteString(strings.Repeat(" ", indent) + line[i:])
		}
	}
	return out.String()
}

// updateFlow edits a collection in brackets.
func (e *editor) updateFlow(old *yaml.Node, entries []entry, added *Node) {
	start := func(en entry) int { return e.start(cmp.Or(en.key, en.value)) }
	leading := true
	for i, en := range entries {
		switch {
		case en.want == nil && leading:
			e.forget(en.value)
			e.splice(start(en), start(entries[i+1]), "")
			continue
		case en.want == nil:
			e.forget(en.value)
			e.splice(e.end(entries[i-1].value), e.end(en.value), "")
		case !e.update(en.value, en.want):
			e.splice(e.start(en.value), e.end(en.value), e.flow(old).render(en.want, e.indent(start(en))))
		}
		leading = false
	}
	if !added.IsEmpty() {
		last := entries[len(entries)-1]
		style, indent, end := e.flow(old), e.indent(start(last)), e.end(last.value)
		e.splice(end, end, style.separator(indent)+style.entries(added, indent))
	}
}

// prepend writes items before a sequence's first.
func (e *editor) prepend(old *yaml.Node, items *Node) {
	switch {
	case items.IsEmpty():
	case isFlow(old):
		start := e.start(old.Content[0])
		style, indent := e.flow(old), e.indent(start)
		e.splice(start, start, style.entries(items, indent)+style.separator(indent))
	default:
		dash, _ := e.body(old)
		indent := e.column(dash)
		e.splice(dash, dash, e.blockStyle(old, e.document).render(items, indent)[indent:]+strings.Repeat(" ", indent))
	}
}

func (e *editor) flow(like *yaml.Node) flow {
	return flow{json: e.json || e.quoted, step: e.flowStep(like)}
}
