// Package incident tells an operator's deaths and their causes.
//
// The evidence of one death comes from up to five sources, in any order, and
// each can be missing, late or wrong. A Tracker files each piece under the death
// that it belongs to, and judges that death anew from all that it then holds.
package incident

import (
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

const (
	// sameMoment is how far apart two sources can put one death.
	sameMoment = 5 * time.Second
	// shutdownTime covers controller-runtime's and Kubernetes' default grace periods.
	shutdownTime = 35 * time.Second
	// backOffMemory is how long kubelet holds a crash against a container.
	backOffMemory = 10 * time.Minute
	// maxDeaths is how many deaths can still receive evidence.
	maxDeaths = 3
)

// A Tracker turns evidence into incidents. It has no clock and no goroutine:
// each Usage is its tick, and one goroutine must make all calls.
type Tracker struct {
	emit model.Emit
	// began is the start of the first Usage. Deaths before it are not ours to tell.
	began time.Time
	watch watch
	life  life
	// deaths is oldest first.
	deaths []*death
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
	// deleting is set once the pod is known to be going; closed, once that has been told.
	deleting, closed bool
	message          message
}

// A life is what is known of the operator that runs now.
type life struct {
	started time.Time
	// lostChild is set once a child has been OOM-killed, after which kubelet mislabels any exit.
	lostChild bool
}

// New returns a Tracker that emits its incidents.
func New(emit model.Emit) *Tracker {
	return &Tracker{emit: emit, watch: watch{inFlight: map[string]attribute.Reconcile{}}}
}

// Observe takes in a batch.
func (t *Tracker) Observe(b model.Batch) {
	if t.closed {
		return
	}
	t.watch.observe(b)
	for _, d := range t.deaths {
		if !d.settled {
			d.scene.catchUp(b)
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
func (t *Tracker) Peak(table model.ProcessTable, c *model.Container) { t.watch.consider(table, c) }

// OOMKill says that the cgroup's counter rose by n.
func (t *Tracker) OOMKill(at time.Time, n int) {
	if t.closed || n <= 0 {
		return
	}
	if d := t.last(); d != nil && d.exited && !d.restarted && near(at, d.at, sameMoment) {
		d.kills += n
		t.publish(d)
		return
	}
	if t.kills == nil {
		t.kills = &kills{scene: t.watch.scene(at)}
	}
	t.kills.count += n
	t.kills.last = at
}

// Exited says that the operator's process has ended. How is known only to its parent.
func (t *Tracker) Exited(at time.Time, how *collect.Termination) {
	if t.closed {
		return
	}
	if d := t.last(); d != nil && d.exited && !d.seen && !d.restarted && near(at, d.at, sameMoment) {
		d.seen = true // pod status was quicker
		return
	}
	d := t.die(at)
	d.seen, d.how = true, how
	t.publish(d)
}

// PodStatus gives the newest container that has ended. It can repeat, or predate the sidecar.
func (t *Tracker) PodStatus(last collect.Termination) {
	if t.closed || last.Finished.Equal(t.status.Finished) && last.Started.Equal(t.status.Started) {
		return
	}
	d := t.match(last)
	switch {
	case d != nil:
	case t.began.IsZero() || last.Finished.Before(t.began.Truncate(time.Second)):
		return
	case t.life.started.After(last.Finished.Add(time.Second)):
		// It came and went unseen, and all that is in sight belongs to its successor.
		d = t.open(last.Finished, scene{at: last.Finished})
		d.exited, d.restarted = true, true
	default:
		d = t.die(last.Finished)
	}
	t.status, d.how = last, &last
	t.publish(d)
}

// Deleting says that pod status shows the pod as being deleted. It can repeat.
func (t *Tracker) Deleting(at time.Time) {
	if t.closed || t.deleting {
		return
	}
	t.deleting = true
	if d := t.last(); d != nil && d.exited && t.explainedByShutdown(d, at) {
		d.terminating = true
		t.publish(d)
	}
}

// Terminating says that the sidecar got SIGTERM in a pod. It settles
// everything, and returns the termination message.
func (t *Tracker) Terminating(at time.Time) string {
	if t.closed {
		return t.message.String()
	}
	t.settleKills()
	d := t.last()
	if d == nil || !t.explainedByShutdown(d, at) {
		t.Settle()
		d = t.open(at, t.watch.scene(at))
	}
	d.terminating = true
	t.settle(d)
	t.Settle()
	t.closed = true
	return t.message.String()
}

// Settle stops waiting for evidence, as when the profiler is about to exit.
func (t *Tracker) Settle() {
	t.settleKills()
	for _, d := range t.deaths {
		if !d.settled {
			t.settle(d)
		}
	}
}

// explainedByShutdown reports whether the pod's termination, learnt of now, is the end of the same story as d.
func (t *Tracker) explainedByShutdown(d *death, now time.Time) bool {
	switch {
	case d.restarted:
		return false
	case d.terminating || !d.settled:
		return true
	}
	// Kubelet restarts a container at once after its first crash. If it has not,
	// the pod was going, and other containers kept the sidecar's SIGTERM waiting.
	return d.exited && !d.repeat && d.leaseLost.IsZero() && d.mayBeGraceful() && near(now, d.at, shutdownTime)
}

func (t *Tracker) started(at time.Time) {
	t.life = life{started: at}
	for _, d := range t.deaths {
		d.restarted = d.restarted || d.exited
	}
}

func (t *Tracker) lostLease(at time.Time) {
	// Several lines tell of one loss, and they can be read after the exit that they led to.
	if d := t.last(); d != nil && (d.awaitsExit(at) || d.exited && t.saidBefore(d, at)) {
		if d.leaseLost.IsZero() {
			d.leaseLost = at
			t.publish(d)
		}
		return
	}
	// A line from before the sidecar began is history, and a manager that is told to stop also lets go of its lease.
	if t.deleting || t.began.IsZero() || at.Before(t.began) {
		return
	}
	d := t.open(at, t.watch.scene(at))
	d.leaseLost = at
	t.publish(d)
}

// saidBefore reports whether a line with the given time was the last words of d's operator.
func (t *Tracker) saidBefore(d *death, at time.Time) bool {
	if d.restarted && at.After(t.life.started) {
		return false
	}
	return at.After(d.at.Add(-shutdownTime)) && at.Before(d.at.Add(sameMoment))
}

// die notes an exit, and hands the life that it ends to its death.
func (t *Tracker) die(at time.Time) *death {
	s, d := t.watch.scene(at), t.last()
	if t.kills != nil && !near(at, t.kills.last, t.kills.patience()) {
		t.settleKills()
	}
	if d == nil || !d.awaitsExit(at) {
		d = t.open(at, s)
	}
	d.at, d.scene, d.exited, d.life, d.terminating = at, s, true, t.life, t.deleting
	if t.kills != nil {
		d.kills, d.scene.peak = t.kills.count, t.kills.scene.peak
	}
	t.kills, t.episode, t.life = nil, nil, life{}
	t.watch.forgetOperator(at)
	return d
}

func (t *Tracker) open(at time.Time, s scene) *death {
	d := &death{id: newID(), at: at, scene: s}
	if previous := t.last(); previous != nil {
		d.repeat = near(at, previous.at, backOffMemory)
	}
	if len(t.deaths) == maxDeaths {
		if oldest := t.deaths[0]; !oldest.settled {
			t.settle(oldest)
		}
		t.deaths = slices.Delete(t.deaths, 0, 1)
	}
	t.deaths = append(t.deaths, d)
	return d
}

// match finds the exit that a container's termination tells of. Kubelet's times are cut to whole seconds.
func (t *Tracker) match(how collect.Termination) (best *death) {
	end := how.Finished.Add(time.Second / 2)
	for _, d := range t.deaths {
		fits := d.exited && d.how == nil && !d.at.Before(how.Started) && d.at.Before(end.Add(sameMoment))
		if fits && (best == nil || d.at.Sub(end).Abs() < best.at.Sub(end).Abs()) {
			best = d
		}
	}
	return best
}

func (t *Tracker) last() *death {
	if len(t.deaths) == 0 {
		return nil
	}
	return t.deaths[len(t.deaths)-1]
}

func (t *Tracker) tick(now time.Time) {
	if t.kills != nil && !near(now, t.kills.scene.at, t.kills.patience()) {
		t.settleKills()
	}
	for _, d := range t.deaths {
		if !d.settled && !near(now, d.at, d.patience()) {
			t.settle(d)
		}
	}
}

func (t *Tracker) publish(d *death) { t.tell(t.judge(d)) }

func (t *Tracker) settle(d *death) {
	if d.killedChildOnly() && !d.settled {
		t.tell(newEpisode(kills{count: d.kills, scene: d.scene}).incident(true))
	}
	incident := t.judge(d)
	incident.Settled, d.settled = !d.settled, true
	t.tell(incident)
}

func (t *Tracker) settleKills() {
	if t.kills == nil {
		return
	}
	first := t.episode == nil || !t.episode.add(*t.kills)
	if first {
		t.episode = newEpisode(*t.kills)
	}
	t.kills, t.life.lostChild = nil, true
	t.tell(t.episode.incident(first))
}

func (t *Tracker) tell(incident model.Incident) {
	t.message.add(incident)
	t.emit(model.Batch{Incidents: []model.Incident{incident}})
}

// near does not mind which time is first, so that a clock that is set back ends a wait.
func near(a, b time.Time, within time.Duration) bool { return a.Sub(b).Abs() < within }
