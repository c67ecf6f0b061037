package incident

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

const mebibyte = 1 << 20

// A pod plays the sidecar for a Tracker, with a limit of 512 MiB.
type pod struct {
	*Tracker
	now, born, died time.Time
	processes       []attribute.Process
	throttled       int64
	// groupKill and pressure are as on cgroup v2.
	groupKill bool
	pressure  *model.Pressure
	// incidents holds the last record of each, and settled how often it was settled.
	incidents []model.Incident
	settled   map[string]int
}

func newPod(processes ...attribute.Process) *pod {
	p := &pod{now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), settled: map[string]int{}}
	p.Tracker = New(func(b model.Batch) {
		for _, incident := range b.Incidents {
			if i := slices.IndexFunc(p.incidents, func(old model.Incident) bool { return old.ID == incident.ID }); i >= 0 {
				p.incidents[i] = incident
			} else {
				p.incidents = append(p.incidents, incident)
			}
			if incident.Settled {
				p.settled[incident.ID]++
			}
		}
	})
	p.start(processes...)
	p.wait(time.Minute + 300*time.Millisecond)
	return p
}

func operator(mebibytes int64) []attribute.Process {
	size := mebibytes * mebibyte
	return []attribute.Process{{PID: 7, Account: attribute.AccountOperator, Operator: true, RSSBytes: size, MemoryBytes: size}}
}

func children(n int, tool string, mebibytes int64, state attribute.HelperState) (list []attribute.Process) {
	for i := range n {
		list = append(list, attribute.Process{
			PID: 100 + i, PPID: 7, Program: attribute.Program{Tool: tool}, Helper: state,
			RSSBytes: mebibytes * mebibyte, MemoryBytes: mebibytes * mebibyte,
		})
	}
	return list
}

var turboLeak = slices.Concat(operator(40), children(7, "ansible-turbo-server", 53, attribute.HelperLeaked), children(1, "ansible-module", 63, ""))

// wait passes time, with a batch at each whole second.
func (p *pod) wait(d time.Duration) {
	end := p.now.Add(d)
	for p.now = p.now.Truncate(time.Second).Add(time.Second); !p.now.After(end); p.now = p.now.Add(time.Second) {
		u := &model.Usage{Usage: attribute.Usage{Time: p.now, Seconds: 1}}
		if len(p.processes) > 0 {
			u.Container = &model.Container{MemoryLimitBytes: 512 * mebibyte, PageCacheBytes: 9 * mebibyte, Periods: 10, ThrottledPeriods: p.throttled}
			u.Container.OOMGroup, u.Container.Pressure = p.groupKill, p.pressure
			u.CPUSeconds.Reconciles, u.Tools = 1, []attribute.ToolUsage{{Tool: "helm", CPUSeconds: 1, Processes: 4}}
		}
		for _, process := range p.processes {
			u.Container.MemoryBytes += process.MemoryBytes
			if process.Operator {
				u.MemoryBytes.Operator = process.MemoryBytes
			}
		}
		p.Observe(model.Batch{Usage: u, Processes: &model.ProcessTable{Time: p.now, Processes: p.processes}})
	}
	p.now = end
}

func (p *pod) signal(at time.Time, kind model.SignalType) {
	p.Observe(model.Batch{Signals: []model.Signal{{Time: at, Type: kind}}})
}

func (p *pod) start(processes ...attribute.Process) {
	p.born, p.processes = p.now, processes
	p.signal(p.now, model.SignalOperatorStarted)
}

// play follows a script such as "kill exit 1s 137:OOMKilled start".
func (p *pod) play(script string) {
	var status collect.Termination
	for step := range strings.FieldsSeq(script) {
		switch step {
		case "kill":
			p.OOMKill(p.now, 1)
		case "exit", "unseen-exit":
			if p.processes != nil || p.died.IsZero() {
				p.died, p.processes = p.now, nil
				status = collect.Termination{Started: p.born.Truncate(time.Second), Finished: p.now.Truncate(time.Second)}
			}
			if step == "exit" {
				p.Exited(p.now, nil)
			}
		case "start":
			p.start(operator(30)...)
		case "lease":
			p.signal(p.now, model.SignalLeaderLost)
		case "late-lease":
			p.signal(p.died.Add(-time.Millisecond), model.SignalLeaderLost)
		case "deleting":
			p.Deleting(p.now, "")
		case "draining":
			p.Deleting(p.now, "EvictionByEvictionAPI")
		case "sigterm":
			p.Terminating(p.now)
		default:
			if d, err := time.ParseDuration(step); err == nil {
				p.wait(d)
			} else if _, err := fmt.Sscanf(step, "%d:%s", &status.ExitCode, &status.Reason); err == nil {
				p.PodStatus(status)
			} else {
				panic("unknown step " + step)
			}
		}
	}
}

// verdicts lists the reasons, with "?" on the probable ones, and checks that each was settled once.
func (p *pod) verdicts(t interface{ Errorf(string, ...any) }) string {
	var words []string
	for _, incident := range p.incidents {
		if n := p.settled[incident.ID]; n != 1 {
			t.Errorf("%q was settled %d times", incident.Summary, n)
		}
		if incident.Probable {
			incident.Reason += "?"
		}
		words = append(words, incident.Reason)
	}
	return strings.Join(words, " ")
}

func TestVerdicts(t *testing.T) {
	small, full := operator(40), operator(500)
	for _, test := range []struct {
		name         string
		processes    []attribute.Process
		script, want string
	}{
		{"all the evidence", full, "kill 125ms exit 1s 137:OOMKilled 1s start 137:OOMKilled", "oom-killed"},
		{"no pod status", full, "kill exit", "oom-killed"},
		{"a slow exit", full, "kill 6s exit", "oom-killed"},
		{"no counter", full, "exit 1s 137:OOMKilled", "oom-killed"},
		{"only status 137 near the limit", full, "exit 1s 137:Error", "oom-killed?"},
		{"only an exit at the limit", full, "exit", "oom-killed?"},
		{"status after the verdict", small, "exit 2s start 20s 137:OOMKilled", "oom-killed"},
		{"a wrapper hides the signal", full, "kill exit 1s 1:OOMKilled", "oom-killed?"},
		{"the whole container for its children", turboLeak, "kill kill exit 1s 137:OOMKilled", "oom-killed"},
		{"a lost lease on the way", turboLeak, "lease 5s kill exit 1s 137:OOMKilled", "oom-killed"},
		{"OOM-killed during deletion", full, "deleting kill exit 137:OOMKilled sigterm", "oom-killed"},

		{"a child alone", turboLeak, "kill", "child-oom-killed"},
		{"a large operator's child", full, "kill", "child-oom-killed"},
		{"child after child", turboLeak, "kill 10s kill 1m kill", "child-oom-killed"},
		{"a child much later", turboLeak, "kill 6m kill", "child-oom-killed child-oom-killed"},
		{"a child, then a mislabelled exit", turboLeak, "kill 1m exit 1s 1:OOMKilled", "child-oom-killed exited"},
		{"a child, and the operator gives up", turboLeak, "kill 500ms exit 1s 1:OOMKilled", "exited child-oom-killed"},
		{"a child, then a liveness probe", small, "kill 1m exit 1s 137:OOMKilled", "child-oom-killed exited"},

		{"a lost lease", small, "lease lease exit 1s 1:Error start", "leader-lost"},
		{"its line read late", small, "exit 1:Error 500ms start late-lease", "leader-lost"},
		{"a slow shutdown after it", small, "lease 25s exit 1:Error", "leader-lost"},
		{"an operator that outlives it", small, "lease", "leader-lost"},
		{"the successor loses it too", small, "lease exit 1:Error 1s start 2s lease exit", "leader-lost leader-lost"},

		{"a crash", small, "exit 1s 2:Error start", "exited"},
		{"a crash at the limit", full, "exit 1s 2:Error start", "exited"},
		{"SIGKILL far from the limit", small, "exit 137:Error", "exited"},
		{"seen only by kubelet", small, "unseen-exit 1s 2:Error 2:Error", "exited"},
		{"kubelet first", small, "unseen-exit 2:Error 100ms exit", "exited"},
		{"two quick crashes", small, "exit 1s 2:Error start 2s exit 1s 3:Error", "exited exited"},

		{"a native sidecar", small, "exit 2s sigterm", "pod-terminated"},
		{"with status first", small, "exit 1s 0:Completed 4s sigterm", "pod-terminated"},
		{"an ordinary sidecar", small, "sigterm exit 0:Completed", "pod-terminated"},
		{"letting go of the lease", small, "lease exit deleting 1:Error 1s sigterm", "pod-terminated"},
		{"past the grace period", full, "deleting 30s exit 137:Error 5s sigterm", "pod-terminated"},
		{"behind another container", small, "exit 25s sigterm", "pod-terminated"},
		{"deleted after a restart", small, "exit 2:Error start 1s exit sigterm", "exited pod-terminated"},
		{"deleted in back-off", small, "exit start 1s exit 20s sigterm", "exited exited pod-terminated"},
		{"deleted just after a child's kill", turboLeak, "kill sigterm", "child-oom-killed pod-terminated"},
	} {
		t.Run(test.name, func(t *testing.T) {
			p := newPod(test.processes...)
			p.play(test.script + " 1m")
			if got := p.verdicts(t); got != test.want {
				t.Errorf("%s\n got %q\nwant %q", test.script, got, test.want)
			}
		})
	}
}

func TestOneIncidentPerKillInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := newPod(operator(500)...)
		lives := rapid.IntRange(1, 6).Draw(t, "lives")
		for range lives {
			evidence := rapid.SampledFrom([][]string{
				{"kill", "exit"}, {"exit", "137:OOMKilled"}, {"kill", "137:OOMKilled"},
				{"kill", "exit", "137:OOMKilled", "137:OOMKilled", "late-lease"}, {"exit", "137:Error"}, {"137:OOMKilled"},
			}).Draw(t, "evidence")
			script := []string{"unseen-exit"}
			for _, piece := range rapid.Permutation(evidence).Draw(t, "order") {
				script = append(script, piece, fmt.Sprint(rapid.IntRange(0, 600).Draw(t, "delay"), "ms"))
			}
			p.play(strings.Join(script, " ") + " 1s")
			p.start(operator(500)...)
			p.wait(time.Duration(rapid.IntRange(2, 60).Draw(t, "life")) * time.Second)
		}
		p.wait(time.Minute)
		want := strings.TrimSpace(strings.Repeat("oom-killed ", lives))
		if got := strings.ReplaceAll(p.verdicts(t), "?", ""); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestSentences(t *testing.T) {
	for _, test := range []struct {
		processes                []attribute.Process
		throttled                int64
		script, summary, culprit string
	}{
		{turboLeak, 0, "kill exit 137:OOMKilled", "OOM-killed at 512 MiB: 7 leaked turbo servers held 371 MiB", "7 leaked turbo servers"},
		{turboLeak, 0, "kill 9s kill", "2 children were OOM-killed at 512 MiB: 7 leaked turbo servers held 371 MiB", "7 leaked turbo servers"},
		{operator(500), 0, "exit 137:Error", "Probably OOM-killed at 512 MiB: the operator's own process held 500 MiB", model.TheOperator},
		{operator(40), 0, "kill exit", "OOM-killed when last seen at 40 MiB of 512 MiB: the operator's own process held 40 MiB", model.TheOperator},
		{
			slices.Concat(operator(40), children(1, "git", 5, "")), 0, "kill",
			"A child was OOM-killed when last seen at 45 MiB of 512 MiB: probably 1 git process took the rest at once", "1 git process",
		},
		{nil, 0, "unseen-exit 137:OOMKilled", "OOM-killed, before its memory could be seen", "unknown"},
		{operator(40), 8, "lease exit", "Lost the leader lease while throttled in 80% of CPU periods: 4 helm processes used the most CPU", "4 helm processes"},
		{operator(40), 0, "lease exit 1:Error", "Lost the leader lease and exited with status 1, with no sign that CPU or memory was short", "the leader lease"},
		{operator(40), 0, "exit 139:Error", "The operator was ended by SIGSEGV (status 139) after 2m0s", model.TheOperator},
		{slices.Concat(operator(40), children(3, "git", 100, "")), 0, "exit 1s sigterm", "The pod was terminated at 340 MiB: 3 git processes held 300 MiB", "3 git processes"},
	} {
		p := newPod(test.processes...)
		p.throttled = test.throttled
		p.play("1m " + test.script + " 1m")
		if got := p.incidents[0]; got.Summary != test.summary || got.Culprit != test.culprit {
			t.Errorf("%s\n got %q, %q\nwant %q, %q", test.script, got.Summary, got.Culprit, test.summary, test.culprit)
		}
	}
}

func TestReportedAtOnce(t *testing.T) {
	p := newPod(operator(40)...)
	p.Exited(p.now, &collect.Termination{ExitCode: 3})
	if len(p.incidents) != 1 || *p.incidents[0].ExitCode != 3 || len(p.settled) > 0 {
		t.Fatalf("got %+v", p.incidents)
	}
	if p.Settle(); p.verdicts(t) != "exited" {
		t.Errorf("got %+v", p.incidents)
	}
}

func TestHistoryIsNoIncident(t *testing.T) {
	p := newPod(operator(40)...)
	before := p.born.Add(-time.Minute)
	p.PodStatus(collect.Termination{ExitCode: 137, Reason: "OOMKilled", Started: before, Finished: before})
	p.signal(before, model.SignalLeaderLost)
	if p.wait(time.Minute); len(p.incidents) > 0 {
		t.Errorf("got %+v", p.incidents)
	}
}

func TestTerminationMessage(t *testing.T) {
	p := newPod(turboLeak...)
	p.play("kill exit 137:OOMKilled start 1m")
	want := "The pod was terminated at 30 MiB: the operator's own process held 30 MiB\n" +
		"Before, at 2030-01-01T00:01:00Z: OOM-killed at 512 MiB: 7 leaked turbo servers held 371 MiB"
	if got := p.Terminating(p.now); got != want {
		t.Errorf("got %q", got)
	}
}

func TestWhatAnIncidentKeeps(t *testing.T) {
	p := newPod(operator(40)...)
	capture := func(id, trigger string) model.Batch {
		return model.Batch{Captures: []model.Capture{{
			ID: id, Time: p.now, State: model.CaptureDone, Profile: model.ProfileHeap, Trigger: trigger, Total: 300 * mebibyte,
			Top: []model.Share{{Name: "Unmarshal", Value: 280 * mebibyte}}, CachedTypes: []model.CachedType{{Type: "Secret", Bytes: 290 * mebibyte}},
		}}}
	}
	p.Observe(capture("base", model.TriggerBaseline))
	p.wait(5 * time.Minute)
	for _, id := range []string{"a", "b", "c"} {
		p.Observe(capture(id, "oom-race"))
	}
	running := attribute.Reconcile{ID: "running", Start: p.now, Result: attribute.ResultRunning, Tasks: []attribute.Task{{Name: "done", End: p.now}, {Name: "now"}}}
	ended := attribute.Reconcile{ID: "ended", Start: p.now, End: p.now, Result: attribute.ResultSuccess}
	p.Observe(model.Batch{Reconciles: []attribute.Reconcile{running, ended}})
	atPeak := slices.Concat(operator(450), children(1, "git", 20, ""), children(1, "terraform-provider", 30, attribute.HelperLive))
	p.Peak(model.ProcessTable{Time: p.now, Processes: atPeak}, &model.Container{MemoryBytes: 505 * mebibyte, MemoryLimitBytes: 512 * mebibyte, PageCacheBytes: 7})
	late := capture("d", "oom-race")
	p.play("kill 100ms exit")
	p.Observe(late)
	p.play("1s 137:OOMKilled start 1m")

	got := p.incidents[0]
	if want := "OOM-killed at 512 MiB: the operator's own process held 450 MiB, mostly in cached Secret objects"; got.Summary != want {
		t.Errorf("summary %q", got.Summary)
	}
	running.Tasks = running.Tasks[1:]
	for _, diff := range []string{
		cmp.Diff([]string{"d", "c", "b", "base"}, got.Captures),
		cmp.Diff([]attribute.Reconcile{running}, got.Reconciles),
		cmp.Diff(atPeak, got.Processes),
		cmp.Diff(maxUsage+1, len(got.Usage)),
		cmp.Diff(model.MemorySplit{
			Time: running.Start, TotalBytes: 505 * mebibyte, LimitBytes: 512 * mebibyte, OperatorBytes: 450 * mebibyte, PageCacheBytes: 7, OtherBytes: 5 * mebibyte,
			Children: []model.Holder{{Program: attribute.Program{Tool: "git"}, Count: 1, Bytes: 20 * mebibyte}},
			Helpers:  []model.Holder{{Program: attribute.Program{Tool: "terraform-provider"}, Count: 1, Bytes: 30 * mebibyte}},
		}, got.Memory),
	} {
		if diff != "" {
			t.Error(diff)
		}
	}
}

func TestSizeIsBounded(t *testing.T) {
	p := newPod(slices.Concat(operator(1), children(1000, "sh", 2, ""))...)
	for i := range 5000 {
		p.Observe(model.Batch{Reconciles: []attribute.Reconcile{{
			ID: fmt.Sprint(i), Start: p.now, Result: attribute.ResultRunning, Tasks: make([]attribute.Task, 50), Processes: make([]attribute.ProcessRun, 50),
		}}})
	}
	for range 500 {
		p.now = p.now.Add(time.Second)
		p.Observe(model.Batch{Usage: &model.Usage{Usage: attribute.Usage{Time: p.now, Kinds: make([]attribute.KindUsage, 100), Tools: make([]attribute.ToolUsage, 100)}}})
	}
	p.play("kill exit 1m")
	got := p.incidents[0]
	if data, err := json.Marshal(got); err != nil || len(data) > 400<<10 {
		t.Errorf("%d KiB, %v", len(data)>>10, err)
	}
	if got.Culprit != "1000 sh processes" || !got.Processes[0].Operator {
		t.Errorf("the culprit is %q, and the tree starts with %+v", got.Culprit, got.Processes[0])
	}
}
