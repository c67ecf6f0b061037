package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/bucket"
	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/store"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// The merged recording keeps all that it is given.
const anyAge, anySize = 100 * 365 * 24 * time.Hour, 1 << 40

// A merger replays objects into a recording, as if one sidecar had seen it all.
type merger struct {
	Options
	objects  []*object
	sessions []*session
	timeline timeline
	overlap  time.Duration
	writer   *store.Writer

	// running holds the reconciles whose end has not been read, each as it will stay if none comes.
	running map[string]attribute.Reconcile
	// findings are by session and ID.
	findings map[*session]map[string]model.Finding
	// dropped counts what the recording did not take, by cause.
	dropped map[string]int64
	// unwritable is set if the recording could not be kept on disk.
	unwritable error
}

func newMerger(o Options, objects []*object) (_ *merger, err error) {
	m := &merger{
		Options: o, objects: objects, sessions: sessionsOf(objects),
		running: map[string]attribute.Reconcile{}, findings: map[*session]map[string]model.Finding{}, dropped: map[string]int64{},
	}
	if len(m.sessions) == 0 {
		return nil, errors.New(cmp.Or(m.damage(), "the history there has expired"))
	}
	m.timeline, m.overlap = newTimeline(m.ofKind(bucket.KindHistory))
	m.writer, err = store.NewWriter(store.Options{Dir: o.Dir, MaxAge: anyAge, MaxSize: anySize, Emit: m.hearWriter})
	if err != nil {
		return nil, errors.Join(err, m.writer.Close())
	}
	return m, nil
}

func (m *merger) hearWriter(b model.Batch) {
	for cause, n := range b.Drops {
		m.dropped[cause] += n
	}
	for _, check := range b.Abilities {
		if !check.Working {
			m.unwritable = fmt.Errorf("the history does not fit in %s: make room, or set TMPDIR to another directory", m.Dir)
		}
	}
}

// ofKind returns the objects of a kind whose headers could be read.
func (m *merger) ofKind(kind bucket.Kind) []*object {
	return slices.DeleteFunc(slices.Clone(m.objects), func(o *object) bool {
		return o.key.Kind != kind || kind != bucket.KindProfile && o.header.Status.Started.IsZero()
	})
}

// write commits the batches.
func (m *merger) write(ctx context.Context, batches ...model.Batch) error {
	for _, b := range batches {
		m.writer.Observe(b)
	}
	err := m.writer.Flush(ctx)
	return cmp.Or(ctx.Err(), m.unwritable, err)
}

func (m *merger) run(ctx context.Context) error {
	// Incidents go first, since the store keeps every sample of the minutes before those that it knows.
	incidents := m.incidents()
	for _, in := range incidents {
		if err := m.write(ctx, model.Batch{Incidents: []model.Incident{in}}); err != nil {
			return err
		}
	}
	for _, o := range m.historyInOrder() {
		var batches []model.Batch
		for record := range o.records() {
			batches = append(batches, m.shown(o, record))
		}
		if err := m.write(ctx, batches...); err != nil {
			return err
		}
	}
	if err := m.writeCaptures(ctx, incidents); err != nil {
		return err
	}
	return m.writeEnds(ctx)
}

// historyInOrder sorts each object by the moment from which it is shown, or else by its start.
func (m *merger) historyInOrder() []*object {
	shownFrom := map[*object]time.Time{}
	for _, s := range slices.Backward(m.timeline) {
		shownFrom[s.object] = s.from
	}
	history := m.ofKind(bucket.KindHistory)
	slices.SortStableFunc(history, func(a, b *object) int {
		return cmp.Or(shownFrom[a], a.header.From).Compare(cmp.Or(shownFrom[b], b.header.From))
	})
	return history
}

// shown returns the part of a record that no other pod's hides. It keeps back findings, whose ends are not yet known.
func (m *merger) shown(o *object, r bucket.Record) model.Batch {
	hidden := func(at time.Time) bool { return m.timeline.hides(o.session, at) }
	b := model.Batch{
		Withdrawn: r.Withdrawn, Names: r.Names,
		Reconciles: slices.DeleteFunc(r.Reconciles, func(r attribute.Reconcile) bool { return hidden(r.Start) }),
		Signals:    slices.DeleteFunc(r.Signals, func(s model.Signal) bool { return hidden(s.Time) }),
		LoopCauses: slices.DeleteFunc(r.LoopCauses, func(c model.LoopCause) bool { return hidden(c.Time) }),
	}
	if r.Usage != nil && !hidden(r.Usage.Time) {
		b.Usage = r.Usage
	}
	if r.Processes != nil && !hidden(r.Processes.Time) {
		b.Processes = r.Processes
	}
	if r.Metrics != nil && !hidden(r.Metrics.Time) {
		b.Metrics = r.Metrics
	}
	if r.Caches != nil && !hidden(r.Caches.Time) {
		b.Caches = r.Caches
	}
	if r.Queues != nil && !hidden(r.Queues.Time) {
		b.Queues = r.Queues
	}
	m.trackRunning(o, b)
	for _, f := range r.Findings {
		if m.findings[o.session] == nil {
			m.findings[o.session] = map[string]model.Finding{}
		}
		m.findings[o.session][f.ID] = f
	}
	return b
}

// trackRunning relies on a sidecar's repeating a running reconcile in each object: it lasted until the last that has it.
func (m *merger) trackRunning(o *object, b model.Batch) {
	for _, r := range b.Reconciles {
		if delete(m.running, r.ID); r.Result == attribute.ResultRunning {
			r.Result, r.End = attribute.ResultUnknown, slices.MaxFunc([]time.Time{r.Start, o.header.To}, time.Time.Compare)
			m.running[r.ID] = r
		}
	}
	for _, id := range b.Withdrawn {
		delete(m.running, id)
	}
}

// writeCaptures keeps those that are shown, those of incidents, and the baselines that they may be compared with.
func (m *merger) writeCaptures(ctx context.Context, incidents []model.Incident) error {
	profiles, cited := map[string]string{}, map[string]bool{}
	for _, o := range m.ofKind(bucket.KindProfile) {
		profiles[o.key.ID] = o.path
	}
	for _, in := range incidents {
		for _, id := range in.Captures {
			cited[id] = true
		}
	}
	for _, o := range m.ofKind(bucket.KindCapture) {
		for _, c := range o.captures() {
			baseline := c.Trigger == model.TriggerBaseline && !o.session.shownUntil.IsZero()
			if m.timeline.hides(o.session, c.Time) && !cited[c.ID] && !baseline {
				continue
			}
			if c.Data, _ = os.ReadFile(profiles[c.ID]); c.Data == nil && c.State == model.CaptureDone {
				c.State, c.Error = model.CaptureFailed, "its profile is not in the bucket"
			}
			if err := m.write(ctx, model.Batch{Captures: []model.Capture{c}}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *object) captures() (captures []model.Capture) {
	for r := range o.records() {
		captures = append(captures, r.Captures...)
	}
	return captures
}

// writeEnds closes what each session left open, and records its status. The last of those stands for the whole.
func (m *merger) writeEnds(ctx context.Context) error {
	for some := range slices.Chunk(slices.Collect(maps.Values(m.running)), 100) {
		if err := m.write(ctx, model.Batch{Reconciles: some}); err != nil {
			return err
		}
	}
	sessions := slices.SortedStableFunc(slices.Values(m.sessions), func(a, b *session) int { return a.shownUntil.Compare(b.shownUntil) })
	sessions[len(sessions)-1].status.Pods = m.timeline.pods()
	for i, s := range sessions {
		if i > 0 && s.status.Operator.PID == 0 { // it ended before its operator started
			s.status.Operator.Identity = sessions[i-1].status.Operator.Identity
		}
		b := model.Batch{Status: &s.status}
		for _, f := range m.findings[s] {
			if i < len(sessions)-1 && (f.Cleared.IsZero() || f.Cleared.After(s.shownUntil)) {
				f.Cleared = s.shownUntil
			}
			if !f.Raised.After(s.shownUntil) || i == len(sessions)-1 {
				b.Findings = append(b.Findings, f)
			}
		}
		if err := m.write(ctx, b); err != nil {
			return err
		}
	}
	return m.write(ctx, model.Batch{Signals: m.timeline.takeovers()})
}

// explain says what the recording is made of, and what it lacks.
func (m *merger) explain() {
	pods := m.pods()
	if len(pods) > 1 {
		m.Note(fmt.Sprintf("this is the history of %d pods, one after the other", len(pods)))
	}
	if m.overlap >= time.Minute {
		last := m.sessions[len(m.sessions)-1]
		m.Note(fmt.Sprintf("replicas ran side by side for %s, of which the leader or else the oldest is shown; for one pod, add its name as in %q",
			human.Duration(m.overlap), bucket.URL{Bucket: m.URL.Bucket, Prefix: m.objects[0].key.Workload + "/" + last.pod}))
	}
	if damage := m.damage(); damage != "" {
		m.Note(damage)
	}
	for _, cause := range slices.Sorted(maps.Keys(m.dropped)) {
		m.Note(fmt.Sprintf("the recording leaves out %s (%s)", human.Count(m.dropped[cause], "record"), cause))
	}
}

// damage describes the objects that could not be read, or is empty.
func (m *merger) damage() string {
	damaged := slices.DeleteFunc(slices.Clone(m.objects), func(o *object) bool { return o.damage == nil })
	if len(damaged) == 0 {
		return ""
	}
	return fmt.Sprintf("%s could not be read to the end, such as %q: %v", human.Count(len(damaged), "object"), damaged[0].key, damaged[0].damage)
}
