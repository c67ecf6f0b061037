package attribute

import (
	"hash/fnv"
	"time"
)

// A uidCache remembers which object each UID is. It holds two generations, and drops the older when the newer is full.
type uidCache struct {
	newer, older map[string]*naming
	// reconciled holds hashes of the objects created after since that have had a reconcile.
	reconciled map[uint64]struct{}
	since      time.Time
}

// A naming is what is known of one UID.
type naming struct {
	Object
	// guessed is set where it comes from the workspace, whose resource type stands in for the kind.
	guessed bool
	// workspace is the directory that may name it. It was last asked for at read, and the API server at lookedUp.
	workspace      string
	read, lookedUp time.Time
}

const (
	namesPerGeneration = 5000
	maxReconciled      = 50000
)

func newUIDCache(start time.Time) uidCache {
	return uidCache{newer: map[string]*naming{}, reconciled: map[uint64]struct{}{}, since: start.Truncate(time.Second)}
}

func (n *uidCache) get(uid string) (*naming, bool) {
	known, ok := n.newer[uid]
	if !ok {
		if known, ok = n.older[uid]; ok {
			n.put(known)
		}
	}
	return known, ok
}

func (n *uidCache) put(known *naming) {
	if len(n.newer) >= namesPerGeneration {
		n.newer, n.older = map[string]*naming{}, n.newer
	}
	n.newer[known.UID] = known
}

// firstReconcile reports whether an object is new and has not been asked about before.
func (n *uidCache) firstReconcile(uid string, created, now time.Time) bool {
	if uid == "" || created.Before(n.since) {
		return false
	}
	hash := fnv.New64a()
	hash.Write([]byte(uid))
	if _, done := n.reconciled[hash.Sum64()]; done {
		return false
	}
	if len(n.reconciled) >= maxReconciled {
		clear(n.reconciled)
		n.since = now
	}
	n.reconciled[hash.Sum64()] = struct{}{}
	return true
}

// nameOf returns what is known of a command's UID, which may be nothing more.
func (e *Engine) nameOf(cmd Command) *naming {
	known, ok := e.names.get(cmd.UID)
	if !ok {
		known = &naming{Object: Object{UID: cmd.UID}}
		e.names.put(known)
	}
	if known.Name == "" && cmd.Tool == toolTerraform {
		known.workspace = cmd.workspace
	}
	return known
}

// Name tells the engine which object has a UID, in answer to a NeedName.
func (e *Engine) Name(o Object) { e.learnName(o, false) }

func (e *Engine) learnName(o Object, guessed bool) {
	known, ok := e.names.get(o.UID)
	if !ok {
		e.names.put(&naming{Object: o, guessed: guessed})
		return
	}
	if known.Name != "" && (guessed || !known.guessed) {
		return
	}
	if known.Name == "" {
		e.report.Names = append(e.report.Names, o)
	}
	earlierKey := known.key()
	*known = naming{Object: o, guessed: guessed}
	for _, r := range e.runs.byObject[earlierKey] {
		if !r.gone() && r.UID == o.UID && (r.Name == "" || r.guessed) {
			e.nameRun(r, known)
		}
	}
}

// nameRun names a run that was known by UID alone, and joins it to the one that the logs opened for the same work.
func (e *Engine) nameRun(r *run, known *naming) {
	earlierKey := r.key()
	r.Object, r.guessed, r.changed = known.Object, known.guessed, true
	logged := e.runs.newest(r.Object, func(other *run) bool {
		return other != r && other.startLogged && r.isOf(other.Object, "") &&
			!other.Start.After(r.Start.Add(startBlur+logBlur)) && (other.open() || other.End.Add(logBlur).After(r.Start))
	})
	if logged == nil {
		if r.key() != earlierKey {
			e.runs.index(r)
		}
		return
	}
	logged.absorb(r)
	if r.reported {
		e.report.Withdrawn = append(e.report.Withdrawn, r.ID)
	}
}
