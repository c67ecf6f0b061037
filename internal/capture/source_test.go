package capture

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/config"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

// simulatedMemory is the rig's operator as its memory shows it: with a heap profile that is two collections old.
type simulatedMemory struct {
	*rig
	// heaps is the operator's own memory at each collection.
	heaps []int64
}

func (r *rig) readMemory() *simulatedMemory {
	m := &simulatedMemory{rig: r, heaps: []int64{idle.own, idle.own}}
	r.SetSource(model.SourceMemory, m)
	return m
}

func (m *simulatedMemory) collect() { m.change(func() { m.heaps = append(m.heaps, m.load.own) }) }

func (*simulatedMemory) Offers(kind string) bool { return kind != model.ProfileCPU }

func (*simulatedMemory) Intrusive() bool { return false }

func (m *simulatedMemory) Fetch(_ context.Context, capture *model.Capture) (io.ReadCloser, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	capture.ForcedGC = false
	data := encode(build(capture.Profile, map[string]int64{"main.grow": m.heaps[len(m.heaps)-2] * mebibyte}))
	return io.NopCloser(bytes.NewReader(data)), nil
}

func (m *simulatedMemory) Count(context.Context) (Counts, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return Counts{Goroutines: m.goroutines, Collections: uint32(len(m.heaps))}, true
}

func (r *rig) wantSources(kind, trigger string, want ...string) {
	r.t.Helper()
	var got []string
	for _, c := range r.taken(kind, trigger) {
		if c.State == model.CaptureDone {
			got = append(got, c.Source)
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		r.t.Errorf("the %s profiles of %s came from %q, want %q", kind, trigger, got, want)
	}
}

func TestEachSourceHasItsBaselineAndPprofIsPreferred(t *testing.T) {
	simulate(t, config.Capture{}, func(r *rig) {
		r.readMemory()
		r.hold(time.Minute, idle)
		r.wantSources(model.ProfileHeap, model.TriggerBaseline, model.SourceMemory, model.SourcePprof)
		r.hold(10*time.Second, load{own: 40, cores: 1})
		r.wantSources(model.ProfileHeap, ruleCPU, model.SourcePprof)

		r.change(func() { r.hang = true })
		r.hold(patience+2*time.Second, load{own: 40, oldest: 50})
		r.wantSources(model.ProfileGoroutine, ruleStuck, model.SourceMemory)
		for _, c := range r.captures {
			i := slices.IndexFunc(r.captures, func(base model.Capture) bool { return base.ID == c.Baseline })
			if c.Trigger != model.TriggerBaseline && c.Profile != model.ProfileCPU && (i < 0 || r.captures[i].Source != c.Source) {
				t.Errorf("%s from %s has no baseline of that source", c.ID, c.Source)
			}
		}
	})
}

func TestRaceDoesNotWaitForPprofThatHangs(t *testing.T) {
	simulate(t, config.Capture{}, func(r *rig) {
		r.hang = true
		r.readMemory()
		r.climb(20, 70)
		r.wantSources(model.ProfileHeap, ruleRace, model.SourceMemory)
	})
}

func TestOnlyMemoryIsReadAtTheLimit(t *testing.T) {
	simulate(t, config.Capture{}, func(r *rig) {
		r.readMemory()
		r.hold(5*time.Second, load{own: 127, limit: 128})
		r.wantSources(model.ProfileHeap, ruleMemory, model.SourceMemory)
		if len(r.paths) > 0 {
			t.Errorf("pprof was asked for %q", r.paths)
		}
	})
}

func TestHeapIsRetakenOnceItShowsTheRise(t *testing.T) {
	simulate(t, config.Capture{}, func(r *rig) {
		r.SetEndpoint(nil)
		memory := r.readMemory()
		r.hold(time.Minute, idle)
		r.hold(time.Minute, load{own: 70})
		before := len(r.taken(model.ProfileHeap, ruleMemoryStep))
		for range 4 {
			memory.collect()
			r.hold(time.Minute, load{own: 70})
		}
		heaps := r.taken(model.ProfileHeap, ruleMemoryStep)
		if want := []model.Share{{Name: "main.grow", Value: 30 * mebibyte}}; len(heaps) != before+1 || !slices.Equal(heaps[before].Growth, want) {
			t.Errorf("after %d profiles, got %+v", before, heaps[before:])
		}
	})
}

func TestBaselineIsRetakenUnlessMemoryHasGrown(t *testing.T) {
	for own, want := range map[int64]int{idle.own: 2, idle.own + 8: 1} {
		simulate(t, config.Capture{}, func(r *rig) {
			r.SetEndpoint(nil)
			memory := r.readMemory()
			r.hold(time.Minute, idle)
			for range 4 {
				memory.collect()
				r.hold(time.Minute, load{own: own})
			}
			heaps, stacks := r.taken(model.ProfileHeap, model.TriggerBaseline), r.taken(model.ProfileGoroutine, model.TriggerBaseline)
			if len(heaps) != want || len(stacks) != 1 {
				t.Errorf("at %d MiB it took %d baselines of the heap and %d of goroutines", own, len(heaps), len(stacks))
			}
		})
	}
}

func TestGoroutinesAreCountedInMemory(t *testing.T) {
	simulate(t, config.Capture{}, func(r *rig) {
		r.SetEndpoint(nil)
		r.readMemory()
		r.goroutines = 20000
		r.hold(time.Minute, idle)
		r.wantSources(model.ProfileGoroutine, ruleGoroutines, model.SourceMemory)
		r.wantState(ruleRace, "armed")
	})
}

func TestManualCaptureFallsBackOnMemory(t *testing.T) {
	simulate(t, config.Capture{}, func(r *rig) {
		r.load = idle
		r.readMemory()
		for _, want := range []string{model.SourcePprof, model.SourceMemory} {
			got, err := r.Capture(r.t.Context(), model.ProfileHeap)
			if err != nil || got.Source != want || got.ForcedGC != (want == model.SourcePprof) {
				t.Errorf("got %+v, %v; want one from %s", got, err, want)
			}
			r.change(func() { r.hang = true })
		}
		r.SetEndpoint(nil)
		if _, err := r.Capture(r.t.Context(), model.ProfileCPU); !errors.Is(err, errNoPprof) {
			t.Errorf("a CPU profile without pprof: %v", err)
		}
	})
}

func TestQuotaComesFromThePodWithoutACgroup(t *testing.T) {
	simulate(t, config.Capture{}, func(r *rig) {
		r.Observe(model.Batch{Status: &model.Status{Pod: model.Pod{CPULimitCores: 0.1}}})
		r.signal(model.SignalOperatorStarted)
		r.hold(15*time.Second, load{own: 40, cores: 0.1})
		if got := r.fired(ruleCPU); len(got) != 1 {
			t.Errorf("at its quota of 0.1 cores, the rule gave %v", got)
		}
	})
}
