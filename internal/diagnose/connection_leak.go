package diagnose

import (
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

var leakedSockets, leakedSocketShare = number(codeConnectionLeak, "sockets", 25), share(codeConnectionLeak, "rise", 20)

// ephemeralPorts is Linux's default range, which bounds the connections to one server.
const ephemeralPorts = 28232

func (w *window) socketGrowth() (growth, bool) {
	sockets := usageGauge(func(u model.Usage) float64 { return float64(u.Sockets) })
	return w.growth(codeConnectionLeak, sockets, w.level(leakedSockets), w.level(leakedSocketShare))
}

// connectionLeak finds a count of open sockets that only rises.
func connectionLeak(w *window) []model.Finding {
	g, ok := w.socketGrowth()
	if !ok {
		return nil
	}

	d := newDraft(model.SeverityWarning, theOperator)
	d.summary("The operator's open sockets grow by %s.", g.pace(1, human.Number))
	d.evidence("They went from %.0f to %.0f in %s.", g.from.value, g.to.value, human.Duration(g.span()))
	if left := ephemeralPorts - g.to.value; left > 0 {
		d.evidence("If they go to one server, the %d local ports run out in %s.", ephemeralPorts, human.Seconds(left/g.perSecond()))
	}
	if now := w.detail.latest(); now.DescriptorLimit > 0 && now.DescriptorLimit < ephemeralPorts {
		describeCountLimit(w, d, g, now.Descriptors, now.DescriptorLimit, "descriptors")
	}
	if profile, group, added, seen := w.growingStack(g); seen {
		d.Culprit = group.Caller
		d.evidence("%d more goroutines wait in %s for: %s. Their stack: %s.", added, group.Caller, group.WaitsFor, callPath(group))
		d.linkCapture(profile)
		if strings.HasPrefix(group.Caller, "net/http") {
			d.unseen("A connection's goroutines do not show who opened it.")
		}
	} else {
		d.Suspected = true
		w.wantProfile(d, "goroutine", "what kind of client holds them")
	}
	describeTimeToLimit(w, d, g)
	w.excuseWarmUp(d)
	d.remedy("A restart closes the %.0f so far.", g.rise())
	d.maintainer("Make each client once, not in each reconcile; close every response body and connection; and give idle connections a timeout.")
	return d.done()
}
