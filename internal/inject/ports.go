package inject

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/inject/manifest"
)

const (
	dashboardPort = 7070
	metricsPort   = 7071
)

// portNumber matches the numbers in "port: 7070", "--listen=:7070" and `["--port", "7070"]`.
var portNumber = regexp.MustCompile(`[\s:="'](\d+)\b`)

// mentionedPorts returns every number that could be a port of the pod. Declaring a port
// is optional, and a sidecar that started first and took one would crash the operator.
func (w *workload) mentionedPorts() map[int64]bool {
	ports := map[int64]bool{}
	for _, c := range w.containers() {
		for _, key := range []string{"ports", "command", "args", "env", "startupProbe", "livenessProbe", "readinessProbe"} {
			if c.Get(key).IsEmpty() {
				continue
			}
			for _, match := range portNumber.FindAllStringSubmatch(c.Get(key).Literal(), -1) {
				number, _ := parseID(match[1])
				ports[number] = true
			}
		}
	}
	return ports
}

// listen moves the sidecar off ports that the pod may use, and returns those to declare for it.
// The addresses go in the environment, where commands run by kubectl exec find them too.
func (in *injection) listen() *manifest.Node {
	taken := in.w.mentionedPorts()
	dashboard, metrics := int64(dashboardPort), int64(metricsPort)
	for taken[dashboard] || taken[metrics] {
		dashboard, metrics = dashboard+2, metrics+2
	}
	if dashboard != dashboardPort {
		in.setEnv("PROFILER_LISTEN", fmt.Sprint("127.0.0.1:", dashboard))
		in.setEnv("PROFILER_METRICS_LISTEN", fmt.Sprint(":", metrics))
		in.note("the pod names port %d or %d, so the dashboard is on %d and the metrics on %d", dashboardPort, metricsPort, dashboard, metrics)
	}
	if in.w.isSet("hostNetwork") {
		in.setEnv("PROFILER_HOST_NETWORK", "true")
		in.note("warning: with hostNetwork the dashboard is on the node's loopback, open to every process on the node, "+
			"and port %d is on the node's addresses; to require a token, set PROFILER_TOKEN through --env-secret", metrics)
		return nil // a declared port would be a hostPort, and could keep the pod off a node
	}
	if i := slices.IndexFunc(in.Env, func(pair string) bool { return strings.HasPrefix(pair, "PROFILER_METRICS_LISTEN=") }); i >= 0 {
		if port, ok := parseID(in.Env[i][strings.LastIndex(in.Env[i], ":")+1:]); ok {
			metrics = port
		}
	}
	return manifest.Seq(manifest.Map("name", sidecarName, "containerPort", metrics, "protocol", "TCP"))
}
