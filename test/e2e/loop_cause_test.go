package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

const gizmoCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gizmos.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: Gizmo, plural: gizmos}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`

// deployLooper starts an operator in a namespace of its own, beside one Gizmo that loops in the given way.
func deployLooper(t *testing.T, group, how string, args []string, injectFlags ...string) *lab.Sidecar {
	t.Helper()
	ns := lab.NewRestrictedNamespace(t)
	w := lab.Workload{
		Image: lab.OperatorImage(t, "looper"),
		Args:  append(args, "--namespace="+ns.Name, "--group="+group, "--metrics-bind-address=:8080"),
		Rules: fmt.Sprintf(`[{apiGroups: [%s], resources: ["*"], verbs: ["*"]}, {apiGroups: [""], resources: [configmaps], verbs: ["*"]}]`, group),
	}
	ns.Apply(fmt.Sprintf("{apiVersion: %s/v1, kind: Gizmo, metadata: {name: gear}, spec: {loop: %s}}", group, how))
	if how == "fight" {
		rival := w
		rival.Name, rival.Args = "rival", []string{"--namespace=" + ns.Name, "--rival=theme-controller"}
		ns.Apply(ns.Manifest(rival))
	}
	return ns.Deploy(w, injectFlags...)
}

func TestWhatWakesALoop(t *testing.T) {
	t.Parallel()
	ns := lab.NewNamespace(t)
	group := ns.Name + ".example.com"
	ns.AtEnd("delete", "--wait=false", "crd", "gizmos."+group)
	ns.Apply(fmt.Sprintf(gizmoCRD, group))
	ns.Kubectl("wait", "--for=condition=Established", "crd/gizmos."+group)

	// The first is silent, so its object is known only from its work queue, without a kind.
	verbose, granted := []string{"--zap-log-level=5"}, "--watch-loops="+group
	own := deployLooper(t, group, "status", nil, granted)
	fight := deployLooper(t, group, "fight", verbose, granted)
	requeue := deployLooper(t, group, "requeue", verbose, granted)
	unwatched := deployLooper(t, group, "status", verbose)

	awaitFinding(t, unwatched, "hot-loop", "/gear", "--watch-loops "+group+" grants the RBAC")
	awaitFinding(t, requeue, "hot-loop", "/gear", "Nothing changes: it requeues itself")
	f := awaitFinding(t, fight, "hot-loop", `Manager "theme-controller" fights it over ConfigMap`, `the operator (manager "looper")`, "data.color")
	if strings.Contains(findingText(f), "s-value") {
		t.Error("the finding holds a value")
	}
	awaitFinding(t, own, "hot-loop", "/gear", "own status write wakes it", "status.lastSeen")
	if causes := lab.MustList[model.LoopCause](unwatched, "loop-causes"); len(causes) > 0 {
		t.Errorf("without --watch-loops it used the operator's permissions: %+v", causes)
	}
}
