package inject

import (
	"path"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/inject/manifest"
)

// crossplaneContainer is the container that Crossplane runs a package in.
const crossplaneContainer = "package-runtime"

// operator returns the operator's container: the one asked for, else the one that the signs agree on.
func (w *workload) operator(asked string) (*manifest.Node, error) {
	containers := w.podSpec("containers").Items()
	if w.kind() == kindRuntimeConfig && (asked == "" || asked == crossplaneContainer) {
		if c := find(containers, crossplaneContainer); c != nil {
			return c, nil
		}
		return manifest.Map("name", crossplaneContainer), nil
	}
	if len(containers) == 0 {
		return nil, w.errorf(w.podSpec(), "it has no containers")
	}
	if i := slices.IndexFunc(containers, named("")); i >= 0 {
		return nil, w.errorf(containers[i], "a container has no name")
	}
	if asked != "" {
		if c := find(containers, asked); c != nil {
			return c, nil
		}
		return nil, w.errorf(w.podSpec("containers"), "--container %s is not one of %s", asked, names(containers))
	}
	signs := []func(*manifest.Node) bool{
		func(c *manifest.Node) bool { return soundsLikeOperator(nameOf(c)) || !isAuxiliary(c) },
		named(w.podMetadata("annotations", "kubectl.kubernetes.io/default-container").Text()),
		func(c *manifest.Node) bool { return soundsLikeOperator(nameOf(c)) || nameOf(c) == w.title },
		named("manager"),
		named(w.title),
	}
	for _, sign := range signs {
		rest := slices.DeleteFunc(slices.Clone(containers), func(c *manifest.Node) bool { return !sign(c) })
		if len(rest) > 0 {
			containers = rest
		}
	}
	if len(containers) > 1 {
		return nil, w.errorf(w.podSpec("containers"), "the operator could be any of the containers %s: choose with --container", names(containers))
	}
	return containers[0], nil
}

func soundsLikeOperator(name string) bool {
	last := name[strings.LastIndex(name, "-")+1:]
	return last == "manager" || last == "operator" || last == "controller" || name == crossplaneContainer
}

// isAuxiliary reports whether a container is a proxy or agent of the kind that runs beside operators.
func isAuxiliary(container *manifest.Node) bool {
	image := path.Base(container.Get("image").Text())
	if i := strings.IndexAny(image, ":@"); i >= 0 {
		image = image[:i]
	}
	for _, name := range []string{nameOf(container), image} {
		switch name {
		case "proxyv2", "envoy", "consul-dataplane", "daprd", "vault-agent", "fluent-bit", "fluentd", "otel-collector", "otc-container", "jaeger-agent":
			return true
		}
		if strings.HasSuffix(name, "proxy") || strings.HasSuffix(name, "sidecar") || strings.HasSuffix(name, "reloader") || strings.Contains(name, "rbac-proxy") {
			return true
		}
	}
	return false
}

func names(items []*manifest.Node) string {
	all := make([]string, len(items))
	for i, item := range items {
		all[i] = nameOf(item)
	}
	return strings.Join(all, ", ")
}
