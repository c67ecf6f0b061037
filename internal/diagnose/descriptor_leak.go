package diagnose

import (
	"cmp"
	"fmt"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

var leakedDescriptors, leakedDescriptorShare = number(codeDescriptorLeak, "descriptors", 50), share(codeDescriptorLeak, "rise", 20)

// exhausted is the share of a limit at which a count that has stopped rising is still reported.
const exhausted = 0.95

// descriptorLeak finds a count of descriptors other than sockets that only rises, or all of them at their limit.
func descriptorLeak(w *window) []model.Finding {
	others := usageGauge(func(u model.Usage) float64 { return float64(u.Descriptors - u.Sockets) })
	g, grows := w.growth(codeDescriptorLeak, others, w.level(leakedDescriptors), w.level(leakedDescriptorShare))
	now := w.detail.latest()
	if !grows && ratio(now.Descriptors, now.DescriptorLimit) < exhausted {
		return nil
	}

	commonest := cmp.Or(now.DescriptorType, "file")
	if !grows && 2*now.Sockets > now.Descriptors {
		commonest = "socket"
	}
	d := newDraft(model.SeverityWarning, commonest+" descriptors")
	d.evidence("It holds %s, of which %d are sockets.", human.Count(now.Descriptors, "descriptor"), now.Sockets)
	if grows {
		d.summary("The operator's open file descriptors grow by %s, mostly of the type %s.", g.pace(1, human.Number), commonest)
		d.evidence("Sockets aside, they went from %.0f to %.0f in %s.", g.from.value, g.to.value, human.Duration(g.span()))
	} else {
		d.summary("The operator has used up its file descriptors, so it cannot open files or connections.")
	}
	describeCountLimit(w, d, g, now.Descriptors, now.DescriptorLimit, "descriptors")
	d.remedy("A restart closes them.")
	d.maintainer("Close each file, pipe and watcher on every path, those of errors too, and wait for each command, which closes its pipes.")
	return d.done()
}

// describeCountLimit says when a count meets its limit, which is zero if none is known. The growth is zero if it has stopped.
func describeCountLimit(w *window, d *draft, g growth, count, limit int, unit string) {
	d.linkSpan("The count", "usage", cmp.Or(g.from.time, w.at.Add(-trendSpan)), w.at)
	if limit == 0 {
		return
	}
	left := ratio(max(0, limit-count), g.perSecond())
	if g.perSecond() > 0 {
		d.Summary += fmt.Sprintf(" At this pace they reach the limit of %d %s in %s.", limit, unit, human.Seconds(left))
	} else {
		d.evidence("The limit is %d %s.", limit, unit)
	}
	if left < (15 * time.Minute).Seconds() {
		d.Severity = model.SeverityCritical
	}
}
