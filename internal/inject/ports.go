package inject

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/inject/manifest"
)

const (
	dashboardPort = 7070
	metricsPort   = 7071

	dashboardEnv = "PROFILER_LISTEN"
	metricsEnv   = "PROFILER_METRICS_LISTEN"
)

// A portSet holds every number that could be a port. Declaring a port is optional,
// and a sidecar that started first and took one would crash the operator.
type portSet map[int64]bool

// portNumber matches the numbers in "7070", "port: 7070" and "--listen=:7070".
var portNumber = regexp.MustCompile(`(?:^|[\s:="'>])(\d+)\b`)

func (s portSet) addText(text string) {
	for _, match := range portNumber.FindAllStringSubmatch(text, -1) {
		number, _ := parseID(match[1])
		s[number] = true
	}
}

// add takes in the numbers anywhere below a node.
func (s portSet) add(n *manifest.Node) {
	s.addText(n.Text())
	for _, item := range n.Items() {
		s.add(item)
	}
	for _, value := range n.Fields() {
		s.add(value)
	}
}

// addPod takes in what a pod names: in its containers, in the settings that they read, and in the Services that lead to it.
func (s portSet) addPod(b *bundle, w *workload) {
	for _, c := range w.containers() {
		for _, key := range []string{"ports", "command", "args", "env", "startupProbe", "livenessProbe", "readinessProbe"} {
			s.add(c.Get(key))
		}
	}
	for _, o := range b.neighbours(w, "ConfigMap") {
		if refersTo(w.podSpec(), o.name(), "configMap", "configMapRef", "configMapKeyRef") {
			s.add(o.Get("data"))
		}
	}
	for _, o := range b.neighbours(w, "Secret") {
		if refersTo(w.podSpec(), o.name(), "secret", "secretRef", "secretKeyRef") {
			s.add(o.Get("stringData"))
			for _, value := range o.Get("data").Fields() {
				text, _ := base64.StdEncoding.DecodeString(value.Text()) // the API server refuses what does not decode
				s.addText(string(text))
			}
		}
	}
	for _, o := range b.neighbours(w, "Service") {
		selector := o.Get("spec", "selector")
		if selector.IsEmpty() || selector.Get(podLabel) != nil || !w.matches(manifest.Map("matchLabels", selector)) {
			continue
		}
		for _, port := range o.Get("spec", "ports").Items() {
			if !strings.Contains(o.name()+nameOf(port), sidecarName) { // else it is meant for the sidecar
				s.add(cmp.Or(port.Get("targetPort"), port.Get("port")))
			}
		}
	}
}

// refersTo reports whether one of the fields, anywhere below a node, names an object.
func refersTo(n *manifest.Node, name string, fields ...string) bool {
	for key, value := range n.Fields() {
		if slices.Contains(fields, key) && (nameOf(value) == name || value.Get("secretName").Text() == name) || refersTo(value, name, fields...) {
			return true
		}
	}
	return slices.ContainsFunc(n.Items(), func(item *manifest.Node) bool { return refersTo(item, name, fields...) })
}

// nodePorts returns the ports that the input's other pods, and their sidecars, may take on a node.
func (in *injection) nodePorts() portSet {
	taken := portSet{}
	for _, other := range in.b.workloads {
		switch {
		case other.companionName() == in.w.companionName() && other.namespace() == in.w.namespace(): // itself, or another version
		case other.isSet("hostNetwork"):
			taken.addPod(in.b, other)
			if sidecar := other.sidecar(); sidecar != nil && find(sidecar.Get("env").Items(), metricsEnv) == nil {
				taken[metricsPort] = true
			}
		default:
			for _, c := range other.containers() {
				for _, port := range c.Get("ports").Items() {
					taken.add(port.Get("hostPort"))
				}
			}
		}
	}
	return taken
}

// listen moves the sidecar off ports that are taken, and returns those to declare for it.
// The addresses go in the environment, where commands run by kubectl exec find them too.
func (in *injection) listen() *manifest.Node {
	taken, onNode := portSet{}, in.w.isSet("hostNetwork")
	if onNode {
		taken = in.nodePorts()
	}
	taker := "the pod names"
	if taken[dashboardPort] || taken[metricsPort] {
		taker = "another pod on the same node's network may take"
	}
	taken.addPod(in.b, in.w)
	dashboard, metrics := int64(dashboardPort), int64(metricsPort)
	for taken[dashboard] || taken[metrics] {
		dashboard, metrics = dashboard+2, metrics+2
	}
	if dashboard != dashboardPort {
		in.setEnv(dashboardEnv, fmt.Sprint("127.0.0.1:", dashboard))
		in.setEnv(metricsEnv, fmt.Sprint(":", metrics))
		in.note("%s port %d or %d, so the dashboard is on %d and the metrics on %d", taker, dashboardPort, metricsPort, dashboard, metrics)
	}
	for _, pair := range in.Env {
		name, address, _ := strings.Cut(pair, "=")
		port, ok := parseID(strings.TrimPrefix(portOf(address), ":"))
		if ok && name == metricsEnv {
			metrics = port
		}
		if ok && (name == metricsEnv || name == dashboardEnv) && taken[port] {
			in.note("warning: port %d of --env %s clashes with one that the input has", port, name)
		}
	}
	in.metricsPort = metrics
	if onNode {
		in.setEnv("PROFILER_HOST_NETWORK", "true")
		in.note("warning: with hostNetwork the dashboard is on the node's loopback, open to every process on the node, "+
			"and port %d is on the node's addresses; to require a token, set PROFILER_TOKEN through --env-secret", metrics)
		return nil // a declared port would be a hostPort, and could keep the pod off a node
	}
	in.checkNetworkPolicies(metrics)
	return manifest.Seq(manifest.Map("name", sidecarName, "containerPort", metrics, "protocol", "TCP"))
}
