package report

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

const textWidth = 100

// A textPage is for a terminal.
type textPage struct{ blocks }

func (p *textPage) heading(level int, text string) {
	p.begin(false)
	text = printable(text)
	p.WriteString(text + "\n")
	if rule := map[int]string{1: "=", 2: "-"}[level]; rule != "" {
		p.WriteString(strings.Repeat(rule, utf8.RuneCountInString(text)) + "\n")
	}
}

func (p *textPage) paragraph(text string) {
	p.begin(false)
	p.wrap("  ", "  ", text)
}

func (p *textPage) list(items []string) {
	for _, item := range items {
		p.wrap("  - ", "    ", item)
	}
}

func (p *textPage) field(label, text string) {
	if text != "" {
		p.begin(true)
		p.wrap("  ", "    ", label+": "+text)
	}
}

// wrap breaks text at spaces, with one prefix for its first line and another for the rest.
func (p *textPage) wrap(line, indent, text string) {
	for i, word := range strings.Fields(printable(text)) {
		switch {
		case i == 0:
			line += word
		case utf8.RuneCountInString(line+word) >= textWidth:
			p.WriteString(line + "\n")
			line = indent + word
		default:
			line += " " + word
		}
	}
	p.WriteString(line + "\n")
}

func (p *textPage) table(header []string, rows [][]string) {
	p.begin(false)
	rows = append([][]string{header}, rows...)
	widths := make([]int, len(header))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			fmt.Fprintf(&line, "  %-*s", widths[i], printable(cell))
		}
		p.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
}
