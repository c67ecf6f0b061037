// Package incident finds an operator's terminations and their causes.
//
// The evidence of one termination comes from up to five sources, in any order, and
// each can be missing, late or wrong. A Tracker files each piece under the termination
// that it belongs to, and judges that termination anew from all that it then holds.
package incident

import (
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

const (
	// sameMoment is how far apart two sources can put one termination.
	sameMoment = 5 * time.Second
	// shutdownTime covers controller-runtime's and Kubernetes' default grace periods.
	shutdownTime = 35 * time.Second
	// backOffMemory is how long kubelet holds a crash against a container.
	backOffMemory = 10 * time.Minute
	// maxTerminations is how many terminations can still receive evidence.
	maxTerminations = 3
)

// A Tracker turns evidence into incidents. It has no clock and no goroutine:
// each Usage is its tick, and one goroutine must make all calls.
type Tracker struct {
	emit model.Emit
	// began is the start of the first Usage. Terminations before it were an earlier sidecar's to report.
	began    time.Time
	history  history
	instance instance
	// terminations is oldest first.
	terminations []*termination
	// kills are OOM kills whose victim may yet prove to be the operator.
	kills *kills
	// episode is the incident that further kills of children are added to.
	episode *episode
	// clues are the newest signals that can explain an exit, oldest first.
	clues []model.Signal
	// webhook is set once the operator has been seen to serve one.
	webhook bool
	// status is the last termination that pod status gave.
	status collect.Termination
	// deleting is set once the pod is known to be going; closed, once that has been reported.
	deleting, closed bool
	disruption       string
	message          message
}

// An instance is what is known of the operator process that runs now.
type instance struct {
	started time.Time
	// lostChild is set once a child has been OOM-killed, after which kubelet mislabels any exit.
	lostChild bool
}

// New returns a Tracker that emits its incidents.
func New(emit model.Emit) *Tracker {
	return &Tracker{emit: emit, history: history{inFlight: map[string]attribute.Reconcile{}}}
}

// Observe takes in a batch.
func (t *Tracker) Observe(b model.Batch) {
	if t.closed {
		return
	}
	t.history.observe(b)
	for _, end := range t.terminations {
		if !end.settled {
			end.snapshot.catchUp(b)
		}
	}
	for _, s := range b.Signals {
		switch s.Type {
		case model.SignalOperatorStarted:
			t.started(s.Time)
		case model.SignalLeaderLost:
			t.lostLease(s.Time)
		case model.SignalFatal, model.SignalError:
			t.addClue(s)
		case model.SignalWebhookServing:
			t.webhook = true
		default:
		}
	}
	t.webhook = t.webhook || b.Metrics != nil && b.Metrics.Webhook
	if u := b.Usage; u != nil {
		if t.began.IsZero() {
			t.began = u.Time.Add(-time.Duration(u.Seconds * float64(time.Second)))
		}
		t.tick(u.Time)
	}
}

// Peak takes in a scan made between batches, at a new high of memory.
func (t *Tracker) Peak(table model.ProcessTable, c *model.Container) { t.history.consider(table, c) }

// OOMKill says that the cgroup's counter rose by n.
func (t *Tracker) OOMKill(at time.Time, n int) {
	if t.closed || n <= 0 {
		return
	}
	if end := t.last(); end != nil && end.exited && !end.restarted && (near(at, end.at, sameMoment) || end.groupKilled()) {
		end.kills += n
		t.publish(end)
		return
	}
	if t.kills == nil {
		t.kills = &kills{snapshot: t.history.snapshot(at)}
	}
	t.kills.count += n
	t.kills.last = at
}

// Exited says that the operator's process has ended. How is known only to its parent.
func (t *Tracker) Exited(at time.Time, how *collect.Termination) {
	if t.closed {
		return
	}
	if end := t.last(); end != nil && end.exited && !end.seen && !end.restarted && (near(at, end.at, sameMoment) || end.groupKilled()) {
		end.seen = true // pod status, or the OOM counter, was quicker
		return
	}
	end := t.noteExit(at)
	end.seen, end.how = true, how
	t.publish(end)
}

// PodStatus gives the newest container that has ended. It can repeat, or predate the sidecar.
func (t *Tracker) PodStatus(last collect.Termination) {
	if t.closed || last.Finished.Equal(t.status.Finished) && last.Started.Equal(t.status.Started) {
		return
	}
	end := t.match(last)
	switch {
	case end != nil:
	case t.began.IsZero() || last.Finished.Before(t.began.Truncate(time.Second)):
		return
	case t.instance.started.After(last.Finished.Add(time.Second)):
		// It came and went unseen, and all that has been recorded since belongs to its successor.
		end = t.open(last.Finished, snapshot{at: last.Finished})
		end.exited, end.restarted = true, true
	default:
		end = t.noteExit(last.Finished)
	}
	t.status, end.how = last, &last
	t.publish(end)
}

// Deleting says that pod status shows the pod as being deleted, with the reason of its DisruptionTarget condition if it has one. It can repeat.
func (t *Tracker) Deleting(at time.Time, disruption string) {
	if t.closed || t.deleting {
		return
	}
	t.deleting, t.disruption = true, disruption
	if end := t.last(); end != nil && end.exited && t.explainedByShutdown(end, at) {
		end.terminating = true
		t.publish(end)
	}
}

// Terminating says that the sidecar got SIGTERM in a pod. It settles
// everything, and returns the termination message.
func (t *Tracker) Terminating(at time.Time) string {
	if t.closed {
		return t.message.String()
	}
	t.settleKills()
	end := t.last()
	if end == nil || !t.explainedByShutdown(end, at) {
		t.Settle()
		end = t.open(at, t.history.snapshot(at))
	}
	end.terminating = true
	t.settle(end)
	t.Settle()
	t.closed = true
	return t.message.String()
}

// Settle stops waiting for evidence, as when the profiler is about to exit.
func (t *Tracker) Settle() {
	t.settleKills()
	for _, end := range t.terminations {
		if !end.settled {
			t.settle(end)
		}
	}
}

// explainedByShutdown reports whether the pod's termination, learnt of now, is the end of the same story as end.
func (t *Tracker) explainedByShutdown(end *termination, now time.Time) bool {
	switch {
	case end.restarted:
		return false
	case end.terminating || !end.settled:
		return true
	}
	// Kubelet restarts a container at once after its first crash. If it has not,
	// the pod was going, and other containers kept the sidecar's SIGTERM waiting.
	return end.exited && !end.repeat && end.leaseLost.IsZero() && end.mayBeGraceful() && near(now, end.at, shutdownTime)
}

func (t *Tracker) started(at time.Time) {
	t.instance = instance{started: at}
	for _, end := range t.terminations {
		end.restarted = end.restarted || end.exited
	}
}

func (t *Tracker) lostLease(at time.Time) {
	// Several lines report one loss, and they can be read after the exit that they led to.
	if end := t.last(); end != nil && (end.awaitsExit(at) || end.exited && t.loggedBefore(end, at)) {
		if end.leaseLost.IsZero() {
			end.leaseLost = at
			t.publish(end)
		}
		return
	}
	// A line from before the sidecar began is history, and a manager that is told to stop also lets go of its lease.
	if t.deleting || t.began.IsZero() || at.Before(t.began) {
		return
	}
	end := t.open(at, t.history.snapshot(at))
	end.leaseLost = at
	t.publish(end)
}

// loggedBefore reports whether a line with the given time was logged by end's operator as it ended.
func (t *Tracker) loggedBefore(end *termination, at time.Time) bool {
	if end.restarted && at.After(t.instance.started) {
		return false
	}
	return at.After(end.at.Add(-shutdownTime)) && at.Before(end.at.Add(sameMoment))
}

// noteExit moves what is known of the running operator to its termination.
func (t *Tracker) noteExit(at time.Time) *termination {
	s, end := t.history.snapshot(at), t.last()
	if t.kills != nil && !t.kills.snapshot.killsGroup() && !near(at, t.kills.last, t.kills.waitTime()) {
		t.settleKills()
	}
	if end == nil || !end.awaitsExit(at) {
		end = t.open(at, s)
	}
	end.at, end.snapshot, end.exited, end.instance, end.terminating = at, s, true, t.instance, t.deleting
	if t.kills != nil {
		end.kills, end.snapshot.peak = t.kills.count, t.kills.snapshot.peak
	}
	t.kills, t.episode, t.instance = nil, nil, instance{}
	t.history.forgetOperator(at)
	return end
}

func (t *Tracker) open(at time.Time, s snapshot) *termination {
	end := &termination{id: newID(), at: at, snapshot: s}
	if previous := t.last(); previous != nil {
		end.repeat = near(at, previous.at, backOffMemory)
	}
	if len(t.terminations) == maxTerminations {
		if oldest := t.terminations[0]; !oldest.settled {
			t.settle(oldest)
		}
		t.terminations = slices.Delete(t.terminations, 0, 1)
	}
	t.terminations = append(t.terminations, end)
	return end
}

// match finds the exit that a container's termination describes. Kubelet's times are cut to whole seconds.
func (t *Tracker) match(how collect.Termination) (best *termination) {
	finished := how.Finished.Add(time.Second / 2)
	for _, end := range t.terminations {
		fits := end.exited && end.how == nil && !end.at.Before(how.Started) && end.at.Before(finished.Add(sameMoment))
		if fits && (best == nil || end.at.Sub(finished).Abs() < best.at.Sub(finished).Abs()) {
			best = end
		}
	}
	return best
}

func (t *Tracker) last() *termination {
	if len(t.terminations) == 0 {
		return nil
	}
	return t.terminations[len(t.terminations)-1]
}

func (t *Tracker) tick(now time.Time) {
	if t.kills != nil && !near(now, t.kills.snapshot.at, t.kills.waitTime()) {
		t.settleKills()
	}
	for _, end := range t.terminations {
		if !end.settled && !near(now, end.at, end.waitTime()) {
			t.settle(end)
		}
	}
}

func (t *Tracker) publish(end *termination) { t.report(t.judge(end)) }

func (t *Tracker) settle(end *termination) {
	if end.killedChildOnly() && !end.settled {
		t.report(newEpisode(kills{count: end.kills, snapshot: end.snapshot}, model.ProcessTable{}).incident(true))
	}
	incident := t.judge(end)
	incident.Settled, end.settled = !end.settled, true
	t.report(incident)
}

func (t *Tracker) settleKills() {
	if t.kills == nil {
		return
	}
	if t.kills.snapshot.killsGroup() { // the operator cannot have survived, however long its exit takes
		t.publish(t.noteExit(t.kills.last))
		return
	}
	first := t.episode == nil || !t.episode.add(*t.kills)
	if first {
		t.episode = newEpisode(*t.kills, t.history.table)
	}
	t.kills, t.instance.lostChild = nil, true
	t.report(t.episode.incident(first))
}

func (t *Tracker) report(incident model.Incident) {
	t.message.add(incident)
	t.emit(model.Batch{Incidents: []model.Incident{incident}})
}

// near does not mind which time is first, so that a clock that is set back ends a wait.
func near(a, b time.Time, within time.Duration) bool { return a.Sub(b).Abs() < within }
