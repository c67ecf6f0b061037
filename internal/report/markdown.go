package report

import "strings"

// A markdownPage is for a bug report, in GitHub's Markdown.
type markdownPage struct{ blocks }

func (p *markdownPage) heading(level int, text string) {
	p.begin(false)
	p.WriteString(strings.Repeat("#", level) + " " + literal(text) + "\n")
}

func (p *markdownPage) paragraph(text string) {
	p.begin(false)
	p.WriteString(literal(text) + "\n")
}

func (p *markdownPage) list(items []string) {
	if len(items) > 0 {
		p.begin(false)
	}
	for _, item := range items {
		p.WriteString("- " + literal(item) + "\n")
	}
}

func (p *markdownPage) field(label, text string) {
	if text != "" {
		p.begin(true)
		// Another marker than a list's, or the two would run together.
		p.WriteString("* **" + literal(label) + ":** " + literal(text) + "\n")
	}
}

func (p *markdownPage) table(header []string, rows [][]string) {
	p.begin(false)
	p.row(header)
	p.WriteString(strings.Repeat("| --- ", len(header)) + "|\n")
	for _, row := range rows {
		p.row(row)
	}
}

func (p *markdownPage) row(cells []string) {
	for _, cell := range cells {
		p.WriteString("| " + literal(cell) + " ")
	}
	p.WriteString("|\n")
}

// literal escapes all that Markdown would take for markup, HTML or a link.
func literal(text string) string {
	text = strings.TrimSpace(printable(text))
	// These begin a list or a rule only at the start of a line.
	blockMark := len(text) - len(strings.TrimLeft(text, "0123456789"))
	var b strings.Builder
	for i, r := range text {
		rest := text[i:]
		switch {
		case r == '<':
			b.WriteString("&lt;")
			continue
		case r == '@': // an escape would still mention a user; a word joiner does not
			b.WriteString("@&#8288;")
			continue
		case strings.ContainsRune("\\`*_[]>|#~&$", r),
			strings.HasPrefix(rest, "://"),
			r == '.' && strings.HasSuffix(strings.ToLower(text[:i]), "www"),
			i == 0 && strings.ContainsRune("-+=", r),
			i == blockMark && i > 0 && (strings.HasPrefix(rest+" ", ". ") || strings.HasPrefix(rest+" ", ") ")):
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}
