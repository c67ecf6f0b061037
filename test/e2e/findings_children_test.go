package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

// rollOut replaces a sidecar's pod with one of the changed workload.
func rollOut(ns *lab.Namespace, old *lab.Sidecar, w lab.Workload) *lab.Sidecar {
	ns.Apply(ns.Inject(ns.Manifest(w)))
	ns.Kubectl("delete", "pod", old.Pod, "--grace-period=1", "--ignore-not-found")
	return ns.Sidecar(ns.SidecarPod("operator"))
}

func awaitSuccesses(t *testing.T, s *lab.Sidecar, n int) {
	t.Helper()
	lab.Eventually(t, lab.Patience, func() error {
		runs, err := lab.List[attribute.Reconcile](s, "reconciles")
		runs = slices.DeleteFunc(runs, func(r attribute.Reconcile) bool { return r.End.IsZero() || r.Result == attribute.ResultError })
		if err == nil && len(runs) < n {
			return fmt.Errorf("%d of %d reconciles have ended well", len(runs), n)
		}
		return err
	})
}

func TestFindingAnsibleSaturationAndBacklog(t *testing.T) {
	t.Parallel()
	ns := lab.NewNamespace(t)
	w := ns.Ansible(map[string]string{
		"watches.yaml":               "- {group: demo.example.com, version: v1alpha1, kind: Light, role: light}",
		"roles/light/tasks/main.yml": "- {name: Greet, debug: {msg: hello}}",
	})
	light := func(name string) string {
		return fmt.Sprintf("---\n{apiVersion: demo.example.com/v1alpha1, kind: Light, metadata: {name: %s}}\n", name)
	}
	var lights strings.Builder
	for i := range 12 {
		lights.WriteString(light(fmt.Sprint("old-", i)))
	}
	ns.Apply(lights.String())
	w.CPU, w.CPURequest, w.Args = "300m", "300m", []string{"--max-concurrent-reconciles=4"}
	crowded := ns.Deploy(w)
	f := awaitFinding(t, crowded, "cpu-saturation", "cpu-saturation: Light reconciles", "child processes use", "per kind")
	awaitSuccesses(t, crowded, 4)
	before := saveForCompare(t, ns, crowded)

	// The remedy's restart queues every object again, and a new one lands behind them.
	w.Args = []string{remedyFlag(t, f, "--max-concurrent-reconciles")}
	remedied := rollOut(ns, crowded, w)
	lab.Await(remedied, "reconciles", lab.Patience, func(attribute.Reconcile) bool { return true })
	ns.Apply(light("newcomer"))
	awaitFinding(t, remedied, "startup-backlog", "re-reconciles of Light", "Light "+ns.Name+"/newcomer waited")
	wantNoFinding(t, ns, remedied, "cpu-saturation")
	c := compareRecordings(t, before, saveForCompare(t, ns, remedied))
	wantGain(t, c.Kinds, "Light", "Time a run", 0.7)
}

func TestFindingTofuMemory(t *testing.T) {
	t.Parallel()
	const objects = 6
	ns := lab.NewNamespace(t)
	// The stand-in is no real provider, so a remedy names its flag only if it is seen in use.
	args := []string{fmt.Sprint("--objects=", objects), "--max-reconcile-rate=10", "--debug", "--async=false", "--rounds=1", "--apply-takes=10s"}
	w := lab.Workload{Image: lab.TofuImage(t, "upjetlike"), Args: args, Memory: "224Mi"}
	crowded := ns.Deploy(w)
	f := awaitFinding(t, crowded, "child-memory", "child-memory: terraform\n", "terraform-provider time 0.14.0", " × ")
	before := saveForCompare(t, ns, crowded)

	w.Args = append(w.Args, remedyFlag(t, f, "--max-reconcile-rate"))
	remedied := rollOut(ns, crowded, w)
	awaitSuccesses(t, remedied, objects)
	wantNoFinding(t, ns, remedied, "child-memory")
	if incidents := lab.MustList[model.Incident](remedied, "incidents"); len(incidents) > 0 {
		t.Errorf("with the remedy applied: %s", incidents[0].Summary)
	}
	wantGain(t, compareRecordings(t, before, saveForCompare(t, ns, remedied)).Overall, "", "Peak memory", 0.85)
}

// It runs alone: a loop that waits for the CPU makes too few rounds to be hot.
func TestFindingTofuHotLoop(t *testing.T) {
	ns := lab.NewNamespace(t)
	s := ns.Deploy(lab.Workload{Image: lab.TofuImage(t, "upjetlike"), Args: []string{"--objects=2", "--failing", "--debug"}})
	awaitFinding(t, s, "hot-loop", " broken is reconciled", "no growing back-off")
	for _, f := range lab.MustList[model.Finding](s, "findings") {
		if f.Code == "hot-loop" && f.Culprit != "sleep broken" {
			t.Errorf("a sound object is blamed: %s", findingText(f))
		}
	}
}
