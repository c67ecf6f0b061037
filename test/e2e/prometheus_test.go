package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/operator-profiler/operator-profiler/test/lab"
)

func promtool(t *testing.T, stdin []byte, args ...string) {
	t.Helper()
	cmd := exec.Command(lab.Tool(t, "promtool"), args...)
	cmd.Stdin = bytes.NewReader(stdin)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", strings.Join(args, " "), err, out)
	}
}

func readMonitoringFile(t *testing.T, name string, into any) {
	t.Helper()
	text, err := os.ReadFile(lab.Path("deploy/monitoring", name))
	if err != nil {
		t.Fatal(err)
	}
	if err := yaml.Unmarshal(text, into); err != nil {
		t.Fatal(err)
	}
}

type prometheusServer struct {
	t   *testing.T
	url string
}

// startPrometheus runs Debian's Prometheus with the shipped rules. That build has no Kubernetes
// discovery, so its targets are found here, by the PodMonitor's selector and port.
func startPrometheus(t *testing.T, ns *lab.Namespace) prometheusServer {
	t.Helper()
	var monitor struct {
		Spec struct {
			Selector struct {
				MatchLabels map[string]string `yaml:"matchLabels"`
			}
			Endpoints []struct {
				Port        string
				Relabelings []struct{ Replacement string }
			} `yaml:"podMetricsEndpoints"`
		}
	}
	readMonitoringFile(t, "podmonitor.yaml", &monitor)
	var selector []string
	for name, value := range monitor.Spec.Selector.MatchLabels {
		selector = append(selector, name+"="+value)
	}
	endpoint := monitor.Spec.Endpoints[0]
	pods := ns.Kubectl("get", "pods", "-l", strings.Join(selector, ","), "-o", fmt.Sprintf(
		`jsonpath={range .items[*]}{.metadata.name}={.status.podIP}:{.spec.initContainers[*].ports[?(@.name==%q)].containerPort} {end}`,
		endpoint.Port))
	var targets []string
	for pod := range strings.FieldsSeq(pods) {
		name, addr, _ := strings.Cut(pod, "=")
		targets = append(targets, fmt.Sprintf("{targets: [%q], labels: {namespace: %s, pod: %s}}", addr, ns.Name, name))
	}

	image := lab.Image{
		Name:  "prometheus",
		Files: map[string]string{"/prometheus": lab.Tool(t, "prometheus"), "/alerts.yaml": lab.Path("deploy/monitoring/alerts.yaml")},
		Libc:  true,
		Texts: map[string]string{"/config.yaml": fmt.Sprintf(`
global: {scrape_interval: 2s, evaluation_interval: 2s}
rule_files: [/alerts.yaml]
scrape_configs: [{job_name: %s, static_configs: [%s]}]`, endpoint.Relabelings[0].Replacement, strings.Join(targets, ", "))},
		Entrypoint: []string{"/prometheus", "--config.file=/config.yaml", "--storage.tsdb.path=/tmp/data", "--web.listen-address=127.0.0.1:9090"},
	}
	ns.Apply(ns.Manifest(lab.Workload{Name: "prometheus", Image: image.Load(t)}))
	return prometheusServer{t, ns.Forward(ns.Pod("prometheus"), 9090)}
}

func (p prometheusServer) get(route string, data any) {
	p.t.Helper()
	lab.Eventually(p.t, time.Minute, func() error {
		body, err := lab.Fetch(p.url + "/api/v1/" + route)
		if err != nil {
			return err
		}
		return json.Unmarshal(body, &struct{ Data any }{data})
	})
}

// query gives the labels of the series whose value is a number.
func (p prometheusServer) query(query string) (series []map[string]string) {
	p.t.Helper()
	var data struct {
		Result []struct {
			Metric map[string]string
			Value  [2]any
		}
	}
	p.get("query?query="+url.QueryEscape(query), &data)
	for _, result := range data.Result {
		if result.Value[1] != "NaN" {
			series = append(series, result.Metric)
		}
	}
	return series
}

func (p prometheusServer) awaitAlert(name, pod, culprit string) {
	p.t.Helper()
	lab.Eventually(p.t, lab.Patience, func() error {
		var data struct {
			Alerts []struct {
				State               string
				Labels, Annotations map[string]string
			}
		}
		p.get("alerts", &data)
		for _, alert := range data.Alerts {
			if alert.State == "firing" && alert.Labels["alertname"] == name && alert.Labels["pod"] == pod &&
				strings.Contains(alert.Labels["culprit"], culprit) && strings.Contains(alert.Annotations["summary"], alert.Labels["culprit"]) {
				p.t.Logf("%s: %s", name, alert.Annotations["summary"])
				return nil
			}
		}
		return fmt.Errorf("%s does not blame %s in %s; the alerts are %v", name, culprit, pod, data.Alerts)
	})
}
