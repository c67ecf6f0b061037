package inspect

import (
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/goproc"
)

// An informer is a reflector and the store that it fills.
//
// A first list reaches the store by way of a LIST response or, under watch-list, a temporary store, and then the FIFO.
type informer struct {
	reflector ref
	// store is the threadSafeMap, and example an object of the type that it holds.
	store, example ref
	// listeners are a shared informer's event handlers.
	listeners ref
	// loop is the reflector's goroutine, and request the one in which it lists.
	loop, request goproc.Goroutine
	kind          kind
	// attempts counts the tries to learn the kind without an object.
	attempts int

	synced, ended bool
	// unhandled is when the informer, synced, was first seen without an event handler; zero if it has one.
	unhandled time.Time
	// temporary is watch-list's threadSafeMap, while it is in use.
	temporary ref
	// receiving is set from the first byte of a LIST response until its objects can be counted.
	receiving bool

	count int
	// counted is when count was last read, and changed when it last differed.
	counted, changed time.Time
	// peaked is when the count was last at its highest, while filling.
	peaked time.Time
	size   size
}

// handOver is how long objects may be invisible between one store and the next, or a controller take to add its handler.
const handOver = 3 * time.Second

func isReflectorLoop(m method) bool {
	return slices.Contains([]string{"Run", "RunWithContext", "ListAndWatch", "ListAndWatchWithContext", "list", "watchList", "watch"}, m.name)
}

func (f *finder) informerOf(reflector goproc.Value) *informer {
	at := refOf(reflector)
	if i := slices.IndexFunc(f.informers, func(inf *informer) bool { return inf.reflector == at }); i >= 0 {
		return f.informers[i]
	}
	inf := &informer{reflector: at}
	f.informers = append(f.informers, inf)
	// A reflector without an informer fills its store itself.
	inf.setStore(reflector.Field("store"))
	inf.setStore(reflector.Field("store", "knownObjects"))
	return inf
}

func (f *finder) followReflector(g goproc.Goroutine, i int) *informer {
	reflector, ok := f.receiver(g.Frames, i, intact)
	if !ok {
		return nil
	}
	inf := f.informerOf(reflector)
	inf.loop, inf.loop.Frames = g, nil
	return inf
}

// followInformer starts from cache.controller, which every kind of informer runs.
func (f *finder) followInformer(g goproc.Goroutine, i int) *informer {
	controller, ok := f.receiver(g.Frames, i, intact)
	reflector := controller.Field("reflector").Indirect()
	if !ok || !valid(reflector) {
		return nil
	}
	inf := f.informerOf(reflector)
	inf.example = refOf(controller.Field("config", "ObjectType").Indirect())

	// From client-go 0.36 the FIFO no longer knows the store.
	runs := func(v goproc.Value) bool { return v.Field("controller").Indirect().Addr() == controller.Addr() }
	for ; i < len(g.Frames) && !inf.listeners.known(); i++ {
		if parseMethod(g.Frames[i].Func).of(cachePackage, "sharedIndexInformer") {
			shared, _ := f.receiver(g.Frames, i, runs)
			inf.setStore(shared.Field("indexer"))
			inf.listeners = refOf(shared.Field("processor", "listeners"))
		}
	}
	if !inf.store.known() { // cache.NewInformer keeps it in a closure
		const closureWords = 24
		captured, _ := f.r.Interfaces(span(pointerAt(f.r, controller.Field("config", "Process")), closureWords))
		for _, v := range captured {
			inf.setStore(v)
		}
	}
	return inf
}

func (inf *informer) setStore(v goproc.Value) {
	if !inf.store.known() {
		inf.store = threadSafeMap(v)
	}
}

func threadSafeMap(store goproc.Value) ref {
	for range 3 { // through wrappers that embed it
		store = store.Indirect()
		if has(store.Type(), "cacheStorage") {
			return refOf(store.Field("cacheStorage").Indirect())
		}
		store = firstField(store, "Indexer", "Store")
	}
	return ref{}
}

// recount reads how many objects the informer holds. It keeps the last count if that fails.
func (inf *informer) recount(r *goproc.Reader, now time.Time) {
	reflector := inf.reflector.in(r)
	inf.synced = inf.synced || hasSynced(reflector)
	count, err := inf.store.in(r).Field("items").Len()
	if inf.synced {
		inf.temporary, inf.receiving = ref{}, false
		if err == nil && count != inf.count {
			// The memory of an informer that has stopped can become another's before the next search.
			_, err := r.Refresh(inf.loop)
			if inf.count, inf.ended = count, inf.loop.ID != 0 && errors.Is(err, goproc.ErrGone); inf.ended {
				inf.count = 0
			}
		}
		if n, err := inf.listeners.in(r).Len(); err != nil || n > 0 {
			inf.unhandled, inf.listeners = time.Time{}, ref{}
		} else if inf.unhandled.IsZero() {
			inf.unhandled = now
		}
		return
	}
	inf.followLoop(r)
	_, pending := pendingObjects(reflector)
	count = max(count+pending, length(inf.temporary.in(r).Field("items")))
	if count >= inf.count || now.Sub(inf.peaked) > handOver {
		inf.count, inf.peaked = count, now
	}
	inf.followRequest(r)
}

func hasSynced(reflector goproc.Value) bool {
	fifo := reflector.Field("store")
	populated, err := fifo.Field("populated").Bool()
	if err != nil {
		return length(reflector.Field("lastSyncResourceVersion")) > 0
	}
	left, err := fifo.Field("initialPopulationCount").Int()
	return populated && err == nil && left == 0
}

// followLoop looks for watch-list's temporary store, which only the reflector's stack knows.
func (inf *informer) followLoop(r *goproc.Reader) {
	g, err := r.Refresh(inf.loop)
	if err != nil || len(g.Frames) == 0 {
		return
	}
	end := slices.IndexFunc(g.Frames, func(f goproc.Frame) bool { return parseMethod(f.Func).name == "watchList" })
	inf.temporary = ref{}
	for _, frame := range slices.Backward(g.Frames[:end+1]) {
		values, _ := r.Interfaces(frame)
		for _, v := range values {
			if store := threadSafeMap(v); store.known() && store != inf.store {
				inf.temporary = store
				return
			}
		}
	}
}

func (inf *informer) followRequest(r *goproc.Reader) {
	g, err := r.Refresh(inf.request)
	switch {
	case inf.count > 0 || err != nil:
		inf.receiving = false
	case !inf.receiving:
		inf.receiving = !slices.ContainsFunc(g.Frames, func(f goproc.Frame) bool {
			return strings.HasPrefix(f.Func, "net/http.(*Client).") || strings.Contains(f.Func, "tryThrottle")
		})
	}
}

// pendingObjects returns the FIFO's map or slice of what it has yet to hand to the store, and how many objects that is.
func pendingObjects(reflector goproc.Value) (goproc.Value, int) {
	items := reflector.Field("store", "items")
	if items.Type().Kind() == reflect.Slice {
		// From client-go 0.36 a whole list is one delta.
		if all := items.Index(0).Field("Object").Indirect(); is(all.Type(), cachePackage, "ReplacedAllInfo") {
			items = all.Field("Objects")
		}
	}
	return items, length(items)
}

// An entry is one cached object, and its key where it is in a map.
type entry struct{ key, object goproc.Value }

// sample picks about n of the informer's objects, in random order.
func (inf *informer) sample(r *goproc.Reader, n int, rng *rand.Rand) []entry {
	source := inf.store.in(r).Field("items")
	if !inf.synced {
		pending, _ := pendingObjects(inf.reflector.in(r))
		for _, other := range []goproc.Value{inf.temporary.in(r).Field("items"), pending} {
			if length(other) > length(source) {
				source = other
			}
		}
	}
	var entries []entry
	add := func(key, v goproc.Value) bool {
		if v.Type().Kind() == reflect.Slice { // of deltas
			v = v.Index(0)
		}
		if is(v.Type(), cachePackage, "Delta") {
			v = v.Field("Object")
		}
		if v = v.Elem(); v.Type().Kind() == reflect.Pointer {
			entries = append(entries, entry{key, v})
		}
		return true
	}
	if source.Type().Kind() == reflect.Map {
		_ = source.Sample(n, rng, add) // what was read of a map that has since grown is as good a sample
	} else if total := length(source); total > 0 {
		n = min(n, total)
		for i, offset := 0, rng.IntN(total); i < n; i++ {
			add(goproc.Value{}, source.Index((offset+i*total/n)%total))
		}
	}
	rng.Shuffle(len(entries), func(i, j int) { entries[i], entries[j] = entries[j], entries[i] })
	return entries
}
