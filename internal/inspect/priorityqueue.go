package inspect

import (
	"time"

	"github.com/operator-profiler/operator-profiler/internal/goproc"
)

// A priorityQueue is the backlog of controller-runtime's queue. Until 0.22 one B-tree holds all
// of it, the ready keys first. From 0.23 those and the delayed ones have a tree each.
type priorityQueue struct{ base, added ref }

func (b priorityQueue) lengths(r *goproc.Reader) (ready, delayed int) {
	base := b.base.in(r)
	n, err := base.Field("ready", "length").Int()
	if ready = int(n); err != nil {
		ready = length(b.added.in(r))
	}
	return ready, max(length(base.Field("items"))-ready, 0)
}

func (b priorityQueue) ready(r *goproc.Reader, n int) []item {
	return b.first(firstField(b.base.in(r), "ready", "queue"), n, false)
}

func (b priorityQueue) delayed(r *goproc.Reader, n int) []item {
	return b.first(firstField(b.base.in(r), "waiting", "queue"), n, true)
}

// first returns those of a tree's first n items that are delayed, or those that are not.
func (priorityQueue) first(tree goproc.Value, n int, delayed bool) []item {
	var items []item
	ascend(tree.Field("root"), 0, func(v goproc.Value) bool {
		at, _ := v.Field("ReadyAt").Indirect().Time()
		if at.After(time.Now()) == delayed {
			items = append(items, item{key: readKey(v.Field("Key")), time: at})
		}
		n--
		return n > 0
	})
	return items
}

// ascend visits the items of a B-tree in order, until yield returns false.
func ascend(node goproc.Value, depth int, yield func(goproc.Value) bool) bool {
	const maxDepth = 8
	node = node.Indirect()
	items, children := node.Field("items"), node.Field("children")
	n, inner := length(items), length(children) > 0
	if n == 0 || depth == maxDepth {
		return false
	}
	for i := range n {
		if inner && !ascend(children.Index(i), depth+1, yield) || !yield(items.Index(i).Indirect()) {
			return false
		}
	}
	return !inner || ascend(children.Index(n), depth+1, yield)
}
