package diagnose

import (
	"fmt"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

var minZombies = number(codeZombies, "processes", 5)

const (
	// zombieAge is far longer than a parent that waits takes to reap.
	zombieAge = 20 * time.Second
	// manyZombies is near the smallest limits on PIDs that clusters set.
	manyZombies = 1000
)

// zombies finds children that have exited and are never reaped.
func zombies(w *window) []model.Finding {
	exited := filter(w.processes, func(p attribute.Process) bool { return p.Zombie })
	if old := filter(exited, func(p attribute.Process) bool { return w.idle(p) >= w.required(zombieAge) }); float64(len(old)) < w.level(minZombies) {
		return nil
	}
	names := map[int]string{}
	for _, p := range w.processes {
		names[p.PID] = fmt.Sprintf("%s (PID %d)", model.ProgramName(p.Program), p.PID)
	}
	parentage := func(p attribute.Process) string {
		if parent, ok := names[p.PPID]; ok {
			return p.Tool + " under " + parent
		}
		return fmt.Sprintf("%s under PID %d", p.Tool, p.PPID)
	}
	groups := descending(groupBy(exited, parentage), func(g []attribute.Process) int { return len(g) })
	// The table is bounded, and the count is not.
	count, top := max(len(exited), w.detail.latest().Zombies), groups[0][0]

	d := newDraft(model.SeverityWarning, parentage(top))
	d.summary("%s never reaped, mostly %s.", human.Count(count, "exited process"), d.Culprit)
	for _, g := range groups[:min(len(groups), 5)] {
		d.evidence("%d × %s.", len(g), parentage(g[0]))
	}
	oldest, _ := largest(exited, w.idle)
	d.evidence("The oldest has waited for about %s.", human.Duration(w.idle(oldest)))
	d.remedy("Each of the %d holds a PID until its parent exits, so a restart frees them. "+
		"If they are orphans that it adopted as PID 1, start it under an init such as tini.", count)
	d.maintainer("Have the parent wait for every %s that it starts, also after a kill.", top.Tool)
	if count >= manyZombies {
		d.Severity = model.SeverityCritical
	}
	d.linkProcesses(w.at)
	return d.done()
}
