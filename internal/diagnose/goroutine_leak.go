package diagnose

import (
	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

var leakedGoroutines, leakedGoroutineShare = number(codeGoroutineLeak, "goroutines", 50), share(codeGoroutineLeak, "rise", 20)

// An HTTP connection brings up to this many goroutines with it.
const goroutinesPerSocket = 3

// goroutineLeak finds a count of goroutines that only rises.
func goroutineLeak(w *window) []model.Finding {
	g, ok := w.growth(codeGoroutineLeak, func(h history) []reading { return h.goroutines }, w.level(leakedGoroutines), w.level(leakedGoroutineShare))
	if sockets, leaking := w.socketGrowth(); !ok || leaking && g.perSecond() <= goroutinesPerSocket*sockets.perSecond() {
		return nil
	}

	d := newDraft(model.SeverityWarning, theOperator)
	d.summary("Goroutines grow by %s.", g.pace(1, human.Number))
	d.evidence("They went from %.0f to %.0f in %s.", g.from.value, g.to.value, human.Duration(g.span()))
	if profile, group, added, seen := w.growingStack(g); seen {
		d.Culprit = group.Caller
		d.summary("Goroutines grow by %s, in %s.", g.pace(1, human.Number), group.Caller)
		d.evidence("%d more wait there for: %s. Their stack: %s.", added, group.WaitsFor, callPath(group))
		d.linkCapture(profile)
	} else {
		d.Suspected = true
		w.wantProfile(d, "goroutine", "the stack that grows")
	}
	describeTimeToLimit(w, d, g)
	w.excuseWarmUp(d)
	d.remedy("A restart frees the %.0f so far.", g.rise())
	d.maintainer("Give each goroutine that %s starts a way to end: select on ctx.Done(), call the context's cancel, and Stop every watch and ticker. "+
		"Make clients, informers and event broadcasters once, not in each reconcile.", d.Culprit)
	d.linkSpan("The count", "operator-metrics", g.from.time, g.to.time)
	return d.done()
}
