package attribute

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

const ms = time.Millisecond

// brief gives each reconcile as one line: "Kind ns/name result evidence cpu: task cpu, …".
func brief(runs []Reconcile) (lines []string) {
	for _, r := range runs {
		var tasks []string
		for _, t := range r.Tasks {
			tasks = append(tasks, fmt.Sprintf("%s %.2f", t.Name, t.CPUSeconds))
		}
		line := fmt.Sprintf("%s %s/%s %s %s %.2f: %s", r.Kind, r.Namespace, r.Name, r.Result, r.Evidence, r.CPUSeconds, strings.Join(tasks, ", "))
		lines = append(lines, strings.TrimSuffix(line, ": "))
	}
	return lines
}

func (s *stage) want(lines ...string) {
	s.t.Helper()
	if diff := cmp.Diff(lines, brief(s.finish())); diff != "" {
		s.t.Errorf("reconciles (-want +got):\n%s", diff)
	}
}

func (s *stage) wantAccounts(want Accounts[float64]) {
	s.t.Helper()
	if diff := cmp.Diff(want, s.counted, cmp.Comparer(near)); diff != "" {
		s.t.Errorf("accounts (-want +got):\n%s", diff)
	}
}

func uuid(n int) string { return fmt.Sprintf("00000000-0000-4000-8000-%012d", n) }

func frameworkLine(msg, name string, id int) string {
	return fmt.Sprintf(`{"level":"Level(-5)","msg":%q,"controller":"widget","controllerGroup":"shop.io","controllerKind":"Widget","namespace":"a","name":%q,"reconcileID":%q}`, msg, name, uuid(id))
}

const runnerDir = "/tmp/ansible-operator/runner/shop.io/v1/"

func (s *stage) startRunner(kind, job string) (runner, playbook *collect.Process) {
	runner = s.start(s.operator, "python3", "/usr/bin/ansible-runner", "run", runnerDir+kind+"/a/web", "-i", job)
	playbook = s.start(runner, "python3", "/usr/bin/ansible-playbook", "-i", runnerDir+kind+"/a/web/inventory")
	return runner, playbook
}

// taskLine announces a task of job 11.
func taskLine(task string) string {
	return fmt.Sprintf(`{"logger":"logging_event_handler","msg":"[playbook task start]","name":"web","namespace":"a","gvk":"shop.io/v1, Kind=Widget","event_type":"playbook_on_task_start","job":"11","EventData.Name":%q}`, task)
}

func exitLine(job string) string {
	return fmt.Sprintf(`{"level":"info","logger":"runner","msg":"Ansible-runner exited successfully","job":%q,"name":"web","namespace":"a"}`, job)
}

// playTask runs one task whose module is never seen, and whose log line comes late.
func (s *stage) playTask(playbook *collect.Process, line string, cpu time.Duration) {
	s.pass(20 * ms)
	worker := s.start(playbook)
	s.pass(100 * ms)
	s.log(line)
	s.pass(900 * ms)
	s.exit(worker, cpu)
}

func TestAnsibleTasksFromLogs(t *testing.T) {
	s := newStage(t)
	runner, playbook := s.startRunner("Widget", "11")
	playbook.CPU = 900 * ms
	s.pass(time.Second)
	s.playTask(playbook, taskLine("web : First"), 2*time.Second)
	s.playTask(playbook, taskLine("web : Second"), 300*ms)
	s.pass(50 * ms)
	s.exit(playbook, 0)
	s.exit(runner, 100*ms)
	s.pass(ms)
	s.log(exitLine("11"))
	s.want("Widget a/web success exact 3.30: (start-up) 0.90, First 2.00, Second 0.40")
	s.wantAccounts(Accounts[float64]{Reconciles: 3.3})
}

func TestAnsibleWithoutLogs(t *testing.T) {
	s := newStage(t)
	runner, playbook := s.startRunner("Widget", "11")
	began, done := s.now, false
	s.answer = func(a *Answer) bool {
		a.RunnerObject = collect.RunnerObject{UID: uuid(7), Created: epoch}
		a.JobEvents = collect.JobEvents{Last: 1, Tasks: []collect.JobTask{{Start: began, Name: "Only", Module: "k8s"}}}
		if done {
			a.JobEvents = collect.JobEvents{Last: 2, Finished: began.Add(1500 * ms), Failed: 1, Failures: []time.Time{began.Add(time.Second)}}
		}
		return a.Need != NeedJobEvents || a.Path == runnerDir+"Widget/a/web/artifacts/11"
	}
	s.playTask(playbook, "", time.Second)
	s.pass(time.Second)
	s.exit(playbook, 0)
	s.exit(runner, 200*ms)
	done = true
	s.want("Widget a/web error exact 1.20: (start-up) 0.00, Only 1.00, (wind-down) 0.20")
	if r := s.runs[0]; !r.Tasks[1].Failed || r.UID != uuid(7) || r.WaitSeconds != 1 || r.Effect != EffectUnchanged {
		t.Errorf("got %+v", r)
	}
}

func TestOneNameInTwoKinds(t *testing.T) {
	s := newStage(t)
	line := func(msg, kind string, id int) string {
		return fmt.Sprintf(`{"msg":%q,"controller":"%s-v1-controller","namespace":"a","name":"web","reconcileID":%q}`, msg, kind, uuid(id))
	}
	s.log(line("Reconciling", "widget", 1), line("Reconciling", "gadget", 2))
	s.pass(30 * ms)
	gadget, gadgetBook := s.startRunner("Gadget", "22")
	widget, widgetBook := s.startRunner("Widget", "11")
	s.pass(time.Second)
	s.exit(gadgetBook, 0)
	s.exit(gadget, 2*time.Second)
	s.pass(50 * ms)
	s.log(exitLine("22"), line("Reconciler error", "gadget", 2))
	s.exit(widgetBook, 0)
	s.exit(widget, time.Second)
	s.pass(50 * ms)
	s.log(exitLine("11"), line("Reconcile successful", "widget", 1))
	s.want("Widget a/web success exact 1.00: (whole run) 1.00", "Gadget a/web error exact 2.00: (whole run) 2.00")
	if s.runs[0].ReconcileID != "11" {
		t.Errorf("the id is %s, not the job", s.runs[0].ReconcileID)
	}
}

func TestErrorLineAfterAFailedRunIsNoSecondRun(t *testing.T) {
	s := newStage(t)
	for i, job := range []string{"11", "12"} {
		runner, playbook := s.startRunner("Widget", job)
		s.pass(time.Second)
		s.exit(playbook, 0)
		s.exit(runner, time.Second)
		s.pass(ms)
		s.log(fmt.Sprintf(`{"level":"error","logger":"runner","msg":"…","job":%q,"name":"web","namespace":"a","error":"exit status 2"}`, job))
		s.pass(400 * ms)
		for _, msg := range []string{"Warning: Reconciler returned both a non-zero result and a non-nil error.", "Reconciler error"} {
			s.log(fmt.Sprintf(`{"msg":%q,"controller":"widget-v1-controller","namespace":"a","name":"web","reconcileID":%q}`, msg, uuid(i)))
		}
	}
	s.want("Widget a/web error exact 1.00: (whole run) 1.00", "Widget a/web error exact 1.00: (whole run) 1.00")
}

func TestOrphanStaysWithItsReconcile(t *testing.T) {
	s := newStage(t)
	runner, playbook := s.startRunner("Widget", "11")
	s.pass(time.Second)
	async := s.start(&s.reaper, "python3", "/tmp/x/async_wrapper.py")
	async.Invocation.Env = []string{"AWX_ISOLATED_DATA_DIR=" + runnerDir + "Widget/a/web/artifacts/11"}
	s.pass(50 * ms)
	s.exit(playbook, 0)
	s.exit(runner, 0)
	s.log(exitLine("11"))
	s.pass(time.Minute)
	s.exit(async, 5*time.Second)
	s.want("Widget a/web success exact 5.00: (whole run) 5.00")
	if took := s.runs[0].End.Sub(s.runs[0].Start); took > 2*time.Second {
		t.Errorf("the orphan kept the reconcile open for %v", took)
	}
}

func TestTurboServers(t *testing.T) {
	s := newStage(t)
	socketExists := true
	s.answer = func(a *Answer) bool {
		a.Exists = socketExists
		return a.Need == NeedSocket
	}
	server := func() *collect.Process {
		p := s.start(&s.reaper, "python3", "-m", "ansible_collections.cloud.common.plugins.module_utils.turbo.server", "--fork", "--socket-path", "/h/t.socket")
		p.Invocation.Env = []string{"AWX_ISOLATED_DATA_DIR=" + runnerDir + "Widget/a/web/artifacts/11"}
		return p
	}
	want := func(states map[*collect.Process]HelperState) {
		t.Helper()
		for p, state := range states {
			if row := s.row(p); row.Helper != state || row.Account != AccountShared || row.Object.Name != "web" {
				t.Errorf("after %v, want %s: %+v", s.now.Sub(epoch), state, row)
			}
		}
	}
	loser, winner := server(), server()
	for range 25 {
		winner.CPU += 200 * ms
		s.pass(time.Second)
	}
	want(map[*collect.Process]HelperState{loser: HelperLeaked, winner: HelperLive})
	socketExists = false
	s.pass(8 * time.Second)
	want(map[*collect.Process]HelperState{loser: HelperLeaked, winner: HelperLeaked})
	socketExists = true
	fresh := server()
	s.pass(time.Minute)
	want(map[*collect.Process]HelperState{loser: HelperLeaked, winner: HelperLeaked, fresh: HelperLive})
	s.wantAccounts(Accounts[float64]{Shared: 5})
	if s.usage.Helpers != 3 || s.usage.LeakedHelpers != 2 {
		t.Errorf("got %+v", s.usage)
	}
}

func (s *stage) terraform(uid string, cpu time.Duration, args ...string) {
	p := s.start(s.operator, append([]string{"terraform"}, args...)...)
	p.Invocation.Cwd = "/tmp/" + uid
	s.pass(600 * ms)
	s.exit(p, cpu)
	s.pass(5 * ms)
}

func crossplaneLine(msg, uid string) string {
	if uid != "" {
		uid = fmt.Sprintf(`, "uid": %q`, uid)
	}
	return fmt.Sprintf("2026-01-02T03:04:05Z\tDEBUG\tp\t%s\t"+`{"controller": "managed/s3.io/v1, kind=bucket", "request": {"name":"logs"}%s}`, msg, uid)
}

func TestTerraformNamedAfterItsCommandsHaveGone(t *testing.T) {
	s := newStage(t)
	for range 2 {
		s.log(crossplaneLine("Reconciling", ""))
		s.terraform(uuid(1), 300*ms, "apply", "-refresh-only")
		s.terraform(uuid(1), 200*ms, "plan")
		s.log(crossplaneLine("External resource is up to date", uuid(1)))
	}
	s.want("bucket /logs success exact 0.50: refresh 0.30, plan 0.20", "bucket /logs success exact 0.50: refresh 0.30, plan 0.20")
}

func TestAsyncApplyOutlivesItsReconcile(t *testing.T) {
	s := newStage(t)
	s.log(crossplaneLine("Reconciling", ""))
	s.terraform(uuid(1), 300*ms, "apply", "-refresh-only")
	s.log(crossplaneLine("Successfully requested creation of external resource", uuid(1)))
	s.pass(20 * ms)
	apply := s.start(s.operator, "terraform", "apply")
	apply.Invocation.Cwd = "/tmp/" + uuid(1)
	s.pass(5 * time.Second)
	s.log(crossplaneLine("Reconciling", ""), crossplaneLine("External resource is up to date", uuid(1)))
	s.pass(5 * time.Second)
	s.exit(apply, time.Second)
	s.want("bucket /logs success exact 1.30: refresh 0.30, apply 1.00", "bucket /logs success none 0.00")
}

func TestTerraformInSilence(t *testing.T) {
	s := newStage(t)
	s.answer = func(a *Answer) bool {
		a.Workspace = collect.Workspace{Type: "aws_s3_bucket", Name: "logs"}
		return a.Path == "/tmp/"+uuid(1)
	}
	for _, uid := range []string{uuid(1), uuid(1), uuid(2)} {
		s.terraform(uid, 300*ms, "apply", "-refresh-only")
		s.terraform(uid, 200*ms, "plan")
	}
	const tasks = " unknown exact 0.50: refresh 0.30, plan 0.20"
	s.want("aws_s3_bucket /logs"+tasks, "aws_s3_bucket /logs"+tasks, " /"+tasks)
	lookups := slices.DeleteFunc(s.requests, func(r Request) bool { return r.Need != NeedName })
	if len(lookups) != 1 || lookups[0].Key != uuid(2) || s.runs[2].UID != uuid(2) {
		t.Errorf("looked up %+v", lookups)
	}
	late := Object{Kind: "Workspace", Name: "net", UID: uuid(2)}
	s.engine.Name(late)
	if s.pass(time.Second); !slices.Contains(s.names, late) {
		t.Errorf("the late name was not passed on: %+v", s.names)
	}
}

func TestWorkerThatServesSeveralObjects(t *testing.T) {
	s := newStage(t)
	worker := s.start(s.operator)
	for _, uid := range []string{uuid(1), uuid(2), uuid(1)} {
		for _, phase := range []string{"refresh", "plan"} {
			p := s.start(worker, "terraform", phase)
			p.Invocation.Cwd = "/tmp/" + uid
			s.pass(600 * ms)
			s.exit(p, 300*ms)
			s.pass(50 * ms)
		}
	}
	s.want(slices.Repeat([]string{" / unknown exact 0.60: refresh 0.30, plan 0.30"}, 3)...)
	for i, uid := range []string{uuid(1), uuid(2), uuid(1)} {
		if r := s.runs[i]; r.UID != uid || r.End.Sub(r.Start).Round(100*ms) != 1300*ms {
			t.Errorf("reconcile %d is of %s and took %v", i, r.UID, r.End.Sub(r.Start))
		}
	}
}

func TestWrapperCountsAsItsCommands(t *testing.T) {
	s := newStage(t)
	shell := s.start(s.operator, "sh", "-c", "cd $W && terraform init && terraform plan")
	for _, phase := range []string{"init", "plan"} {
		p := s.start(shell, "terraform", phase)
		p.Invocation.Cwd = "/tmp/" + uuid(1)
		s.pass(600 * ms)
		s.exit(p, 300*ms)
		if phase == "plan" {
			s.exit(shell, 0)
		}
		s.pass(50 * ms)
	}
	s.want(" / unknown exact 0.60: init 0.30, plan 0.30")
}

func TestCommandOfATaskStaysWithItsRun(t *testing.T) {
	s := newStage(t)
	runner, playbook := s.startRunner("Widget", "11")
	p := s.start(playbook, "terraform", "plan")
	p.Invocation.Cwd = "/tmp/" + uuid(1)
	s.pass(time.Second)
	s.exit(p, time.Second)
	s.exit(playbook, 0)
	s.exit(runner, 0)
	s.want("Widget a/web unknown exact 1.00: (whole run) 1.00")
}

func TestSharedProvider(t *testing.T) {
	s := newStage(t)
	const plugin = "/p/terraform-provider-aws_v4.67.0_x5"
	old := s.start(s.operator, plugin)
	old.CPU = time.Second
	s.pass(time.Minute)
	current := s.start(s.operator, plugin)
	s.pass(providerTimeout + time.Minute)
	if a, b := s.row(old), s.row(current); a.Helper != HelperLeaked || b.Helper != HelperLive || b.Version != "4.67.0" {
		t.Errorf("got %+v and %+v", a, b)
	}
	s.wantAccounts(Accounts[float64]{Shared: 1})
}

func TestInference(t *testing.T) {
	s := newStage(t)
	child := func(cpu time.Duration, argv ...string) {
		p := s.start(s.operator, argv...)
		s.pass(203 * ms)
		s.exit(p, cpu)
		s.pass(ms)
	}
	child(time.Second, "git", "gc") // with no reconcile open
	s.pass(time.Second)
	// Back to back, within one tick of the child's start time.
	for i, name := range []string{"one", "two"} {
		s.log(frameworkLine("Reconciling", name, i))
		child(300*ms, "helm", "template", ".")
		s.log(frameworkLine("Reconcile successful", name, i))
	}
	s.pass(time.Second)
	s.log(frameworkLine("Reconciling", "three", 3))
	s.pass(200 * ms)
	s.exit(s.start(s.operator, "true"), 40*ms) // never seen
	s.pass(200 * ms)
	s.log(frameworkLine("Reconciling", "four", 4))
	s.pass(100 * ms)
	child(2*time.Second, "kubectl", "get") // either could have started it
	s.log(frameworkLine("Reconcile successful", "three", 3), frameworkLine("Reconciler error", "four", 4))
	s.want("Widget a/one success inferred 0.30: helm template 0.30", "Widget a/two success inferred 0.30: helm template 0.30",
		"Widget a/three success inferred 0.04: (unseen) 0.04", "Widget a/four error none 0.00")
	s.wantAccounts(Accounts[float64]{Reconciles: 0.64, Unattributed: 3})
}

func TestRuleNamesTheObject(t *testing.T) {
	s := newStage(t, Rule{Name: "backup", Kind: "Backup", Argv: `--job (?P<namespace>\w+)/(?P<name>\w+)`})
	for range 2 {
		p := s.start(s.operator, "dump", "--job", "a/db")
		s.pass(300 * ms)
		s.exit(p, time.Second)
		s.pass(50 * ms)
	}
	s.want("Backup a/db unknown exact 1.00: dump 1.00", "Backup a/db unknown exact 1.00: dump 1.00")
}

func TestNothingStaysOpen(t *testing.T) {
	for name, end := range map[string]func(*stage){
		"silence": func(s *stage) { s.pass(afterStart) },
		"the next start": func(s *stage) {
			s.log(frameworkLine("Reconciling", "one", 2), frameworkLine("Reconcile successful", "one", 2))
		},
		"idle workers": func(s *stage) {
			s.engine.Metrics(collect.OperatorMetrics{Time: s.now, Controllers: []collect.ControllerMetrics{{MaxWorkers: 1}}})
		},
		"its controller idle among busy ones": func(s *stage) {
			controllers := []collect.ControllerMetrics{{Name: "gadget", MaxWorkers: 1, ActiveWorkers: 1}, {Name: "widget", MaxWorkers: 1}}
			s.engine.Metrics(collect.OperatorMetrics{Time: s.now, Controllers: controllers})
		},
		"a restart": func(s *stage) {
			s.exit(s.operator, 0)
			s.operator = s.start(&s.reaper, "/manager")
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t)
			s.log(frameworkLine("Reconciling", "one", 1))
			if s.pass(time.Minute); s.runs[0].Result != ResultRunning || s.usage.InFlight != 1 || s.usage.OldestSeconds != 60 {
				t.Fatalf("after a minute: %+v, %+v", s.runs, s.usage)
			}
			end(s)
			if first := s.finish()[0]; first.Result != ResultUnknown {
				t.Errorf("got %+v", first)
			}
		})
	}
}

func TestAnotherControllersIdlenessEndsNothing(t *testing.T) {
	s := newStage(t)
	s.log(frameworkLine("Reconciling", "one", 1))
	s.pass(5 * time.Second)
	controllers := []collect.ControllerMetrics{{Name: "gadget", MaxWorkers: 1}, {Name: "widget", MaxWorkers: 1, ActiveWorkers: 1}}
	s.engine.Metrics(collect.OperatorMetrics{Time: s.now, Controllers: controllers})
	if s.pass(time.Minute); s.runs[0].Result != ResultRunning {
		t.Errorf("got %+v", s.runs[0])
	}
}

func TestKopfCycleEndsOnceWithOrWithoutHandlers(t *testing.T) {
	s := newStage(t)
	for _, message := range []string{
		"[a/one] Resuming is in progress: {}", "[a/one] Handling cycle is finished, waiting for new changes.",
		"[a/two] Creation is in progress: {}", "[a/two] Creation is processed: 1 succeeded; 0 failed.",
		"[a/two] Handling cycle is finished, waiting for new changes.",
	} {
		s.log("[2026-01-02 03:04:05,000] kopf.objects         [DEBUG   ] " + message)
		s.pass(100 * ms)
	}
	s.want(" a/one success none 0.00", " a/two success none 0.00")
}

func TestRuleIDInAWorkspaceIsNoAnsibleJob(t *testing.T) {
	s := newStage(t, Rule{Kind: "Stack", Env: `^RUN=(?P<name>\w+):(?P<id>\w+)$`})
	p := s.start(s.operator, "terraform", "plan")
	p.Invocation.Cwd, p.Invocation.Env = "/tmp/"+uuid(1), []string{"RUN=net:r7"}
	s.pass(time.Second)
	s.exit(p, time.Second)
	s.want("Stack /net unknown exact 1.00: plan 1.00")
}

func TestReconcilesThatNeverEndAreBounded(t *testing.T) {
	s := newStage(t)
	const flood = 100000
	for i := range flood {
		s.engine.Log(LogEvent{Event: EventStart, endExpected: true, Object: Object{Name: fmt.Sprint(i)}, ReconcileID: uuid(i)}, s.now)
	}
	report := s.engine.Flush(s.now)
	if open := len(s.engine.runs.all); open > maxRuns || len(report.Reconciles) > maxRuns+maxReported || report.Abandoned != flood-open {
		t.Errorf("%d are open, %d reported and %d abandoned", open, len(report.Reconciles), report.Abandoned)
	}
	runner, _ := s.startRunner("Widget", "11")
	runner.CPU = time.Second
	s.pass(time.Second)
	s.wantAccounts(Accounts[float64]{Reconciles: 1})
}

func TestLongRunKeepsItsTasksExact(t *testing.T) {
	s := newStage(t)
	runner, playbook := s.startRunner("Widget", "11")
	for _, task := range []string{"First", "Second"} {
		s.pass(200 * ms)
		s.log(taskLine(task))
		s.pass(200 * ms)
		for range 6000 {
			playbook.CPU += 10 * ms
			s.pass(50 * ms)
		}
	}
	if steps := len(s.engine.runs.all[0].steps); steps > maxSteps {
		t.Errorf("it holds %d steps", steps)
	}
	s.exit(playbook, 0)
	s.exit(runner, 0)
	s.want("Widget a/web unknown exact 120.00: (start-up) 0.00, First 60.00, Second 60.00")
}

func TestClockThatIsSet(t *testing.T) {
	for _, jump := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		s := newStage(t)
		s.log(`{"msg":"sync prometheus","key":"a/open","component":"prometheusoperator"}`)
		before, _ := s.startRunner("Widget", "11")
		before.CPU = time.Second
		s.pass(2 * time.Second)
		s.now, s.flushed = s.now.Add(jump), s.flushed.Add(jump)
		s.procs = s.procs[:2]
		s.exit(before, time.Second)
		s.pass(time.Second)
		after, _ := s.startRunner("Gadget", "12")
		s.pass(time.Second)
		s.procs = s.procs[:2]
		s.exit(after, time.Second)
		if runs := s.finish(); len(runs) != 3 || slices.ContainsFunc(runs, func(r Reconcile) bool { return r.End.Before(r.Start) }) {
			t.Errorf("after a jump of %v: %q", jump, brief(runs))
		}
		// These times have no monotonic reading, so any number of children may have run in between.
		s.wantAccounts(Accounts[float64]{Reconciles: 2, Unattributed: 1})
		if len(s.stalls) != 1 || s.stalls[0].Duration.Round(time.Second) != jump.Abs() || (s.stalls[0].Cause == StallClockBack) != (jump < 0) {
			t.Errorf("a jump of %v gave %+v", jump, s.stalls)
		}
	}
}

func TestIdleParentOfABusyChildGetsItsRest(t *testing.T) {
	s := newStage(t)
	idle, idleBook := s.startRunner("Gadget", "22")
	busy, busyBook := s.startRunner("Widget", "11")
	s.pass(time.Second)
	busyBook.CPU = 200 * ms
	s.pass(50 * ms)
	s.exit(idleBook, 0)
	s.exit(idle, 0)
	s.exit(busyBook, 200*ms)
	s.exit(busy, 0)
	s.want("Gadget a/web unknown exact 0.00: (whole run) 0.00", "Widget a/web unknown exact 0.40: (whole run) 0.40")
}

func TestLastChildOfAnOperatorThatExitsAtOnce(t *testing.T) {
	s := newStage(t)
	first := s.operator
	runner := s.start(first, "ansible-runner", "run", runnerDir+"Widget/a/web", "-i", "11")
	runner.CPU = 199 * ms
	s.pass(50 * ms)
	s.exit(runner, 201*ms)
	s.exit(first, 0)
	sample := collect.Sample{Time: s.now.Add(50 * ms), Reaper: &s.reaper}
	s.engine.Sample(&sample)
	s.take(s.engine.Close(sample.Time))
	s.wantAccounts(Accounts[float64]{Reconciles: 0.399, Operator: 0.001})
}

func TestOperatorBelowAScript(t *testing.T) {
	s := newStage(t)
	s.operator.Invocation = &collect.Invocation{Argv: []string{"sh", "entrypoint.sh"}}
	s.pass(50 * ms)
	manager := s.start(s.operator, "/manager")
	manager.CPU = time.Second
	s.pass(100 * ms)
	child := s.start(manager, "git", "gc")
	child.CPU = 300 * ms
	s.pass(time.Second)
	s.operator = manager
	s.pass(3 * time.Second)
	s.wantAccounts(Accounts[float64]{Operator: 1, Unattributed: 0.3})
}

func TestAttachingBooksNoHistory(t *testing.T) {
	e := NewEngine(mustParser(), epoch)
	id := collect.ProcessID{PID: 2}
	sample := collect.Sample{
		Time: epoch, Root: id, Operator: id, Attached: true, Cgroup: &collect.Cgroup{CPU: time.Hour},
		Processes: []collect.Process{{ProcessID: id, Comm: "m", CPU: time.Minute, ChildCPU: time.Minute}},
	}
	for range 10 {
		e.Sample(&sample)
		sample.Time, sample.Attached = sample.Time.Add(time.Second), false
		sample.Processes[0].CPU += 100 * ms
		sample.Cgroup.CPU += 100 * ms
	}
	if got := e.Close(sample.Time).Usage.CPUSeconds; !near(got.Total(), 0.9) || !near(got.Operator, 0.9) {
		t.Errorf("counted %+v", got)
	}
}

func TestSampleAtRestAllocatesNothing(t *testing.T) {
	s := newStage(t)
	for range 100 {
		s.start(s.operator, "sleep")
	}
	s.pass(5 * time.Second)
	sample := collect.Sample{Time: s.now, Root: s.operator.ProcessID, Operator: s.operator.ProcessID}
	for _, p := range s.procs {
		sample.Processes = append(sample.Processes, *p)
	}
	if n := testing.AllocsPerRun(20, func() {
		sample.Time = sample.Time.Add(time.Second)
		s.engine.Sample(&sample)
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestStarvedChildWaitsForCPU(t *testing.T) {
	s := newStage(t)
	starved, served, asleep := s.start(s.operator, "helm"), s.start(s.operator, "git"), s.start(s.operator, "sh")
	starved.State, served.State, asleep.WaitChannel = 'R', 'R', "do_wait"
	for range 30 {
		starved.CPU, served.CPU = starved.CPU+5*ms, served.CPU+95*ms
		s.pass(100 * ms)
	}
	for p, want := range map[*collect.Process]string{starved: WaitingForCPU, served: "", asleep: "a child process"} {
		if got := s.row(p); got.WaitingFor != want {
			t.Errorf("%s waits for %q, want %q", got.Tool, got.WaitingFor, want)
		}
	}
}

func TestEvidenceIsThatOfNearlyAllTheCPU(t *testing.T) {
	for stray, want := range map[time.Duration]Evidence{10 * ms: EvidenceExact, 500 * ms: EvidenceInferred} {
		s := newStage(t)
		runner, playbook := s.startRunner("Widget", "11")
		s.playTask(playbook, taskLine("web : Only"), 2*time.Second)
		s.pass(time.Second)
		s.exit(s.start(s.operator, "date"), stray)
		s.pass(time.Second)
		s.exit(playbook, 0)
		s.exit(runner, 0)
		s.log(exitLine("11"))
		if r := s.finish()[0]; r.Evidence != want || !near(r.CPUSeconds, 2+stray.Seconds()) {
			t.Errorf("with a stray child of %v, got %s for %.2f s, want %s", stray, r.Evidence, r.CPUSeconds, want)
		}
	}
}

func TestZombieIsIdleSinceItsExit(t *testing.T) {
	s := newStage(t)
	sleeper := s.start(s.operator, "sleep", "60")
	s.pass(time.Minute)
	sleeper.State = 'Z'
	s.pass(ms)
	exited := s.now
	s.pass(5 * time.Second)
	if got := s.row(sleeper); !got.Zombie || !got.LastActive.Equal(exited) {
		t.Errorf("got %+v, want a zombie since %v", got, exited)
	}
}

func TestRunnerObjectIsAskedForUntilItComes(t *testing.T) {
	s := newStage(t)
	s.startRunner("Widget", "11")
	asked := 0
	s.answer = func(a *Answer) bool {
		if a.Need == NeedRunnerObject {
			asked++
			a.RunnerObject = collect.RunnerObject{UID: uuid(7), Created: epoch}
		}
		return asked > 1
	}
	s.pass(5 * time.Second)
	if r := s.runs[0]; asked != 2 || r.UID != uuid(7) {
		t.Errorf("after %d requests, got %+v", asked, r)
	}
}

func TestRunWithALongCommandRivalsALoggedOne(t *testing.T) {
	s := newStage(t)
	runner, playbook := s.startRunner("Widget", "11")
	s.pass(3 * time.Second)
	s.exit(s.start(s.operator, "git"), 100*ms) // while only a run that logs nothing is open
	s.pass(time.Second)
	s.log(frameworkLine("Reconciling", "other", 1))
	s.pass(time.Second)
	s.exit(s.start(s.operator, "git"), 200*ms) // either could have started it
	s.pass(time.Second)
	s.exit(playbook, 0)
	s.exit(runner, 0)
	s.log(frameworkLine("Reconcile successful", "other", 1))
	s.finish()
	s.wantAccounts(Accounts[float64]{Unattributed: 0.3})
}

func TestErrorThatKlogSpreadsOverLines(t *testing.T) {
	s := newStage(t)
	entry := func(head, name string, id int) {
		s.log(head+" err=<", "\tfirst cause", "\tsecond cause",
			fmt.Sprintf(` > controller="widget" controllerKind="Widget" namespace="a" name=%q reconcileID=%q`, name, uuid(id)))
		s.pass(time.Second)
	}
	entry(`E0102 03:04:06.000000       1 controller.go:329] "Reconciler error"`, "failed", 1)
	entry(`E0102 03:04:07.000000       1 widget.go:12] "Could not tidy up"`, "warned", 2)
	s.want("Widget a/failed error none 0.00", "Widget a/warned unknown none 0.00")
}

func TestRunnersOwnChildCountsForItsTask(t *testing.T) {
	s := newStage(t)
	runner := s.start(s.operator, "python3", "/usr/bin/ansible-runner", "run", runnerDir+"Widget/a/web", "-i", "11")
	s.pass(time.Second)
	for _, task := range []string{"First", "Second"} {
		s.log(taskLine(task))
		child := s.start(runner, "sh", "-c", "true")
		s.pass(time.Second)
		s.exit(child, time.Second)
		s.pass(50 * ms)
	}
	s.exit(runner, 0)
	s.log(exitLine("11"))
	s.want("Widget a/web success exact 2.00: (start-up) 0.00, First 1.00, Second 1.00")
	if got := s.runs[0].Tasks[2]; got.PeakMemoryBytes != 10<<20 {
		t.Errorf("got %+v, want its child's memory", got)
	}
}

// BenchmarkEngineLog shows that a line costs about the same whatever its object shares with the others.
func BenchmarkEngineLog(b *testing.B) {
	for name, objectOf := range map[string]func(n string) Object{
		"many names":      func(n string) Object { return Object{Kind: "Widget", Namespace: "a", Name: "n" + n} },
		"many namespaces": func(n string) Object { return Object{Kind: "Widget", Namespace: "n" + n, Name: "default"} },
		"many kinds":      func(n string) Object { return Object{Kind: "Kind" + n, Name: "default"} },
		"one object":      func(string) Object { return Object{Kind: "Widget", Namespace: "a", Name: "web"} },
	} {
		b.Run(name, func(b *testing.B) {
			engine := NewEngine(mustParser(), epoch)
			for i := 0; b.Loop(); i++ {
				now, o := epoch.Add(time.Duration(i)*ms), objectOf(fmt.Sprint(i))
				engine.Log(LogEvent{Event: EventStart, Object: o}, now)
				if engine.Log(LogEvent{Event: EventEnd, Object: o}, now); i%1000 == 0 {
					engine.Flush(now)
				}
			}
		})
	}
}
