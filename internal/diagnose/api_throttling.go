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

// defaultRates are the requests a second that client-go and controller-runtime allow unless told otherwise.
var defaultRates = []float64{5, 20}

// apiThrottling finds time lost in client-go's rate limiter, or to the API server's.
func apiThrottling(w *window) []model.Finding {
	h := w.recent(time.Minute)
	seconds := h.scraped().Seconds()
	rate := ratio(h.increase(func(m collect.OperatorMetrics) float64 { return m.APIRequests }), seconds)
	limited := h.increase(func(m collect.OperatorMetrics) float64 { return m.RateLimitSeconds })
	rejected := h.increase(func(m collect.OperatorMetrics) float64 { return m.APIRejections })
	waits := filter(w.signalsOf(model.SignalThrottled), func(s model.Signal) bool { return w.within(time.Minute, s.Time) })
	lasting := h.scraped() >= w.patience(30*time.Second)
	// Workers that are never free, while the CPU is, are waiting for something.
	blocked := lasting && h.rate(allCPU) < 0.5*min(1, w.cpuCeiling().amount) &&
		slices.ContainsFunc(h.controllers(), func(c controller) bool {
			return c.busyWorkers >= 1 && (c.minDepth > 0 || c.LongestRunningSeconds >= 10)
		})
	profile, g, seen := w.waiting(w.born, waitsFor(model.WaitRateLimiter))
	seen = seen && profile.ID == w.goroutines[0].ID && (blocked || w.within(time.Minute, profile.Time))

	logged := float64(len(waits)) >= w.level(minLoggedWaits) || len(waits) > 0 && float64(len(waits)+1) >= w.level(minLoggedWaits) && (w.ended || w.isOpen(codeAPIThrottling))
	measured := lasting && w.exceeds(minWaiting, ratio(limited, seconds))
	refused := w.exceeds(minRejections, rejected)
	pinned := blocked && slices.ContainsFunc(defaultRates, func(limit float64) bool { return math.Abs(rate-limit) <= limit/40 })
	proved := logged || measured || seen && (blocked || len(waits) > 0)
	if !proved && !refused && !pinned {
		return nil
	}

	d := newDraft(model.SeverityWarning, "client-go's rate limiter")
	d.summary("Requests to the API server wait in the operator's own rate limiter, while it uses %s.", human.Count(h.rate(allCPU), "core"))
	if longest, ok := largest(waits, signalSeconds); ok {
		d.evidence("In the last minute the log has %s: %s in all, and %s at the longest.",
			human.Count(len(waits), "wait"), human.Seconds(sum(waits, signalSeconds)), human.Seconds(longest.Seconds))
		d.unseen("client-go logs only waits of over a second, and one in 10 s, so more time is lost than the log says.")
		d.linkSpan("The logged waits", "signals", w.at.Add(-detailSpan), w.at)
	}
	if limited > 0 {
		d.evidence("Its metrics count %s in the limiter within %s.", human.Seconds(limited), human.Seconds(seconds))
	}
	if rate > 0 {
		d.evidence("It makes %s a second, with %d objects queued.", human.Count(rate, "request"), sum(h.controllers(), queueDepth))
		d.linkSpan("The operator's metrics", "operator-metrics", w.at.Add(-detailSpan), w.at)
	}
	if seen {
		d.Culprit += ", called from " + g.Caller
		d.evidence("%s waited there: %s.", human.Count(g.Count, "goroutine"), callPath(g))
		d.linkCapture(profile)
	} else if proved || pinned {
		w.wantProfile(d, "goroutine", "which code makes the requests")
	}
	if refused {
		d.evidence("The API server answered %s with status 429 within %s.", human.Count(rejected, "request"), human.Seconds(seconds))
	}
	if refused && !proved {
		d.Culprit = "the API server's flow control"
		d.summary("The API server turns away %s of the operator's requests a minute.", human.Number(60*ratio(rejected, seconds)))
		d.remedy("Give the operator's service account a FlowSchema with a higher priority level.")
		d.maintainer("Read through the cache, and skip writes that change nothing.")
		return d.done()
	}
	if d.Suspected = !proved; d.Suspected {
		d.summary("The operator makes a steady %s a second, which is a default limit of its client, while work waits and the CPU is spare.", human.Count(rate, "request"))
	}
	w.advise(d, family.ClientRate, strconv.Itoa(max(50, 10*int(math.Ceil(rate*0.4)))))
	return d.done()
}

func signalSeconds(s model.Signal) float64 { return s.Seconds }
