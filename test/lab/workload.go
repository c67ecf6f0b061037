package lab

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"strings"
	"text/template"
)

// A Workload is an operator's Deployment with its service account and RBAC permissions,
// as its authors might ship it. It passes restricted Pod Security, and has a
// read-only root with volumes at /tmp and at HOME.
type Workload struct {
	// Name, "operator" by default, also names the service account and is the pods' app label.
	// The container is "manager".
	Name  string
	Image string
	Args  []string
	Env   map[string]string
	Ports map[string]int
	// CPU and Memory are limits; empty is none. Requests are tiny by default, so that many pods fit the node.
	CPU, Memory, CPURequest string
	// User and Group are both 65532 unless User is set.
	User, Group int
	// Rules and ClusterRules are a role's, in flow style: `[{apiGroups: [""], resources: [nodes], verbs: [list]}]`.
	Rules, ClusterRules string
}

//go:embed workload.yaml.tmpl
var workloadText string

var workloadTemplate = template.Must(template.New("workload").Funcs(template.FuncMap{
	"json": func(v any) (string, error) {
		text, err := json.Marshal(v)
		return string(text), err
	},
}).Parse(workloadText))

func (w Workload) withDefaults() Workload {
	w.Name = cmp.Or(w.Name, "operator")
	if w.User == 0 {
		w.User, w.Group = 65532, 65532
	}
	return w
}

// Manifest renders the workload for this namespace.
func (ns *Namespace) Manifest(w Workload) string {
	ns.t.Helper()
	var manifest strings.Builder
	must(ns.t, workloadTemplate.Execute(&manifest, struct {
		Workload
		Namespace string
	}{w.withDefaults(), ns.Name}))
	return manifest.String()
}

// Deploy injects the sidecar into the workload, with any further flags of
// inject, applies it, and connects to the sidecar once that answers.
func (ns *Namespace) Deploy(w Workload, injectFlags ...string) *Sidecar {
	ns.t.Helper()
	ns.Apply(ns.Inject(ns.Manifest(w), injectFlags...))
	return ns.Sidecar(ns.SidecarPod(w.withDefaults().Name))
}
