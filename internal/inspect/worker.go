package inspect

import (
	"cmp"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/operator-profiler/operator-profiler/internal/capture"
	"github.com/operator-profiler/operator-profiler/internal/goproc"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

const (
	maxWorkers = 1024
	// longRun is how long an object is in work before its worker's stack is kept.
	longRun = 4 * time.Second
	// workersPerLook bounds the stacks that are read to find one busy worker.
	workersPerLook = 8
)

// workerPattern distinguishes a worker from the goroutine that added its key, whose stack may hold the same pointers.
var workerPattern = regexp.MustCompile(`(?i)work|process|reconcil|sync|wait\.\w*Until`)

func (q *queue) addWorker(g goproc.Goroutine) {
	if len(q.workers) < maxWorkers && !slices.ContainsFunc(q.workers, func(w goproc.Goroutine) bool { return w.ID == g.ID }) {
		g.Frames = nil
		q.workers = append(q.workers, g)
	}
}

// keyPointers returns the pointers in the keys in work that match. A worker's copy of its key has the same ones.
func (q *queue) keyPointers(r *goproc.Reader, match func(item) bool) []uint64 {
	var found []uint64
	_ = q.working.in(r).Range(func(k, started goproc.Value) bool { // a wrong pointer matches no stack
		it := item{key: readKey(k)}
		if it.time, _ = started.Time(); !match(it) {
			return true
		}
		if _, name := keyFields(k); name.Type().Kind() == reflect.String {
			found = append(found, pointerAt(r, name))
		}
		if boxed := k.Indirect(); boxed.Addr() != k.Addr() {
			found = append(found, boxed.Addr())
		}
		return len(found) < 2*maxWorkers
	})
	return slices.DeleteFunc(found, func(p uint64) bool { return p == 0 })
}

// loopWords returns the memory of a goroutine's outermost frames.
func loopWords(r *goproc.Reader, g goproc.Goroutine) []uint64 {
	const most = 2048
	frames := outermost(g)
	hi := frames[len(frames)-1].Hi
	words, _ := r.Words(goproc.Frame{Lo: max(frames[0].Lo, hi-most*wordSize), Hi: hi})
	return words
}

// noteHeldKeys prepares to find the workers that are never idle, in queues whose controller is unknown.
func (f *finder) noteHeldKeys() {
	f.held = map[uint64][]*queue{}
	for _, q := range f.queues {
		if !q.owner.known() {
			for _, p := range q.keyPointers(f.r, func(item) bool { return true }) {
				f.held[p] = append(f.held[p], q)
			}
		}
	}
}

// followHeldKey takes a goroutine for a worker if its loop holds both a key that is in work and that key's queue.
func (f *finder) followHeldKey(g goproc.Goroutine) *queue {
	frames := outermost(g)
	if len(f.held) == 0 || slices.ContainsFunc(frames[len(frames)/2:], func(f goproc.Frame) bool { return strings.HasPrefix(f.Func, cachePackage) }) {
		return nil
	}
	var candidates []*queue
	for _, w := range loopWords(f.r, g) {
		candidates = append(candidates, f.held[w]...)
	}
	if len(candidates) == 0 || !slices.ContainsFunc(frames, func(f goproc.Frame) bool { return workerPattern.MatchString(f.Func) }) {
		return nil
	}
	wrappers := slices.Concat(f.typesNamed(workqueuePackage, "rateLimitingType"), f.typesNamed(workqueuePackage, "delayingType"))
	for _, addr := range pointers(f.r, frames...) {
		i := slices.IndexFunc(candidates, func(q *queue) bool {
			return addr == q.base.addr || slices.ContainsFunc(wrappers, func(t *goproc.Type) bool {
				v := f.r.At(addr, t)
				return intact(v) && f.unwrap(v) == q
			})
		})
		if i >= 0 {
			f.enlist(candidates[i], g)
			return candidates[i]
		}
	}
	return nil
}

// busyWorker reads a worker again, and reports whether it has an object.
func busyWorker(r *goproc.Reader, worker goproc.Goroutine) (goproc.Goroutine, bool) {
	g, err := r.Refresh(worker)
	if len(g.Frames) == 0 {
		return g, err == nil && g.Status == goproc.StatusRunning
	}
	return g, !slices.ContainsFunc(g.Frames, func(f goproc.Frame) bool {
		m := parseMethod(f.Func)
		return isBaseMethod(m) && isGet(m)
	})
}

// place says where a busy worker stands.
func (q *queue) place(g goproc.Goroutine) model.GoroutineGroup {
	if len(g.Frames) == 0 { // a stack cannot be read while it is on a CPU
		caller := cmp.Or(q.owner.reconciler, q.owner.function, g.Start)
		return model.GoroutineGroup{WaitsFor: model.WaitRunning, Caller: caller, Reconciler: q.owner.reconciler, Count: 1, Stack: []string{goproc.Running, caller}}
	}
	functions := make([]profile.Function, 0, len(g.Frames))
	for _, f := range g.Frames {
		if !f.Wrapper {
			functions = append(functions, profile.Function{Name: f.Func, Filename: f.File})
		}
	}
	group := capture.Describe(functions)
	if g.Status == goproc.StatusRunnable && slices.ContainsFunc(g.Frames, isPreemption) || group.WaitsFor == "nothing" {
		group.WaitsFor = model.WaitRunning
	}
	return group
}

func isPreemption(f goproc.Frame) bool {
	return strings.HasPrefix(f.Func, "runtime.asyncPreempt") || strings.HasPrefix(f.Func, "runtime.morestack")
}

// lookAtWorker notes where one busy worker, chosen at random, stands.
func (q *queue) lookAtWorker(r *goproc.Reader, rng *rand.Rand) {
	rng.Shuffle(len(q.workers), func(i, j int) { q.workers[i], q.workers[j] = q.workers[j], q.workers[i] })
	for _, worker := range q.workers[:min(len(q.workers), workersPerLook)] {
		if g, busy := busyWorker(r, worker); busy {
			group := q.place(g)
			q.tally.stands(place{group.WaitsFor, group.Caller}, float64(len(q.inWork)))
			return
		}
	}
}

// findHolder returns where the worker stands that has an object in work, if that worker can be identified.
func (q *queue) findHolder(o *operator, r *goproc.Reader, run item) *model.GoroutineGroup {
	wanted := q.keyPointers(r, func(it item) bool { return it.key == run.key && (!q.timed || it.time.Equal(run.time)) })
	if len(wanted) == 0 {
		return nil
	}
	var holders, running []goproc.Goroutine
	most := 1
	for _, worker := range q.workers {
		g, busy := busyWorker(r, worker)
		switch {
		case !busy:
		case len(g.Frames) == 0:
			running = append(running, g)
		default:
			// A dead slot may keep the key of an earlier run, but its present holder has it at every level.
			copies := len(slices.DeleteFunc(loopWords(r, g), func(w uint64) bool { return !slices.Contains(wanted, w) }))
			if copies > most {
				holders, most = nil, copies
			}
			if copies == most {
				g.Frames = slices.Clone(g.Frames)
				holders = append(holders, g)
			}
		}
	}
	switch {
	case len(holders) == 1:
		return new(q.place(holders[0]))
	case len(holders) == 0 && len(running) > 0 && len(q.workers) >= len(q.inWork):
		return new(q.place(running[0]))
	}
	o.incomplete = o.incomplete || len(holders) == 0
	return nil
}
