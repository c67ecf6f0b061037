package diagnose

import (
	"slices"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

const (
	// hotSpan distinguishes a loop from the burst that follows a change.
	hotSpan = 30 * time.Second
	// maxBusiest bounds the objects among which peers are counted.
	maxBusiest = 200
	// maxRetraced bounds those whose own reconciles are read, where the newest of all may not reach them.
	maxRetraced = 10
	// recentPauses is how many of an object's newest pauses give its usual one.
	recentPauses = 10
)

// A population is how often the objects of one kind have lately been reconciled, by the log or by a queue.
type population struct {
	// controller is empty where the log does not give it.
	controller, kind string
	// objects are the busiest, first to last. Each of the others runs othersRate times a minute.
	objects    []activity
	others     int
	othersRate float64
	// sampled is set where it comes from a queue, which has unlisted runs beyond those of the objects.
	sampled  bool
	unlisted float64
}

// An activity is one object's part of a population.
type activity struct {
	// ObjectTotal has the log's totals, or the queue's estimates.
	model.ObjectTotal
	perMinute float64
	failing   bool
	// lowest is the rate that it has kept up all along, and zero after a burst.
	lowest float64
}

func (p population) size() int { return len(p.objects) + p.others }

// rates is how often each object runs in a minute, less some of the busiest.
func (p population) rates(except func(activity) bool) []float64 {
	kept := filter(p.objects, func(a activity) bool { return !except(a) })
	// Past a few, more of the others would not move a median.
	others := slices.Repeat([]float64{p.othersRate}, min(p.others, 2*maxBusiest))
	return append(each(kept, func(a activity) float64 { return a.perMinute }), others...)
}

// loggedPopulations covers the last minute.
func (w *window) loggedPopulations() []population {
	named := filter(w.busiest, func(o model.ObjectTotal) bool { return o.Name+o.UID != "" })
	return each(groupBy(named, func(o model.ObjectTotal) groupKind { return kindOf(o.Object) }), func(same []model.ObjectTotal) population {
		p := population{kind: same[0].Kind, objects: each(same, w.loggedActivity)}
		if runs := w.runsOf(same[0].Object); len(runs) > 0 {
			p.controller = runs[0].Controller
		}
		if k, ok := first(w.kinds, func(k model.KindTotal) bool { return k.Group == same[0].Group && k.Kind == p.kind }); ok && len(w.busiest) < maxBusiest {
			p.others = max(0, k.Objects-len(same)) // those at rest
		}
		return p
	})
}

func (w *window) loggedActivity(o model.ObjectTotal) activity {
	a := activity{ObjectTotal: o, perMinute: ratio(o.Runs, w.watched(time.Minute).Minutes()), failing: 2*o.Errors > o.Runs}
	if lasted := o.Last.Sub(o.First); lasted >= w.required(hotSpan) && w.within(hotSpan/2, o.Last) {
		a.perMinute = ratio(o.Runs-1, lasted.Minutes())
		a.lowest = min(float64(o.Runs), a.perMinute+0.5)
		if w.ended && o.Runs >= recentPauses { // it had no minute in which to reach a higher count
			a.lowest = a.perMinute
		}
	}
	return a
}

// sampledPopulations covers workSpan.
func (w *window) sampledPopulations() []population {
	minutes := w.work.Seconds / 60
	caches := indexBy(w.caches.Caches, func(c model.Cache) groupKind { return groupKind{c.Group, c.Kind} })
	runs := each(w.workParts, runsByObject)
	return each(w.work.Controllers, func(c model.ControllerWork) population {
		p := population{controller: c.Controller, kind: c.Kind, sampled: true}
		queue, cache := w.queueByController[c.Controller], caches[groupKind{c.Group, c.Kind}]
		unlisted := c.SampledRuns
		for _, o := range descending(c.Work, func(o model.ObjectWork) float64 { return o.Runs }) {
			a := activity{perMinute: ratio(o.Runs, minutes), lowest: w.lowestOfWork(func(part int) float64 {
				return 60 * runs[part][queuedKey{c.Controller, o.Namespace, o.Name}]
			})}
			a.Object = attribute.Object{Group: c.Group, Kind: c.Kind, Namespace: o.Namespace, Name: o.Name}
			a.Sampled = model.Sampled{WorkerSeconds: o.WorkerSeconds, SampledRuns: o.Runs}
			a.failing = slices.ContainsFunc(queue.Failing, func(f model.QueuedObject) bool {
				return f.Namespace == o.Namespace && f.Name == o.Name && float64(f.Failures) > o.Runs/2
			})
			p.objects, unlisted = append(p.objects, a), unlisted-o.Runs
		}
		p.others, p.unlisted = max(0, max(c.Objects, cache.Count)-len(p.objects)), max(0, unlisted)
		// Unless other objects were seen, the runs that no sample caught are more likely those of the listed ones.
		if c.Objects > len(p.objects) {
			p.othersRate = ratio(p.unlisted, minutes) / float64(p.others)
		}
		return p
	})
}

// A queuedKey identifies an object in a controller's queue.
type queuedKey struct{ controller, namespace, name string }

func runsByObject(work model.Work) map[queuedKey]float64 {
	runs := map[queuedKey]float64{}
	for _, c := range work.Controllers {
		for _, o := range c.Work {
			runs[queuedKey{c.Controller, o.Namespace, o.Name}] += o.Runs
		}
	}
	return runs
}

// lowestOfWork is a quantity for each second, in the part of workSpan with the least. It is zero until that has mostly been watched.
func (w *window) lowestOfWork(of func(part int) float64) float64 {
	if len(w.workParts) == 0 || seconds(w.work.Seconds) < w.required(workSpan*2/3) {
		return 0
	}
	var rates []float64
	for i, part := range w.workParts {
		if part.Seconds > 0 || !w.ended {
			rates = append(rates, ratio(of(i), part.Seconds))
		}
	}
	return slices.Min(rates)
}

// runsOf returns an object's logged reconciles, newest first.
func (w *window) runsOf(o attribute.Object) []attribute.Reconcile {
	if runs, retraced := w.retraced[o]; retraced {
		return runs
	}
	return filter(w.reconciles, func(r attribute.Reconcile) bool {
		return r.Name == o.Name && r.Namespace == o.Namespace && strings.EqualFold(r.Kind, o.Kind) && sameGroup(r.Group, o.Group) && (o.Name != "" || r.UID == o.UID)
	})
}

// pauses is the seconds between an object's reconciles, newest first.
func (w *window) pauses(o attribute.Object) []float64 {
	var pauses []float64
	runs := w.runsOf(o)
	for i := 1; i < len(runs); i++ {
		if end := runs[i].End; !end.IsZero() {
			pauses = append(pauses, max(0, runs[i-1].Start.Sub(end).Seconds()))
		}
	}
	return pauses
}

// mayBackOff reports pauses that keep growing, or failures with too few pauses to judge.
// The usual back-off makes a dozen tries in its first minute, and then slows by itself.
func mayBackOff(pauses []float64, failing bool) bool {
	if len(pauses) < 3 {
		return failing
	}
	return pauses[0] >= 1 && pauses[0] >= 1.5*pauses[1] && pauses[1] >= 1.5*pauses[2] && pauses[0] == slices.Max(pauses)
}

// workOf is what a controller's workers did in workSpan.
func (w *window) workOf(controller string) model.ControllerWork {
	return w.workByController[controller]
}

func workController(c model.ControllerWork) string { return c.Controller }
func queueController(q model.Queue) string         { return q.Controller }

func waitSeconds(w model.WorkerWait) float64 { return w.WorkerSeconds }

// waited is the time that a controller's workers spent waiting for one thing, and the place where they did so most.
func waited(c model.ControllerWork, what string) (total float64, caller string) {
	waits := filter(c.Waits, func(w model.WorkerWait) bool { return w.WaitsFor == what })
	longest, _ := largest(waits, waitSeconds)
	return sum(waits, waitSeconds), longest.Caller
}

// lastingWait returns how many workers have all along been waiting for one thing, and the controller that has most of them.
func (w *window) lastingWait(code, what string) (workers float64, most model.ControllerWork) {
	unsilenced := func(c model.ControllerWork) float64 {
		if w.silenced(code, attribute.Object{Group: c.Group, Kind: c.Kind}, c.Controller) {
			return 0
		}
		total, _ := waited(c, what)
		return total
	}
	most, _ = largest(w.work.Controllers, unsilenced)
	return w.lowestOfWork(func(part int) float64 { return sum(w.workParts[part].Controllers, unsilenced) }), most
}
