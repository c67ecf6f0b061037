package export

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"go.yaml.in/yaml/v3"

	"github.com/operator-profiler/operator-profiler/internal/docgen"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

func decodeFile(t *testing.T, path string, into any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(docgen.Read(t, path)), into); err != nil {
		t.Fatal(err)
	}
}

func everyFamily(t *testing.T) []*dto.MetricFamily {
	t.Helper()
	r := busyMetrics().registry
	families, err := r.Gather()
	if err != nil {
		t.Fatal(err)
	}
	described := make(chan *prometheus.Desc, 1000)
	r.Describe(described)
	if len(described) != len(families) {
		t.Fatalf("busyMetrics fills %d of %d families", len(families), len(described))
	}
	return families
}

func TestDocsListEveryMetric(t *testing.T) {
	metrics := docgen.NewTable("Metric", "Type", "Labels", "Meaning")
	for _, family := range everyFamily(t) {
		var labels []string
		for _, label := range family.GetMetric()[0].GetLabel() {
			labels = append(labels, label.GetName())
		}
		metrics.Add(docgen.Code(family.GetName()), strings.ToLower(family.GetType().String()), docgen.Code(labels...), family.GetHelp())
	}
	docgen.Check(t, "docs/metrics.md", "metrics", metrics.String())

	caps := docgen.NewTable("At most", "Distinct values of")
	for _, c := range docgen.Constants(t, "internal/export/metrics.go", "max") {
		caps.Add(c.Value, c.Comment)
	}
	docgen.Check(t, "docs/metrics.md", "caps", caps.String())
}

// Each alert's section is the comment above its rule.
func TestDocsExplainEveryAlert(t *testing.T) {
	var file struct{ Groups []struct{ Rules []yaml.Node } }
	decodeFile(t, "deploy/monitoring/alerts.yaml", &file)
	var text strings.Builder
	for _, group := range file.Groups {
		for _, node := range group.Rules {
			var rule struct {
				Alert  string
				Labels struct{ Severity string }
			}
			if err := node.Decode(&rule); err != nil || node.HeadComment == "" {
				t.Fatalf("the rule in line %d needs a comment that explains it: %v", node.Line, err)
			}
			severity := "that of the finding"
			if rule.Labels.Severity != "" {
				severity = rule.Labels.Severity
			}
			fmt.Fprintf(&text, "### %s\n\n%s\nSeverity: %s.\n\n", rule.Alert, strings.ReplaceAll(node.HeadComment, "# ", ""), severity)
		}
	}
	docgen.Check(t, "docs/alerts.md", "alerts", text.String())
}

func TestQueriesUseMetricsThatExist(t *testing.T) {
	exists := map[string]bool{}
	for _, family := range everyFamily(t) {
		exists[family.GetName()] = true
	}
	for _, path := range []string{"deploy/monitoring/alerts.yaml", "deploy/monitoring/grafana-dashboard.json", "docs/metrics.md", "docs/alerts.md"} {
		for _, name := range regexp.MustCompile(prefix+`\w+`).FindAllString(docgen.Read(t, path), -1) {
			if !exists[strings.TrimSuffix(name, "_bucket")] {
				t.Errorf("%s uses %s, which does not exist", path, name)
			}
		}
	}
}

func TestDocsPrometheusRuleIsThePlainFile(t *testing.T) {
	const path = "deploy/monitoring/prometheusrule.yaml"
	want := bytes.NewBufferString(`# Generated from alerts.yaml, which says how. Do not edit.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: operator-profiler
  labels:
    app.kubernetes.io/name: operator-profiler
spec:
`)
	for line := range strings.Lines(docgen.Read(t, "deploy/monitoring/alerts.yaml")) {
		if !strings.HasPrefix(strings.TrimSpace(line), "#") {
			want.WriteString("  " + line)
		}
	}
	if *docgen.Update {
		if err := os.WriteFile(docgen.Path(t, path), want.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(want.String(), docgen.Read(t, path)); diff != "" {
		t.Errorf("%s is out of date; run \"make docs\":\n%s", path, diff)
	}
}

func TestEveryAlertIsExplainedAndTested(t *testing.T) {
	var rules struct {
		Groups []struct {
			Rules []struct {
				Alert       string
				Annotations map[string]string
			}
		}
	}
	decodeFile(t, "deploy/monitoring/alerts.yaml", &rules)
	var tests struct {
		Tests []struct {
			Cases []struct {
				Alert  string `yaml:"alertname"`
				Alerts []any  `yaml:"exp_alerts"`
			} `yaml:"alert_rule_test"`
		}
	}
	decodeFile(t, "deploy/monitoring/alerts_test.yaml", &tests)
	fires, rests := map[string]bool{}, map[string]bool{}
	for _, test := range tests.Tests {
		for _, c := range test.Cases {
			fires[c.Alert] = fires[c.Alert] || len(c.Alerts) > 0
			rests[c.Alert] = rests[c.Alert] || len(c.Alerts) == 0
		}
	}
	checked := 0
	for _, group := range rules.Groups {
		for _, rule := range group.Rules {
			checked++
			for what, ok := range map[string]bool{
				"a test in which it fires":    fires[rule.Alert],
				"a test in which it does not": rests[rule.Alert],
				"a summary":                   rule.Annotations["summary"] != "",
				"the port-forward command":    strings.Contains(rule.Annotations["description"], "port-forward"),
				"a link to its section":       strings.HasSuffix(rule.Annotations["runbook_url"], "/docs/alerts.md#"+strings.ToLower(rule.Alert)),
			} {
				if !ok {
					t.Errorf("%s lacks %s", rule.Alert, what)
				}
			}
		}
	}
	if checked != len(fires) || checked == 0 {
		t.Errorf("%d alerts are defined and %d tested", checked, len(fires))
	}
}

func TestOptionalChecksExist(t *testing.T) {
	want := []string{model.AbilityPprof, model.AbilityMetrics, model.AbilityLogLevel, model.AbilityNames, model.AbilityMemory}
	matcher := regexp.MustCompile(`ability!~"(.*?)"`).FindStringSubmatch(docgen.Read(t, "deploy/monitoring/alerts.yaml"))
	if matcher == nil || !slices.Equal(strings.Split(matcher[1], "|"), want) {
		t.Errorf("ProfilerDegraded passes over %q, want %q", matcher, want)
	}
}
