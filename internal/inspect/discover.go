package inspect

import (
	"slices"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/goproc"
)

const (
	discoveryUnits = 500_000
	// maxMisses is how many goroutines in a row from one go statement may lead nowhere before the rest count as a leak.
	maxMisses = 512
	// rediscovery is how often goroutines are searched although their number has not changed.
	rediscovery = time.Minute
)

// A discovery is what the last search of the goroutines left for the next. Every informer and queue has goroutines
// that stand in its methods for as long as it lives, and their frames hold the receiver.
type discovery struct {
	searched, compared time.Time
	goroutines         int
	// incomplete asks for another search: this one met something that it could not follow.
	incomplete bool
	roles      map[uint64]role // by goroutine ID
	// looks counts how often each other goroutine was read since cleared. One that has just started may not have settled.
	looks   map[uint64]int
	cleared time.Time
	types   map[method][]*goproc.Type
}

// A role is the structure that a goroutine belongs to.
type role struct {
	queue    *queue
	informer *informer
}

// discoveryBudget returns what pays for counting the goroutines and searching them, or nil if that is not due.
func (o *operator) discoveryBudget(now time.Time, hurry bool) *budget {
	b, interval := &o.searching, sampleInterval
	if hurry {
		b = &o.growth
	} else if now.Sub(o.opened) < youth && o.starting.allows(now) {
		b, interval = &o.starting, restingPoll/2
	}
	if !b.allows(now) || !hurry && now.Sub(o.compared) < interval {
		return nil
	}
	return b
}

func (o *operator) searchDue(now time.Time, hurry bool) bool {
	stats, _ := o.process.Stats() // a failure shows as a change
	changed, since := stats.Goroutines != o.goroutines, now.Sub(o.searched)
	o.compared, o.goroutines = now, stats.Goroutines
	return changed || o.incomplete || since >= rediscovery || hurry && since >= time.Second
}

// A finder is one search of the goroutines.
type finder struct {
	*operator
	r     *goproc.Reader
	found map[uint64]role
	// held maps the pointers in the keys that are in work to their queues.
	held map[uint64][]*queue
	// running are the goroutines that were on a CPU, and lists those that a reflector started.
	running, lists []goproc.Goroutine
}

// discover searches the goroutines, and reports whether the informers have changed.
func (o *operator) discover() (changed bool) {
	f := finder{operator: o, r: o.process.Reader(discoveryUnits), found: map[uint64]role{}}
	if o.searched = time.Now(); o.incomplete || o.searched.Sub(o.cleared) >= rediscovery {
		o.looks, o.cleared, o.incomplete = map[uint64]int{}, o.searched, false
	}
	before := slices.Clone(o.informers)
	f.noteHeldKeys()
	misses := map[goproc.Frame]int{}
	err := f.r.List(func(g goproc.Goroutine) bool {
		if f.visit(g, misses[g.Creator] < maxMisses) {
			delete(misses, g.Creator)
		} else {
			misses[g.Creator]++
		}
		return true
	})
	f.adoptChildren()
	if err != nil { // what was not reached may still be there
		for id, r := range o.roles {
			f.found[id] = r
		}
	}
	o.roles = f.found
	o.forgetEnded()
	o.nameQueues()
	return !slices.Equal(before, o.informers)
}

func (f *finder) visit(g goproc.Goroutine, readStack bool) bool {
	if r, ok := f.roles[g.ID]; ok {
		f.found[g.ID] = r
		return true
	}
	if parseMethod(g.Start).of(cachePackage, "Reflector") && strings.Contains(g.Start, ".func") {
		f.lists = append(f.lists, g)
		return true
	}
	if !readStack || f.looks[g.ID] >= maxAttempts {
		return false
	}
	g, err := f.r.Refresh(g)
	if err != nil {
		return false
	}
	if len(g.Frames) == 0 {
		f.running = append(f.running, g)
		return false
	}
	r := f.follow(g)
	if r != (role{}) {
		f.found[g.ID] = r
	} else if g.Status == goproc.StatusWaiting {
		f.looks[g.ID]++
	}
	return r != role{}
}

// follow goes from a goroutine's outermost telling frame to its structure.
func (f *finder) follow(g goproc.Goroutine) role {
	for i, frame := range slices.Backward(g.Frames) {
		var r role
		switch m := parseMethod(frame.Func); {
		case frame.Wrapper || forwards(g.Frames[:i], m): // never saves its receiver, so the slot holds whatever was there
		case m.of(cachePackage, "controller") && (m.name == "Run" || m.name == "RunWithContext"):
			r.informer = f.followInformer(g, i)
		case m.of(cachePackage, "Reflector") && isReflectorLoop(m):
			r.informer = f.followReflector(g, i)
		case m.of(controllerPackage, "Controller") && (m.name == "Start" || m.name == "processNextWorkItem"):
			r.queue = f.followController(g, i, m.name != "Start")
		case m.of(workqueuePackage, "delayingType") && m.name == "waitingLoop":
			r.queue = f.followDelaying(g, i)
		case isBaseMethod(m) && (isGet(m) || slices.Contains(queueLoops, m.name)):
			r.queue = f.followQueue(g, i, isGet(m))
		}
		if r != (role{}) {
			return r
		}
	}
	return role{queue: f.followHeldKey(g)}
}

// forwards reports whether a method only calls a longer form of itself, as Run calls RunWithContext.
func forwards(callees []goproc.Frame, m method) bool {
	return m.name != "" && slices.ContainsFunc(callees, func(f goproc.Frame) bool {
		callee := parseMethod(f.Func)
		return callee.of(m.pkg, m.receiver) && strings.HasPrefix(callee.name, m.name+"With")
	})
}

// receiver finds the receiver of the method in frames[i], as the first pointer there that accept takes for one.
func (f *finder) receiver(frames []goproc.Frame, i int, accept func(goproc.Value) bool) (goproc.Value, bool) {
	m := parseMethod(frames[i].Func)
	types := f.typesNamed(m.pkg, m.receiver)
	if len(types) == 0 {
		return goproc.Value{}, false
	}
	places := []goproc.Frame{frames[i]}
	if !frames[i].Inlined && i+1 < len(frames) {
		places = []goproc.Frame{frames[i+1], frames[i]} // it is saved first in the caller's frame
	}
	for _, addr := range pointers(f.r, places...) {
		for _, t := range types {
			if v := f.r.At(addr, t); accept(v) {
				return v, true
			}
		}
	}
	return goproc.Value{}, false
}

// typesNamed returns a type's instantiations.
func (o *operator) typesNamed(pkg, name string) []*goproc.Type {
	id := method{pkg: pkg, receiver: name}
	types, ok := o.types[id]
	if !ok {
		var err error
		if types, err = o.process.Types(pkg, name); err == nil {
			o.types[id] = types
		}
	}
	return types
}

// adoptChildren places, by their parents, the goroutines whose stacks do not tell.
func (f *finder) adoptChildren() {
	for _, g := range f.lists {
		if inf := f.found[g.Parent].informer; inf != nil && !inf.synced {
			inf.request = g
		}
	}
	for _, g := range f.running {
		q := f.found[g.Parent].queue
		if q != nil && parseMethod(g.Creator.Func).of(controllerPackage, "Controller") {
			q.addWorker(g)
			f.found[g.ID] = role{queue: q}
		}
	}
	for _, inf := range f.informers {
		f.incomplete = f.incomplete || !inf.synced && (inf.loop.ID == 0 || !inf.store.known()) && len(f.running) > 0
	}
}

// forgetEnded drops what has no goroutine left: its memory is about to be reused.
func (o *operator) forgetEnded() {
	live := map[role]bool{}
	for _, r := range o.roles {
		live[r] = true
	}
	o.informers = slices.DeleteFunc(o.informers, func(inf *informer) bool { return !live[role{informer: inf}] })
	o.queues = slices.DeleteFunc(o.queues, func(q *queue) bool { return !live[role{queue: q}] })
	for _, q := range o.queues {
		q.workers = slices.DeleteFunc(q.workers, func(g goproc.Goroutine) bool { return o.roles[g.ID].queue != q })
	}
}
