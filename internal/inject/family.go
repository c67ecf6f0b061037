package inject

import (
	"cmp"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/inject/manifest"
)

func recognise(container *manifest.Node) family.Identity {
	return family.Detect(family.Evidence{Image: container.Get("image").Text(), Argv: commandLine(container)})
}

func isKnownOperator(container *manifest.Node) bool {
	return recognise(container).Family != family.Unknown
}

func (w *workload) hasKnownOperator() bool {
	return slices.ContainsFunc(w.podSpec("containers").Items(), isKnownOperator)
}

// imageIdentity returns whom a known operator's image runs as. OpenShift assigns
// its own IDs, and would refuse the whole pod for a sidecar that asked for these.
// A runtime config does not decide the image.
func (in *injection) imageIdentity() identity {
	user, known := in.family.ImageUser()
	if !known || in.RunAs == runAsNone || in.w.kind() == kindCSV || in.w.kind() == kindRuntimeConfig ||
		slices.ContainsFunc(in.b.objects, object.mentionsOpenShift) {
		return unknownIdentity
	}
	return identity{user.UID, user.GID}
}

func (o object) mentionsOpenShift() bool {
	for key := range o.Get("metadata", "annotations").Fields() {
		if strings.Contains(key, "openshift.io/") {
			return true
		}
	}
	return strings.Contains(o.apiVersion(), "openshift.io/")
}

// explainEndpoints names the RBAC that the operator's metrics and pprof are likely to ask for.
func (in *injection) explainEndpoints() {
	facts := in.family.Facts()
	address, _ := flagValue(in.operator, "metrics-bind-address")
	secure, stated := flagValue(in.operator, "metrics-secure")
	switch {
	case in.MetricsRBAC || in.NoRBAC:
	case facts.Metrics.Authorized:
		in.note("the metrics of %s are protected; --metrics-rbac lets the sidecar read them", facts.Name)
	case stated && secure != "false", !stated && strings.HasSuffix(address, ":8443"):
		in.note("the metrics on %s are likely protected; --metrics-rbac lets the sidecar read them", cmp.Or(portOf(address), "its secure port"))
	}
	if facts.Pprof.Authorized && !in.PprofRBAC && !in.NoRBAC {
		in.note("the pprof of %s is protected; --pprof-rbac lets the sidecar read it", facts.Name)
	}
}

// portOf returns the ":8443" of an address, or "".
func portOf(address string) string {
	if i := strings.LastIndexByte(address, ':'); i >= 0 {
		return address[i:]
	}
	return ""
}

// flagValue returns what a container's command line gives a flag, as --name=value or as the next word.
func flagValue(container *manifest.Node, name string) (value string, ok bool) {
	words := strings.Fields(strings.Join(commandLine(container), " "))
	for i, word := range words {
		flag, given, joined := strings.Cut(word, "=")
		if flag != "-"+name && flag != "--"+name {
			continue
		}
		if value, ok = given, true; !joined && i+1 < len(words) {
			value = words[i+1]
		}
	}
	return value, ok
}
