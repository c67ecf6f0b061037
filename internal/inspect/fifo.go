package inspect

import (
	"reflect"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/goproc"
)

// maxAge is further from now than any time in a queue.
const maxAge = 20 * 365 * 24 * time.Hour

// A fifo is the backlog of client-go's queue, and of the delaying queue around it.
type fifo struct {
	base ref
	// loop is the delaying queue's goroutine, whose local variable heap is, of type heapType.
	loop     goproc.Goroutine
	heapType *goproc.Type
	heap     ref
}

func (f *finder) followDelaying(g goproc.Goroutine, i int) *queue {
	delaying, ok := f.receiver(g.Frames, i, intact)
	if !ok {
		return nil
	}
	q := f.unwrap(delaying)
	if q == nil {
		return nil
	}
	if b, ok := q.backlog.(*fifo); ok {
		b.loop, b.loop.Frames = g, nil
		for _, t := range f.typesNamed(workqueuePackage, "waitForPriorityQueue") {
			if t.Elem() == delaying.Field("waitingForAddCh").Type().Elem() {
				b.heapType = t
			}
		}
	}
	return q
}

// keys is the slice of ready keys, unless the operator has put in a structure of its own.
func (b *fifo) keys(r *goproc.Reader) (goproc.Value, bool) {
	v := b.base.in(r).Field("queue").Indirect()
	return v, v.Type().Kind() == reflect.Slice
}

func (b *fifo) lengths(r *goproc.Reader) (ready, delayed int) {
	keys, ok := b.keys(r)
	if !ok {
		keys = b.base.in(r).Field("dirty")
	}
	if !b.heap.known() {
		b.findHeap(r)
	}
	return length(keys), length(b.heap.in(r))
}

func (b *fifo) ready(r *goproc.Reader, n int) []item {
	var items []item
	if keys, ok := b.keys(r); ok {
		for i := range min(n, length(keys)) {
			items = append(items, item{key: readKey(keys.Index(i))})
		}
	}
	return items
}

func (b *fifo) delayed(r *goproc.Reader, n int) []item {
	var items []item
	heap := b.heap.in(r)
	for i := range min(n, length(heap)) {
		entry := heap.Index(i).Indirect()
		if at, err := entry.Field("readyAt").Time(); err == nil {
			items = append(items, item{key: readKey(entry.Field("data")), time: at})
		}
	}
	return items
}

// findHeap can distinguish the heap from the loop's other pointers only while it has entries, each of which holds its own index.
func (b *fifo) findHeap(r *goproc.Reader) {
	if b.heapType == nil {
		return
	}
	g, _ := r.Refresh(b.loop)
	i := slices.IndexFunc(g.Frames, func(f goproc.Frame) bool { return parseMethod(f.Func).name == "waitingLoop" })
	if i < 0 {
		return
	}
	for _, addr := range pointers(r, g.Frames[i]) {
		heap := r.At(addr, b.heapType)
		onStack := g.Frames[0].Lo <= addr && addr < g.Frames[len(g.Frames)-1].Hi
		if n := length(heap); n > 0 && !onStack && isHeapEntry(heap, 0) && isHeapEntry(heap, n-1) {
			b.heap = refOf(heap)
			return
		}
	}
}

func isHeapEntry(heap goproc.Value, i int) bool {
	entry := heap.Index(i).Indirect()
	index, err := entry.Field("index").Int()
	at, _ := entry.Field("readyAt").Time()
	return err == nil && index == int64(i) && time.Until(at) > -time.Minute && time.Until(at) < maxAge
}
