package diagnose

import (
	"context"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// A watcherLog is what a watcher did over a scenario.
type watcherLog struct {
	entries   []string
	diagnoses int
}

// watch runs a watcher in step with the scenario.
func (s *scenario) watch() *watcherLog {
	d := &watcherLog{}
	w := NewWatcher(Options{Recording: s.writer.Recording(), NewOperator: s.newOperator, Emit: func(b model.Batch) {
		for _, f := range b.Findings {
			if f.New {
				d.entries = append(d.entries, "raised "+f.Code)
			} else if !f.Cleared.IsZero() {
				d.entries = append(d.entries, "cleared "+f.Code)
			}
		}
		s.emit(b)
	}})
	s.observe = func(b model.Batch) {
		w.Observe(b)
		if len(w.due) > 0 {
			s.flush()
			d.diagnoses++
			if err := w.diagnose(s.Context(), <-w.due); err != nil {
				s.Fatal(err)
			}
		}
	}
	s.flush()
	if err := w.adopt(s.Context()); err != nil {
		s.Fatal(err)
	}
	return d
}

func (d *watcherLog) want(t *testing.T, entries ...string) {
	t.Helper()
	if diff := cmp.Diff(entries, d.entries); diff != "" {
		t.Errorf("the watcher's announcements (-want +got):\n%s", diff)
	}
}

func TestWatcherRaisesOnceAndClears(t *testing.T) {
	s := newScenario(t, "ansible-operator")
	d := s.watch()
	s.play(300, nil)
	s.play(45, playbooks(4, 1.98))
	d.want(t, "raised cpu-saturation")
	for range 4 { // hovering about the threshold
		s.play(40, playbooks(4, 1.6))
		s.play(40, playbooks(4, 1.8))
	}
	d.want(t, "raised cpu-saturation")
	s.play(50, nil)
	d.want(t, "raised cpu-saturation", "cleared cpu-saturation")
}

func TestWatcherAnnouncesAProof(t *testing.T) {
	s := newScenario(t, "manager")
	d := s.watch()
	s.declare("Node")
	s.play(40, holding(110*mib))
	s.realProfile("heap-cm-list")
	s.play(200, holding(110*mib))
	d.want(t, "raised informer-cache", "raised informer-cache")
	s.flush()
	page, err := s.writer.Recording().Findings(t.Context(), model.Query{}, true)
	if err != nil || len(page.Items) != 1 || page.Items[0].Culprit != "ConfigMap" || page.Items[0].ID != s.findings()[0].ID {
		t.Errorf("the recording has %+v (%v), want one finding that Run knows again", page.Items, err)
	}
}

func TestWatcherHoldsAFindingThroughACrashLoop(t *testing.T) {
	s := newScenario(t, "manager")
	d := s.watch()
	for _, backOff := range []int{2, 40, 300} {
		s.play(50, s.every(2, 1, failure))
		s.terminate(model.Incident{Reason: model.ReasonExited})
		s.play(backOff, nothingRuns)
		s.startOperator()
	}
	d.want(t, "raised hot-loop", "raised crash-loop")
	s.play(120, nil)
	d.want(t, "raised hot-loop", "raised crash-loop", "cleared hot-loop", "cleared failing-reconcile")
}

func TestWatcherKeepsItsCulpritsAmongManyLoops(t *testing.T) {
	s := newScenario(t, "manager")
	d := s.watch()
	random := rand.New(rand.NewPCG(1, 2))
	s.play(180, func(second int, u *model.Usage) {
		s.every(3, 8, failure)(second, u)
		s.reconcile(attribute.Reconcile{Object: widget(random.IntN(8)), Result: attribute.ResultError}, 0)
	})
	d.want(t, "raised hot-loop", "raised hot-loop", "raised hot-loop")
}

func TestWatcherRestsWithTheOperator(t *testing.T) {
	s := newScenario(t, "manager")
	d := s.watch()
	s.play(60, nil)
	d.diagnoses = 0
	s.play(1800, nil)
	if d.diagnoses > 3 {
		t.Errorf("%d diagnoses in an idle half hour", d.diagnoses)
	}
}

func TestWatcherRuns(t *testing.T) {
	s := newScenario(t, "ansible-operator")
	s.play(35, playbooks(4, 1.98))
	s.flush()
	batches := make(chan model.Batch, 1)
	w := NewWatcher(Options{Recording: s.writer.Recording(), Emit: func(b model.Batch) { batches <- b }})
	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		w.Run(ctx)
	}()
	for _, at := range []time.Time{s.now.Add(-fastInterval), s.now} {
		w.Observe(model.Batch{Usage: &model.Usage{Usage: attribute.Usage{Time: at, InFlight: 8}}})
	}
	if b := <-batches; len(b.Findings) != 1 || !b.Findings[0].New {
		t.Errorf("got %+v, want a new finding", b)
	}
	cancel()
	<-stopped
}

func TestBusySoundOperator(t *testing.T) {
	s := newScenario(t, "ansible-operator")
	d := s.watch()
	random := rand.New(rand.NewPCG(1, 2))
	s.declare("Widget")
	s.metrics = func(second int) collect.OperatorMetrics {
		m := oneController(collect.ControllerMetrics{
			MaxWorkers: 2, ActiveWorkers: 2, QueueDepth: random.IntN(4), LongestRunningSeconds: 3, Reconciles: float64(second), ReconcileSeconds: 1.8 * float64(second),
		})
		m.Goroutines, m.HeapBytes, m.APIRequests = 80+random.IntN(40), int64(9+random.IntN(8))*mib, 12*float64(second)
		return m
	}
	s.play(900, func(_ int, u *model.Usage) {
		playbooks(1, 1.4+0.5*random.Float64())(0, u)
		u.Sockets, u.MemoryBytes.Operator, u.MemoryBytes.Reconciles = 5+random.IntN(20), int64(50+random.IntN(10))*mib, int64(100+random.IntN(150))*mib
		r := attribute.Reconcile{Object: widget(random.IntN(40)), Effect: attribute.EffectChanged, Tasks: []attribute.Task{
			{Name: attribute.StartupTask, CPUSeconds: 0.9}, {Name: "Apply", CPUSeconds: 0.7},
		}}
		if random.IntN(10) == 0 {
			r.Result = attribute.ResultError
		}
		s.reconcile(r, 2*time.Second)
	})
	d.want(t)
	if d.diagnoses < 30 {
		t.Errorf("only %d diagnoses in a busy quarter of an hour", d.diagnoses)
	}
}

func TestEmptyRecording(t *testing.T) { newScenario(t, "").wantNone() }

func TestFindingsOutliveTheSidecar(t *testing.T) {
	for name, c := range map[string]struct {
		newOperator, fixed bool
		want               []string
	}{
		"while they hold":           {},
		"until they prove not to":   {fixed: true, want: []string{"cleared hot-loop"}},
		"but not into the next run": {newOperator: true, fixed: true, want: []string{"cleared hot-loop"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t, "manager")
			s.watch()
			s.play(60, s.every(1, 1, attribute.Reconcile{}))
			s.now, s.newOperator = s.now.Add(time.Minute), c.newOperator
			s.report("manager")
			d := s.watch()
			s.play(20, nil) // the log has yet to be found
			if !c.newOperator {
				d.want(t)
			}
			if c.fixed {
				s.play(120, nil)
			} else {
				s.play(120, s.every(1, 1, attribute.Reconcile{}))
			}
			d.want(t, c.want...)
		})
	}
}
