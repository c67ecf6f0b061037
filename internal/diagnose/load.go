package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/incident"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/store"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// How much of each kind a window holds at most.
const (
	detailPoints, trendPoints = 200, 72
	maxReconciles             = 500
	maxTotals                 = 100
	maxSignals                = 300
	maxCaptures               = 8
	maxIncidents              = 5
	samplePoints              = 24
	workParts                 = 3
	// maxCachesKept is how many caches the store gives in each sample of a history.
	maxCachesKept = 20
)

// A loader reads a window. It keeps the first error, so that each step need not ask.
type loader struct {
	*window
	rec *store.Recording
	// since is the start of the sidecar, or of an operator that is older. What came before was another pod's, with other settings.
	since time.Time
	// until is the last moment whose events count.
	until time.Time
	older *older
	err   error
}

// load reads the window that ends at now, at which some findings were open. It reuses and updates kept, which can be nil.
func load(ctx context.Context, rec *store.Recording, now time.Time, open []model.Finding, kept *older) (*window, error) {
	l := loader{window: &window{now: now, at: now, open: open}, rec: rec, older: cmp.Or(kept, &older{})}
	for _, step := range []func(context.Context){
		l.operatorRun, l.histories, l.gaps, l.readOlder, l.tables, l.totals, l.identity, l.events, l.failures, l.readCaches, l.readQueues, l.index,
	} {
		if step(ctx); l.err != nil {
			return nil, fmt.Errorf("reading the recording: %w", l.err)
		}
	}
	return l.window, nil
}

func (l *loader) note(err error) {
	if l.err == nil {
		l.err = err
	}
}

// list returns the first page of one of the store's lists.
func list[T any](ctx context.Context, l *loader, query func(context.Context, model.Query) (model.Page[T], error), q model.Query) []T {
	page, err := query(ctx, q)
	l.note(err)
	return page.Items
}

// sinceStart is the part of the last span in which this operator ran, which an earlier sidecar may have recorded.
func (l *loader) sinceStart(span time.Duration) model.Range {
	return model.Range{From: l.at.Add(-min(span, l.age())), To: l.at}
}

// operatorRun finds when the operator started, and whether it has ended.
func (l *loader) operatorRun(ctx context.Context) {
	l.status, l.err = l.rec.Status(ctx)
	// A recording's last usage comes just before the exit that ends it.
	if l.until = l.now; !l.now.Before(l.status.Recorded.To) {
		l.until = l.now.Add(2 * time.Second)
	}
	if l.status.Started.Before(l.now) {
		l.since = l.status.Started
	}
	// The status outlasts the signal, and spares a search through all those before it.
	if started := l.status.Operator.Started; started.Before(l.now) {
		l.start = started
	}
	newest := func(t model.SignalType, until time.Time) time.Time {
		for _, s := range list(ctx, l, l.rec.Signals, model.Query{Type: string(t), Range: model.Range{From: l.start, To: until}, Limit: 1}) {
			return s.Time
		}
		return time.Time{}
	}
	l.start = cmp.Or(newest(model.SignalOperatorStarted, l.now), l.start, l.status.Recorded.From)
	if l.start.Before(l.since) {
		l.since = l.start
	}
	if exit := newest(model.SignalOperatorExited, l.until); exit.After(l.start) {
		l.ended = true
		l.at = l.start.Add(max(0, exit.Sub(l.start)-time.Second))
	}
}

// gaps finds when the sidecar last came back from being stopped or frozen, or its clock jumped.
func (l *loader) gaps(ctx context.Context) {
	for i, u := range l.detail.usage {
		if began := u.Time.Add(-seconds(u.Seconds)); i > 0 && began.Sub(l.detail.usage[i-1].Time) >= minGap {
			l.resumed = began
		}
	}
	for _, s := range list(ctx, l, l.rec.Signals, model.Query{Type: string(model.SignalStall), Range: l.sinceStart(trendSpan), Limit: maxTotals}) {
		if seconds(s.Seconds) >= minGap {
			// The next usage spans the gap.
			l.resumed = later(l.resumed, s.Time.Add(min(time.Second, l.at.Sub(s.Time))))
		}
	}
}

func (l *loader) index(context.Context) {
	l.scrapes = l.trend.scrapesByController()
	l.workByController = indexBy(l.work.Controllers, workController)
	l.queueByController = indexBy(l.queues.Queues, queueController)
	l.leafProcesses = leaves(l.processes)
	for _, q := range l.queues.Queues {
		if q.Group != "" {
			l.kindNames.Add(q.Group, q.Kind)
		}
	}
}

func (l *loader) scrapesOver(ctx context.Context, r model.Range, points int) []collect.OperatorMetrics {
	metrics, err := l.rec.OperatorMetrics(ctx, r, points)
	l.note(err)
	return metrics
}

func (l *loader) histories(ctx context.Context) {
	usage, err := l.rec.Usage(ctx, l.sinceStart(detailSpan), detailPoints)
	l.note(err)
	l.detail = newHistory(usage, l.scrapesOver(ctx, l.sinceStart(detailSpan), detailPoints))
	l.trend, l.startup = l.detail, l.detail
	if min(l.age(), l.at.Sub(l.status.Recorded.From)) <= detailSpan {
		return
	}
	usage, err = l.rec.UsageTotals(ctx, l.sinceStart(trendSpan), trendPoints)
	l.note(err)
	l.trend, l.startup = newHistory(usage, l.scrapesOver(ctx, l.sinceStart(trendSpan), trendPoints)), history{}
	if l.age() <= trendSpan {
		l.startup = l.totalsOver(ctx, model.Range{From: l.start, To: l.start.Add(detailSpan)}, detailPoints)
	}
}

func (l *loader) tables(ctx context.Context) {
	table := func(at time.Time) []attribute.Process {
		t, err := l.rec.Processes(ctx, at)
		l.note(err)
		if t.Time.Before(l.start) {
			return nil
		}
		return t.Processes
	}
	l.processes = table(l.at)
	// An old table is rebuilt from its changes, which is worth it only near the capacity.
	if peak, ok := fullest(l.detail); ok && l.memoryCapacity().share(float64(peak.Memory())) >= min(l.level(tightNode), l.level(tightLimit))/2 {
		l.peakProcesses = table(peak.Time)
	}
	if h := l.recent(saturationSpan); concurrency(h) >= l.level(crowded) && !l.cpuFull(h) {
		for _, ago := range []time.Duration{0, saturationSpan / 3, saturationSpan * 2 / 3} {
			ready := filter(table(l.at.Add(-ago)), func(p attribute.Process) bool { return p.WaitingFor == attribute.WaitingForCPU })
			l.runnable = append(l.runnable, float64(len(ready)))
		}
	}
}

func (l *loader) totals(ctx context.Context) {
	totals := model.Query{Range: l.last(totalsSpan), Limit: maxTotals, Clip: true}
	// The store also lists what is known from the queues alone, which the window holds apart.
	l.kinds = filter(list(ctx, l, l.rec.Kinds, totals), func(k model.KindTotal) bool { return k.Runs+k.ContinuedRuns > 0 })
	if len(l.kinds) == 0 {
		return
	}
	for _, k := range l.kinds {
		l.kindNames.Add(k.Group, k.Kind)
	}
	l.tasks = list(ctx, l, l.rec.Tasks, totals)
	l.busiest = list(ctx, l, l.rec.Objects, model.Query{Range: l.last(time.Minute), Sort: "runs", Limit: maxBusiest, Clip: true})
	l.busiest = filter(l.busiest, func(o model.ObjectTotal) bool { return o.Runs > 0 })
	l.reconciles = l.runs(ctx, model.Query{Range: totals.Range, Limit: maxReconciles})
	if len(l.reconciles) == maxReconciles {
		l.retrace(ctx, totals.Range)
	}
	l.readHourKinds(ctx)
	if then := l.at.Add(-l.span(stuckAfter)); then.After(l.start) {
		running := l.runs(ctx, model.Query{Range: model.Range{From: then, To: then}, Limit: maxReconciles})
		l.overdue = filter(running, func(r attribute.Reconcile) bool {
			return !r.Start.Before(l.start) && (r.End.IsZero() || r.End.After(l.at))
		})
	}
}

// runs lists reconciles as they stood at the time: those that ended later were still running.
func (l *loader) runs(ctx context.Context, q model.Query) []attribute.Reconcile {
	runs := list(ctx, l, l.rec.Reconciles, q)
	for i := range runs {
		if r := &runs[i]; r.End.After(l.until) {
			r.End, r.Result, r.ErrorClass = time.Time{}, attribute.ResultRunning, ""
		}
	}
	return runs
}

func (l *loader) retrace(ctx context.Context, r model.Range) {
	l.retraced = map[attribute.Object][]attribute.Reconcile{}
	for _, o := range l.busiest[:min(len(l.busiest), maxRetraced)] {
		q := model.Query{Range: r, Group: l.groupFilter(o.Object), Kind: o.Kind, Namespace: o.Namespace, Name: o.Name, Limit: 2 * recentPauses}
		if o.Name == "" {
			q.UID = o.UID
		}
		if l.exceeds(hotRuns, float64(o.Runs)) {
			l.retraced[o.Object] = l.runs(ctx, q)
		}
	}
}

func (l *loader) identity(context.Context) {
	if l.status.Operator.Family == "" {
		l.status.Operator.Identity = l.recognise()
	}
}

func (l *loader) events(ctx context.Context) {
	whole := model.Range{From: l.since, To: l.until}
	// Each type is read apart, since a flood of errors would push out the rest.
	for _, t := range []model.SignalType{model.SignalServing, model.SignalThrottled, model.SignalRuleFired} {
		l.signals = append(l.signals, list(ctx, l, l.rec.Signals, model.Query{Type: string(t), Range: l.sinceStart(trendSpan), Limit: maxTotals})...)
	}
	l.informers = list(ctx, l, l.rec.Signals, model.Query{Type: string(model.SignalInformerStarted), Range: whole, Limit: maxSignals})

	captures := func(profile string) []model.Capture {
		all := list(ctx, l, l.rec.Captures, model.Query{Type: profile, Range: whole, Limit: maxCaptures})
		return filter(all, func(c model.Capture) bool { return c.State == model.CaptureDone })
	}
	l.heaps, l.goroutines, l.cpus = captures(model.ProfileHeap), captures(model.ProfileGoroutine), captures(model.ProfileCPU)
	// Without a forced GC a heap profile can be minutes out of date, and pprof does not say by how much.
	if dated := filter(l.heaps, func(c model.Capture) bool { return c.ForcedGC || c.Source == model.SourceMemory }); len(dated) > 0 {
		l.heaps = descending(dated, func(c model.Capture) int64 { return c.AsOf().UnixNano() })
	}

	whole.From = later(l.since, l.at.Add(-totalsSpan))
	reasons := map[string]bool{model.ReasonExited: true, model.ReasonPodTerminated: true, model.ReasonEvicted: true} // which no check reads whole
	for _, i := range list(ctx, l, l.rec.Incidents, model.Query{Range: whole, Limit: maxIncidents}) {
		if !reasons[i.Reason] {
			reasons[i.Reason] = true
			whole, err := incident.Get(ctx, l.rec, i.ID)
			l.note(err)
			l.incidents = append(l.incidents, whole)
		}
	}
}
