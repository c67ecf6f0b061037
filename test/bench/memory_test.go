package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/operator-profiler/operator-profiler/internal/goproc"
	"github.com/operator-profiler/operator-profiler/internal/inspect"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

func watchScripted(t *testing.T, o *lab.Scripted, args ...string) *lab.Local {
	return lab.StartProfiler(t, append([]string{"watch", "--pid", fmt.Sprint(o.PID())}, args...)...)
}

var (
	// idleScript has about 20 MiB of caches, and nothing to do.
	idleScript = lab.Script{Widgets: map[string]lab.Widget{"reading": {Do: "cache"}}, ConfigMaps: 5000, ConfigMapBytes: 4 << 10, Secrets: 500}
	// busyScript has runs from a tenth of a millisecond to seconds.
	busyScript = lab.Script{ConfigMaps: 5000, ConfigMapBytes: 4 << 10, Widgets: map[string]lab.Widget{
		"reading": {Do: "cache"},
		"seconds": {Sleep: 2 * time.Second, Again: 3 * time.Second},
		"mostly":  {Sleep: 60 * time.Millisecond, Again: 40 * time.Millisecond},
		"partly":  {Sleep: 15 * time.Millisecond, Again: 85 * time.Millisecond},
		"brief":   {Spin: 100 * time.Microsecond, Again: 10 * time.Millisecond},
	}}
)

// TestReaderCost sets a profiler that reads the operator's memory against one that does not, on one operator at one time.
func TestReaderCost(t *testing.T) {
	for name, c := range map[string]struct {
		script     lab.Script
		millicores float64
	}{"idle": {idleScript, 1}, "busy": {busyScript, 10}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := c.script.Start(t, lab.Operator(t, "scripted"), "-workers=4")
			reading, other := watchScripted(t, o), watchScripted(t, o, "--read-memory=false")
			time.Sleep(settling)
			added := func() time.Duration { return lab.CPU(t, reading.PID()) - lab.CPU(t, other.PID()) }
			before, anonymous := added(), 0.0
			for range 60 {
				time.Sleep(window / 60)
				anonymous += (lab.MiB(t, reading.PID(), "RssAnon") - lab.MiB(t, other.PID(), "RssAnon")) / 60
			}
			millicores := 1000 * (added() - before).Seconds() / window.Seconds()
			lab.Await(reading, "caches", lab.Patience, func(c model.Cache) bool { return c.Count == 5000 })
			t.Logf("the reader adds %.2f millicores and %.1f MiB anonymous", millicores, anonymous)
			if millicores > c.millicores || name == "idle" && anonymous > 4 {
				t.Errorf("the targets are %v millicores, and 4 MiB at rest", c.millicores)
			}
		})
	}
}

// TestWorkerShares compares each object's sampled work over a minute with what its reconciles measured themselves.
func TestWorkerShares(t *testing.T) {
	for _, queue := range []string{"-priority-queue=false", "-priority-queue=true"} {
		t.Run(queue, func(t *testing.T) {
			t.Parallel()
			o := busyScript.Start(t, lab.Operator(t, "scripted"), "-workers=4", queue)
			p := watchScripted(t, o)
			lab.Await(p, "queues", lab.Patience, func(q model.Queue) bool { return q.Delayed > 0 })
			began, before := time.Now(), o.Work()
			time.Sleep(window)
			after, seconds := o.Work(), time.Since(began).Seconds()
			work := lab.MustGet[model.Work](p, "work?from="+began.UTC().Format(time.RFC3339Nano))
			if len(work.Controllers) != 1 {
				t.Fatalf("the work is %+v", work)
			}
			sampled := map[string]model.ObjectWork{}
			for _, w := range work.Controllers[0].Work {
				sampled[w.Name] = w
			}
			for _, name := range []string{"mostly", "seconds", "partly", "brief"} {
				share, trueShare := 100*sampled[name].WorkerSeconds/work.Seconds, 100*(after[name].Seconds-before[name].Seconds)/seconds
				rate, trueRate := sampled[name].Runs/work.Seconds, (after[name].Runs-before[name].Runs)/seconds
				t.Logf("%s: %.1f%% of a worker against %.1f%%, and %.1f runs a second against %.1f", name, share, trueShare, rate, trueRate)
				if math.Abs(share-trueShare) > 5 || math.Abs(rate-trueRate) > max(trueRate/4, 0.5) {
					t.Error("the targets are 5 points, and a quarter of the rate or half a run a second")
				}
			}
		})
	}
}

// TestLargeCache reads a cache of 100,000 objects.
func TestLargeCache(t *testing.T) {
	script := lab.Script{Widgets: idleScript.Widgets, ConfigMaps: 100000, ConfigMapBytes: 300, Gate: make(chan struct{})}
	o := script.Start(t, lab.Operator(t, "scripted"))
	time.Sleep(3 * time.Second) // what the operator allocates as it starts is not the cache's
	before := o.Heap()
	close(script.Gate)
	lab.Eventually(t, 10*time.Minute, func() error {
		if o.Work()["reading"].Runs == 0 {
			return errors.New("the cache is still filling")
		}
		return nil
	})
	heap := o.Heap() - before
	c, used := readConfigMaps(t, o.PID())
	t.Logf("%d objects of %d bytes, against a heap of %d, for %v of CPU", c.Count, c.Bytes, heap, used.Round(time.Millisecond))
	if c.Count != script.ConfigMaps || math.Abs(float64(c.Bytes)/float64(heap)-1) > 0.15 || used > 100*time.Millisecond {
		t.Error("the targets are the exact count, 15% and 100 ms")
	}
}

// readConfigMaps runs the profiler's reader of memory for ten seconds on a thread of its own, whose clock
// then shows all that it has used since it opened the process: finding the cache, counting it and sizing it.
func readConfigMaps(t *testing.T, pid int) (cache model.Cache, used time.Duration) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	threadCPU := func() time.Duration {
		var now unix.Timespec
		must(t, unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now))
		return time.Duration(now.Nano())
	}
	var opened time.Duration
	reader := inspect.New(inspect.Options{
		Opened: func(*goproc.Process) { opened = cmp.Or(opened, threadCPU()) },
		Emit: func(b model.Batch) {
			if b.Caches == nil {
				return
			}
			if i := slices.IndexFunc(b.Caches.Caches, func(c model.Cache) bool { return c.Kind == "ConfigMap" }); i >= 0 {
				cache = b.Caches.Caches[i]
			}
		},
	})
	reader.SetOperator(pid, time.Now())
	ctx, stop := context.WithTimeout(t.Context(), 10*time.Second)
	defer stop()
	reader.Run(ctx)
	return cache, threadCPU() - opened
}

// TestOperatorThroughput stops and continues the profiler beside an operator that reconciles as fast as it can.
func TestOperatorThroughput(t *testing.T) {
	const turn, pairs = 250 * time.Millisecond, 120
	script := lab.Script{Widgets: map[string]lab.Widget{}}
	for i := range 20 {
		script.Widgets[fmt.Sprint("widget-", i)] = lab.Widget{Spin: 200 * time.Microsecond, Again: time.Nanosecond}
	}
	o := script.Start(t, lab.Operator(t, "scripted"))
	p := watchScripted(t, o)
	lab.Await(p, "queues", lab.Patience, func(q model.Queue) bool { return q.Depth > 0 })
	runs := func() (n float64) {
		for _, w := range o.Work() {
			n += w.Runs
		}
		return n
	}
	perCPUSecond := func(signal syscall.Signal) float64 {
		if err := p.Cmd.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		n, cpu := runs(), lab.CPU(t, o.PID())
		time.Sleep(turn)
		return (runs() - n) / (lab.CPU(t, o.PID()) - cpu).Seconds()
	}
	ratios := make([]float64, pairs)
	for i := range ratios {
		alone := perCPUSecond(syscall.SIGSTOP)
		ratios[i] = perCPUSecond(syscall.SIGCONT) / alone
	}
	slices.Sort(ratios)
	fall := 100 * (1 - ratios[pairs/2])
	t.Logf("reconciles per CPU-second fall by %.2f%%, the median of %d pairs, half of which are within %.1f points",
		fall, pairs, 100*(ratios[3*pairs/4]-ratios[pairs/4]))
	if fall >= 1 {
		t.Error("the target is 1%")
	}
}
