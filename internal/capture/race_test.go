package capture

import (
	"slices"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/config"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

// steps returns the MiB in use at each of the race's profiles, and forgets them.
func (r *rig) steps() (levels []int64) {
	time.Sleep(time.Second)
	for _, c := range r.taken(model.ProfileHeap, ruleRace) {
		levels = append(levels, c.Total/mebibyte+10)
	}
	if got := r.taken(model.ProfileGoroutine, ruleRace); len(got) != len(levels) {
		r.t.Errorf("%d goroutine profiles went with %d heap profiles", len(got), len(levels))
	}
	r.change(func() { r.captures = nil })
	return levels
}

func (r *rig) wantSteps(want ...int64) {
	r.t.Helper()
	if got := r.steps(); !slices.Equal(got, want) {
		r.t.Errorf("took profiles at %v MiB, want %v", got, want)
	}
}

func TestRaceStepsAndStartsLowerAfterACrash(t *testing.T) {
	simulate(t, config.Capture{}, func(r *rig) {
		r.hold(time.Minute, load{own: 20, limit: 128})
		r.climb(20, 128)
		r.wantSteps(64, 78, 92, 106, 118, 124)
		if fired := r.fired(ruleRace); len(fired) != 1 || !fired[0].Urgent {
			t.Errorf("one climb gave the signals %+v", fired)
		}
		r.oomKill()
		r.restartSidecar()
		r.climb(16, 128)
		r.wantSteps(32, 46, 60, 74, 88, 102, 116, 122)
	})
}

func TestCooldownDoesNotCostTheLastProfile(t *testing.T) {
	simulate(t, config.Capture{}, func(r *rig) {
		r.climb(20, 120)
		r.wantSteps(64, 78, 92, 106, 118)
		r.climb(20, 120)
		r.wantSteps(104, 116)

		for range 100 {
			r.climb(20, 120)
		}
		r.steps()
		r.climb(20, 124)
		r.wantSteps(122)
	})
}

func TestRaceWaitsForPprof(t *testing.T) {
	simulate(t, config.Capture{}, func(r *rig) {
		pprof := r.slots[0].source
		r.SetEndpoint(nil)
		r.climb(20, 80)
		r.SetSource(model.SourcePprof, pprof)
		r.climb(82, 84)
		r.wantSteps(82)
	})
}

func TestSlowClimbTakesOnlyTheLastSteps(t *testing.T) {
	simulate(t, config.Capture{}, func(r *rig) {
		for own := int64(20); own < 120; own++ {
			r.peek(time.Second, load{own: own, limit: 128})
		}
		r.wantSteps(103, 116)
	})
}

func TestRaceLeavesChildrenToTheProcessTree(t *testing.T) {
	simulate(t, config.Capture{}, func(r *rig) {
		for children := range int64(80) {
			r.peek(10*time.Millisecond, load{own: 20, children: children, limit: 128})
		}
		r.wantSteps()
		for own := range int64(20) {
			r.peek(30*time.Millisecond, load{own: 20 + own, children: 80, limit: 128})
		}
		if got := r.steps(); len(got) == 0 {
			t.Error("took no profile once the operator itself grew")
		}
	})
}

func TestPeekDoesNotAllocate(t *testing.T) {
	c := New(Options{Emit: func(model.Batch) {}})
	m := Memory{Time: time.Now(), Used: 90 * mebibyte, Operator: 90 * mebibyte, Limit: 128 * mebibyte}
	if n := testing.AllocsPerRun(100, func() { c.Peek(m) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
