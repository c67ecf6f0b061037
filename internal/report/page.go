package report

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"
)

// The formats.
const (
	FormatText     = "text"
	FormatMarkdown = "markdown"
	FormatJSON     = "json"
)

// A page lays out a document. It trusts no string: any can come from the operator.
type page interface {
	heading(level int, text string)
	paragraph(text string)
	list(items []string)
	// field is a labelled line, left out if it has no text.
	field(label, text string)
	table(header []string, rows [][]string)
	String() string
}

// CheckFormat refuses a format that cannot be written.
func CheckFormat(format string) error {
	switch format {
	case "", FormatText, FormatMarkdown, FormatJSON:
		return nil
	}
	return fmt.Errorf("unknown format %q: use text, markdown or json", format)
}

// render writes a value as JSON, or the page that compose makes of it.
func render(w io.Writer, format string, value any, compose func(page)) error {
	if err := CheckFormat(format); err != nil {
		return err
	}
	var p page = &textPage{}
	switch format {
	case FormatJSON:
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(value)
	case FormatMarkdown:
		p = &markdownPage{}
	}
	compose(p)
	_, err := io.WriteString(w, p.String())
	return err
}

// printable puts text on one line, and replaces what a terminal would obey
// rather than show: escapes, and marks that turn the direction of writing.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case !unicode.IsPrint(r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// blocks is a document whose blocks are parted by blank lines.
type blocks struct {
	strings.Builder
	// inFields is set after a field, which the next one follows directly.
	inFields bool
}

func (b *blocks) begin(field bool) {
	if b.Len() > 0 && (!field || !b.inFields) {
		b.WriteByte('\n')
	}
	b.inFields = field
}
