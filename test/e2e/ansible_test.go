package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

// ansiblePatience allows for Ansible's several CPU-seconds a run, on cores that every other test shares.
const ansiblePatience = 10 * time.Minute

// It runs alone: a playbook polls while it waits, so a task that is starved of CPU truly costs more.
func TestAnsibleOperator(t *testing.T) {
	ns := lab.NewRestrictedNamespace(t)
	heavy, err := os.ReadFile(lab.Path("test/lab/ansible-operator/project/roles/heavy/tasks/main.yml"))
	if err != nil {
		t.Fatal(err)
	}
	// The first command pays for finding Python and packing the module. The second shows what Ansible adds to any of 2 s.
	const empty = "- {name: Warm up, command: python3 -c pass}\n- {name: Do nothing, command: sleep 2}\n"
	w := ns.Ansible(map[string]string{"roles/heavy/tasks/main.yml": empty + string(heavy)})
	w.Args = []string{"--watches-file=watches-tenants.yaml", "--max-concurrent-reconciles=2"}
	w.Env["API_TOKEN"] = "CANARY-podenv"
	s := ns.Deploy(w)

	ns.AtEnd("delete", "tenant/"+ns.Name, "namespace/tenant-"+ns.Name, "--ignore-not-found", "--wait=false")
	ns.Apply(ansibleObject("Light", "web", "password: CANARY-spec") + ansibleObject("Light", "broken", "password: CANARY-spec, should_fail: true") +
		ansibleObject("Heavy", "web", "password: CANARY-spec") + ansibleObject("Tenant", ns.Name, ""))
	lab.Await(s, "reconciles?name=broken", ansiblePatience, func(r attribute.Reconcile) bool { return r.Result == attribute.ResultError })
	ns.Kubectl("patch", "light/broken", "--type=merge", "-p", `{"spec": {"should_fail": false}}`)
	ansibleAwaitRest(t, ns, s)
	for round := 0; ansibleCgroupCPU(t, ns, s) < 30; round++ {
		ns.Kubectl("patch", "light/web", "--type=merge", "-p", fmt.Sprintf(`{"spec": {"round": %d}}`, round))
		ansibleAwaitRest(t, ns, s)
	}

	t.Run("lists every run", func(t *testing.T) { ansibleCheckRuns(t, ns, s) })
	t.Run("books the cgroup's CPU", func(t *testing.T) {
		booked, truth := ansibleLedger(s), ansibleCgroupCPU(t, ns, s)
		explained := booked.Total() - booked.Unattributed
		t.Logf("the cgroup used %.2f s; booked %+v: %.2f%% explained", truth, booked, 100*explained/truth)
		if math.Abs(explained-truth) > 0.02*truth {
			t.Errorf("the accounts explain %.2f s of %.2f s", explained, truth)
		}
	})
	t.Run("names costly tasks", func(t *testing.T) { ansibleCheckTasks(t, ns, s) })
	t.Run("keeps no secret", func(t *testing.T) { ansibleCheckSecrets(t, ns, s) })
	keepRecording(t, s, "ansible-tasks")

	t.Run("books an exec as unattributed", func(t *testing.T) {
		before := ansibleLedger(s)
		ns.Kubectl("exec", s.Pod, "-c", "manager", "--", "python3", "-c", "import time\nwhile time.process_time() < 2: pass")
		lab.Eventually(t, lab.Patience, func() error {
			after := ansibleLedger(s)
			// Its last moments show only as the cgroup's lead over the ledger, which is good to a tenth of a second.
			if grew := after.Unattributed - before.Unattributed; grew < 1.8 || grew > 2.5 || after.Reconciles-before.Reconciles > 0.05 {
				return fmt.Errorf("the ledger went from %+v to %+v", before, after)
			}
			return nil
		})
	})

	t.Run("books nothing twice across a restart", func(t *testing.T) {
		// A run is under way, whose CPU reaches PID 1 when the container dies.
		ns.Kubectl("delete", "heavy/web", "tenant/"+ns.Name)
		ns.Kubectl("patch", "light/web", "--type=merge", "-p", `{"spec": {"round": "last"}}`)
		lab.Await(s, "reconciles", ansiblePatience, func(r attribute.Reconcile) bool { return r.Result == attribute.ResultRunning && r.CPUSeconds > 1.5 })
		pid := lab.MustGet[model.Status](s, "status").Operator.PID
		// The shell stops every process, so that the figure that it prints is the last.
		out, _ := ns.Try("exec", s.Pod, "-c", "manager", "--", "sh", "-c", fmt.Sprintf("kill -STOP %d $(%s); %s", pid, ansibleDescendants, ansibleReadCPU))
		first := ansibleParseCPU(t, out)
		_, _ = ns.Try("exec", s.Pod, "-c", "manager", "--", "sh", "-c", fmt.Sprint("kill -KILL ", pid)) // which may end the exec too
		lab.Eventually(t, lab.Patience, func() error {
			if now := lab.MustGet[model.Status](s, "status"); now.Operator.PID == pid || now.Operator.Tool != "ansible-operator" {
				return fmt.Errorf("the operator is still %+v", now.Operator)
			}
			return nil
		})
		restarted := s.Now()
		lab.Await(s, "reconciles?name=web", ansiblePatience, func(r attribute.Reconcile) bool { return r.Result == attribute.ResultSuccess && r.End.After(restarted) })
		ansibleAwaitRest(t, ns, s)
		lab.Eventually(t, lab.Patience, func() error {
			truth := first + ansibleCgroupCPU(t, ns, s)
			booked := ansibleLedger(s).Total()
			if math.Abs(booked-truth) > 0.01*truth {
				return fmt.Errorf("booked %.2f s, and the two containers used %.2f s", booked, truth)
			}
			t.Logf("booked %.2f s, and the two containers used %.2f s", booked, truth)
			return nil
		})
	})
}

func ansibleObject(kind, name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: demo.example.com/v1alpha1, kind: %s, metadata: {name: %s}, spec: {%s}}\n", kind, name, spec)
}

const (
	ansibleReadCPU     = `cat /sys/fs/cgroup/cpuacct/cpuacct.usage /sys/fs/cgroup/cpu.stat 2>/dev/null; true`
	ansibleDescendants = `for p in /proc/[0-9]*; do read -r c <$p/comm; case $c in ansible-[rp]*|python*) echo ${p#/proc/};; esac; done`
)

// ansibleCgroupCPU asks the kernel itself, from inside the operator's container.
func ansibleCgroupCPU(t *testing.T, ns *lab.Namespace, s *lab.Sidecar) float64 {
	t.Helper()
	return ansibleParseCPU(t, ns.Kubectl("exec", s.Pod, "-c", "manager", "--", "sh", "-c", ansibleReadCPU))
}

func ansibleParseCPU(t *testing.T, text string) float64 {
	t.Helper()
	fields, unit := strings.Fields(text+" ?"), 1e-9
	if fields[0] == "usage_usec" {
		fields, unit = fields[1:], 1e-6
	}
	usage, err := strconv.ParseFloat(fields[0], 64)
	if err != nil {
		t.Fatalf("no CPU figure in %q", text)
	}
	return usage * unit
}

func ansibleLedger(s *lab.Sidecar) (sum attribute.Accounts[float64]) {
	for _, u := range lab.MustList[model.Usage](s, "usage") {
		sum.Operator += u.CPUSeconds.Operator
		sum.Reconciles += u.CPUSeconds.Reconciles
		sum.Shared += u.CPUSeconds.Shared
		sum.Unattributed += u.CPUSeconds.Unattributed
	}
	return sum
}

// ansibleAwaitRest waits until every object has been reconciled with success, and nothing has run for some seconds.
func ansibleAwaitRest(t *testing.T, ns *lab.Namespace, s *lab.Sidecar) {
	t.Helper()
	began := s.Now()
	lab.Eventually(t, ansiblePatience, func() error {
		runs, err := lab.List[attribute.Reconcile](s, "reconciles")
		if err != nil {
			return err
		}
		last := began
		for _, r := range runs {
			if r.Result == attribute.ResultRunning {
				return fmt.Errorf("%s %s is running", r.Kind, r.Name)
			}
			if r.End.After(last) {
				last = r.End
			}
		}
		if s.Now().Sub(last) < 5*time.Second {
			return errors.New("a run has just ended")
		}
		states := ns.Kubectl("get", "lights,heavies", "-o", `jsonpath={range .items[*]}{.status.conditions[?(@.type=="Running")].reason},{end}`)
		if strings.ReplaceAll(states, "Successful,", "") != "" {
			return fmt.Errorf("the objects' states are %s", states)
		}
		return nil
	})
}

// ansibleCheckRuns compares the API's list with a reading of the operator's log that shares no code with the product.
func ansibleCheckRuns(t *testing.T, ns *lab.Namespace, s *lab.Sidecar) {
	type run struct{ GVK, Namespace, Name, Result string }
	want := map[string]run{}
	for line := range strings.Lines(ns.Kubectl("logs", s.Pod, "-c", "manager")) {
		var l struct{ Logger, Level, Job, GVK, Namespace, Name string }
		if json.Unmarshal([]byte(line), &l) != nil || l.Job == "" {
			continue
		}
		r := want[l.Job]
		if l.GVK != "" {
			r.GVK, r.Namespace, r.Name = l.GVK, l.Namespace, l.Name
		}
		if l.Logger == "runner" {
			r.Result = map[string]string{"info": "success", "error": "error"}[l.Level]
		}
		want[l.Job] = r
	}
	got, kinds, overlap := map[string]run{}, map[string]bool{}, false
	runs := lab.MustList[attribute.Reconcile](s, "reconciles")
	for _, r := range runs {
		got[r.ReconcileID], kinds[r.Kind] = run{r.Group + "/v1alpha1, Kind=" + r.Kind, r.Namespace, r.Name, string(r.Result)}, true
		if r.Evidence != attribute.EvidenceExact || r.CPUSeconds < 0.5 || r.PeakMemoryBytes < 40<<20 || !r.End.After(r.Start) {
			t.Errorf("implausible for an Ansible run: %+v", r)
		}
		overlap = overlap || slices.ContainsFunc(runs, func(o attribute.Reconcile) bool {
			return o.Kind != r.Kind && o.Start.Before(r.End) && r.Start.Before(o.End)
		})
	}
	if diff := cmp.Diff(want, got); diff != "" || len(runs) != len(want) {
		t.Errorf("%d runs in the log, %d in the API:\n%s", len(want), len(runs), diff)
	}
	if len(kinds) != 3 || !overlap {
		t.Errorf("kinds %v, at once: %v; want three at once", slices.Collect(maps.Keys(kinds)), overlap)
	}
}

// ansibleCheckTasks sets two tasks of known cost against one that does nothing, in the median of three runs.
func ansibleCheckTasks(t *testing.T, ns *lab.Namespace, s *lab.Sidecar) {
	var seconds, mebibytes []float64
	for round := range 3 {
		began := s.Now()
		ns.Kubectl("patch", "heavy/web", "--type=merge", "-p", fmt.Sprintf(`{"spec": {"round": %d}}`, round))
		run := lab.Await(s, "reconciles?kind=Heavy", ansiblePatience, func(r attribute.Reconcile) bool { return r.Start.After(began) })
		tasks := map[string]attribute.Task{}
		lab.Eventually(t, ansiblePatience, func() error {
			run = lab.MustGet[attribute.Reconcile](s, "reconciles/"+run.ID)
			for _, task := range run.Tasks {
				tasks[task.Name] = task
			}
			if run.End.IsZero() || tasks[attribute.WindDownTask].CPUSeconds == 0 {
				return fmt.Errorf("the run has not wound down: %+v", run.Tasks)
			}
			return nil
		})
		burn, hold, nothing := tasks["Burn CPU in a child"], tasks["Hold 300 MiB"], tasks["Do nothing"]
		t.Logf("burning: %.2f s; holding: %d MiB; doing nothing: %.2f s and %d MiB",
			burn.CPUSeconds, hold.PeakMemoryBytes>>20, nothing.CPUSeconds, nothing.PeakMemoryBytes>>20)
		seconds = append(seconds, burn.CPUSeconds-nothing.CPUSeconds)
		mebibytes = append(mebibytes, float64((hold.PeakMemoryBytes-nothing.PeakMemoryBytes)>>20))
		if burn.Role != "heavy" || burn.Module != "command" || !strings.HasSuffix(burn.Path, "roles/heavy/tasks/main.yml:3") {
			t.Errorf("the burning task is described as %+v", burn)
		}
		if tasks[attribute.StartupTask].CPUSeconds < 0.3 || tasks["Burn CPU in Jinja"].CPUSeconds < 0.05 {
			t.Errorf("the start-up, or the task that is never logged, is missing: %+v", run.Tasks)
		}
	}
	for want, got := range map[float64][]float64{2: seconds, 300: mebibytes} {
		if slices.Sort(got); math.Abs(got[1]/want-1) > 0.1 {
			t.Errorf("a task costs %.2f more than one that does nothing, want %g", got, want)
		}
	}
	ansibleAwaitRest(t, ns, s)
}

func ansibleCheckSecrets(t *testing.T, ns *lab.Namespace, s *lab.Sidecar) {
	secret := regexp.MustCompile(`CANARY|Q0FOQVJZ`)
	if !secret.MatchString(ns.Kubectl("logs", s.Pod, "-c", "manager")) {
		t.Fatal("the operator's own log holds no planted secret, so this proves nothing")
	}
	outputs := map[string][]byte{
		"the sidecar's log": []byte(ns.Kubectl("logs", s.Pod, "-c", "profiler")),
		"the report":        []byte(ns.Kubectl("exec", s.Pod, "-c", "profiler", "--", "/profiler", "report", "--format", "json")),
		"the events":        []byte(ns.Kubectl("get", "events", "-o", "yaml")),
	}
	routes := []string{"status", "usage", "objects", "tasks", "incidents", "findings?cleared=true", "signals", "recording", "/metrics"}
	for _, r := range lab.MustList[attribute.Reconcile](s, "reconciles") {
		middle := r.Start.Add(r.End.Sub(r.Start) / 2).UTC().Format(time.RFC3339)
		routes = append(routes, "reconciles/"+r.ID, "processes?at="+middle)
	}
	for _, route := range routes {
		outputs[route] = fetchRoute(t, s, route)
	}
	if !bytes.Contains(outputs["/metrics"], []byte("Hold 300 MiB")) {
		t.Error("/metrics names no task")
	}
	for name, output := range outputs {
		if found := secret.FindIndex(output); found != nil {
			t.Errorf("%s holds a secret: %q", name, output[found[0]:min(found[1]+20, len(output))])
		}
	}
}

func fetchRoute(t *testing.T, s *lab.Sidecar, route string) (body []byte) {
	t.Helper()
	if !strings.HasPrefix(route, "/") {
		route = "/api/v1/" + route
	}
	lab.Eventually(t, lab.Patience, func() (err error) {
		body, err = lab.Fetch(s.URL + route)
		return err
	})
	return body
}

// keepRecording saves a sidecar's recording in $E2E_RECORDINGS, if that is set. The browser tests' come from there.
func keepRecording(t *testing.T, s *lab.Sidecar, name string) {
	t.Helper()
	if dir := os.Getenv("E2E_RECORDINGS"); dir != "" {
		if err := os.WriteFile(filepath.Join(dir, name+".db"), fetchRoute(t, s, "recording"), 0o600); err != nil {
			t.Error(err)
		}
	}
}
