package docgen

import (
	"slices"
	"strings"
)

// A Table is a Markdown table whose first row is the header.
type Table [][]string

// NewTable returns a table with these column headings.
func NewTable(headings ...string) *Table {
	return &Table{headings, slices.Repeat([]string{"---"}, len(headings))}
}

// Add appends a row.
func (t *Table) Add(cells ...string) { *t = append(*t, cells) }

func (t *Table) String() string {
	escape := strings.NewReplacer("|", `\|`, "\n", " ")
	var text strings.Builder
	for _, row := range *t {
		for _, cell := range row {
			text.WriteString("| " + escape.Replace(cell) + " ")
		}
		text.WriteString("|\n")
	}
	return text.String()
}

// Code puts each name in backticks, with commas between. It leaves out empty ones.
func Code(names ...string) string {
	var quoted []string
	for _, name := range names {
		if name != "" {
			quoted = append(quoted, "`"+name+"`")
		}
	}
	return strings.Join(quoted, ", ")
}
