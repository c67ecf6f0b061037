package capture

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/docgen"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

func TestDocsListEveryRule(t *testing.T) {
	conditions := map[string]string{}
	for _, c := range docgen.Constants(t, "internal/capture/rules.go", "rule") {
		conditions[c.Value] = strings.TrimPrefix(c.Comment, c.Name+" fires when ")
	}
	brief := func(d time.Duration) string { return strings.Replace(d.String(), "m0s", "m", 1) }
	table := docgen.NewTable("Rule", "Fires when", "Threshold", "Hold", "Cooldown", "Budget", "Takes")
	for _, r := range defaultRules() {
		var takes []string
		for i, p := range []plan{planCPU, planHeap, planHeap | planGoroutines} {
			if r.plan&p != 0 {
				takes = append(takes, []string{model.ProfileCPU, model.ProfileHeap, model.ProfileGoroutine}[i])
			}
		}
		if r.urgent {
			takes = append(takes, "and posts an Event")
		}
		table.Add(docgen.Code(r.name), conditions[r.name], docgen.Code(r.threshold.String()), brief(r.hold), brief(r.cooldown), fmt.Sprint(r.budget), strings.Join(takes, ", "))
	}
	docgen.Check(t, "docs/captures.md", "rules", table.String())
}

func TestDocsListTheSummary(t *testing.T) {
	table, inSummary := docgen.NewTable("Field", "What it is"), false
	for _, f := range docgen.Fields(t, "internal/model/capture.go", "Capture") {
		field, _ := reflect.TypeFor[model.Capture]().FieldByName(f.Name)
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if inSummary = inSummary || name == "total"; inSummary && name != "-" {
			table.Add(docgen.Code(name), strings.TrimPrefix(f.Comment, f.Name+" is "))
		}
	}
	docgen.Check(t, "docs/captures.md", "summaries", table.String())
}
