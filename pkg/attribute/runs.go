package attribute

import (
	"cmp"
	"slices"
	"strconv"
	"time"
)

// runs holds the unsettled reconciles, oldest first, and finds them by id and by object.
type runs struct {
	all         []*run
	byID        map[string]*run
	byObject    map[string][]*run
	byNamespace map[namespacedKey][]*run
	// IDs start with the engine's start time, so that they differ after a restart.
	idPrefix string
	count    int64
	// ending is true of the controllers that have been seen to log both a start and its end,
	// and false for good of those that then left one out.
	ending map[string]bool
	// starting holds the kinds, in lower case, of which a start has been logged.
	starting map[string]bool
}

const (
	// maxRuns and maxReported bound what a flood of log lines can make the engine hold.
	maxRuns     = 4096
	maxReported = 4096
	// maxControllers bounds those whose ways of logging are remembered.
	maxControllers = 4096
	// settleDelay lets the last log lines and CPU of a closed reconcile arrive; namePatience, its name.
	settleDelay  = 3 * time.Second
	namePatience = 10 * time.Second
	// daemonAge is how long after its end a reconcile keeps its processes. Then they are helpers.
	daemonAge = time.Hour
)

func newRuns(start time.Time) runs {
	return runs{
		byID: map[string]*run{}, byObject: map[string][]*run{}, byNamespace: map[namespacedKey][]*run{},
		ending: map[string]bool{}, starting: map[string]bool{},
		idPrefix: strconv.FormatInt(start.UnixMilli(), 36) + "-",
	}
}

func (o Object) key() string { return cmp.Or(o.Name, o.UID) }

// A namespacedKey tells apart the thousands of objects that can share a name, such as "default".
type namespacedKey struct{ namespace, key string }

// newest returns the latest run of an object that is accepted.
func (rs *runs) newest(o Object, accept func(*run) bool) *run {
	if o.Namespace == "" {
		return newestOf(rs.byObject[o.key()], accept)
	}
	if r := newestOf(rs.byNamespace[namespacedKey{o.Namespace, o.key()}], accept); r != nil {
		return r
	}
	return newestOf(rs.byNamespace[namespacedKey{"", o.key()}], accept) // a workspace gives no namespace
}

func newestOf(candidates []*run, accept func(*run) bool) *run {
	// A hot loop has thousands that wait to settle, and nothing more is said of any but the last few.
	const recent = 64
	for i, r := range slices.Backward(candidates) {
		if (len(candidates)-i <= recent || r.open()) && !r.gone() && accept(r) {
			return r
		}
	}
	return nil
}

func (rs *runs) addID(r *run, id string) {
	if id != "" && rs.byID[id] == nil {
		r.ids, rs.byID[id] = append(r.ids, id), r
	}
}

func (rs *runs) index(r *run) {
	if key := r.key(); key != "" {
		namespaced := namespacedKey{r.Namespace, key}
		rs.byObject[key], rs.byNamespace[namespaced] = append(rs.byObject[key], r), append(rs.byNamespace[namespaced], r)
	}
}

// sweep drops the runs that are gone.
func (rs *runs) sweep() {
	rs.all = slices.DeleteFunc(rs.all, (*run).gone)
	clear(rs.byID)
	clear(rs.byObject)
	clear(rs.byNamespace)
	for _, r := range rs.all {
		rs.index(r)
		for _, id := range r.ids {
			rs.byID[id] = r
		}
	}
}

// begin opens a run, and closes any that the logs left open for the object: a controller never has two.
func (e *Engine) begin(o Object, controller string, at time.Time) *run {
	if len(e.runs.all) >= maxRuns {
		e.shed()
	}
	r := &run{lastSeen: at, patience: betweenCommands, changed: true}
	if last := e.runs.newest(o, func(r *run) bool { return r.isOf(o, controller) }); last != nil &&
		last.open() && last.logged && !last.running(e.scanned) && last.Start.Before(at) {
		last.close(last.lastSeen, e.scanned)
		r.round.varied = len(last.round.wordings) > 1
		if name := last.controllerName(); last.startLogged && !last.promised && e.runs.ending[name] {
			e.runs.ending[name] = false
		}
	}
	e.runs.count++
	r.ID, r.Object, r.Controller, r.Start = e.runs.idPrefix+strconv.FormatInt(e.runs.count, 36), o, controller, at
	e.runs.all = append(e.runs.all, r)
	e.runs.index(r)
	return r
}

// shed settles a quarter of the runs early: those that have ended, then the oldest without processes.
func (e *Engine) shed() {
	wanted := maxRuns / 4
	for _, open := range []bool{false, true} {
		for _, r := range e.runs.all {
			if wanted == 0 || r.gone() || r.open() != open || r.aliveAt.Equal(e.scanned) {
				continue
			}
			if reported := e.settle(r); open || !reported {
				e.report.Abandoned++
			}
			wanted--
		}
	}
	e.runs.sweep()
}

// reviewRuns closes, settles and reports.
func (e *Engine) reviewRuns(now time.Time) {
	swept := false
	for _, r := range e.runs.all {
		if !r.gone() {
			e.review(r, now)
		}
		swept = swept || r.gone()
	}
	if swept {
		e.runs.sweep()
	}
}

func (e *Engine) review(r *run, now time.Time) {
	if ahead := now.Add(time.Second); r.lastSeen.After(ahead) || r.closedAt.After(ahead) { // the clock was set back
		r.lastSeen, r.closedAt = earlier(r.lastSeen, now), earlier(r.closedAt, now)
	}
	if r.open() && !r.running(e.scanned) && (now.Sub(r.lastSeen) >= r.patience || !r.lastSeen.After(later(e.quietSince, r.quietSince))) {
		r.close(r.lastSeen, now)
	}
	e.ask(r, now)
	delay := settleDelay
	if r.Name == "" && r.UID != "" {
		delay = namePatience
	}
	alive := r.aliveAt.Equal(e.scanned)
	switch {
	case !r.open() && alive && now.Sub(r.End) > daemonAge:
		e.shareDaemons(r)
		e.settle(r)
	case !r.open() && !alive && now.Sub(r.closedAt) >= delay:
		if !e.settle(r) {
			e.report.Abandoned++
		}
	default:
		if r.Kind != "" || r.Name != "" || now.Sub(r.Start) > namePatience {
			e.meter.splitByKind(r)
		}
		if r.changed {
			e.publish(r)
		}
	}
}

// settle reports a run for the last time. In a flood, one that nobody has heard of and that cost nothing is left out.
func (e *Engine) settle(r *run) (reported bool) {
	if r.open() {
		r.close(r.lastSeen, e.scanned)
	}
	r.settled = true
	e.meter.splitByKind(r)
	if len(e.report.Reconciles) >= maxReported && r.cpu == 0 && !r.reported {
		return false
	}
	e.publish(r)
	return true
}

func (e *Engine) publish(r *run) {
	e.report.Reconciles = append(e.report.Reconciles, r.record())
	r.changed, r.reported = false, true
}
