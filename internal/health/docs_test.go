package health

import (
	"strings"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/docgen"
)

func TestDocsListEveryCheck(t *testing.T) {
	table := docgen.NewTable("Check", "Gives", "Needs")
	for _, c := range docgen.Constants(t, "internal/model/status.go", "Ability") {
		rest, named := strings.CutPrefix(c.Comment, c.Name+" gives ")
		gives, needs, found := strings.Cut(rest, ". It needs ")
		if !named || !found {
			t.Errorf(`the comment on %s must read "%[1]s gives WHAT. It needs WHAT."`, c.Name)
		}
		table.Add(docgen.Code(c.Value), gives, strings.TrimSuffix(needs, "."))
	}
	docgen.Check(t, "docs/troubleshooting.md", "checks", table.String())
}
