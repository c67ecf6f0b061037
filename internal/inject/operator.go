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
	if containers = w.candidates(); len(containers) > 1 {
		return nil, w.errorf(w.podSpec("containers"), "the operator could be any of the containers %s: choose with --container, "+
			"or pick another workload with --workload", names(containers))
	}
	return containers[0], nil
}

// candidates returns the containers that are likeliest to be the operator.
func (w *workload) candidates() []*manifest.Node {
	containers := w.podSpec("containers").Items()
	signs := []func(*manifest.Node) bool{
		func(c *manifest.Node) bool { return w.kind() == kindRuntimeConfig && nameOf(c) == crossplaneContainer },
		isKnownOperator,
		func(c *manifest.Node) bool {
			return soundsLikeOperator(nameOf(c)) || !isAuxiliary(c) && !isStockServer(c)
		},
		named(w.podMetadata("annotations", "kubectl.kubernetes.io/default-container").Text()),
		func(c *manifest.Node) bool { return soundsLikeOperator(nameOf(c)) || nameOf(c) == w.title },
		named("manager"),
		named(w.title),
		electsLeader,
	}
	for _, sign := range signs {
		rest := slices.DeleteFunc(slices.Clone(containers), func(c *manifest.Node) bool { return !sign(c) })
		if len(rest) > 0 {
			containers = rest
		}
	}
	return containers
}

// looksLikeOperator reports whether any name or flag of the workload is an operator's.
func (w *workload) looksLikeOperator() bool {
	return soundsLikeOperator(w.title) || w.hasKnownOperator() || slices.ContainsFunc(w.podSpec("containers").Items(), func(c *manifest.Node) bool {
		return soundsLikeOperator(nameOf(c)) || soundsLikeOperator(imageName(c)) || electsLeader(c)
	})
}

func electsLeader(container *manifest.Node) bool {
	return slices.ContainsFunc(commandLine(container), func(arg string) bool {
		return strings.HasPrefix(arg, "-") && strings.Contains(arg, "leader-elect")
	})
}

// commandLine returns as much of a container's as the manifest states, without the launcher.
func commandLine(container *manifest.Node) []string {
	words := texts(slices.Concat(container.Get("command").Items(), container.Get("args").Items()))
	if isLaunched(words) {
		return words[len(launcherPrefix):]
	}
	return words
}

func texts(items []*manifest.Node) []string {
	all := make([]string, len(items))
	for i, item := range items {
		all[i] = item.Text()
	}
	return all
}

// imageName returns a container's image without its registry, path and version.
func imageName(container *manifest.Node) string {
	image := path.Base(container.Get("image").Text())
	if i := strings.IndexAny(image, ":@"); i >= 0 {
		return image[:i]
	}
	return image
}

// isStockServer reports whether a container is a datastore or another server that install bundles bring along.
func isStockServer(container *manifest.Node) bool {
	return slices.Contains([]string{
		"redis", "valkey", "memcached", "etcd", "postgres", "postgresql", "mysql", "mariadb", "mongo", "mongodb", "cassandra",
		"elasticsearch", "opensearch", "minio", "nats", "rabbitmq", "kafka", "zookeeper",
		"haproxy", "nginx", "nginx-unprivileged", "httpd", "dex", "grafana", "prometheus",
	}, imageName(container))
}

func soundsLikeOperator(name string) bool {
	last := name[strings.LastIndex(name, "-")+1:]
	return last == "manager" || last == "operator" || last == "controller" || name == crossplaneContainer
}

// isAuxiliary reports whether a container is a proxy or agent of the kind that runs beside operators.
func isAuxiliary(container *manifest.Node) bool {
	for _, name := range []string{nameOf(container), imageName(container)} {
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
