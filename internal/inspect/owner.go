package inspect

import (
	"cmp"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/goproc"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

const (
	// outerFrames is how far into a worker's stack its loop can be.
	outerFrames = 12
	unnamed     = "unnamed"
)

// An owner is the controller whose queue it is.
type owner struct {
	// ref is set for controller-runtime's.
	ref
	name string
	// function is the name that the workers' code suggests, and reconciler the function that they call.
	function, reconciler string
	workers              int
	kind                 kind
	// attempts counts the workers that were searched for it, and asked whether its kind was.
	attempts int
	asked    bool
}

// A queueLabel says what a queue is called, and where its keys in work are.
type queueLabel struct {
	controller, group, kind string
	working                 ref
}

// followController starts from controller-runtime's Controller.
func (f *finder) followController(g goproc.Goroutine, i int, isWorker bool) *queue {
	controller, ok := f.receiver(g.Frames, i, intact)
	if !ok {
		return nil
	}
	q := f.unwrap(controller.Field("Queue"))
	if q == nil {
		return nil
	}
	if !q.owner.known() {
		q.owner.describe(controller)
		q.owner.ref = refOf(controller)
		do := controller.Field("Do").Indirect()
		if t := do.Type(); t.Kind() == reflect.Struct {
			q.owner.reconciler = fmt.Sprintf("%s.(*%s).Reconcile", t.PkgPath(), t.Name())
		} else {
			function, _ := do.Func() // empty unless it is a reconcile.Func
			q.owner.reconciler = cmp.Or(function, "Reconcile")
		}
	}
	if isWorker {
		f.workerSite = g.Creator
		q.addWorker(g)
	}
	return q
}

func (o *owner) describe(controller goproc.Value) {
	o.name = attribute.ControllerName(text(firstField(controller, "Name", "name")))
	if n, _ := firstField(controller, "MaxConcurrentReconciles", "Concurrency").Int(); n > 0 && n < 1<<20 {
		o.workers = int(n)
	}
}

// enlist adds a worker, and learns from its loop what lies around the queue: the controller and the rate limiter.
func (f *finder) enlist(q *queue, g goproc.Goroutine) {
	q.addWorker(g)
	if q.owner.attempts++; q.owner.known() || q.owner.attempts > maxAttempts {
		return
	}
	frames := outermost(g)
	for i, frame := range slices.Backward(frames) {
		if isPlumbing(frame.Func) {
			continue
		}
		q.owner.function = cmp.Or(q.owner.function, shortName(frame.Func))
		var owned map[*queue]string
		controller, ok := f.receiver(frames, i, func(v goproc.Value) bool {
			owned = f.queuesOf(v)
			return owned[q] != ""
		})
		if !ok {
			continue
		}
		if q.owner.function = shortName(frame.Func); len(owned) == 1 {
			q.owner.describe(controller)
		} else {
			q.owner.function += "." + owned[q]
		}
		break
	}
	if !q.failures.known() {
		f.findRateLimiter(q, frames)
	}
}

func outermost(g goproc.Goroutine) []goproc.Frame {
	return g.Frames[max(len(g.Frames)-outerFrames, 0):]
}

// queuesOf gives a controller's queues, each with the name of its field.
func (f *finder) queuesOf(controller goproc.Value) map[*queue]string {
	queues := map[*queue]string{}
	for _, field := range controller.Type().Fields() {
		if !mayHoldQueue(field) {
			continue
		}
		if q := f.unwrap(controller.Field(field.Name)); q != nil {
			queues[q] = field.Name
		}
	}
	return queues
}

// findRateLimiter serves where the linker has dropped the controller's type. Whatever a worker
// points to is searched for an interface that holds a rate-limited queue.
func (f *finder) findRateLimiter(q *queue, frames []goproc.Frame) {
	const controllerWords = 64
	frames = slices.DeleteFunc(slices.Clone(frames), func(f goproc.Frame) bool { return isPlumbing(f.Func) || f.Inlined })
	places := frames
	for _, addr := range pointers(f.r, frames...) {
		for _, t := range f.typesNamed(workqueuePackage, "rateLimitingType") {
			if v := f.r.At(addr, t); intact(v) {
				f.unwrap(v)
			}
		}
		places = append(places, span(addr, controllerWords))
	}
	for _, place := range places {
		if q.failures.known() {
			return
		}
		values, _ := f.r.Interfaces(place)
		for _, v := range values {
			if is(v.Type().Elem(), workqueuePackage, "rateLimitingType") {
				f.unwrap(v)
			}
		}
	}
}

// isPlumbing reports whether a function is one that runs or serves any worker.
func isPlumbing(function string) bool {
	return slices.ContainsFunc([]string{
		"runtime.", "sync.", "internal/", "golang.org/x/sync/", "k8s.io/apimachinery/", workqueuePackage, priorityQueuePackage,
	}, func(prefix string) bool { return strings.HasPrefix(function, prefix) })
}

// shortName is "job.Controller" for a method of that type, and "main.work" for that function or a closure in it.
func shortName(function string) string {
	if m := parseMethod(function); m.receiver != "" {
		return path.Base(m.pkg) + "." + m.receiver
	}
	function, _, _ = strings.Cut(function, "[")
	parts := strings.SplitN(path.Base(function), ".", 3)
	return strings.Join(parts[:min(len(parts), 2)], ".")
}

// nameQueues gives each queue a name of its own and, where it is known, a kind.
func (o *operator) nameQueues() {
	labels := make([]queueLabel, 0, len(o.queues))
	named, histograms := map[string]int{}, map[ref]int{}
	for _, q := range o.queues {
		names := []string{q.histogram.name, q.owner.name, q.owner.function}
		if q.owner.known() {
			names[0] = q.owner.name
		}
		name := cmp.Or(slices.DeleteFunc(names, isUnprintable)...)
		k := o.kindOf(q, name)
		name = cmp.Or(name, unnamed)
		if named[name]++; named[name] > 1 {
			name = fmt.Sprintf("%s-%d", name, named[name])
		}
		q.label = queueLabel{controller: name, group: k.group, kind: k.name, working: q.working}
		labels = append(labels, q.label)
		histograms[q.histogram.ref]++
	}
	for _, q := range o.queues {
		if histograms[q.histogram.ref] > 1 { // queues of one name share their metrics
			q.histogram.ref = ref{}
		}
	}
	o.labels.Store(&labels)
}

func isUnprintable(s string) bool {
	return strings.ContainsFunc(s, func(c rune) bool { return c < ' ' || c > '~' })
}
