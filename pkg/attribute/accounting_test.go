package attribute

import (
	"flag"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

func TestMain(m *testing.M) {
	// The same trees on every run; -rapid.seed picks others.
	_, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "600")
	os.Exit(m.Run())
}

// A world keeps processes and CPU time by the kernel's rules, and lets a scan race with everything.
type world struct {
	t      *rapid.T
	inPod  bool
	grain  time.Duration // every burn is a multiple
	now    time.Time
	tasks  []*kernelTask // by birth; the first is the reaper, the second the operator
	births uint64
	burnt  time.Duration
	jobs   int
}

type kernelTask struct {
	pid          int
	start        uint64
	started      time.Time
	parent       *kernelTask
	own, reaped  time.Duration
	zombie, gone bool
	job          string
	described    bool
}

func (w *world) fork(parent *kernelTask) {
	// Few PIDs, so that they are soon used again.
	pid := 1
	for slices.ContainsFunc(w.tasks, func(k *kernelTask) bool { return k.pid == pid }) {
		pid++
	}
	w.births++
	child := &kernelTask{pid: pid, start: w.births, started: w.now, parent: parent}
	if parent != nil {
		child.job = parent.job
	}
	if len(w.tasks) > 1 && parent == w.tasks[1] {
		w.jobs++
		child.job = strconv.Itoa(w.jobs)
	}
	w.tasks = append(w.tasks, child)
}

func (w *world) reap(k *kernelTask) {
	if k.parent != nil {
		k.parent.reaped += k.own + k.reaped
	}
	k.gone = true
	w.tasks = slices.DeleteFunc(w.tasks, func(other *kernelTask) bool { return other == k })
}

func (w *world) act() {
	k := rapid.SampledFrom(w.tasks[1:]).Draw(w.t, "process")
	switch action := rapid.IntRange(0, 9).Draw(w.t, "action"); {
	case k.zombie:
		w.reap(k)
	case action < 4:
		cpu := w.grain * time.Duration(rapid.IntRange(1, 40).Draw(w.t, "cpu"))
		k.own, w.burnt = k.own+cpu, w.burnt+cpu
	case action < 7:
		w.fork(k)
	case k != w.tasks[1]:
		k.zombie = true
		for _, child := range w.tasks {
			if child.parent == k {
				child.parent = w.tasks[0]
			}
		}
		if action < 9 {
			w.reap(k)
		}
	case w.inPod && action == 7:
		w.fork(nil) // kubectl exec
	case w.inPod:
		w.tasks[0].reaped += 50 * w.grain // another container's orphan
	}
}

// scan reads as the sampler does: the cgroup, the reaper, then parents before children.
func (w *world) scan(race func()) *collect.Sample {
	w.now = w.now.Add(100 * time.Millisecond)
	operator := collect.ProcessID{PID: w.tasks[1].pid, StartTicks: w.tasks[1].start}
	s := &collect.Sample{Time: w.now, Root: operator, Operator: operator, SharedReaper: w.inPod}
	if w.inPod {
		s.Cgroup = &collect.Cgroup{CPU: w.burnt}
	}
	for i, k := range slices.Clone(w.tasks) {
		if race(); k.gone {
			continue
		}
		p := collect.Process{ProcessID: collect.ProcessID{PID: k.pid, StartTicks: k.start}, Start: k.started, Comm: "x", State: 'S', CPU: k.own}
		p.ChildCPU = (k.reaped / 3).Truncate(10*time.Millisecond) + (k.reaped - k.reaped/3).Truncate(10*time.Millisecond)
		if w.grain >= 30*time.Millisecond {
			p.ChildCPU = k.reaped
		}
		if k.parent != nil {
			p.PPID = k.parent.pid
		}
		if k.zombie {
			p.State = 'Z'
		} else if !k.described && k.job != "" {
			k.described = true
			p.Invocation = &collect.Invocation{Argv: []string{"x"}, Env: []string{"AWX_ISOLATED_DATA_DIR=/tmp/ansible-operator/runner/g.io/v1/K/n/o" + k.job + "/artifacts/" + k.job}}
		}
		if i == 0 {
			s.Reaper = &p
		} else {
			s.Processes = append(s.Processes, p)
		}
	}
	return s
}

// An audit adds up the reports, and checks each.
type audit struct {
	counted Accounts[float64]
	byKind  float64
	byRun   map[string]float64
}

func (a *audit) take(t *rapid.T, r Report) {
	cpu := r.Usage.CPUSeconds
	if min(cpu.Operator, cpu.Reconciles, cpu.Shared, cpu.Unattributed) < 0 {
		t.Fatalf("a counter fell: %+v", cpu)
	}
	a.counted = Accounts[float64]{a.counted.Operator + cpu.Operator, a.counted.Reconciles + cpu.Reconciles, a.counted.Shared + cpu.Shared, a.counted.Unattributed + cpu.Unattributed}
	for _, k := range r.Usage.Kinds {
		a.byKind += k.CPUSeconds
	}
	for _, run := range r.Reconciles {
		if run.CPUSeconds < a.byRun[run.ID] {
			t.Fatalf("a reconcile's CPU fell from %v to %v", a.byRun[run.ID], run.CPUSeconds)
		}
		a.byRun[run.ID] = run.CPUSeconds
		if sum := sumOf(run.Tasks, func(t Task) float64 { return t.CPUSeconds }); !near(sum, run.CPUSeconds) {
			t.Fatalf("tasks add up to %v of %v", sum, run.CPUSeconds)
		}
	}
}

func TestAccountingConservesCPU(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := &world{t: t, now: epoch, inPod: rapid.Bool().Draw(t, "in a pod")}
		// With the coarse grain no figure is rounded, so the books must balance exactly.
		w.grain = rapid.SampledFrom([]time.Duration{30 * time.Millisecond, 1700 * time.Microsecond}).Draw(t, "grain")
		w.fork(nil)
		w.fork(w.tasks[0])
		if w.inPod {
			w.tasks[1].parent = nil
		}
		e := NewEngine(mustParser(), epoch)
		a := audit{byRun: map[string]float64{}}
		e.Sample(w.scan(func() {}))
		for range rapid.IntRange(1, 40).Draw(t, "scans") {
			for range rapid.IntRange(0, 8).Draw(t, "actions") {
				w.act()
			}
			e.Sample(w.scan(func() {
				for rapid.IntRange(0, 3).Draw(t, "race") == 3 {
					w.act()
				}
			}))
			a.take(t, e.Flush(w.now))
		}
		for range 50 {
			e.Sample(w.scan(func() {}))
		}
		a.take(t, e.Close(w.now))

		var tolerance time.Duration
		if w.grain < 30*time.Millisecond {
			tolerance = rounding * time.Duration(len(w.tasks)+1)
		}
		if off := time.Duration((a.counted.Total() - w.burnt.Seconds()) * 1e9); off.Abs() > tolerance+time.Microsecond {
			t.Fatalf("%v was used, and %+v counted: off by %v", w.burnt, a.counted, off)
		}
		var inRuns float64
		for _, cpu := range a.byRun {
			inRuns += cpu
		}
		if !near(inRuns, a.counted.Reconciles) || !near(a.byKind, a.counted.Reconciles) {
			t.Fatalf("the account holds %v, its reconciles %v, and its kinds %v", a.counted.Reconciles, inRuns, a.byKind)
		}
		if !near(a.counted.Operator, w.tasks[1].own.Seconds()) {
			t.Fatalf("the operator used %v, and was counted %v", w.tasks[1].own, a.counted.Operator)
		}
	})
}

func TestHistoryOfACgroupThatOpensLateIsNotBooked(t *testing.T) {
	engine := NewEngine(mustParser(), epoch)
	operator := collect.Process{ProcessID: collect.ProcessID{PID: 2}, State: 'S', CPU: time.Hour}
	for second := range 10 {
		s := collect.Sample{Time: epoch.Add(time.Duration(second) * time.Second), Root: operator.ProcessID, Operator: operator.ProcessID,
			Attached: second == 0, Processes: []collect.Process{operator}}
		if second >= 3 {
			s.Cgroup = &collect.Cgroup{CPU: operator.CPU + time.Hour}
		}
		if second >= 4 { // an exec
			s.Cgroup.CPU += 2 * time.Second
		}
		engine.Sample(&s)
		operator.CPU += time.Second
	}
	if got, want := engine.Close(epoch.Add(time.Minute)).Usage.CPUSeconds, (Accounts[float64]{Operator: 9, Unattributed: 2}); got != want {
		t.Errorf("counted %+v, want %+v", got, want)
	}
}
