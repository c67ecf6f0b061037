package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

func TestIncidentOfEachKind(t *testing.T) {
	t.Parallel()
	// Where the whole container is killed with the child, the operator's exit is the one incident.
	childKilled := model.ReasonChildOOMKilled
	if lab.OOMGroup {
		childKilled = model.ReasonOOMKilled
	}
	for _, test := range []struct {
		reason, culprit string
		acts            []string
		// says is part of the incident's sentence, and of its Event.
		says string
	}{
		{
			model.ReasonOOMKilled, model.TheOperator,
			[]string{"grow -rate 15"}, "OOM-killed at 128 MiB: the operator's own process held",
		},
		{
			// The victim is the git process, which is the largest.
			childKilled, "5 helm processes",
			[]string{"spawn -count 5 -tool helm -- grow -to 14", "spawn -after 3s -tool git -- grow -rate 10"},
			"OOM-killed at 128 MiB: 5 helm processes held",
		},
		{model.ReasonLeaderLost, "the leader lease", []string{"lose-lease"}, "Lost the leader lease and exited with status 1"},
		{model.ReasonExited, model.TheOperator, []string{"exit -code 3"}, "exited with status 3"},
	} {
		t.Run(test.reason, func(t *testing.T) {
			t.Parallel()
			ns := lab.NewRestrictedNamespace(t)
			s := ns.Deploy(incidentWorkload(t, "128Mi"))
			incidentDirect(t, ns, s, test.acts...)

			incidentAwaitEvent(t, ns, test.says)
			got := incidentOnly(t, s)
			if got.Reason != test.reason || got.Culprit != test.culprit || got.Probable || !strings.Contains(got.Summary, test.says) {
				t.Errorf("got %s, with the culprit %q: %s\n%q", got.Reason, got.Culprit, got.Summary, got.Evidence)
			}
			if len(got.Usage) == 0 || len(got.Processes) == 0 {
				t.Errorf("it keeps %d seconds of usage and %d processes", len(got.Usage), len(got.Processes))
			}
			if test.reason == model.ReasonOOMKilled && test.culprit == model.TheOperator && !slices.ContainsFunc(got.Captures, func(id string) bool {
				c := lab.MustGet[model.Capture](s, "captures/"+id)
				return len(c.Top) > 0 && c.Top[0].Name == "main.growHeap"
			}) {
				t.Errorf("none of its captures %q shows what filled the heap", got.Captures)
			}
			if log := ns.Kubectl("logs", s.Pod, "-c", "profiler"); !strings.Contains(log, test.says) {
				t.Errorf("the sidecar's log lacks it:\n%s", log)
			}
		})
	}
}

func TestIncidentEventsOutliveAForceDeletedPod(t *testing.T) {
	t.Parallel()
	ns := lab.NewRestrictedNamespace(t)
	s := ns.Deploy(incidentWorkload(t, ""))
	incidentDirect(t, ns, s, "spawn -count 3 -tool helm -- grow -rate 4 -to 200")
	lab.Eventually(t, lab.Patience, func() error {
		usage, err := lab.List[model.Usage](s, "usage")
		if !slices.ContainsFunc(usage, func(u model.Usage) bool { return u.Memory() > 220<<20 }) {
			return errors.Join(err, errors.New("the children are still small"))
		}
		return nil
	})
	ns.Kubectl("delete", "pod", s.Pod, "--force", "--grace-period=0")
	incidentAwaitEvent(t, ns, "3 helm processes held")
}

// sidecarForms are inject's flags for each form. A native sidecar gets SIGTERM after the operator has exited, an ordinary one with the operator.
var sidecarForms = map[string][]string{"native": nil, "ordinary": {"--no-native"}}

func TestIncidentOfADrainSaysSo(t *testing.T) {
	t.Parallel()
	for name, flags := range sidecarForms {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := lab.NewRestrictedNamespace(t)
			s := ns.Deploy(incidentWorkload(t, "128Mi"), flags...)
			incidentDirect(t, ns, s)
			eviction := filepath.Join(t.TempDir(), "eviction.json")
			if err := os.WriteFile(eviction, fmt.Appendf(nil, `{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`, s.Pod), 0o600); err != nil {
				t.Fatal(err)
			}
			ns.Kubectl("create", "--raw", "/api/v1/namespaces/"+ns.Name+"/pods/"+s.Pod+"/eviction", "-f", eviction)
			incidentAwaitEvent(t, ns, "evicted through the Eviction API")
		})
	}
}

func TestIncidentOfTerminationReachesTheNextPod(t *testing.T) {
	t.Parallel()
	for name, flags := range sidecarForms {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := lab.NewRestrictedNamespace(t)
			incidentClaim(t, ns, "recording")
			s := ns.Deploy(incidentWorkload(t, "128Mi"), append(flags, "--pvc", "recording")...)
			incidentDirect(t, ns, s, "spawn -count 2 -tool helm -- grow -to 20")
			lab.Await(s, "usage", lab.Patience, func(u model.Usage) bool { return u.Children == 2 && u.Memory() > 44<<20 })

			// A finalizer keeps the pod's last status in sight.
			release := []string{"patch", "pod", s.Pod, "--type=merge", "-p", `{"metadata": {"finalizers": null}}`}
			ns.Kubectl("patch", "pod", s.Pod, "--type=merge", "-p", `{"metadata": {"finalizers": ["example.com/test"]}}`)
			ns.AtEnd(release...)
			ns.Kubectl("scale", "deployment", "operator", "--replicas=0")
			var message string
			lab.Eventually(t, lab.Patience, func() (err error) {
				const path = `{.status['initContainerStatuses','containerStatuses'][?(@.name=="profiler")].state.terminated.message}`
				if message, err = ns.Try("get", "pod", s.Pod, "-o", "jsonpath="+path); message == "" {
					return errors.Join(err, errors.New("no termination message"))
				}
				return nil
			})
			if !strings.HasPrefix(message, "The pod was terminated") || !strings.Contains(message, "2 helm processes held") {
				t.Errorf("the termination message is %q", message)
			}

			ns.Kubectl("scale", "deployment", "operator", "--replicas=1")
			next := ns.Sidecar(ns.Pod("operator"))
			if got := incidentOnly(t, next); got.Reason != model.ReasonPodTerminated || got.Culprit != "2 helm processes" {
				t.Errorf("the next pod has %s: %s", got.Reason, got.Summary)
			}
			lab.Await(next, "usage", lab.Patience, func(u model.Usage) bool { return u.Children == 2 })
		})
	}
}

func incidentWorkload(t *testing.T, limit string) lab.Workload {
	return lab.Workload{
		Image: lab.OperatorImage(t, "puppet"), Memory: limit,
		Args: []string{"--pprof-bind-address=127.0.0.1:8082", "--control=127.0.0.1:9000"},
	}
}

// incidentDirect starts acts once the sidecar has the operator in full sight.
func incidentDirect(t *testing.T, ns *lab.Namespace, s *lab.Sidecar, acts ...string) {
	t.Helper()
	lab.Eventually(t, lab.Patience, func() error {
		status, err := lab.Get[model.Status](s, "status")
		for _, name := range []string{model.AbilityCgroup, model.AbilityPprof, model.AbilityPodStatus} {
			if !slices.ContainsFunc(status.Abilities, func(a model.Ability) bool { return a.Name == name && a.Working }) {
				return errors.Join(err, fmt.Errorf("%s does not work: %+v", name, status.Abilities))
			}
		}
		return nil
	})
	lab.Await(s, "usage", lab.Patience, func(u model.Usage) bool { return u.MemoryBytes.Operator > 0 })
	control := ns.Forward(s.Pod, 9000)
	for _, act := range acts {
		lab.Direct(t, control, act)
	}
}

// incidentAwaitEvent waits for an Event of the sidecar's that holds the text.
func incidentAwaitEvent(t *testing.T, ns *lab.Namespace, text string) {
	t.Helper()
	lab.Eventually(t, lab.Patience, func() error {
		events, err := ns.Try("get", "events", "--field-selector", "source=operator-profiler")
		if !strings.Contains(events, text) {
			return errors.Join(err, fmt.Errorf("no Event says %q:\n%s", text, events))
		}
		return nil
	})
}

// incidentOnly gives the sidecar's one incident, once late evidence has had its chance to make it two.
func incidentOnly(t *testing.T, s *lab.Sidecar) model.Incident {
	t.Helper()
	first := lab.Await(s, "incidents", lab.Patience, func(model.Incident) bool { return true })
	lab.Await(s, "usage", lab.Patience, func(u model.Usage) bool { return u.Time.Sub(first.Time) > 12*time.Second })
	if all := lab.MustList[model.Incident](s, "incidents"); len(all) != 1 {
		t.Fatalf("got %d incidents: %+v", len(all), all)
	}
	return lab.MustGet[model.Incident](s, "incidents/"+first.ID)
}

// incidentClaim makes a claim on a folder of this machine, which is the lab's node.
func incidentClaim(t *testing.T, ns *lab.Namespace, name string) {
	t.Helper()
	dir := t.TempDir()
	if err := os.Chmod(dir, 0o777); err != nil {
		t.Fatal(err)
	}
	ns.AtEnd("delete", "persistentvolume", ns.Name, "--wait=false")
	ns.Apply(fmt.Sprintf(`
apiVersion: v1
kind: PersistentVolume
metadata: {name: %[1]s}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: %[2]q}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: %[3]s}
spec: {volumeName: %[1]s, storageClassName: "", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`, ns.Name, dir, name))
}
