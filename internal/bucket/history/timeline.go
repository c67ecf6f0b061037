package history

import (
	"cmp"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/bucket"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

// A session is one run of a sidecar.
type session struct {
	pod string
	// status is the last that it uploaded.
	status model.Status
	// objects are oldest first.
	objects map[bucket.Kind][]*object
	// shownUntil is the end of its last span, or zero if it has none.
	shownUntil time.Time
}

// sessionsOf sorts the objects into sessions, which it returns in the order that they started.
func sessionsOf(objects []*object) (sessions []*session) {
	type id struct {
		pod     string
		started int64
	}
	byID := map[id]*session{}
	slices.SortStableFunc(objects, func(a, b *object) int { return a.header.Status.Time.Compare(b.header.Status.Time) })
	for _, o := range objects {
		if o.damage != nil || o.key.Kind == bucket.KindProfile || o.key.Kind == bucket.KindEviction {
			continue
		}
		id := id{o.key.Pod, o.header.Status.Started.UnixNano()}
		if byID[id] == nil {
			byID[id] = &session{pod: o.key.Pod, objects: map[bucket.Kind][]*object{}}
			sessions = append(sessions, byID[id])
		}
		o.session = byID[id]
		o.session.status = o.header.Status
		o.session.objects[o.key.Kind] = append(o.session.objects[o.key.Kind], o)
	}
	slices.SortStableFunc(sessions, func(a, b *session) int { return a.status.Started.Compare(b.status.Started) })
	return sessions
}

// A span is the time after from and up to to, for which one object of history is shown.
type span struct {
	from, to time.Time
	*object
}

// A timeline says whose records are shown at each moment. Its spans are in order, and do not overlap.
type timeline []span

// newTimeline shows the leader. Among equals it stays with a pod while that lasts, and otherwise takes the oldest.
func newTimeline(history []*object) (t timeline, overlap time.Duration) {
	var edges []time.Time
	for _, o := range history {
		edges = append(edges, o.header.From, o.header.To)
	}
	slices.SortFunc(edges, time.Time.Compare)
	edges = slices.CompactFunc(edges, time.Time.Equal)
	coming := slices.SortedStableFunc(slices.Values(history), func(a, b *object) int { return a.header.From.Compare(b.header.From) })

	var covering []*object
	var shown *session
	for i := 1; i < len(edges); i++ {
		from, to := edges[i-1], edges[i]
		for ; len(coming) > 0 && !coming[0].header.From.After(from); coming = coming[1:] {
			covering = append(covering, coming[0])
		}
		if covering = slices.DeleteFunc(covering, func(o *object) bool { return !o.header.To.After(from) }); len(covering) == 0 {
			continue
		}
		best := slices.MaxFunc(covering, func(a, b *object) int {
			return cmp.Or(cmp.Compare(a.claim(shown), b.claim(shown)), b.session.status.Started.Compare(a.session.status.Started))
		})
		if len(covering) > 1 {
			overlap += to.Sub(from)
		}
		shown, best.session.shownUntil = best.session, to
		if n := len(t); n > 0 && t[n-1].object == best {
			t[n-1].to = to
		} else {
			t = append(t, span{from, to, best})
		}
	}
	return t, overlap
}

// claim ranks an object by the status at its end, which makes up for the seconds that it takes to notice a new leader.
func (o *object) claim(shown *session) (rank int) {
	switch operator := o.header.Status.Operator; {
	case operator.Leader != nil && *operator.Leader:
		rank = 4
	case operator.Leader == nil && operator.Condition != model.ConditionStandby:
		rank = 2
	}
	if o.session == shown {
		rank++
	}
	return rank
}

// hides reports whether another session's records are shown at that time.
func (t timeline) hides(s *session, at time.Time) bool {
	i, _ := slices.BinarySearchFunc(t, at, func(s span, at time.Time) int { return s.to.Compare(at) })
	return i < len(t) && t[i].from.Before(at) && t[i].session != s
}

// takeovers mark the moments from which a pod is shown whose operator was already running.
// Without them, the step from one process's figures to another's would pass for growth.
func (t timeline) takeovers() (signals []model.Signal) {
	for i := 1; i < len(t); i++ {
		before, now := t[i-1], t[i]
		started := now.header.Status.Operator.Started
		if before.session != now.session && !started.IsZero() && started.Before(before.to) && !started.Equal(before.header.Status.Operator.Started) {
			signals = append(signals, model.Signal{Time: now.from, Type: model.SignalOperatorStarted, Summary: "From here on, the history is that of pod " + now.session.pod + "."})
		}
	}
	return signals
}

// pods joins the spans of each stretch for which one pod is shown.
func (t timeline) pods() (pods []model.PodSpan) {
	for i, s := range t {
		if i > 0 && t[i-1].session.pod == s.session.pod && t[i-1].session.status.Pod.UID == s.session.status.Pod.UID {
			pods[len(pods)-1].To = s.to
		} else {
			pods = append(pods, model.PodSpan{Name: s.session.pod, Node: s.session.status.Pod.Node, From: s.from, To: s.to})
		}
	}
	return pods
}
