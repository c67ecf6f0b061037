package inspect

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

const (
	// maxTracked bounds the objects and the places that a tally distinguishes, and maxWork those that it reports.
	maxTracked, maxWork = 1024, 40
	// memory is the time over which evidence of short runs fades.
	memory = time.Minute
	// minSightings is how often an object must have been seen before runs that were not seen are put down to it.
	minSightings = 2.5
	// unknownAge stands in where a queue keeps no times. Only ratios of it matter.
	unknownAge = 100 * time.Microsecond
)

// A tally estimates from polls how a queue's time and runs are split among objects.
//
// Time is simple: an object gets the interval before each poll that finds it in work. Runs that are shorter than that
// interval mostly go unseen, so their number is estimated from how old they are when they are seen. Where the queue
// keeps exact totals, the estimates only divide those up.
type tally struct {
	objects map[key]*account
	places  map[place]float64
	untimed bool
	// missing is set while runs go unseen.
	missing bool
	// surplus is by how many runs more have been seen to begin than have been counted as ended.
	surplus float64

	// failures are the last counts, and complete whether they were all.
	failures map[key]int
	complete bool

	// In a queue without times: how many polls found that it had emptied, the time before those, and what probes saw.
	emptyings, emptyingSeconds float64
	probeChanges, probeSeconds float64
}

type place struct{ waitsFor, caller string }

// An account is one object's part.
type account struct {
	seconds float64
	failed  int
	// A run shows while it is in work, and while the timer runs that will start it.
	runs, timers sightings
	readyAt      time.Time
	// watched is the time since it was first seen, fading as the sightings do.
	watched float64
}

// sightings are of distinct runs. All but fresh, which counts this interval's, fade.
type sightings struct {
	fresh, count float64
	// logAges adds up the logarithm of each run's age, as a share of the time since the poll before.
	logAges float64
}

func (s *sightings) add(age, elapsed time.Duration) {
	s.fresh++
	s.count++
	s.logAges += math.Log(max(age, time.Microsecond).Seconds() / elapsed.Seconds())
}

func (s *sightings) pool(other sightings) {
	s.count, s.logAges = s.count+other.count, s.logAges+other.logAges
}

func (s *sightings) fade(by float64) { *s = sightings{count: s.count * by, logAges: s.logAges * by} }

// unseen estimates the runs that the sightings missed. When a run is first seen, its age is uniform up to its length
// or up to the time since the last poll, whichever is less. The logarithm of a uniform share has a mean of -1 and a
// deviation of 1, and a few slow runs do not sway it.
func (s *sightings) unseen() float64 {
	shortfall := -1 - s.logAges/s.count
	if s.count == 0 || shortfall*math.Sqrt(s.count) < 3 { // by chance, in runs that are all seen
		return 0
	}
	return s.count * math.Expm1(shortfall)
}

func (t *tally) account(k key) *account {
	if t.objects == nil {
		t.objects = map[key]*account{}
	}
	if t.objects[k] == nil && len(t.objects) >= maxTracked {
		k = key{}
	}
	if t.objects[k] == nil {
		t.objects[k] = &account{}
	}
	return t.objects[k]
}

func (t *tally) working(k key, elapsed time.Duration) { t.account(k).seconds += elapsed.Seconds() }

func (t *tally) began(k key, age, elapsed time.Duration) { t.account(k).runs.add(age, elapsed) }

// timer notes a delayed key that is about to be ready.
func (t *tally) timer(it item, left, elapsed time.Duration) {
	if it.key == (key{}) || left <= 0 || left > restingPoll || elapsed <= 0 {
		return
	}
	// An earlier time replaces a later one without a run between.
	if a := t.account(it.key); it.time.After(a.readyAt) {
		a.readyAt = it.time
		a.timers.add(left, elapsed)
	}
}

// failing takes in counts of failures, each of which was a run.
func (t *tally) failing(items []item, complete bool) {
	counts := map[key]int{}
	for _, it := range items {
		before, known := t.failures[it.key]
		if counts[it.key] = it.failures; it.key != (key{}) && (known || t.complete) && it.failures > before {
			t.account(it.key).failed += it.failures - before
		}
	}
	_, unnamed := counts[key{}]
	t.failures, t.complete = counts, complete && !unnamed
}

func (t *tally) emptied(elapsed time.Duration) {
	t.emptyings++
	t.emptyingSeconds += elapsed.Seconds()
}

func (t *tally) probed(changes int, took time.Duration) {
	t.probeChanges += float64(changes)
	t.probeSeconds += took.Seconds()
}

func (t *tally) stands(p place, workers float64) {
	if t.places == nil {
		t.places = map[place]float64{}
	}
	if _, ok := t.places[p]; ok || len(t.places) < maxTracked {
		t.places[p] += workers
	}
}

// flush returns the work of the interval that ends now. Exact is nil where the queue keeps no totals.
func (t *tally) flush(interval float64, exact *totals) ([]model.ObjectWork, []model.WorkerWait) {
	if len(t.objects)+len(t.places) == 0 && t.emptyings+t.probeSeconds == 0 && exact == nil { // as most of a thousand queues are
		t.missing = false
		return nil, nil
	}
	work := map[key]*totals{{}: {}}
	var seen totals
	for k, a := range t.objects {
		a.watched += interval
		w := totals{runs: max(a.runs.fresh, a.timers.fresh, float64(a.failed)), seconds: a.seconds}
		work[k], seen = &w, totals{seen.runs + w.runs, seen.seconds + w.seconds}
	}
	rates, all := t.unseenRates(interval)
	unseen := t.unseenRuns(seen.runs, all*interval, exact)
	// Beyond this much more than its own estimate, runs are more likely another object's.
	const trust = 10
	left := unseen
	for k, rate := range rates {
		runs := min(unseen*rate/all, trust*rate*interval)
		work[k].runs += runs
		left -= runs
	}
	work[key{}].runs += max(left, 0)
	t.missing = unseen >= 1
	if exact != nil {
		fitSeconds(work, totals{seen.runs + unseen, seen.seconds}, exact.seconds, interval)
	}
	for k, w := range work {
		if k != (key{}) { // no two workers have one key
			w.seconds = min(w.seconds, interval)
		}
	}
	t.fade(interval)
	objects, seconds := listWork(work)
	return objects, t.listWaits(seconds)
}

// unseenRates estimates the unseen runs a second: of each object that has been seen often, and of all together.
func (t *tally) unseenRates(interval float64) (rates map[key]float64, all float64) {
	rates = map[key]float64{}
	var others sightings
	longest := interval
	for k, a := range t.objects {
		longest = max(longest, a.watched)
		s := a.runs
		if a.timers.count > s.count {
			s = a.timers
		}
		if k == (key{}) || s.count < minSightings {
			others.pool(a.runs)
			continue
		}
		// Sightings that should have come and did not mean that the loop has ended.
		if rate := s.unseen() / a.watched; rate > 0 && (s.fresh > 0 || s.count*interval/a.watched < 4) {
			all += rate
			rates[k] = rate * (s.count - 1) / s.count // among many objects, some are seen twice by chance
		}
	}
	if others.count >= minSightings {
		all += others.unseen() / longest
	}
	return rates, all
}

// unseenRuns is how many runs the interval had beyond those seen, by the best that the queue offers.
func (t *tally) unseenRuns(seen, estimate float64, exact *totals) float64 {
	switch {
	case exact != nil:
		unseen := exact.runs - seen - t.surplus
		t.surplus = min(max(-unseen, 0), maxInWork)
		return max(unseen, 0)
	case t.emptyings > 0 && t.probeChanges >= 5:
		return max(t.emptyings, t.emptyingSeconds*t.probeChanges/t.probeSeconds, seen) - seen
	case t.emptyings > 0:
		return max(t.emptyings-seen, 0)
	case t.untimed:
		return 0
	}
	return estimate
}

// fitSeconds scales the sampled time to the exact total, unless a run that ended while that was read has spoilt it.
func fitSeconds(work map[key]*totals, sampled totals, exact, interval float64) {
	if exact < 0 || exact > 2*sampled.seconds+interval/10 {
		return
	}
	for _, w := range work {
		switch {
		case sampled.seconds > 0:
			w.seconds *= exact / sampled.seconds
		case sampled.runs > 0:
			w.seconds = exact * w.runs / sampled.runs
		}
	}
}

func (t *tally) fade(interval float64) {
	by := math.Exp(-interval / memory.Seconds())
	crowded := len(t.objects) > maxTracked/2
	for k, a := range t.objects {
		a.seconds, a.failed, a.watched = 0, 0, a.watched*by
		a.runs.fade(by)
		a.timers.fade(by)
		if count := max(a.runs.count, a.timers.count); count < 0.3 || crowded && count < 1 {
			delete(t.objects, k)
		}
	}
	t.emptyings, t.emptyingSeconds = 0, 0
	t.probeChanges, t.probeSeconds = t.probeChanges*by, t.probeSeconds*by
}

// listWork keeps the objects with the most time and those with the most runs. The rest join the one without a name.
func listWork(work map[key]*totals) (list []model.ObjectWork, seconds float64) {
	rest := *work[key{}]
	delete(work, key{})
	maps.DeleteFunc(work, func(_ key, w *totals) bool { return w.runs == 0 && w.seconds == 0 })
	keys := slices.SortedFunc(maps.Keys(work), func(a, b key) int { return cmp.Compare(work[b].seconds, work[a].seconds) })
	slices.SortStableFunc(keys[min(len(keys), maxWork/2):], func(a, b key) int { return cmp.Compare(work[b].runs, work[a].runs) })
	for i, k := range keys {
		if w := work[k]; i < maxWork {
			list = append(list, model.ObjectWork{Namespace: k.namespace, Name: k.name, WorkerSeconds: w.seconds, Runs: w.runs})
			seconds += w.seconds
		} else {
			rest = totals{rest.runs + w.runs, rest.seconds + w.seconds}
		}
	}
	if rest.runs >= 0.01 || rest.seconds > 0 {
		list = append(list, model.ObjectWork{WorkerSeconds: rest.seconds, Runs: rest.runs})
	}
	slices.SortStableFunc(list, func(a, b model.ObjectWork) int { return cmp.Compare(b.WorkerSeconds, a.WorkerSeconds) })
	return list, seconds + rest.seconds
}

// listWaits splits the workers' time by where they were seen to stand.
func (t *tally) listWaits(seconds float64) []model.WorkerWait {
	var looks float64
	for _, n := range t.places {
		looks += n
	}
	var waits []model.WorkerWait
	for p, n := range t.places {
		if seconds > 0 {
			waits = append(waits, model.WorkerWait{WaitsFor: p.waitsFor, Caller: p.caller, WorkerSeconds: seconds * n / looks})
		}
	}
	clear(t.places)
	slices.SortFunc(waits, func(a, b model.WorkerWait) int { return cmp.Compare(b.WorkerSeconds, a.WorkerSeconds) })
	return waits[:min(len(waits), maxWork/2)]
}
