package store

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var epoch = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// at returns the time that many seconds after the epoch.
func at[T int | float64](seconds T) time.Time {
	return epoch.Add(time.Duration(float64(seconds)*1e6) * time.Microsecond)
}

// must returns a function that unwraps a result: must(f())(t).
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A fixture is a Writer, with what it has emitted.
type fixture struct {
	*Writer
	t testing.TB
	r *Recording

	emitted sync.Mutex
	ability model.Ability
	drops   map[string]int64
}

// start returns a fixture whether or not its directory can be used.
func start(t testing.TB, o Options) (*fixture, error) {
	f := &fixture{t: t, drops: map[string]int64{}}
	if o.Dir == "" {
		o.Dir = t.TempDir()
	}
	o.Emit = func(b model.Batch) {
		f.emitted.Lock()
		defer f.emitted.Unlock()
		for _, ability := range b.Abilities {
			f.ability = ability
		}
		for cause, n := range b.Drops {
			f.drops[cause] += n
		}
	}
	var err error
	f.Writer, err = NewWriter(o)
	f.r = f.Recording()
	t.Cleanup(func() { check(t, f.Close()) })
	return f, err
}

func newFixture(t testing.TB, o Options) *fixture {
	t.Helper()
	return must(start(t, o))(t)
}

// write observes the batches and commits them.
func (f *fixture) write(batches ...model.Batch) {
	f.t.Helper()
	for _, b := range batches {
		f.Observe(b)
	}
	check(f.t, f.Flush(f.t.Context()))
}

// usageAt is a second in which the operator used a tenth of a core.
func usageAt(second int) *model.Usage {
	return &model.Usage{Usage: attribute.Usage{
		Time: at(second), Seconds: 1,
		CPUSeconds:  attribute.Accounts[float64]{Operator: 0.1},
		MemoryBytes: attribute.Accounts[int64]{Operator: 50 << 20},
	}}
}

func object(name string) attribute.Object {
	return attribute.Object{Group: "example.com", Kind: "Cache", Namespace: "shop", Name: name}
}

// reconcileAt is a run of two seconds with one task, which cost a CPU-second.
func reconcileAt(second int, o attribute.Object) attribute.Reconcile {
	return attribute.Reconcile{
		ID: fmt.Sprintf("r%d-%x", second, len(o.Name+o.UID)), Object: o, Start: at(second), End: at(second + 2),
		Result: attribute.ResultSuccess, Evidence: attribute.EvidenceExact, CPUSeconds: 1, PeakMemoryBytes: 1 << 20,
		Tasks: []attribute.Task{{Name: "deploy", Start: at(second), End: at(second + 2), CPUSeconds: 1}},
	}
}

func reconciles(all ...attribute.Reconcile) model.Batch { return model.Batch{Reconciles: all} }

// BenchmarkCommitAtRest is a second of an idle operator with 50 processes, with its share of all maintenance.
func BenchmarkCommitAtRest(b *testing.B) {
	f, table := newFixture(b, Options{}), make([]attribute.Process, 50)
	for i := range table {
		table[i].PID = i
	}
	for s := 0; b.Loop(); s++ {
		table = slices.Clone(table)
		table[0].CPUSeconds++
		batch := model.Batch{Usage: usageAt(s), Processes: &model.ProcessTable{Time: at(s), Processes: table}}
		if s%15 == 0 {
			batch.Status = &model.Status{Time: at(s), Abilities: make([]model.Ability, 15)}
		}
		f.write(batch)
	}
}
