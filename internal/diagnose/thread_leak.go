package diagnose

import (
	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

// The amount is above what a JVM's pools add as they fill.
var leakedThreads, leakedThreadShare = number(codeThreadLeak, "threads", 100), share(codeThreadLeak, "rise", 50)

// goMaxThreads is where Go's runtime ends the program; see debug.SetMaxThreads.
const goMaxThreads = 10000

// threadLeak finds a count of the operator's threads that only rises, or that has met its limit.
func threadLeak(w *window) []model.Finding {
	threads := usageGauge(func(u model.Usage) float64 { return float64(u.Threads) })
	g, grows := w.growth(codeThreadLeak, threads, w.level(leakedThreads), w.level(leakedThreadShare))
	now := w.detail.latest()
	if !grows && ratio(now.Threads, now.PIDLimit) < exhausted {
		return nil
	}

	d := newDraft(model.SeverityWarning, theOperator)
	if grows {
		d.summary("The operator's threads grow by %s.", g.pace(1, human.Number))
		d.evidence("They went from %.0f to %.0f in %s.", g.from.value, g.to.value, human.Duration(g.span()))
	} else {
		d.summary("The operator has %s, and cannot start many more.", human.Count(now.Threads, "thread"))
	}
	isGo := w.operator().Language == family.Go
	if isGo && (now.PIDLimit == 0 || now.PIDLimit > goMaxThreads) {
		describeCountLimit(w, d, g, now.Threads, goMaxThreads, "threads, at which Go ends a program,")
	} else {
		describePIDLimit(w, d, g)
	}
	d.remedy("A restart ends them.")
	if isGo {
		d.maintainer("Go adds a thread for each call that blocks in the kernel or in C, such as waiting for a child: bound those calls, and give them deadlines.")
	} else {
		d.maintainer("Make each client, executor and timer once, not in each reconcile, and shut down those that are replaced. A thread dump names the pool that grows.")
	}
	return d.done()
}

// describePIDLimit projects a growth to the limit that threads and processes share.
func describePIDLimit(w *window, d *draft, g growth) {
	now := w.detail.latest()
	describeCountLimit(w, d, g, now.Threads+now.Children+now.Zombies, now.PIDLimit, "threads and processes")
	d.unseen("The kubelet's limit on a pod's PIDs cannot be read from inside it, and may come first.")
}
