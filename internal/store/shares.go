package store

import (
	"cmp"
	"slices"

	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// other names the sum of what is too many to list.
const other = "other"

// A share is one kind's or one tool's part of a Usage, as its merging needs it.
type share struct {
	key    kindKey
	cpu    float64
	memory int64
	count  int
}

func kindShare(k attribute.KindUsage) share {
	return share{kindKey{k.Group, k.Kind}, k.CPUSeconds, k.MemoryBytes, k.InFlight}
}

func (s share) kindUsage() attribute.KindUsage {
	return attribute.KindUsage{Group: s.key.group, Kind: s.key.kind, CPUSeconds: s.cpu, MemoryBytes: s.memory, InFlight: s.count}
}

func toolShare(t attribute.ToolUsage) share {
	return share{kindKey{kind: t.Tool}, t.CPUSeconds, t.MemoryBytes, t.Processes}
}

func (s share) toolUsage() attribute.ToolUsage {
	return attribute.ToolUsage{Tool: s.key.kind, CPUSeconds: s.cpu, MemoryBytes: s.memory, Processes: s.count}
}

// shares adds up the kinds or the tools of one point, in the order of their first appearance.
type shares struct {
	list  []share
	index map[kindKey]int
	// order is keepLargest's, kept from one point to the next.
	order []weighed
}

type weighed struct {
	weight float64
	index  int
}

// addShares adds those of a later interval. Memory is taken only from one that is the new peak.
func addShares[T any](sum *shares, later []T, shareOf func(T) share, peak bool) {
	if peak {
		for i := range sum.list {
			sum.list[i].memory = 0
		}
	}
	for _, item := range later {
		s := shareOf(item)
		if !peak {
			s.memory = 0
		}
		sum.add(s)
	}
}

func (all *shares) add(s share) {
	i, ok := all.index[s.key]
	if !ok && len(all.list) >= maxKinds {
		s.key = kindKey{kind: other}
		i, ok = all.index[s.key]
	}
	if !ok {
		if all.index == nil {
			all.index = map[kindKey]int{}
		}
		all.index[s.key], all.list = len(all.list), append(all.list, s)
		return
	}
	sum := &all.list[i]
	sum.cpu, sum.memory, sum.count = sum.cpu+s.cpu, sum.memory+s.memory, max(sum.count, s.count)
}

// takeShares empties all, and returns its n largest with one more for the rest.
func takeShares[T any](all *shares, n int, itemOf func(share) T) (items []T) {
	if len(all.list) > n {
		all.keepLargest(n)
	}
	items = slices.Grow(items, len(all.list))
	for _, s := range all.list {
		items = append(items, itemOf(s))
	}
	all.list = all.list[:0]
	clear(all.index)
	return items
}

// keepLargest goes by a share's part of the CPU and of the memory together.
func (all *shares) keepLargest(n int) {
	cpu, memory := 1e-9, 1.0
	for _, s := range all.list {
		cpu, memory = cpu+s.cpu, memory+float64(s.memory)
	}
	order := all.order[:0]
	for i, s := range all.list {
		order = append(order, weighed{s.cpu/cpu + float64(s.memory)/memory, i})
	}
	all.order = order
	rest := share{key: kindKey{kind: other}}
	if i, ok := all.index[rest.key]; ok {
		order[i].weight = -1
	}
	slices.SortFunc(order, func(a, b weighed) int { return cmp.Or(cmp.Compare(b.weight, a.weight), a.index-b.index) })
	for _, w := range order[n:] {
		s := &all.list[w.index]
		rest.cpu, rest.memory, rest.count = rest.cpu+s.cpu, rest.memory+s.memory, max(rest.count, s.count)
		s.key = rest.key
	}
	all.list = append(slices.DeleteFunc(all.list, func(s share) bool { return s.key == rest.key }), rest)
}
