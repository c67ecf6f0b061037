package diagnose

import (
	"cmp"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

var (
	slowStart = duration(codeSlowDiscovery, "start", 5*time.Second)
	// discoveringWorkers is how many workers wait for discovery on average.
	discoveringWorkers = number(codeSlowDiscovery, "waitingWorkers", 0.2)
)

const (
	// idleCores is the most CPU that a start uses in its median second if it is
	// waiting. One that is merely starved on a busy node uses more.
	idleCores = 0.015
	// minDiscoveryRequests is fewer than the API groups of any cluster.
	minDiscoveryRequests = 10
)

// slowDiscovery finds time lost in asking the API server for one group after another.
func slowDiscovery(w *window) []model.Finding {
	if found := slowStartup(w); found != nil {
		return found
	}
	return repeatedDiscovery(w)
}

func slowStartup(w *window) []model.Finding {
	if len(w.startup.usage) == 0 || w.age() > trendSpan {
		return nil
	}
	took, served := w.startupTime()
	ready := w.start.Add(took)
	h := history{usage: filter(w.startup.usage, func(u model.Usage) bool { return !u.Time.After(ready) })}
	profile, g, seen := w.waiting(w.start, waitsFor(model.WaitDiscovery))
	seen = seen && !profile.Time.After(ready)
	if took < w.span(slowStart) || h.seconds() < took.Seconds()/2 && h.seconds() < time.Minute.Seconds() {
		return nil
	}
	var requests float64
	if after := w.startup.since(ready).metrics; len(after) > 0 {
		requests = after[0].APIRequests
	}
	connected := h.mean(func(u model.Usage) float64 {
		if u.Sockets > 0 || u.ReceivedBytes != nil && *u.ReceivedBytes > 0 {
			return 1
		}
		return 0
	})
	// A profile that shows another wait clears discovery, and so do one that was not worth taking, and a small number of requests.
	profiles := filter(takenSince(w.goroutines, w.start), func(c model.Capture) bool { return !c.Time.After(ready) })
	refuted := len(profiles) > 0 || w.works(model.AbilityMemory) || requests > 0 && requests < minDiscoveryRequests
	cores := median(each(h.usage, func(u model.Usage) float64 { return allCPU(u) / u.Seconds }))
	idle := cores < idleCores && h.throttled() < leaseThrottled
	// Every start passes through discovery, so one that is short of CPU can be caught there by chance.
	caught := filter(profiles, func(c model.Capture) bool { return slices.ContainsFunc(c.Goroutines, waitsFor(model.WaitDiscovery)) })
	seen = seen && 2*len(caught) >= len(profiles) && (len(caught) >= 2 && h.throttled() < w.level(fullThrottled) || cores < 2*idleCores && h.throttled() < leaseThrottled)
	if !seen && (refuted || !idle || connected < 0.5) {
		return nil
	}

	d := newDraft(model.SeverityWarning, "API discovery at start-up")
	state := "took %s to start serving"
	if !served {
		state = "was still starting after %s"
	}
	d.evidence("In that time it used %s of CPU.", human.Seconds(sum(h.usage, allCPU)))
	if requests > 0 {
		d.evidence("By its first scrape it had made %s to the API server: %s each, if made in series.",
			human.Count(requests, "request"), human.Seconds(took.Seconds()/requests))
	}
	if seen {
		d.Culprit = "API discovery in " + g.Caller
		d.summary("The operator "+state+", waiting for %s.", human.Duration(took), d.Culprit)
		d.evidence("%s waited there: %s.", human.Count(g.Count, "goroutine"), callPath(g))
		d.linkCapture(profile)
	} else {
		d.Suspected, d.Severity = true, model.SeverityInfo // a start that a busy node starves looks the same
		d.summary("The operator "+state+", idle with a connection open, as it is when discovery asks for one API group at a time.", human.Duration(took))
		w.wantMemory(d, "what it waits for")
		w.wantProfile(d, "goroutine", "what it waits for")
		d.unseen("A pprof server that starts with the manager answers only after this, unless it is served from the top of main.")
	}
	d.remedy("Give its startup and liveness probes more than %s, so that they do not end it meanwhile.", human.Duration(took))
	w.advise(d, family.LazyDiscovery, "")
	d.linkSpan("The start", "usage", w.start, ready)
	return d.done()
}

// startupTime is how long the operator took to serve, or else how long it is known not to have.
func (w *window) startupTime() (took time.Duration, served bool) {
	if s, ok := first(w.signals, func(s model.Signal) bool { return s.Type == model.SignalServing }); ok {
		return seconds(s.Seconds), true
	}
	if profile, _, ok := w.waiting(w.start, func(g model.GoroutineGroup) bool { return g.WaitsFor == model.WaitDiscovery && g.Reconciler == "" }); ok {
		took = profile.Time.Sub(w.start)
	}
	if s, ok := first(w.signalsOf(model.SignalRuleFired), func(s model.Signal) bool { return s.Rule == "slow-start" }); ok {
		took = max(took, s.Time.Sub(w.start))
	}
	return took, false
}

// repeatedDiscovery finds reconciles that run discovery themselves.
func repeatedDiscovery(w *window) []model.Finding {
	if workers, c := w.lastingWait(codeSlowDiscovery, model.WaitDiscovery); w.exceeds(discoveringWorkers, workers) {
		total, caller := waited(c, model.WaitDiscovery)
		d := newDraft(model.SeverityWarning, "API discovery in "+caller)
		d.Controller, d.Object.Kind = c.Controller, c.Kind
		d.summary("Reconciles wait for %s.", d.Culprit)
		d.evidence("By samples of their stacks, the workers of controller %s spend about %s of their time there.", c.Controller, human.Percent(ratio(total, c.WorkerSeconds)))
		w.advise(d, family.SharedDiscovery, "")
		d.linkSpan("The workers' time", "work", w.at.Add(-workSpan), w.at)
		return d.done()
	}
	inReconcile := func(g model.GoroutineGroup) bool { return g.WaitsFor == model.WaitDiscovery && g.Reconciler != "" }
	profiles := takenSince(takenSince(w.goroutines, w.start), w.at.Add(-totalsSpan))
	caught := filter(profiles, func(c model.Capture) bool { return slices.ContainsFunc(c.Goroutines, inReconcile) })
	if len(caught) < 2 || caught[0].ID != profiles[0].ID {
		return nil
	}
	g, _ := first(caught[0].Goroutines, inReconcile)
	d := newDraft(model.SeverityWarning, "API discovery in "+cmp.Or(g.Caller, g.Reconciler))
	d.summary("Reconciles wait for %s.", d.Culprit)
	d.evidence("%d of the last %d goroutine profiles caught them there: %s.", len(caught), len(profiles), callPath(g))
	w.advise(d, family.SharedDiscovery, "")
	d.linkCapture(caught[0])
	return d.done()
}
