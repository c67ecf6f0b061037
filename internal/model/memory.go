package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// The culprits that are not a Holder.
const (
	TheOperator = "the operator's own process"
	Unseen      = "tmpfs files or processes too brief to see"
)

// maxHolders bounds each list of a MemorySplit.
const maxHolders = 16

// SplitMemory works out who holds the memory. The container can be nil.
func SplitMemory(table ProcessTable, container *Container) MemorySplit {
	split := MemorySplit{Time: table.Time}
	children, helpers := holders{}, holders{}
	for _, p := range table.Processes {
		split.TotalBytes += p.MemoryBytes
		switch {
		case p.Zombie:
		case p.Account == attribute.AccountOperator:
			split.OperatorBytes += p.MemoryBytes
		case p.Helper != "":
			helpers.add(p)
		default:
			children.add(p)
		}
	}
	split.Children, split.Helpers = children.largest(), helpers.largest()
	if container != nil {
		split.OtherBytes = max(container.MemoryBytes-split.TotalBytes, 0)
		split.TotalBytes, split.LimitBytes, split.PageCacheBytes = container.MemoryBytes, container.MemoryLimitBytes, container.PageCacheBytes
	}
	return split
}

// holders adds up processes, by a Holder that has no figures.
type holders map[Holder]Holder

func (h holders) add(p attribute.Process) {
	key := Holder{Program: attribute.Program{Tool: p.Tool}, Leaked: p.Helper == attribute.HelperLeaked}
	// A plugin's size depends on its name and version. Phases and modules would only scatter a tool.
	if p.Version != "" || p.Tool == "terraform-provider" {
		key.Program = p.Program
	}
	sum := cmp.Or(h[key], key)
	sum.Count++
	sum.Bytes += p.MemoryBytes
	h[key] = sum
}

func (h holders) largest() []Holder {
	list := make([]Holder, 0, len(h))
	for _, holder := range h {
		list = append(list, holder)
	}
	slices.SortFunc(list, func(a, b Holder) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Phrase(), b.Phrase()))
	})
	return list[:min(len(list), maxHolders)]
}

// Phrase names the processes in a sentence: "7 leaked turbo servers", "1 helm process".
func (h Holder) Phrase() string {
	one, many := "process", "processes"
	name := strings.Join(strings.Fields(cmp.Or(h.Tool, "child")+" "+h.Detail+" "+h.Version), " ")
	if h.Tool == "ansible-turbo-server" {
		name, one, many = "turbo", "server", "servers"
	}
	if h.Leaked {
		name = "leaked " + name
	}
	if h.Count == 1 {
		return "1 " + name + " " + one
	}
	return fmt.Sprintf("%d %s %s", h.Count, name, many)
}

// Culprit names who is most to blame for the memory, and what they held. The name is empty if nothing is known.
func (s MemorySplit) Culprit() (name string, bytes int64) {
	others, largest := int64(0), s.LargestHolder()
	for _, holder := range slices.Concat(s.Children, s.Helpers) {
		others += holder.Bytes
	}
	switch {
	case s.OperatorBytes+others == 0:
		return "", 0
	case s.OtherBytes > 2*(s.OperatorBytes+others):
		return Unseen, s.OtherBytes
	case s.OperatorBytes >= max(largest.Bytes, others/2):
		name, bytes = TheOperator, s.OperatorBytes
	default:
		name, bytes = largest.Phrase(), largest.Bytes
	}
	// A process's figure includes its program's pages, which the container counts as cache.
	return name, min(bytes, s.TotalBytes)
}

// LargestHolder picks among the children and helpers. Leaked helpers count
// double, since the others hold their memory for a reason.
func (s MemorySplit) LargestHolder() Holder {
	weight := func(h Holder) int64 {
		if h.Leaked {
			return 2 * h.Bytes
		}
		return h.Bytes
	}
	return slices.MaxFunc(slices.Concat(s.Children, s.Helpers, []Holder{{}}), func(a, b Holder) int {
		return cmp.Compare(weight(a), weight(b))
	})
}
