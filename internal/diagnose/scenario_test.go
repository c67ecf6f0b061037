package diagnose

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/capture"
	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/store"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// A scenario plays an operator's run, second by second, into a real recording.
type scenario struct {
	*testing.T
	writer *store.Writer
	now    time.Time
	// The container's limits. With neither it has no cgroup, as under "profiler run".
	cores  float64
	memory int64
	// metrics, if set, answers the scrape of every 15 s, by the second since the operator's start.
	metrics func(second int) collect.OperatorMetrics
	// caches and queues, if set, are what is read from its memory every 5 s. A queue's work is that of those 5 s.
	caches func(second int) []model.Cache
	queue  func(second int) model.Queue
	// observe, if set, sees each batch after the recording has.
	observe func(model.Batch)

	// status is what the sidecar reports of itself, beside what a scenario always has.
	status model.Status
	// newOperator is as in a watcher's Options.
	newOperator bool

	start   time.Time
	records int
}

func newScenario(t *testing.T, tool string) *scenario {
	t.Helper()
	t.Parallel()
	writer, err := store.NewWriter(store.Options{Dir: t.TempDir(), Emit: func(model.Batch) {}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { writer.Close() })
	s := &scenario{T: t, writer: writer, now: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC), cores: 2, memory: 512 * mib}
	s.startSidecar(tool)
	return s
}

// identities are what the sidecar would recognise. Other tools play recordings of format 1, which name no family.
var identities = map[string]family.Identity{
	"manager":  {Family: "controller-runtime", MatchedBy: family.ByDependency, Language: family.Go, ControllerRuntime: "v0.25.0"},
	"provider": {Family: "upjet", MatchedBy: family.ByDependency, Language: family.Go},
}

func (s *scenario) startSidecar(tool string) {
	s.report(tool)
	s.startOperator()
}

// report records the status of a sidecar that starts now.
func (s *scenario) report(tool string) {
	status := s.status
	status.Time, status.Started, status.Node = s.now, s.now, model.Node{CPUs: 8, MemoryBytes: 16 << 30}
	status.Operator = model.Operator{Tool: tool, Identity: identities[tool]}
	s.emit(model.Batch{Status: &status})
}

func (s *scenario) startOperator() {
	s.start = s.now
	s.signal(model.Signal{Type: model.SignalOperatorStarted})
}

func (s *scenario) emit(b model.Batch) {
	s.writer.Observe(b)
	if s.observe != nil {
		s.observe(b)
	}
}

func (s *scenario) id() string {
	s.records++
	return fmt.Sprint("id-", s.records)
}

// play lets seconds pass. Each starts as an idle operator's, for act to change.
func (s *scenario) play(seconds int, act func(second int, u *model.Usage)) {
	for range seconds {
		s.now = s.now.Add(time.Second)
		second := int(s.now.Sub(s.start).Seconds())
		u := &model.Usage{Usage: attribute.Usage{Time: s.now, Seconds: 1}, Sockets: 4}
		u.CPUSeconds.Operator, u.MemoryBytes.Operator = 0.01, 32*mib
		if s.cores > 0 || s.memory > 0 {
			u.Container = &model.Container{CPULimitCores: s.cores, MemoryLimitBytes: s.memory, Periods: 10}
		}
		if act != nil {
			act(second, u)
		}
		if u.Container != nil {
			u.Container.CPUSeconds, u.Container.MemoryBytes = u.CPUSeconds.Total(), u.MemoryBytes.Total()
		}
		b := model.Batch{Usage: u}
		if s.metrics != nil && second%15 == 1 {
			m := s.metrics(second)
			m.Time, b.Metrics = s.now, &m
		}
		if s.caches != nil && second%5 == 1 {
			b.Caches = &model.CacheSample{Time: s.now, Caches: s.caches(second)}
		}
		if s.queue != nil && second%5 == 0 {
			q := s.queue(second)
			q.Controller, q.Group, q.Kind = "widget-v1-controller", "example.com", "Widget"
			b.Queues = &model.QueueSample{Time: s.now, Seconds: 5, Queues: []model.Queue{q}}
		}
		s.emit(b)
		if second%1000 == 0 {
			s.flush()
		}
	}
}

func (s *scenario) flush() {
	s.Helper()
	if err := s.writer.Flush(s.Context()); err != nil {
		s.Fatal(err)
	}
}

func (s *scenario) signal(signal model.Signal) {
	signal.Time = s.now
	s.emit(model.Batch{Signals: []model.Signal{signal}})
}

func (s *scenario) declare(kinds ...string) {
	for _, kind := range kinds {
		s.signal(model.Signal{Type: model.SignalInformerStarted, Kind: kind, Controller: strings.ToLower(kind), Declared: true})
	}
}

// reconcile records one that ends now, unless it is still running.
func (s *scenario) reconcile(r attribute.Reconcile, took time.Duration) string {
	r.ID, r.Start = s.id(), s.now.Add(-took)
	if r.Result == "" {
		r.Result = attribute.ResultSuccess
	}
	if r.Result != attribute.ResultRunning {
		r.End, r.Settled = s.now, true
	}
	for i := range r.Tasks {
		r.CPUSeconds += r.Tasks[i].CPUSeconds
		r.Tasks[i].Start, r.Tasks[i].End = r.Start, r.Start.Add(took/time.Duration(len(r.Tasks)))
	}
	if r.Evidence = attribute.EvidenceNone; r.CPUSeconds > 0 {
		r.Evidence = attribute.EvidenceExact
	}
	s.emit(model.Batch{Reconciles: []attribute.Reconcile{r}})
	return r.ID
}

func widget(n int) attribute.Object {
	return attribute.Object{Group: "example.com", Kind: "Widget", Namespace: "shop", Name: fmt.Sprint("w", n)}
}

func (s *scenario) processes(children ...attribute.Process) {
	operator := attribute.Process{PID: 7, PPID: 1, Program: attribute.Program{Tool: "manager"}, Account: attribute.AccountOperator, Operator: true}
	s.emit(model.Batch{Processes: &model.ProcessTable{Time: s.now, Processes: append([]attribute.Process{operator}, children...)}})
}

// copies gives n children of the operator like p.
func copies(n int, p attribute.Process) []attribute.Process {
	all := make([]attribute.Process, n)
	for i := range all {
		all[i] = p
		all[i].PID, all[i].PPID = 100+i, 7
	}
	return all
}

func (s *scenario) capture(c model.Capture) string {
	c.ID, c.Time, c.State, c.ForcedGC = s.id(), s.now, model.CaptureDone, c.Profile == model.ProfileHeap && c.Source != model.SourceMemory
	s.emit(model.Batch{Captures: []model.Capture{c}})
	return c.ID
}

// realProfile captures one that a real controller-runtime operator gave.
func (s *scenario) realProfile(name string) string {
	s.Helper()
	data, err := os.ReadFile(filepath.Join("..", "capture", "testdata", name+".pb.gz"))
	if err != nil {
		s.Fatal(err)
	}
	kind, _, _ := strings.Cut(name, "-")
	c, err := capture.Summarize(kind, data)
	if err != nil {
		s.Fatal(err)
	}
	return s.capture(c)
}

// terminate ends the operator in an incident.
func (s *scenario) terminate(i model.Incident) {
	i.ID, i.Time, i.Memory.Time, i.Summary, i.Settled = s.id(), s.now, s.now, "It died.", true
	s.flush()
	var err error
	if i.Usage, err = s.writer.Recording().Usage(s.Context(), model.Range{From: s.start}, 0); err != nil {
		s.Fatal(err)
	}
	s.emit(model.Batch{Incidents: []model.Incident{i}, Processes: &model.ProcessTable{Time: s.now}})
	s.signal(model.Signal{Type: model.SignalOperatorExited})
}

func nothingRuns(_ int, u *model.Usage) {
	*u = model.Usage{Usage: attribute.Usage{Time: u.Time, Seconds: 1}}
}

func (s *scenario) findings() []model.Finding {
	s.Helper()
	s.flush()
	d, err := Diagnose(s.Context(), s.writer.Recording(), View{})
	if err != nil {
		s.Fatal(err)
	}
	return d.Findings
}

func (s *scenario) wantNone() {
	s.Helper()
	for _, f := range s.findings() {
		s.Errorf("unwanted finding:\n%s", text(f))
	}
}

// wantNoWarning allows notes.
func (s *scenario) wantNoWarning() {
	s.Helper()
	for _, f := range filter(s.findings(), func(f model.Finding) bool { return f.Severity != model.SeverityInfo }) {
		s.Errorf("unwanted warning after %s:\n%s", s.now.Sub(s.start), text(f))
	}
}

// A want describes the only finding that leads. Mentions are parts of its text, and symptoms the codes beneath it.
type want struct {
	code, culprit, severity string
	suspected               bool
	mentions, symptoms      []string
}

func (s *scenario) want(w want) {
	s.Helper()
	found := s.findings()
	var symptoms []string
	for _, f := range found {
		if f.SymptomOf == found[0].ID {
			symptoms = append(symptoms, f.Code)
		}
	}
	if len(found) != 1+len(symptoms) || !slices.Equal(symptoms, w.symptoms) {
		s.Fatalf("got %d findings, want only %s with the symptoms %v:\n%s", len(found), w.code, w.symptoms, strings.Join(each(found, text), "\n\n"))
	}
	f := found[0]
	s.Log(text(f))
	if w.severity == "" {
		w.severity = model.SeverityWarning
	}
	if f.Code != w.code || f.Culprit != w.culprit || f.Severity != w.severity || f.Suspected != w.suspected {
		s.Errorf("want %+v", w)
	}
	if len(f.Evidence) == 0 || len(f.Links) == 0 || f.Remedy == "" || f.Suspected && f.Unseen == "" {
		s.Error("the finding lacks its evidence, links, remedy or what it could not see")
	}
	if !strings.Contains(f.Remedy, strings.TrimPrefix(f.FirstStep, model.ForMaintainer+" ")) || f.FirstStep == "" {
		s.Errorf("the first step is %q", f.FirstStep)
	}
	for _, l := range f.Links {
		if route, query, _ := strings.Cut(l.Path, "?"); !strings.Contains(route, "/") && !strings.HasPrefix(query, "at=") && !strings.Contains(query, "&to=") {
			s.Errorf("the link %s has no time", l.Path)
		}
	}
	for _, slip := range []string{"%!", "NaN", "Inf ", "  "} {
		if strings.Contains(text(f), slip) {
			s.Errorf("the text has %q", slip)
		}
	}
	for _, part := range w.mentions {
		if !strings.Contains(text(f), part) {
			s.Errorf("the text lacks %q", part)
		}
	}
}

func text(f model.Finding) string {
	head := fmt.Sprintf("%s %s (suspected: %t): %s", f.Severity, f.Code, f.Suspected, f.Culprit)
	links := each(f.Links, func(l model.Link) string { return l.Path })
	return strings.Join(append(append([]string{head, f.Summary, f.Remedy, f.Unseen}, f.Evidence...), links...), "\n")
}

func oneController(c collect.ControllerMetrics) collect.OperatorMetrics {
	c.Name = "widget-v1-controller"
	return collect.OperatorMetrics{Controllers: []collect.ControllerMetrics{c}}
}
