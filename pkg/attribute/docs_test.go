package attribute

import (
	"slices"
	"strings"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/docgen"
)

const page = "docs/attribution.md"

func TestDocsListTheAccountsAndClasses(t *testing.T) {
	table := docgen.NewTable("Account", "Holds")
	for _, c := range docgen.Constants(t, "pkg/attribute/records.go", "Account") {
		table.Add(docgen.Code(c.Value), c.Comment)
	}
	docgen.Check(t, page, "accounts", table.String())

	var classes []string
	for _, c := range docgen.Constants(t, "pkg/attribute/records.go", "Error") {
		classes = append(classes, c.Value)
	}
	docgen.Check(t, page, "error classes", docgen.Code(classes...)+", or `exit-N` for a command's exit code.")
}

func TestDocsListEveryDialect(t *testing.T) {
	p, events := parserWith(t), map[string][]Event{}
	for _, row := range sampleRows(t, "*loglines.jsonl") {
		e := p.Log(row.Line)
		if e.fails {
			e.Event = EventError
		}
		events[e.Dialect] = append(events[e.Dialect], e.Event)
	}
	table := docgen.NewTable("Dialect", "Tested with")
	for _, d := range dialects {
		var gives []string
		for i, event := range []Event{EventStart, EventEnd, EventError, EventTaskStart} {
			if slices.Contains(events[d.name], event) {
				gives = append(gives, []string{"starts", "ends", "failures", "tasks"}[i])
			}
		}
		if d.name != "" {
			table.Add(docgen.Code(d.name), strings.Join(gives, ", "))
		}
	}
	docgen.Check(t, page, "dialects", table.String())
}
