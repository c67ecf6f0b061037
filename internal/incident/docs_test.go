package incident

import (
	"slices"
	"strings"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/docgen"
)

func TestDocsListReasonsAndCauses(t *testing.T) {
	check := func(region, heading string, constants []docgen.Declaration) {
		table := docgen.NewTable(heading, "Meaning")
		for _, c := range constants {
			_, meaning, ok := strings.Cut(c.Comment, "means that ")
			if !ok {
				t.Fatalf("the comment on %s does not say what it means", c.Name)
			}
			table.Add(docgen.Code(c.Value), strings.ToUpper(meaning[:1])+meaning[1:])
		}
		docgen.Check(t, "docs/incidents.md", region, table.String())
	}
	const model = "internal/model/incident.go"
	check("reasons", "Reason", docgen.Constants(t, model, "Reason"))
	check("causes", "Cause", slices.Concat(docgen.Constants(t, "pkg/attribute/parsed.go", "Cause"), docgen.Constants(t, model, "Cause")))
}
