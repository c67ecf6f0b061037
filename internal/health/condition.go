package health

import (
	"fmt"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

const (
	// stableRun is how long a container must run for kubelet to forget its crashes.
	stableRun = 10 * time.Minute
	// minRecovery is the least that an operator must stay up to be out of a crash loop.
	minRecovery = time.Minute
	// sameExit is how far apart the sampler and kubelet can put one exit.
	sameExit = 5 * time.Second
)

// A Monitor follows the operator's exits and its leadership. The zero value is ready for use.
type Monitor struct {
	// seen is by the sampler, which misses a run of milliseconds; reported, by kubelet, which is late.
	seen, reported history
	deleting       bool
	lastIncident   model.Incident
	leader         *bool
	lease          string
}

// A history is what one source knows of the operator's runs.
type history struct {
	exits int
	// ended and lasted describe the last run that has ended.
	ended  time.Time
	lasted time.Duration
	// started is zero while none runs.
	started time.Time
}

// Observe takes in a batch.
func (m *Monitor) Observe(b model.Batch) {
	for _, s := range b.Signals {
		switch s.Type {
		case model.SignalOperatorStarted:
			m.seen.started = s.Time
		case model.SignalOperatorExited:
			m.seen = history{exits: m.seen.exits + 1, ended: s.Time, lasted: s.Time.Sub(m.seen.started)}
			m.leader = nil
		default:
		}
	}
	for _, i := range b.Incidents {
		if i.Reason != model.ReasonChildOOMKilled && !i.Time.Before(m.lastIncident.Time) {
			m.lastIncident = model.Incident{Time: i.Time, Summary: i.Summary}
		}
	}
	if b.Metrics != nil && b.Metrics.Leader != nil {
		m.leader, m.lease = b.Metrics.Leader, b.Metrics.Lease
	}
}

// SetLeader takes in what the operator's log or stacks show of its leadership. The latest evidence stands.
func (m *Monitor) SetLeader(leads bool) { m.leader = &leads }

// SetContainer takes in the pod's status.
func (m *Monitor) SetContainer(restarts int, state collect.ContainerState) {
	m.reported, m.deleting = history{exits: restarts}, state.Deleting
	if state.Running {
		m.reported.started = state.Started
	}
	if last := state.Last; last != nil {
		m.reported.ended, m.reported.lasted = last.Finished, last.Finished.Sub(last.Started)
		if last.Started.Unix() <= 0 { // it could not be started
			m.reported.lasted = 0
		}
		if !state.Running {
			m.reported.exits++
		}
	}
}

// history joins the two sources.
func (m *Monitor) history() history {
	h := m.seen
	if m.reported.ended.After(h.ended.Add(sameExit)) {
		h.ended, h.lasted = m.reported.ended, m.reported.lasted
	}
	// Kubelet can still show as running the container whose exit was seen.
	if h.started.IsZero() && m.reported.started.After(m.seen.ended) {
		h.started = m.reported.started
	}
	h.exits = max(h.exits, m.reported.exits)
	return h
}

// Describe fills in the operator's condition and leadership. The words change only when those do.
func (m *Monitor) Describe(o *model.Operator, now time.Time) {
	o.Leader, o.Lease = m.leader, m.lease
	h := m.history()
	recovered := !h.started.IsZero() && now.Sub(h.started) >= min(max(2*h.lasted, minRecovery), stableRun)
	switch {
	// A short run that was itself a restart makes two exits in a few minutes.
	case h.exits >= 2 && !h.ended.IsZero() && h.lasted < stableRun && !recovered && !m.deleting:
		lasted := "a second or less" // kubelet's times are whole seconds
		if h.lasted > time.Second {
			lasted = human.Duration(h.lasted.Round(time.Second))
		}
		o.Condition = model.ConditionCrashLoop
		o.ConditionSummary = fmt.Sprintf("The operator is in a crash loop: it has exited %d times, most recently after running for %s.%s", h.exits, lasted, m.cause(h))
	case h.started.IsZero() && !h.ended.IsZero():
		o.Condition, o.ConditionSummary = model.ConditionDown, "The operator is not running."+m.cause(h)
	case m.leader != nil && !*m.leader:
		o.Condition = model.ConditionStandby
		o.ConditionSummary = fmt.Sprintf("This replica is on standby: it waits for %s, and reconciles nothing until it leads. Look at the leader's pod; `kubectl get lease` names it.",
			strings.TrimSpace("the leader lease "+m.lease))
	default:
		o.Condition, o.ConditionSummary = "", ""
	}
}

// cause is the incident of the last exit, as a sentence to append.
func (m *Monitor) cause(h history) string {
	if m.lastIncident.Time.Before(h.ended.Add(-sameExit)) {
		return ""
	}
	return " " + m.lastIncident.Summary + "."
}
