package inspect

import (
	"cmp"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/goproc"
)

// outerFrames is how far into a worker's stack its loop can be.
const outerFrames = 12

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
		if t := controller.Field("Do").Indirect().Type(); t.Kind() == reflect.Struct {
			q.owner.reconciler = fmt.Sprintf("%s.(*%s).Reconcile", t.PkgPath(), t.Name())
		}
	}
	if isWorker {
		q.addWorker(g)
	}
	return q
}

func (o *owner) describe(controller goproc.Value) {
	o.name = text(firstField(controller, "Name", "name"))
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
		var owned []*queue
		controller, ok := f.receiver(frames, i, func(v goproc.Value) bool {
			owned = f.queuesOf(v)
			return slices.Contains(owned, q)
		})
		if ok {
			if q.owner.function = shortName(frame.Func); len(owned) == 1 {
				q.owner.describe(controller)
			}
			break
		}
	}
	if !q.failures.known() {
		f.findRateLimiter(q, frames)
	}
}

func outermost(g goproc.Goroutine) []goproc.Frame {
	return g.Frames[max(len(g.Frames)-outerFrames, 0):]
}

func (f *finder) queuesOf(controller goproc.Value) []*queue {
	var queues []*queue
	for _, field := range controller.Type().Fields() {
		if !mayHoldQueue(field) {
			continue
		}
		if q := f.unwrap(controller.Field(field.Name)); q != nil {
			queues = append(queues, q)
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

// nameQueues gives each queue a name of its own and, where it can be told, a kind.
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
		name = cmp.Or(name, "unnamed")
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

// kindOf takes the kind that controller-runtime's builder logs with, or else the cached kind that the controller is named after.
func (o *operator) kindOf(q *queue, name string) kind {
	if k := &q.owner.kind; !q.owner.asked && q.owner.known() && len(o.informers) > 0 {
		q.owner.asked = true
		r := o.process.Reader(queueUnits)
		logger := q.owner.in(r).Field("LogConstructor")
		if function, _ := logger.Func(); strings.Contains(function, ".doController.") {
			k.fromClosure(r, logger, o.informers[0].reflector.in(r))
		}
	}
	if q.owner.kind.certain {
		return q.owner.kind
	}
	var found kind
	subjects := subjectsOf(name)
	for _, inf := range o.informers {
		k := kind{group: inf.kind.group, name: inf.kind.name}
		if k.name == "" || k == found || !slices.Contains(subjects, strings.ToLower(k.name)) {
			continue
		}
		if found.name != "" { // of two groups
			return kind{name: found.name}
		}
		found = k
	}
	return found
}

var separators = strings.NewReplacer("-", "", "_", "", " ", "")

// subjectsOf lists the kinds, in lower case, that a name such as "replica-sets-controller"
// or Crossplane's "managed/bucket.s3.aws.io" could be made of.
func subjectsOf(name string) []string {
	name = strings.ToLower(name)
	if _, after, ok := strings.Cut(name, "kind="); ok {
		name = after
	}
	name, _, _ = strings.Cut(path.Base(name), ".")
	name = separators.Replace(name)
	for _, suffix := range []string{"queue", "controller", "reconciler"} {
		name = strings.TrimSuffix(name, suffix)
	}
	return []string{name, strings.TrimSuffix(name, "s"), strings.TrimSuffix(name, "es")}
}
