package store

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/google/pprof/profile"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// testdata/format1.db.gz is what "profiler run" recorded of test/operators/puppet in
// 105 s, with scripts in the place of Terraform and ansible-runner. Users keep such
// files: neither it nor the values here may change.

// unpacked returns a directory that holds the recording of that name.
func unpacked(t *testing.T, name string) (dir string) {
	packed := must(os.ReadFile("testdata/" + name + ".db.gz"))(t)
	data := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(packed)))(t)))(t)
	dir = t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, FileName), data, 0o600))
	return dir
}

// format1Time takes the minutes and seconds of a moment in the recording.
func format1Time(clock string) time.Time {
	t, err := time.Parse(time.RFC3339Nano, "2026-12-25T14:"+clock+"Z")
	if err != nil {
		panic(err)
	}
	return t
}

func TestFormat1StillOpens(t *testing.T) {
	view := func(t *testing.T) *Recording { return opened(t, filepath.Join(unpacked(t, "format1"), FileName)) }
	for name, open := range map[string]func(*testing.T) *Recording{
		"viewed":      view,
		"saved again": func(t *testing.T) *Recording { return opened(t, saved(t, view(t), false)) },
		"carried on": func(t *testing.T) *Recording {
			f := newFixture(t, Options{Dir: unpacked(t, "format1")})
			diff(t, "bytes of the capture rules' state", 398, len(f.State("capture")))
			return f.r
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := open(t)
			wantFormat1Usage(t, r)
			wantFormat1Reconciles(t, r)
			wantFormat1Totals(t, r)
			wantFormat1Processes(t, r)
			wantFormat1Captures(t, r)
			wantFormat1Events(t, r)
		})
	}
}

func wantFormat1Usage(t *testing.T, r *Recording) {
	ctx := t.Context()
	status := must(r.Status(ctx))(t)
	diff(t, "operator", model.Operator{PID: 32450, Tool: "puppet", Started: format1Time("36:36.589517776")}, status.Operator)
	diff(t, "recorded", model.Range{From: format1Time("36:36.623715"), To: format1Time("38:21.663572")}, status.Recorded)

	diff(t, "samples", 107, len(must(r.Usage(ctx, model.Range{}, 0))(t)))
	sum := must(r.Usage(ctx, model.Range{}, 1))(t)[0]
	diff(t, "kind", attribute.KindUsage{Kind: "aws_s3_bucket", CPUSeconds: 0.207080661, MemoryBytes: 9027584, InFlight: 1}, sum.Kinds[2], cmpopts.EquateApprox(0, 1e-9))
	diff(t, "tool", attribute.ToolUsage{Tool: "terraform", CPUSeconds: 0.003702602, MemoryBytes: 3063808, Processes: 1}, sum.Tools[3], cmpopts.EquateApprox(0, 1e-9))
	sum.Kinds, sum.Tools = nil, nil
	diff(t, "usage", model.Usage{PeakCores: 0.500580079, Sockets: 4, Usage: attribute.Usage{
		Time: format1Time("38:21.663572"), Seconds: 105.039857223, Children: 10, Zombies: 8, InFlight: 1, OldestSeconds: 4.009130444,
		CPUSeconds:  attribute.Accounts[float64]{Operator: 0.563408439, Reconciles: 1.434983968, Unattributed: 0.015420409},
		MemoryBytes: attribute.Accounts[int64]{Operator: 16703488, Reconciles: 9027584, Unattributed: 1355776},
	}}, sum, cmpopts.EquateApprox(0, 1e-9))

	diff(t, "caches", model.CacheSample{}, must(r.Caches(ctx, time.Time{}))(t))
	diff(t, "queues", model.QueueSample{}, must(r.Queues(ctx, time.Time{}))(t))

	scrapes := must(r.OperatorMetrics(ctx, model.Range{}, 0))(t)
	diff(t, "scrapes", 7, len(scrapes))
	diff(t, "the last scrape", collect.OperatorMetrics{
		Time: format1Time("38:06.692953"), Goroutines: 9, HeapBytes: 7827848,
		Controllers: []collect.ControllerMetrics{
			{Name: "cache", Reconciles: 15, Errors: 15, ReconcileSeconds: 0.001538912},
			{Name: "chart", Reconciles: 3, ReconcileSeconds: 0.942301529},
		},
	}, scrapes[len(scrapes)-1])
}

func wantFormat1Reconciles(t *testing.T, r *Recording) {
	var tasks, processes int
	listed := all(t, r.Reconciles, model.Query{Limit: 5})
	for _, item := range listed {
		whole := must(r.Reconcile(t.Context(), item.ID))(t)
		tasks, processes = tasks+len(whole.Tasks), processes+len(whole.Processes)
	}
	diff(t, "reconciles, tasks and processes", []int{21, 7, 10}, []int{len(listed), tasks, processes})

	start, task, end := format1Time("37:32.629517"), format1Time("37:33.146484"), format1Time("37:37.174793")
	playbook := must(r.Reconcile(t.Context(), "my33g2hb-j"))(t)
	diff(t, "its module", attribute.ProcessRun{
		PID: 1034, PPID: 1031, Program: attribute.Program{Tool: "ansible-module", Detail: "k8s"},
		Start: format1Time("37:33.139518"), End: format1Time("37:35.241126"), CPUSeconds: 0.308581714, PeakRSSBytes: 5963776,
	}, playbook.Processes[2])
	playbook.Processes = nil
	diff(t, "a playbook", attribute.Reconcile{
		ID: "my33g2hb-j", ReconcileID: "77", Object: attribute.Object{Group: "shop.example.com", Kind: "Store", Namespace: "shop", Name: "main"},
		Start: start, End: end, Result: "success", Effect: "changed", CPUSeconds: 0.317903307, PeakMemoryBytes: 7065600, Evidence: "exact",
		Tasks: []attribute.Task{
			{Name: "(start-up)", Start: start, End: task, CPUSeconds: 0.316571222, PeakMemoryBytes: 5963776},
			{
				Name: "Apply the deployment", Role: "store", Module: "kubernetes.core.k8s", Path: "/opt/ansible/roles/store/tasks/main.yml:4",
				Start: task, End: end, CPUSeconds: 0.001332085,
			},
		},
	}, playbook)
}

func wantFormat1Totals(t *testing.T, r *Recording) {
	totals := func(s model.Totals) string {
		return fmt.Sprint(s.Runs, s.Errors, s.WallSeconds, s.CPUSeconds, s.PeakMemoryBytes)
	}
	diff(t, "objects", []string{
		"Chart shop/web: 3 0 0.942059 0.9 5963776, 0 changed, 36:45 to 37:45",
		"Store shop/main: 1 0 4.545276 0.317903 7065600, 1 changed, 37:32 to 37:32",
		"aws_s3_bucket /logs: 1 0 3.029608 0.207081 9027584, 0 changed, 37:25 to 37:25",
		"Chart shop/slow: 1 0 4.024448 0.01 5771264, 0 changed, 38:14 to 38:14",
		"Cache shop/broken: 15 15 0.001242 0 0, 0 changed, 36:39 to 37:21",
	}, each(all(t, r.Objects, model.Query{}), func(o model.ObjectTotal) string {
		return fmt.Sprintf("%s %s/%s: %s, %d changed, %s to %s", o.Kind, o.Namespace, o.Name, totals(o.Totals), o.Changed, o.First.Format("04:05"), o.Last.Format("04:05"))
	}))
	diff(t, "tasks", []string{
		"Chart helm: 3 0 0.959977 0.9 5963776",
		"Store (start-up): 1 0 0.516967 0.316571 5963776",
		"aws_s3_bucket plan: 1 0 3.029608 0.207081 9027584",
		"Chart git: 1 0 4.02486 0.01 5771264",
		"Store Apply the deployment: 1 0 4.028309 0.001332 0",
	}, each(all(t, r.Tasks, model.Query{}), func(k model.TaskTotal) string { return k.Kind + " " + k.Name + ": " + totals(k.Totals) }))
}

func wantFormat1Processes(t *testing.T, r *Recording) {
	table := must(r.Processes(t.Context(), format1Time("37:27")))(t)
	byPID := map[int]attribute.Process{}
	for _, p := range table.Processes {
		byPID[p.PID] = p
	}
	diff(t, "the table's time", format1Time("37:26.631603"), table.Time)
	diff(t, "processes", 12, len(byPID))
	diff(t, "the operator, a zombie and a wait", "true true a timer", fmt.Sprintf("%t %t %s", byPID[32450].Operator, byPID[32451].Zombie, byPID[32463].WaitingFor))
	diff(t, "a plugin", attribute.Process{
		PID: 928, PPID: 927, Program: attribute.Program{Tool: "terraform-provider", Detail: "aws", Version: "4.67.0"},
		Account: "reconciles", Reconcile: "my33g2hb-i", Task: "plan",
		Object: attribute.Object{Kind: "aws_s3_bucket", Name: "logs", UID: "5f0c2a9e-3b1d-4c7a-9e42-8d6b1f0a7c35"},
		Start:  format1Time("37:25.619517"), LastActive: format1Time("37:25.971584"),
		CPUSeconds: 0.203336091, CPUCores: 0.201281548, RSSBytes: 5963776, PSSBytes: 3524608, MemoryBytes: 3524608,
	}, byPID[928])
}

func wantFormat1Captures(t *testing.T, r *Recording) {
	diff(t, "captures", []string{
		"cpu manual done 490000000 main.burnCPU",
		"goroutine manual done 13 main.parseAct.func1",
		"goroutine manual done 15 main.parseAct.func1",
		"heap manual done 6587819 main.growHeap",
		"goroutine baseline done 15 main.parseAct.func1",
		"heap baseline done 524336 runtime.mallocgc",
		"goroutine throttled done 13 main.parseAct.func1",
	}, each(all(t, r.Captures, model.Query{}), func(c model.Capture) string {
		var total int64
		for _, sample := range must(profile.ParseData(must(r.Profile(t.Context(), c.ID))(t)))(t).Sample {
			total += sample.Value[len(sample.Value)-1]
		}
		diff(t, "the profile of "+c.ID, c.Total, total)
		diff(t, "the source of "+c.ID, model.SourcePprof, c.Source)
		return fmt.Sprintf("%s %s %s %d %s", c.Profile, c.Trigger, c.State, c.Total, c.Top[0].Name)
	}))
}

func wantFormat1Events(t *testing.T, r *Recording) {
	signals := map[model.SignalType]model.Signal{}
	for _, s := range all(t, r.Signals, model.Query{}) {
		signals[s.Type] = s
	}
	diff(t, "types of signal", 7, len(signals))
	diff(t, "an informer", model.Signal{Time: format1Time("36:36.647972723"), Type: "informer-started", Kind: "Widget", Controller: "widget", Declared: true},
		signals["informer-started"])

	findings := must(r.Findings(t.Context(), model.Query{}, true))(t).Items
	diff(t, "findings", []string{
		"warning hot-loop: Cache shop/broken, at reconciles?kind=Cache&name=broken&namespace=shop",
		"warning zombies: sleep under puppet (PID 32450), at processes?at=2026-12-25T14%3A38%3A22Z",
	}, each(findings, func(f model.Finding) string {
		return fmt.Sprintf("%s %s: %s, at %s", f.Severity, f.Code, f.Culprit, f.Links[0].Path)
	}))
	diff(t, "raised and cleared", []time.Time{format1Time("37:17.628639567"), format1Time("38:01.641791983")}, []time.Time{findings[0].Raised, findings[0].Cleared})

	diff(t, "incidents", 1, len(all(t, r.Incidents, model.Query{})))
	in := must(r.Incident(t.Context(), "2lrif4e7s1kwn"))(t)
	diff(t, "the incident", "leader-lost, status 1, 7 captures, 106 samples, 10 processes",
		fmt.Sprintf("%s, status %d, %d captures, %d samples, %d processes", in.Reason, *in.ExitCode, len(in.Captures), len(in.Usage), len(in.Processes)))
	diff(t, "its memory", model.MemorySplit{
		Time: format1Time("38:14.743732319"), TotalBytes: 22736896, OperatorBytes: 16965632,
		Children: []model.Holder{{Program: attribute.Program{Tool: "git"}, Count: 1, Bytes: 5771264}}, Helpers: []model.Holder{},
	}, in.Memory)
}

// Only a pod has a container and bytes received, so the file lacks them. This row
// is spelled out as codec.go describes it.
func TestFormat1UsageInAPod(t *testing.T) {
	var row []byte
	for _, n := range []int64{
		1,                            // the row's own time
		4, 4*250 + 1, 0, 8, 0, 12, 0, // 1 s; the accounts' CPU; peak cores; the oldest reconcile
		2*64 + 1, 0, 2 * 100, 0, // the accounts' memory
		1, 2, 3, 4, 5, 6, // the counts
		0, 0, // no kinds, no tools
		1, 4 * 3, 4*500 + 1, 4*125 + 1, 10, 7, 2*96 + 1, 2*16 + 1, 2*128 + 1, // the container
		1, 4096, // bytes received
	} {
		row = binary.AppendVarint(row, n)
	}
	dir := unpacked(t, "format1")
	alter(t, filepath.Join(dir, FileName), fmt.Sprintf(`INSERT INTO usage VALUES (%d, x'%x')`, epoch.UnixMicro(), row))
	diff(t, "usage", []model.Usage{{
		Usage: attribute.Usage{
			Time: epoch, Seconds: 1, Children: 1, Zombies: 2, Helpers: 3, LeakedHelpers: 4, InFlight: 5,
			CPUSeconds: attribute.Accounts[float64]{Operator: 0.25, Shared: 2}, MemoryBytes: attribute.Accounts[int64]{Operator: 64 << 10, Shared: 100},
		},
		PeakCores: 3, Sockets: 6, ReceivedBytes: new(int64(4096)),
		Container: &model.Container{
			CPUSeconds: 3, CPULimitCores: 0.5, ThrottledSeconds: 0.125, Periods: 10, ThrottledPeriods: 7,
			MemoryBytes: 96 << 10, PageCacheBytes: 16 << 10, MemoryLimitBytes: 128 << 10,
		},
	}}, must(opened(t, filepath.Join(dir, FileName)).Usage(t.Context(), model.Range{To: epoch}, 0))(t))
}
