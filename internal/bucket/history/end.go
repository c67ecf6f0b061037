package history

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/bucket"
	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/incident"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

const (
	// silence is how long after its last upload a pod has vanished.
	silence = 2 * time.Minute
	// evictionTime covers the grace period of a soft eviction, and the seconds by which a pod's status trails a hard one.
	evictionTime = 35 * time.Second
	// replayed is the history before a pod's end that its incident is made from.
	replayed = 30 * time.Minute
)

// A pod is all the sessions of one. A StatefulSet gives the same name to several.
type pod struct {
	name, uid string
	// sessions are oldest first. There are none if only the pod's eviction is left.
	sessions []*session
	eviction *model.Eviction
}

func (m *merger) pods() (pods []*pod) {
	byName := map[string][]*pod{}
	find := func(name, uid string) *pod {
		for _, p := range slices.Backward(byName[name]) {
			if p.uid == uid || p.uid == "" && p.eviction == nil {
				return p
			}
		}
		p := &pod{name: name, uid: uid}
		pods, byName[name] = append(pods, p), append(byName[name], p)
		return p
	}
	for _, s := range m.sessions {
		p := find(s.pod, s.status.Pod.UID)
		p.sessions = append(p.sessions, s)
	}
	for _, o := range m.ofKind(bucket.KindEviction) {
		for r := range o.records() {
			find(o.key.Pod, o.key.ID).eviction = r.Eviction
		}
	}
	return pods
}

// incidents returns those of all the pods, oldest first.
func (m *merger) incidents() (all []model.Incident) {
	for _, p := range m.pods() {
		for _, in := range p.incidents(m.Now) {
			if len(p.sessions) == 0 || p.sessions[0].inPod() {
				in.Pod = p.name
			}
			all = append(all, in)
		}
	}
	slices.SortStableFunc(all, byTime)
	return all
}

func byTime(a, b model.Incident) int { return a.Time.Compare(b.Time) }

// incidents returns those that the pod uploaded, completed by what is known of its end.
func (p *pod) incidents(now time.Time) (incidents []model.Incident) {
	for _, s := range p.sessions {
		for _, o := range s.objects[bucket.KindIncident] {
			for r := range o.records() {
				incidents = append(incidents, r.Incidents...)
			}
		}
	}
	slices.SortStableFunc(incidents, byTime)
	last := len(incidents) - 1
	switch {
	case p.eviction != nil && last >= 0 && endsWith(incidents[last], p.eviction):
		incidents[last] = incident.Evicted(incidents[last], *p.eviction)
	case p.eviction != nil:
		end := p.reconstruct()
		if gap := p.eviction.Time.Sub(end.Time); !end.Time.IsZero() {
			end.Evidence = append(end.Evidence, "The sidecar left no record of the end. These figures are from its last upload, "+human.Duration(max(gap, 0))+" earlier.")
		}
		end.Time = slices.MaxFunc([]time.Time{end.Time, p.eviction.Time}, time.Time.Compare)
		incidents = append(incidents, incident.Evicted(end, *p.eviction))
	case len(p.sessions) > 0 && p.sessions[len(p.sessions)-1].vanished(now):
		incidents = append(incidents, incident.Vanished(p.reconstruct()))
	}
	return incidents
}

// endsWith reports whether an incident is the eviction as the sidecar saw it, which may be no more than a SIGKILL.
func endsWith(in model.Incident, e *model.Eviction) bool {
	gap := in.Time.Sub(e.Time)
	if in.Reason == model.ReasonPodTerminated {
		return gap > -evictionTime
	}
	return gap.Abs() < evictionTime && (in.Reason == model.ReasonExited || in.Reason == model.ReasonOOMKilled && in.Probable)
}

func (s *session) inPod() bool { return s.status.Pod.Name != "" }

// vanished reports whether the uploads of a pod's sidecar stopped without its shutting down.
func (s *session) vanished(now time.Time) bool {
	terminated := slices.ContainsFunc(s.objects[bucket.KindHistory], func(o *object) bool { return o.header.Last })
	for _, o := range s.objects[bucket.KindIncident] {
		for r := range o.records() {
			terminated = terminated || slices.ContainsFunc(r.Incidents, func(in model.Incident) bool { return in.Reason == model.ReasonPodTerminated })
		}
	}
	// Once its history has expired, so has the mark of a shutdown.
	return s.inPod() && !terminated && len(s.objects[bucket.KindHistory]) > 0 && now.Sub(s.status.Time) > silence
}

// reconstruct returns the incident that the sidecar would have recorded, had it been stopped at its last upload.
// Its time is zero if no history is left.
func (p *pod) reconstruct() (end model.Incident) {
	if len(p.sessions) > 0 {
		end = p.sessions[len(p.sessions)-1].replayEnd()
	}
	end.ID = fmt.Sprintf("end-%08x", crc32.ChecksumIEEE([]byte(cmp.Or(p.uid, p.name))))
	return end
}

func (s *session) replayEnd() (end model.Incident) {
	history := s.objects[bucket.KindHistory]
	if len(history) == 0 {
		return end
	}
	last := history[len(history)-1].header.To
	tracker := incident.New(func(b model.Batch) {
		for _, in := range b.Incidents {
			if in.Reason == model.ReasonPodTerminated {
				end = in
			}
		}
	})
	tracker.Observe(model.Batch{Status: &s.status})
	for _, o := range s.objects[bucket.KindCapture] {
		if captures := o.captures(); len(captures) > 0 && !captures[0].Time.Before(s.status.Operator.Started) {
			tracker.Observe(model.Batch{Captures: captures})
		}
	}
	for _, o := range history {
		if last.Sub(o.header.To) < replayed && o.header.To.After(s.status.Operator.Started) {
			for r := range o.records() {
				r.Signals = nil // those of an earlier termination would claim this one
				tracker.Observe(r.Batch())
				if r.Processes != nil { // an object's last table comes after its last usage
					tracker.Peak(*r.Processes, nil)
				}
			}
		}
	}
	tracker.Terminating(last)
	return end
}
