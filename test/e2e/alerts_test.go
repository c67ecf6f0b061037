package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/test/lab"
)

func TestAlertRulesPassTheirCases(t *testing.T) {
	t.Parallel()
	promtool(t, nil, "check", "rules", "--lint-fatal", lab.Path("deploy/monitoring/alerts.yaml"))
	promtool(t, nil, "test", "rules", lab.Path("deploy/monitoring/alerts_test.yaml"))
}

// TestAlertsFireOnRealFaults has a real Prometheus watch a turbo leak, a hot loop, an OOM kill and a sound operator.
func TestAlertsFireOnRealFaults(t *testing.T) {
	t.Parallel()
	ns := lab.NewRestrictedNamespace(t)
	puppet := lab.OperatorImage(t, "puppet")
	ansible := turboWorkload(ns)
	ansible.Name = "leaking"
	ns.Apply(ns.Inject(strings.Join([]string{
		ns.Manifest(ansible),
		ns.Manifest(lab.Workload{Name: "sound", Image: puppet, CPU: "1", Memory: "128Mi", Args: []string{
			"--do=reconcile -objects 30 -every 2s -takes 100ms -- burn -cpu 20ms",
		}}),
		ns.Manifest(lab.Workload{Name: "looping", Image: puppet, Memory: "64Mi", Args: []string{
			"--control=127.0.0.1:9000", "--do=reconcile -name spinner -fail -every 500ms",
		}}),
	}, "---\n")))
	leaking, sound, looping := ns.Pod("leaking"), ns.Pod("sound"), ns.Pod("looping")
	prom := startPrometheus(t, ns)

	leakTurboServers(t, ns, ns.Sidecar(leaking))
	prom.awaitAlert("OperatorHelpersLeaking", leaking, "turbo")
	prom.awaitAlert("OperatorHotLoop", looping, "spinner")
	lab.Direct(t, ns.Forward(looping, 9000), "grow -rate 20")
	prom.awaitAlert("OperatorOOMKilled", looping, "operator")

	// Every alert that has ever fired is in this series.
	if fired := prom.query(fmt.Sprintf(`max_over_time(ALERTS{alertstate="firing", pod=%q}[1h])`, sound)); len(fired) > 0 {
		t.Errorf("alerts fired for the sound pod: %v", fired)
	}
	// Some take longer to fire than this test lasts. Only a start's growth may still be pending.
	lab.Eventually(t, time.Minute, func() error {
		if pending := prom.query(fmt.Sprintf(`ALERTS{alertname!="OperatorMemoryRunningOut", pod=%q}`, sound)); len(pending) > 0 {
			return fmt.Errorf("alerts are pending for the sound pod: %v", pending)
		}
		return nil
	})
	if seen := prom.query(fmt.Sprintf(`operator_profiler_reconciles_total{pod=%q} > 0`, sound)); len(seen) == 0 {
		t.Error("Prometheus saw no reconcile of the sound pod")
	}
	for _, pod := range []string{leaking, sound, looping} {
		metrics := ns.Kubectl("get", "--raw", "/api/v1/namespaces/"+ns.Name+"/pods/"+pod+":7071/proxy/metrics")
		promtool(t, []byte(metrics), "check", "metrics")
	}
	for _, query := range grafanaQueries(t, ns.Name) {
		lab.Eventually(t, time.Minute, func() error {
			if len(prom.query(query)) == 0 {
				return fmt.Errorf("no data for the dashboard's query %s", query)
			}
			return nil
		})
	}
}

// grafanaQueries gives the dashboard's queries as Grafana would send them.
func grafanaQueries(t *testing.T, namespace string) (queries []string) {
	t.Helper()
	var dashboard struct {
		Templating struct{ List []struct{ Query string } }
		Panels     []struct{ Targets []struct{ Expr string } }
	}
	readMonitoringFile(t, "grafana-dashboard.json", &dashboard)
	expand := strings.NewReplacer("$namespace", namespace, "$pod", ".*", "$__rate_interval", "10m").Replace
	for _, variable := range dashboard.Templating.List {
		if args, ok := strings.CutPrefix(variable.Query, "label_values("); ok {
			series, label, _ := strings.Cut(strings.TrimSuffix(args, ")"), ", ")
			queries = append(queries, expand(fmt.Sprintf("group by (%s) (%s)", label, series)))
		}
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, expand(target.Expr))
		}
	}
	if len(queries) == 0 {
		t.Fatal("the dashboard has no query")
	}
	return queries
}
