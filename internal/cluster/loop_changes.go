package cluster

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

const (
	// maxOwned bounds the objects that are followed, and maxChanging the owned ones whose fields are kept.
	maxOwned, maxChanging = 4000, 16
	// minRepeats is the fewest writes that count as a pattern.
	minRepeats = 3
	maxFields  = 6
)

// changes works out who writes a looping object and those that it owns, from one version's managedFields to the next's.
type changes struct {
	owner    attribute.Object
	operator model.Operator
	objects  map[attribute.Object]*history // without their UIDs
	changing []*history
	// writesStatus and createsOwned hold the managers that do for the owner what an operator does.
	writesStatus, createsOwned map[string]bool
	managers                   map[string]bool
}

// A history is what happened to the objects of one name.
type history struct {
	attribute.Object
	// stream is the first that showed it. Another may too, at its own pace.
	stream     *stream
	version    string
	generation int64
	// owners are as of the latest change, and nil before the first.
	owners                         map[writer]ownership
	writes, generations, recreated int
	tallies                        map[writer]*tally
}

// A tally is what one writer did to one object.
type tally struct {
	// writes counts those that may be its own, and sure those that are.
	writes, sure int
	// fields counts how often it gained each path, or took it from another manager; taken how often it took any from each.
	fields, taken map[string]int
}

func newChanges(owner attribute.Object, operator model.Operator) *changes {
	return &changes{
		owner: owner, operator: operator, objects: map[attribute.Object]*history{},
		writesStatus: map[string]bool{}, createsOwned: map[string]bool{}, managers: map[string]bool{},
	}
}

func withoutUID(o attribute.Object) attribute.Object {
	o.UID = ""
	return o
}

func (c *changes) record(s *stream, m metadata) {
	object := m.object(s.resource)
	isOwner, h := withoutUID(object) == withoutUID(c.owner), c.objects[withoutUID(object)]
	switch {
	case h == nil && (isOwner || slices.Contains(m.OwnerReferences, ownerReference{c.owner.UID}) && len(c.objects) < maxOwned):
		c.objects[withoutUID(object)] = &history{Object: object, stream: s, version: m.ResourceVersion, generation: m.Generation}
	case h == nil || h.stream != s || h.version == m.ResourceVersion:
		return
	case h.owners != nil:
		h.record(m)
	case isOwner || len(c.changing) < maxChanging:
		c.changing, h.tallies = append(c.changing, h), map[writer]*tally{}
		h.record(m)
	}
	for _, e := range m.ManagedFields {
		if manager := managerName(e.Manager); c.managers[manager] || len(c.managers) < maxManagers {
			c.managers[manager] = true
			c.writesStatus[manager] = c.writesStatus[manager] || isOwner && e.Subresource == "status"
			c.createsOwned[manager] = c.createsOwned[manager] || !isOwner && bytes.Contains(e.FieldsV1, []byte(c.owner.UID))
		}
	}
}

func (h *history) record(m metadata) {
	before, after := h.owners, ownersOf(m)
	h.writes++
	if m.Generation != h.generation {
		h.generations++
	}
	if m.UID != h.UID {
		h.recreated++
	} else if before != nil {
		h.attribute(before, after)
	}
	h.UID, h.version, h.generation, h.owners = m.UID, m.ResourceVersion, m.Generation, after
}

// attribute finds the writer of one change. A write stamps its manager's entry, to the second, and moves
// the fields that it changed there. But one that only removes fields leaves no mark of its own.
func (h *history) attribute(before, after map[writer]ownership) {
	var writers []writer
	var newest string
	for w, now := range after {
		newest = max(newest, now.time)
		if now.time != before[w].time || len(now.without(before[w])) > 0 {
			writers = append(writers, w)
		}
	}
	lost := map[string][]string{}
	for w, was := range before {
		if paths := was.without(after[w]); len(paths) > 0 {
			lost[w.manager] = append(lost[w.manager], paths...)
		}
	}
	if len(writers) == 0 && (len(lost) > 0 || len(after) == 0) {
		writers = []writer{{}}
	}
	for _, w := range writers {
		h.tally(w).add(w, after[w].without(before[w]), lost)
	}
	for w, now := range after {
		if len(writers) == 0 && now.time == newest { // it wrote again within the second
			h.tally(w).writes++
		}
	}
}

func (h *history) tally(w writer) *tally {
	t := h.tallies[w]
	if t == nil {
		t = &tally{fields: map[string]int{}, taken: map[string]int{}}
		if len(h.tallies) < maxManagers {
			h.tallies[w] = t
		}
	}
	return t
}

func (t *tally) add(w writer, paths []string, lost map[string][]string) {
	t.writes++
	t.sure++
	for manager, taken := range lost {
		if manager != w.manager && len(t.taken) < maxManagers {
			t.taken[manager]++
			paths = append(paths, taken...)
		}
	}
	for _, path := range paths {
		if path != "" && len(t.fields) < maxPaths {
			t.fields[path]++
		}
	}
}

// likeness says how like the operator a manager is; 0 is not at all.
func (c *changes) likeness(manager string) (score int) {
	// A client's default name is its program's, which the kernel cuts to 15 bytes.
	tool := c.operator.Tool
	if manager != "" && (manager == tool || manager == c.operator.Family || len(tool) == 15 && strings.HasPrefix(manager, tool)) {
		score += 4
	}
	if c.createsOwned[manager] {
		score += 2
	}
	if c.writesStatus[manager] {
		score++
	}
	return score
}

// ownManager returns the manager that is most like the operator, or "" if none stands out.
func (c *changes) ownManager() string {
	ranked := slices.SortedFunc(maps.Keys(c.managers), func(a, b string) int { return c.likeness(b) - c.likeness(a) })
	if len(ranked) == 0 || c.likeness(ranked[0]) == 0 || len(ranked) > 1 && c.likeness(ranked[0]) == c.likeness(ranked[1]) {
		return ""
	}
	return ranked[0]
}

// isOwn allows for an operator that writes its status under another name than the rest, unless it also does under that.
func (c *changes) isOwn(manager string) bool {
	own := c.ownManager()
	return c.likeness(manager) > 1 || c.writesStatus[manager] && (manager == own || !c.writesStatus[own])
}

// A suspect is one explanation. Those of a lower rank explain those of a higher: a fight
// makes the operator write its status, and its write to a Deployment makes that one's status change.
type suspect struct {
	model.LoopCause
	rank, sure int
}

func (c *changes) cause() model.LoopCause {
	var suspects []suspect
	most := 0
	for _, h := range c.changing {
		if h.recreated >= minRepeats {
			suspects = append(suspects, suspect{h.describe(model.LoopRecreated), 1, h.recreated})
		}
		for w, t := range h.tallies {
			if t.writes >= minRepeats {
				suspects, most = append(suspects, c.suspect(h, w, t)), max(most, t.sure)
			}
		}
	}
	// One that writes far more seldom than another does not set the pace.
	suspects = slices.DeleteFunc(suspects, func(s suspect) bool { return 4*s.sure < most })
	cause := model.LoopCause{Cause: model.LoopRequeue}
	if len(suspects) > 0 {
		cause = slices.MinFunc(suspects, func(a, b suspect) int {
			return cmp.Or(a.rank-b.rank, b.sure-a.sure, cmp.Compare(a.Manager, b.Manager))
		}).LoopCause
	}
	cause.Object, cause.Owned, cause.Operator = c.owner, max(0, len(c.objects)-1), c.ownManager()
	return cause
}

func (c *changes) suspect(h *history, w writer, t *tally) suspect {
	s := suspect{LoopCause: h.describe(model.LoopOtherWrite), sure: t.sure}
	s.Manager, s.Fields = w.manager, mostFrequent(t.fields, minRepeats)
	opponents := mostFrequent(t.taken, minRepeats)
	switch {
	case len(opponents) > 0:
		s.Cause, s.Opponent = model.LoopFight, opponents[0]
		if c.likeness(s.Manager) > c.likeness(s.Opponent) || s.Manager == "" && !c.isOwn(s.Opponent) {
			s.Manager, s.Opponent = s.Opponent, s.Manager
		}
		return s
	case c.isOwn(w.manager) && w.subresource == "":
		s.Cause, s.rank = model.LoopOwnWrite, 3
	case c.isOwn(w.manager):
		s.Cause, s.rank = model.LoopOwnWrite, 4
	case w.subresource != "status" || h.UID == c.owner.UID:
		s.rank = 2
	default:
		s.rank = 5
	}
	if len(s.Fields) == 0 { // it changed the values of some that it had
		s.Fields = h.owners[w].shortList()
	}
	return s
}

func (h *history) describe(cause string) model.LoopCause {
	return model.LoopCause{Cause: cause, Seconds: h.stream.lasted.Seconds(), Changed: h.Object, Writes: h.writes, Generations: h.generations}
}

// mostFrequent returns the first few keys that were counted at least so often.
func mostFrequent(counts map[string]int, least int) []string {
	keys := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	keys = slices.DeleteFunc(keys, func(key string) bool { return counts[key] < least })
	return keys[:min(len(keys), maxFields)]
}
