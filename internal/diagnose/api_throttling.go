package diagnose

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

var (
	// client-go logs at most one wait in 10 s, so this many in a minute is a lasting one.
	minLoggedWaits = number(codeAPIThrottling, "loggedWaits", 3)
	// minWaiting is the seconds that requests wait in each second.
	minWaiting    = number(codeAPIThrottling, "waitingRequests", 0.5)
	minRejections = number(codeAPIThrottling, "rejections", 10) // in a minute
)

// defaultRates are the requests a second that client-go and controller-runtime allow by default.
var defaultRates = []float64{5, 20}

// apiThrottling finds time lost in client-go's rate limiter, or to the API server's.
func apiThrottling(w *window) []model.Finding {
	h := w.recent(time.Minute)
	scraped, rate := h.scraped().Seconds(), w.requestRate()
	lasting := h.scraped() >= w.required(30*time.Second)
	// Workers that are never free, while the CPU is, are waiting for something.
	blocked := lasting && h.rate(allCPU) < 0.5*min(1, w.cpuCapacity().amount) &&
		slices.ContainsFunc(h.controllers(), func(c controller) bool {
			return c.busyWorkers >= 1 && (c.minDepth > 0 || c.LongestRunningSeconds >= 10)
		})

	d := newDraft(model.SeverityWarning, "client-go's rate limiter")
	d.summary("Requests to the API server wait in the operator's own rate limiter, while it uses %s.", human.Count(h.rate(allCPU), "core"))
	waits, logged := describeLoggedWaits(w, d)
	if limited := h.increase(limiterSeconds); limited > 0 {
		d.evidence("Its metrics count %s in the limiter within %s.", human.Seconds(limited), human.Seconds(scraped))
	}
	if rate > 0 {
		d.evidence("It makes %s a second, with %d objects queued.", human.Count(rate, "request"), sum(h.controllers(), queueDepth))
		d.linkSpan("The operator's metrics", "operator-metrics", w.at.Add(-detailSpan), w.at)
	}
	measured := lasting && w.exceeds(minWaiting, h.slowestIncrease(limiterSeconds))
	proved := describeLimitedWorkers(w, d, blocked || waits > 0) || logged || measured
	// Where the workers are sampled, they would have shown it.
	pinned := blocked && len(w.work.Controllers) == 0 && slices.ContainsFunc(defaultRates, func(limit float64) bool { return math.Abs(rate-limit) <= limit/40 })
	rejected := h.increase(func(m collect.OperatorMetrics) float64 { return m.APIRejections })
	refused := w.exceeds(minRejections, rejected)
	if refused {
		d.evidence("The API server answered %s with status 429 within %s.", human.Count(rejected, "request"), human.Seconds(scraped))
	}

	switch {
	case proved:
	case refused:
		d.Culprit, d.Unseen = "the API server's flow control", ""
		d.summary("The API server rejects %s of the operator's requests a minute.", human.Number(60*ratio(rejected, scraped)))
		d.remedy("Give the operator's service account a FlowSchema with a higher priority level.")
		d.maintainer("Read through the cache, and skip writes that change nothing.")
		return d.done()
	case pinned:
		d.Suspected = true
		d.summary("The operator makes a steady %s a second, which is a default limit of its client, while work waits and the CPU is spare.", human.Count(rate, "request"))
	default:
		return nil
	}
	w.adviseClientRate(d)
	return d.done()
}

func limiterSeconds(m collect.OperatorMetrics) float64 { return m.RateLimitSeconds }

func (w *window) requestRate() float64 {
	h := w.recent(time.Minute)
	return ratio(h.increase(func(m collect.OperatorMetrics) float64 { return m.APIRequests }), h.scraped().Seconds())
}

func (w *window) adviseClientRate(d *draft) {
	w.advise(d, family.ClientRate, strconv.Itoa(max(50, 10*int(math.Ceil(w.requestRate()*0.4)))))
}

// describeLoggedWaits counts those of the last minute, and reports whether they are enough. A start's own burst does not count.
func describeLoggedWaits(w *window, d *draft) (logged int, lasting bool) {
	waits := filter(w.signalsOf(model.SignalThrottled), func(s model.Signal) bool { return w.within(time.Minute, s.Time) && s.Time.After(w.started()) })
	waited := func(s model.Signal) float64 { return s.Seconds }
	longest, ok := largest(waits, waited)
	if !ok {
		return 0, false
	}
	d.evidence("In the last minute the log has %s: %s in all, and %s at the longest.",
		human.Count(len(waits), "wait"), human.Seconds(sum(waits, waited)), human.Seconds(longest.Seconds))
	d.unseen("client-go logs only waits of over a second, and one in 10 s, so more time is lost than the log says.")
	d.linkRange("The logged waits", "signals", model.Range{From: later(w.at.Add(-time.Minute), w.started()), To: w.at}, "type", string(model.SignalThrottled))
	needed := w.level(minLoggedWaits)
	if w.ended || w.isOpen(codeAPIThrottling) {
		needed--
	}
	return len(waits), float64(len(waits)) >= needed
}

// describeLimitedWorkers names the code that waits in the limiter, and reports whether that proves the finding.
// One profile does so only where something else hints at it, and the workers are not sampled.
func describeLimitedWorkers(w *window, d *draft, hinted bool) bool {
	if workers, c := w.lastingWait(codeAPIThrottling, model.WaitRateLimiter); w.exceeds(minWaiting, workers) {
		total, caller := waited(c, model.WaitRateLimiter)
		d.Culprit += ", called from " + caller
		d.Controller, d.Object.Kind = c.Controller, c.Kind
		d.evidence("By samples of their stacks, the workers of controller %s spend about %s of their time there.", c.Controller, human.Percent(ratio(total, c.WorkerSeconds)))
		d.linkSpan("The workers' time", "work", w.at.Add(-workSpan), w.at)
		return true
	}
	profile, g, seen := w.waiting(w.started(), waitsFor(model.WaitRateLimiter))
	if !seen || profile.ID != w.goroutines[0].ID || !hinted && !w.within(time.Minute, profile.Time) {
		w.wantProfile(d, "goroutine", "which code makes the requests")
		return false
	}
	d.Culprit += ", called from " + g.Caller
	d.evidence("%s waited there: %s.", human.Count(g.Count, "goroutine"), callPath(g))
	d.linkCapture(profile)
	return hinted && len(w.work.Controllers) == 0
}
