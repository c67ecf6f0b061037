package export

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"go.yaml.in/yaml/v3"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

var update = flag.Bool("update", false, "rewrite the files that are generated")

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile("../../" + path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func decodeFile(t *testing.T, path string, into any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(readFile(t, path)), into); err != nil {
		t.Fatal(err)
	}
}

// referenceRows gives each family's row in the reference, by its name.
func referenceRows(t *testing.T) map[string]string {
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
	rows := map[string]string{}
	for _, family := range families {
		var labels []string
		for _, label := range family.GetMetric()[0].GetLabel() {
			labels = append(labels, "`"+label.GetName()+"`")
		}
		rows[family.GetName()] = fmt.Sprintf("| `%s` | %s | %s | %s |",
			family.GetName(), strings.ToLower(family.GetType().String()), strings.Join(labels, ", "), family.GetHelp())
	}
	return rows
}

func TestTheReferenceMatchesTheCode(t *testing.T) {
	documented := map[string]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `("+prefix+"\\w+)` .*").FindAllStringSubmatch(readFile(t, "docs/metrics.md"), -1) {
		documented[row[1]] = row[0]
	}
	if diff := cmp.Diff(documented, referenceRows(t)); diff != "" {
		t.Errorf("-docs/metrics.md +code:\n%s", diff)
	}
}

func TestQueriesUseMetricsThatExist(t *testing.T) {
	families := referenceRows(t)
	for _, path := range []string{"deploy/monitoring/alerts.yaml", "deploy/monitoring/grafana-dashboard.json", "docs/metrics.md", "docs/alerts.md"} {
		for _, name := range regexp.MustCompile(prefix+`\w+`).FindAllString(readFile(t, path), -1) {
			if families[strings.TrimSuffix(name, "_bucket")] == "" {
				t.Errorf("%s uses %s, which does not exist", path, name)
			}
		}
	}
}

func TestPrometheusRuleIsThePlainFile(t *testing.T) {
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
	for line := range strings.Lines(readFile(t, "deploy/monitoring/alerts.yaml")) {
		if !strings.HasPrefix(line, "#") {
			want.WriteString("  " + line)
		}
	}
	if *update {
		if err := os.WriteFile("../../"+path, want.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(want.String(), readFile(t, path)); diff != "" {
		t.Errorf("%s is out of date; run this test with -update:\n%s", path, diff)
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
	docs, checked := readFile(t, "docs/alerts.md"), 0
	for _, group := range rules.Groups {
		for _, rule := range group.Rules {
			checked++
			for what, ok := range map[string]bool{
				"a test in which it fires":    fires[rule.Alert],
				"a test in which it does not": rests[rule.Alert],
				"a summary":                   rule.Annotations["summary"] != "",
				"the port-forward command":    strings.Contains(rule.Annotations["description"], "port-forward"),
				"a section in the docs":       strings.Contains(docs, "\n### "+rule.Alert+"\n"),
				"a link to that section":      strings.HasSuffix(rule.Annotations["runbook_url"], "/docs/alerts.md#"+strings.ToLower(rule.Alert)),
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

func TestOptionalAbilitiesExist(t *testing.T) {
	want := []string{model.AbilityPprof, model.AbilityMetrics, model.AbilityLogLevel, model.AbilityNames, model.AbilityMemory}
	matcher := regexp.MustCompile(`ability!~"(.*?)"`).FindStringSubmatch(readFile(t, "deploy/monitoring/alerts.yaml"))
	if matcher == nil || !slices.Equal(strings.Split(matcher[1], "|"), want) {
		t.Errorf("ProfilerDegraded passes over %q, want %q", matcher, want)
	}
}
