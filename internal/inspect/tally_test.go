package inspect

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

// simulate polls, for a minute, one worker that takes its runs from next. It returns the estimates and the truth.
func simulate(counted bool, next func(*rand.Rand) (name string, gap, length time.Duration)) (got, want map[string]totals) {
	rng := rand.New(rand.NewPCG(1, 2))
	got, want = map[string]totals{}, map[string]totals{}
	var t tally
	var exact totals
	var name string
	var now, start, end, seen, flushed time.Duration
	for now < time.Minute {
		elapsed := time.Duration(float64(fastestPoll) * (0.7 + 0.6*rng.Float64()))
		for now += elapsed; end <= now; {
			var gap, length time.Duration
			name, gap, length = next(rng)
			start, end = end+gap, end+gap+length
			exact = totals{exact.runs + 1, exact.seconds + length.Seconds()}
			want[name] = totals{want[name].runs + 1, want[name].seconds + length.Seconds()}
		}
		if k := (key{name: name}); start <= now {
			if t.working(k, elapsed); start != seen {
				t.began(k, now-start, elapsed)
			}
			seen = start
		}
		if now-flushed >= sampleInterval || now >= time.Minute {
			known := &exact
			if !counted {
				known = nil
			}
			work, _ := t.flush((now - flushed).Seconds(), known)
			for _, w := range work {
				got[w.Name] = totals{got[w.Name].runs + w.Runs, got[w.Name].seconds + w.WorkerSeconds}
			}
			flushed, exact = now, totals{}
		}
	}
	return got, want
}

func TestEstimates(t *testing.T) {
	t.Parallel()
	const ms, us = time.Millisecond, time.Microsecond
	for name, c := range map[string]struct {
		next      func(*rand.Rand) (string, time.Duration, time.Duration)
		tolerance float64
	}{
		"long runs":      {func(*rand.Rand) (string, time.Duration, time.Duration) { return "hot", 100 * ms, 200 * ms }, 0.05},
		"short runs":     {func(*rand.Rand) (string, time.Duration, time.Duration) { return "hot", 2 * ms, 200 * us }, 0.25},
		"seldom in work": {func(*rand.Rand) (string, time.Duration, time.Duration) { return "hot", 20 * ms, 200 * us }, 0.5},
		"beside slow runs": {func(rng *rand.Rand) (string, time.Duration, time.Duration) {
			if rng.IntN(200) == 0 {
				return "slow", 0, 100 * ms
			}
			return "hot", 100 * us, 500 * us
		}, 0.2},
		"beside a resync": {func(rng *rand.Rand) (string, time.Duration, time.Duration) {
			if rng.IntN(2) == 0 {
				return fmt.Sprint("other-", rng.IntN(5000)), 0, 500 * us
			}
			return "hot", 100 * us, 500 * us
		}, 0.25},
	} {
		for _, counted := range []bool{true, false} {
			got, want := simulate(counted, c.next)
			if !near(got["hot"].runs, want["hot"].runs, c.tolerance) || !near(got["slow"].runs, want["slow"].runs, 0.05) {
				t.Errorf("%s, counted %v: %.0f and %.0f runs, not %.0f and %.0f",
					name, counted, got["hot"].runs, got["slow"].runs, want["hot"].runs, want["slow"].runs)
			}
			for object, w := range want {
				if off := got[object].seconds - w.seconds; max(off, -off) > 0.05*60 {
					t.Errorf("%s, counted %v: %s is %.1f s off", name, counted, object, off)
				}
			}
		}
	}
}

func TestNoLoopIsMadeUp(t *testing.T) {
	t.Parallel()
	for _, length := range []time.Duration{20 * time.Microsecond, time.Millisecond} {
		got, _ := simulate(true, func(rng *rand.Rand) (string, time.Duration, time.Duration) {
			return fmt.Sprint("object-", rng.IntN(2000)), 10 * time.Millisecond, length
		})
		for name, w := range got {
			if name != "" && w.runs > 30 {
				t.Errorf("with runs of %v, %s has %.0f in place of about 3", length, name, w.runs)
			}
		}
	}
}

func TestBudget(t *testing.T) {
	t.Parallel()
	b := budget{share: 0.01, burst: 50 * time.Millisecond}
	var spent time.Duration
	start := time.Now()
	for now := start; now.Sub(start) < 100*time.Second; now = now.Add(10 * time.Millisecond) {
		if b.allows(now) {
			b.charge(now, 3*time.Millisecond)
			spent += 3 * time.Millisecond
		}
	}
	if !near(spent.Seconds(), 1.05, 0.01) {
		t.Errorf("1%% of 100 s and a burst of 50 ms came to %v", spent)
	}
}
