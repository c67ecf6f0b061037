package incident

import (
	"slices"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/docgen"
)

func TestDocsListReasonsAndCauses(t *testing.T) {
	check := func(region, heading string, constants []docgen.Declaration) {
		table := docgen.NewTable(heading, "Meaning")
		for _, c := range constants {
			table.Add(docgen.Code(c.Value), c.Comment)
		}
		docgen.Check(t, "docs/incidents.md", region, table.String())
	}
	const model = "internal/model/incident.go"
	check("reasons", "Reason", docgen.Constants(t, model, "Reason"))
	check("causes", "Cause", slices.Concat(docgen.Constants(t, "pkg/attribute/parsed.go", "Cause"), docgen.Constants(t, model, "Cause")))
}
