package inspect

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/goproc"
)

const (
	discoveryUnits = 500_000
	// maxUnknown is how many goroutines one search reads, and maxUnproven how many of those
	// may come from one go statement that has yet to lead anywhere.
	maxUnknown, maxUnproven = 4096, 512
	// maxMisses is how many goroutines from one go statement may lead nowhere before the rest count as a leak.
	maxMisses = 256
	// rediscovery is how often the goroutines that led nowhere are read again.
	rediscovery = 2 * time.Minute
)

// A discovery is what searches of the goroutines have learnt. Every informer and queue has goroutines
// that stand in its methods for as long as it lives, and their frames hold the receiver.
type discovery struct {
	searched time.Time
	roles    map[uint64]role // by goroutine ID
	// unconfirmed are informers' goroutines whose role no second search has agreed with. The stack of one that has
	// just started moves as it grows, and the next informer's goroutine can have the old one by the time it is read.
	unconfirmed map[uint64]bool
	types       map[method][]*goproc.Type
	// fruitful are the go statements whose goroutines have had a role, and workerSite is that of controller-runtime's workers.
	fruitful   map[goproc.Frame]bool
	workerSite goproc.Frame

	// looks counts how often each goroutine has led nowhere, since one that has just started may not have settled.
	// Misses counts such goroutines by go statement. Both were last emptied at cleared.
	looks   map[uint64]int
	misses  map[goproc.Frame]int
	cleared time.Time
	// incomplete has them emptied early: a queue has workers that are not known.
	incomplete bool
}

// A role is the structure that a goroutine belongs to.
type role struct {
	queue    *queue
	informer *informer
}

// discoveryBudget returns what pays for a search, or nil if none is due.
func (o *operator) discoveryBudget(now time.Time, hurry bool) *budget {
	b, interval := &o.searching, sampleInterval
	if hurry {
		b, interval = &o.growth, 0
	} else if now.Sub(o.opened) < startup && o.starting.allows(now) {
		b, interval = &o.starting, restingPoll/2
	}
	if !b.allows(now) || now.Sub(o.searched) < interval {
		return nil
	}
	return b
}

// A finder is one search of the goroutines.
type finder struct {
	*operator
	r *goproc.Reader
	// held maps the pointers in the keys that are in work to their queues.
	held map[uint64][]*queue
}

// discover searches the goroutines that are new, and reports whether the informers have changed.
func (o *operator) discover() (changed bool) {
	f := finder{operator: o, r: o.process.Reader(discoveryUnits)}
	o.searched = time.Now()
	if since := o.searched.Sub(o.cleared); since >= rediscovery || o.incomplete && since >= sampleInterval {
		o.looks, o.misses, o.cleared, o.incomplete = map[uint64]int{}, map[goproc.Frame]int{}, o.searched, false
	}
	informers, queues, roles := slices.Clone(o.informers), len(o.queues), len(o.roles)
	unknown := f.list()
	ended := len(o.roles) != roles
	if roles = len(o.roles); len(unknown) > 0 {
		f.r = o.process.Reader(discoveryUnits)
		f.noteHeldKeys()
	}
	// A parent comes before its children, as a rule.
	slices.SortFunc(unknown, func(a, b goproc.Goroutine) int { return cmp.Compare(a.ID, b.ID) })
	for _, g := range unknown {
		f.visit(g)
	}
	if ended || len(o.roles) != roles || len(o.informers) != len(informers) || len(o.queues) != queues {
		o.forgetEnded()
		o.nameQueues()
	}
	return !slices.Equal(informers, o.informers)
}

// list returns the goroutines that are worth reading. It first forgets those that have ended,
// since a new structure can have the address of an old one.
//
// Where there are too many it draws lots. Searches are then so rare that each starts afresh, and the first would always win.
func (f *finder) list() (unknown []goproc.Goroutine) {
	alive := make(map[uint64]role, len(f.roles))
	var unconfirmed []goproc.Goroutine
	candidates, bySite := 0, map[goproc.Frame]int{}
	err := f.r.List(func(g goproc.Goroutine) bool {
		if r, ok := f.roles[g.ID]; ok {
			if alive[g.ID] = r; f.unconfirmed[g.ID] {
				unconfirmed = append(unconfirmed, g)
			}
			return true
		}
		if f.looks[g.ID] >= maxAttempts || f.isLeak(g) || bySite[g.Creator] >= maxUnproven && !f.fruitful[g.Creator] {
			return true
		}
		bySite[g.Creator]++
		if candidates++; candidates <= maxUnknown {
			unknown = append(unknown, g)
		} else if i := f.rng.IntN(candidates); i < maxUnknown {
			unknown[i] = g
		}
		return true
	})
	if err == nil && len(alive) != len(f.roles) {
		f.roles = alive
		f.forgetEnded()
	}
	return append(unknown, unconfirmed...)
}

func (f *finder) isLeak(g goproc.Goroutine) bool {
	return f.misses[g.Creator] >= maxMisses && !f.fruitful[g.Creator]
}

func (f *finder) visit(g goproc.Goroutine) {
	parent := f.roles[g.Parent]
	switch {
	case parent.queue != nil && g.Creator == f.workerSite:
		parent.queue.addWorker(g)
		f.roles[g.ID] = parent
		return
	case parseMethod(g.Start).of(cachePackage, "Reflector") && strings.Contains(g.Start, ".func"):
		if parent.informer != nil { // else the reflector's own goroutine has yet to be found
			parent.informer.request = g
			f.roles[g.ID] = parent
		}
		return
	case f.isLeak(g):
		return
	}
	g, err := f.r.Refresh(g)
	if err != nil || len(g.Frames) == 0 {
		f.adoptRunning(g, parent)
		return
	}
	if r := f.follow(g); r != (role{}) {
		if delete(f.unconfirmed, g.ID); r.informer != nil && r != f.roles[g.ID] {
			f.unconfirmed[g.ID] = true
		}
		f.roles[g.ID], f.fruitful[g.Creator] = r, true
	} else if g.Status != goproc.StatusRunnable && len(f.looks) < 4*maxUnknown {
		if f.looks[g.ID]++; f.looks[g.ID] == 1 {
			f.misses[g.Creator]++
		}
	}
}

// adoptRunning takes a controller's child for a worker if it is on a CPU, where it may stay for good.
func (f *finder) adoptRunning(g goproc.Goroutine, parent role) {
	if parent.queue != nil && g.Status == goproc.StatusRunning && parseMethod(g.Creator.Func).of(controllerPackage, "Controller") &&
		len(parent.queue.inWork) > 0 {
		parent.queue.addWorker(g)
		f.roles[g.ID] = parent
	}
}

// follow goes from a goroutine's outermost known frame to its structure.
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

// forgetEnded drops what has no goroutine left: its memory is about to be reused.
func (o *operator) forgetEnded() {
	maps.DeleteFunc(o.unconfirmed, func(id uint64, _ bool) bool { return o.roles[id] == role{} })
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
