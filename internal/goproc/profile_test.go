//go:build linux

package goproc

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/pprof/profile"
)

// byStack adds up a profile's values by stack, written with all that a location says. The profile must survive being saved.
func byStack(t *testing.T, p *profile.Profile, value int) map[string]int64 {
	t.Helper()
	var saved bytes.Buffer
	if err := p.Write(&saved); err != nil {
		t.Fatal(err)
	}
	sums := map[string]int64{}
	for _, sample := range must(profile.Parse(&saved))(t).Sample {
		var stack strings.Builder
		fmt.Fprint(&stack, sample.NumLabel["bytes"])
		for _, location := range sample.Location {
			for _, line := range location.Line {
				f := line.Function
				fmt.Fprintf(&stack, " %s(%s:%d,%d)", f.Name, f.Filename[strings.LastIndex(f.Filename, "/")+1:], f.StartLine, line.Line)
			}
			stack.WriteString(";")
		}
		if sample.Value[value] != 0 {
			sums[stack.String()] += sample.Value[value]
		}
	}
	return sums
}

func total(p *profile.Profile, value int) (sum int64) {
	for _, sample := range p.Sample {
		sum += sample.Value[value]
	}
	return sum
}

func wantSameHeader(t *testing.T, got, want *profile.Profile) {
	t.Helper()
	header := func(p *profile.Profile) string {
		parts := []any{p.PeriodType.Type, p.PeriodType.Unit, p.Period, p.DefaultSampleType}
		for _, sampleType := range p.SampleType {
			parts = append(parts, sampleType.Type, sampleType.Unit)
		}
		return fmt.Sprint(parts)
	}
	if header(got) != header(want) {
		t.Errorf("the header is %q, and pprof's is %q", header(got), header(want))
	}
}

func TestGoroutineProfileEqualsPprof(t *testing.T) {
	t.Parallel()
	c := startTarget(t)
	theirs := c.ownProfile("goroutine")
	c.settle()
	ours := must(c.GoroutineProfile())(t)
	wantSameHeader(t, ours, theirs)
	got, want := byStack(t, ours, 0), byStack(t, theirs, 0)
	// The main goroutine was writing one profile, and reading its input during the other.
	for _, stacks := range []map[string]int64{got, want} {
		maps.DeleteFunc(stacks, func(stack string, _ int64) bool { return strings.Contains(stack, "main.main(") })
	}
	if diff := cmp.Diff(want, got); diff != "" || len(want) < 10 || total(ours, 0) != total(theirs, 0) {
		t.Errorf("%d goroutines against pprof's %d (-pprof +memory):\n%s", total(ours, 0), total(theirs, 0), diff)
	}
}

func TestHeapProfileEqualsPprof(t *testing.T) {
	t.Parallel()
	c := startTarget(t)
	for _, collect := range []string{"gc", "allocate"} {
		c.do(collect)
		c.do(collect)
		theirs := c.ownProfile("heap")
		ours, _, err := c.HeapProfile()
		if err != nil {
			t.Fatal(err)
		}
		wantSameHeader(t, ours, theirs)
		for i, sampleType := range theirs.SampleType {
			wantNear(t, collect+", "+sampleType.Type, total(ours, i), total(theirs, i), 0.001)
		}
		// Releases differ in which of the runtime's own frames they hide, so compare the stacks that start in the program.
		got, want := byStack(t, ours, 3), byStack(t, theirs, 3)
		maps.DeleteFunc(want, func(stack string, _ int64) bool { return !strings.HasPrefix(strings.Fields(stack)[1], "main.") })
		for stack, bytes := range want {
			if got[stack] < bytes {
				t.Errorf("%d bytes in use against pprof's %d at %s", got[stack], bytes, stack)
			}
		}
		if len(want) < 10 {
			t.Errorf("only %d stacks were compared", len(want))
		}
	}
}

// ownStats is what the runtime says inside the target.
type ownStats struct {
	goroutines         int
	heap               int64
	collections        uint32
	lastGC, previousGC int64
}

func (c *target) ownStats() (s ownStats) {
	c.t.Helper()
	must(fmt.Sscan(c.do("stats"), &s.goroutines, &s.heap, &s.collections, &s.lastGC, &s.previousGC))(c.t)
	return s
}

func TestHeapProfileSaysItsAge(t *testing.T) {
	t.Parallel()
	c := startTarget(t)
	c.do("gc")
	if _, asOf, err := c.HeapProfile(); err != nil || asOf.UnixNano() != c.ownStats().lastGC {
		t.Errorf("after runtime.GC the profile is as of %v (%v), not of that collection", asOf, err)
	}
	c.do("allocate")
	c.do("allocate")
	// The runtime publishes a profile just after it has counted the collection.
	eventually(t, "the profile is as of the last collection but one", func() bool {
		_, asOf, err := c.HeapProfile()
		return err == nil && asOf.UnixNano() == c.ownStats().previousGC
	})
	c.do("unprofile")
	if _, _, err := c.HeapProfile(); !errors.Is(err, ErrNoHeapProfile) {
		t.Errorf("with a rate of 0: %v", err)
	}
}

func TestStats(t *testing.T) {
	t.Parallel()
	c := startTarget(t)
	c.do("gc")
	want, got := c.ownStats(), must(c.Stats())(t)
	if got.Goroutines != want.goroutines || got.Collections != want.collections || !got.LastGC.Equal(time.Unix(0, want.lastGC)) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	wantNear(t, "HeapBytes", int64(got.HeapBytes), want.heap, 0.05)
	wantNear(t, "HeapBytes alone", int64(must(c.HeapBytes())(t)), want.heap, 0.05)
	wantNear(t, "LiveBytes", int64(got.LiveBytes), want.heap, 0.05)
}

func TestGoroutinesAreCountedWithinABudget(t *testing.T) {
	t.Parallel()
	c := startTarget(t)
	var counter census
	now, walked := time.Now(), 0
	for i := range 20_000 {
		r := c.Reader(profileBudget)
		n := must(counter.count(r, now.Add(time.Duration(i)*time.Microsecond)))(t)
		if r.budget < profileBudget {
			walked += n
		}
	}
	if allowed := int(censusCredit / censusRest); walked < allowed || walked > 2*allowed {
		t.Errorf("%d goroutines were read, and the credit is for %d", walked, allowed)
	}
	r := c.Reader(profileBudget)
	if must(counter.count(r, now.Add(censusCredit)))(t); r.budget == profileBudget {
		t.Error("they are not counted again after a rest")
	}
}

func funcs(g Goroutine) (names []string) {
	for _, f := range g.Frames {
		if !f.Wrapper && strings.HasPrefix(f.Func, "main.") {
			names = append(names, f.Func)
		}
	}
	return names
}

func TestGoroutines(t *testing.T) {
	t.Parallel()
	c := startTarget(t)
	for _, want := range []struct {
		start, reason string
		status        Status
		funcs         []string
	}{
		{"main.outer", "chan receive", StatusWaiting, []string{"main.inner", "main.middle", "main.outer"}},
		{"main.locked", "sync.Mutex.Lock", StatusWaiting, []string{"main.locked"}},
		{"main.sleeping", "sleep", StatusWaiting, []string{"main.sleeping"}},
		{"main.inSyscall", "", StatusSyscall, []string{"main.inSyscall"}},
		{"main.panicking", "chan receive", StatusWaiting, []string{"main.panicking.func1", "main.dereference", "main.panicking"}},
	} {
		g := c.goroutine(want.start)
		if g.Status != want.status || g.WaitReason != want.reason || !slices.Equal(funcs(g), want.funcs) ||
			g.Parent != 1 || g.Creator.Func != "main.startGoroutines" || !strings.HasSuffix(g.Creator.File, "/goroutines.go") {
			t.Errorf("got %+v\nwant %+v", g, want)
		}
	}
	if !slices.ContainsFunc(c.goroutines(), func(g Goroutine) bool { return slices.Contains(funcs(g), "main.(*box[...]).wait") }) {
		t.Error("no goroutine is in the generic method")
	}

	listed := 0
	if err := c.Reader(plenty).List(func(g Goroutine) bool { listed++; return g.Start != "" && g.Frames == nil }); err != nil || listed != len(c.goroutines()) {
		t.Errorf("List gave %d goroutines of %d: %v", listed, len(c.goroutines()), err)
	}
	if err := c.Reader(100).Goroutines(func(Goroutine) bool { return true }); !errors.Is(err, ErrBudget) {
		t.Errorf("with a small budget: %v", err)
	}
}

func TestRefresh(t *testing.T) {
	t.Parallel()
	c := startTarget(t)
	brief := c.goroutine("main.brief")
	if diff := cmp.Diff(brief, must(c.Reader(20).Refresh(brief))(t), cmp.AllowUnexported(brief)); diff != "" {
		t.Error(diff)
	}
	gone := func() bool {
		_, err := c.Reader(plenty).Refresh(brief)
		return errors.Is(err, ErrGone)
	}
	c.do("release")
	eventually(t, "the goroutine is gone", gone)
	if c.do("spin"); !gone() {
		t.Error("a goroutine that reuses the g passes for the old one")
	}
}

// Three goroutines spin on fewer processors, so at any time some are on a CPU and some have been preempted by a signal.
func TestRunningAndPreemptedGoroutines(t *testing.T) {
	t.Setenv("GOMAXPROCS", "2")
	c := startTarget(t)
	c.do("spin")
	var running, preempted bool
	eventually(t, "one is seen running, and one preempted in a function without a frame", func() bool {
		for _, g := range c.goroutines() {
			if g.Start != "main.spin" {
				continue
			}
			if g.Status == StatusRunning && len(g.Frames) > 0 {
				t.Fatalf("a running goroutine has frames: %+v", g)
			}
			running = running || g.Status == StatusRunning
			preempted = preempted || slices.Equal(funcs(g), []string{"main.spinLeaf", "main.spin"})
		}
		return running && preempted
	})
	eventually(t, "the profile names the function that a running goroutine began with", func() bool {
		return slices.ContainsFunc(must(c.GoroutineProfile())(t).Sample, func(s *profile.Sample) bool {
			return s.Location[0].Line[0].Function.Name == Running && s.Location[1].Line[0].Function.Name == "main.spin"
		})
	})
}

func BenchmarkProfiles(b *testing.B) {
	c := startTarget(b)
	for name, read := range map[string]func() error{
		"open":      func() error { _, err := Open(c.cmd.Process.Pid); return err },
		"heap":      func() error { _, _, err := c.HeapProfile(); return err },
		"goroutine": func() error { _, err := c.GoroutineProfile(); return err },
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := read(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
