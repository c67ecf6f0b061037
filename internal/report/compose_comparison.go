package report

import (
	"cmp"
	"fmt"
	"io"
	"math"

	"github.com/operator-profiler/operator-profiler/internal/human"
)

// Write writes the comparison in a format.
func (c Comparison) Write(w io.Writer, format string) error { return render(w, format, c, c.compose) }

func (c Comparison) compose(p page) {
	p.heading(1, "A against B")
	p.field("A", describeRange(c.A.Range))
	p.field("B", describeRange(c.B.Range))
	p.field("Findings in A", cmp.Or(human.List(c.A.Findings, len(c.A.Findings)), "none were raised"))
	p.field("Findings in B", cmp.Or(human.List(c.B.Findings, len(c.B.Findings)), "none were raised"))
	for _, warning := range c.Warnings {
		p.field("Warning", warning)
	}
	composeChanges(p, "Overall", "", c.Overall)
	composeChanges(p, "By kind", "Kind", c.Kinds)
	composeChanges(p, "By task", "Task", c.Tasks)
	composeChanges(p, "Heap by cached type", "Type", c.Heap)
}

func composeChanges(p page, title, subject string, changes []Change) {
	if len(changes) == 0 {
		return
	}
	rows := [][]string{{subject, "Measure", "A", "B", "Change", "Samples"}}
	for _, c := range changes {
		a, countA := c.cell(c.A)
		b, countB := c.cell(c.B)
		rows = append(rows, []string{plainTasks.Replace(c.Subject), c.Measure, a, b, c.relative(), fmt.Sprintf("%d / %d", countA, countB)})
	}
	if subject == "" {
		for i := range rows {
			rows[i] = rows[i][1:]
		}
	}
	p.heading(2, title)
	p.table(rows[0], rows[1:])
}

func (c Change) cell(s *Sample) (value string, count int) {
	switch {
	case s == nil:
		return "none", 0
	case c.Unit == unitBytes:
		return human.Bytes(s.Value), s.Count
	case c.Unit == unitSeconds:
		return human.Seconds(s.Value), s.Count
	default:
		return human.Count(s.Value, "core"), s.Count
	}
}

func (c Change) relative() string {
	if c.A == nil || c.B == nil || c.A.Value == 0 {
		return ""
	}
	return fmt.Sprintf("%+d%%", int(math.Round(100*(c.B.Value/c.A.Value-1))))
}
