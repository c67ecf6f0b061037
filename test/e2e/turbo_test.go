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

// Concurrent cold starts of Ansible's turbo mode each launch a server, and all but one stay for good.
func TestTurboLeak(t *testing.T) {
	t.Parallel()
	ns := lab.NewRestrictedNamespace(t)
	w := turboWorkload(ns)
	w.Memory = "800Mi" // more than three runs ever need
	s := ns.Deploy(w)

	var sawBoth bool
	var incidents []model.Incident
	for wave := 1; len(incidents) == 0; wave++ {
		if wave > 10 {
			t.Fatal("ten waves of leaks did not reach the limit")
		}
		before := len(lab.MustList[attribute.Reconcile](s, "reconciles"))
		startTurboWave(ns, wave)
		// The next wave starts cold once no server is left that it could reach.
		lab.Eventually(t, ansiblePatience, func() error {
			if incidents = lab.MustList[model.Incident](s, "incidents"); len(incidents) > 0 {
				return nil
			}
			live, leaked := turboServers(t, s)
			sawBoth = sawBoth || live > 0 && leaked > 0
			runs := lab.MustList[attribute.Reconcile](s, "reconciles")
			if len(runs) < before+3 || live > 0 || slices.ContainsFunc(runs, func(r attribute.Reconcile) bool { return r.End.IsZero() }) {
				return fmt.Errorf("wave %d: %d runs, %d live and %d leaked servers", wave, len(runs)-before, live, leaked)
			}
			// The kernel's own list: each server that is left still listens, on a path that is gone.
			listing := ns.Kubectl("exec", s.Pod, "-c", "manager", "--", "sh", "-c", `cat /proc/net/unix; ls "$HOME"/.ansible/tmp`)
			if listeners := strings.Count(listing, "/turbo_mode."); listeners != leaked || strings.Contains(listing, "\nturbo_mode.kubernetes.core.socket\n") {
				return fmt.Errorf("wave %d: %d servers are called leaked, and the container shows\n%s", wave, leaked, listing)
			}
			t.Logf("after wave %d, %d servers have leaked", wave, leaked)
			return nil
		})
	}
	if !sawBoth {
		t.Error("a live server was never shown beside leaked ones")
	}
	if shared := ansibleLedger(s).Shared; shared < 1 {
		t.Errorf("the servers' CPU was %.2f s", shared)
	}

	// The kernel's victim is the largest process; the culprit is the leak.
	incident := lab.Await(s, "incidents", lab.Patience, func(i model.Incident) bool { return strings.HasSuffix(i.Reason, "oom-killed") })
	finding := lab.Await(s, "findings?cleared=true", lab.Patience, func(f model.Finding) bool { return f.Code == "leaked-helper" })
	t.Logf("%s\n%s", incident.Summary, finding.Summary)
	if !strings.Contains(incident.Culprit, "leaked turbo server") || !strings.Contains(finding.Culprit, "turbo") {
		t.Errorf("the incident blames %q, and the finding %q", incident.Culprit, finding.Culprit)
	}
	keepRecording(t, s, "turbo-oom")
}

func turboServers(t *testing.T, s *lab.Sidecar) (live, leaked int) {
	t.Helper()
	for _, p := range lab.MustList[attribute.Process](s, "processes") {
		if p.Helper == "" {
			continue
		}
		if p.Tool != "ansible-turbo-server" || p.Account != attribute.AccountShared || p.Reconcile == "" || p.Object.Kind != "Light" {
			t.Fatalf("a helper is described as %+v", p)
		}
		if p.Helper == attribute.HelperLeaked {
			leaked++
		} else {
			live++
		}
	}
	return live, leaked
}

// turboWorkload is ansible-operator in turbo mode, whose runs of one wave all start their servers at once.
func turboWorkload(ns *lab.Namespace) lab.Workload {
	w := ns.Ansible(map[string]string{"roles/light/tasks/main.yml": `
- name: Wait for the other runs, so that all start cold
  shell: >-
    touch /tmp/wave-{{ wave }}-{{ ansible_operator_meta.name }};
    for i in $(seq 300); do set -- /tmp/wave-{{ wave }}-*; [ $# -ge 3 ] && break; sleep 0.1; done
- name: Read configmaps
  kubernetes.core.k8s_info: {kind: ConfigMap, namespace: "{{ ansible_operator_meta.namespace }}"}
`})
	w.Args, w.Env["ENABLE_TURBO_MODE"] = []string{"--max-concurrent-reconciles=3"}, "1"
	return w
}

func startTurboWave(ns *lab.Namespace, wave int) {
	spec := fmt.Sprint("wave: ", wave)
	ns.Apply(ansibleObject("Light", "a", spec) + ansibleObject("Light", "b", spec) + ansibleObject("Light", "c", spec))
}

// leakTurboServers starts waves, each from cold, until a server has leaked. The first nearly always does.
func leakTurboServers(t *testing.T, ns *lab.Namespace, sidecar *lab.Sidecar) {
	t.Helper()
	wave := 0
	lab.Eventually(t, ansiblePatience, func() error {
		runs := lab.MustList[attribute.Reconcile](sidecar, "reconciles")
		busy := len(runs) < 3*wave || slices.ContainsFunc(runs, func(r attribute.Reconcile) bool { return r.End.IsZero() })
		live, leaked := turboServers(t, sidecar)
		if leaked > 0 {
			return nil
		}
		if !busy && live == 0 {
			wave++
			startTurboWave(ns, wave)
		}
		return fmt.Errorf("%d waves made %d runs and left %d live servers, and none leaked", wave, len(runs), live)
	})
}
