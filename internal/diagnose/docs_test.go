package diagnose

import (
	"fmt"
	"strings"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/config"
	"github.com/operator-profiler/operator-profiler/internal/docgen"
)

const page = "docs/findings.md"

func TestDocsSayWhenEachFindingIsRaised(t *testing.T) {
	rules := indexBy(docgen.Constants(t, "internal/diagnose/codes.go", "code"), func(d docgen.Declaration) string { return d.Value })
	for _, c := range checks {
		rule := rules[c.code].Comment
		thresholds := filter(config.Thresholds(), func(th *config.Threshold) bool { return th.Code == c.code })
		if len(thresholds) == 0 {
			t.Errorf("%s has no threshold, so the config file cannot name it", c.code)
		}
		for _, th := range thresholds {
			if !strings.Contains(rule, "`"+th.Name+"`") {
				t.Errorf("the comment on %s does not explain %s", c.code, th.Name)
			}
			rule = strings.ReplaceAll(rule, "`"+th.Name+"`", fmt.Sprintf("`%s: %s`", th.Name, th.Default))
		}
		if !strings.Contains(docgen.Read(t, page), "\n### "+c.code+"\n") {
			t.Errorf("%s has no section", c.code)
		}
		docgen.Check(t, page, c.code, rule+"\n")
	}
}

func TestDocsExampleParses(t *testing.T) {
	_, example, _ := strings.Cut(docgen.Read(t, page), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	if c, err := config.Parse([]byte(example)); err != nil || len(c.Findings) == 0 {
		t.Errorf("the example: %+v, %v", c, err)
	}
}
