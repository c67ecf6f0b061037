package sidecar

import (
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/goproc"
)

func TestElectionIsToldByStacks(t *testing.T) {
	const waiter, elector = 7, "k8s.io/client-go/tools/leaderelection.(*LeaderElector)."
	in := func(function string) []goproc.Frame { return []goproc.Frame{{Func: function}} }
	for name, c := range map[string]struct {
		g     goproc.Goroutine
		leads bool
	}{
		"it still waits":  {goproc.Goroutine{ID: waiter, Frames: in(elector + "acquire")}, false},
		"it is on a CPU":  {goproc.Goroutine{ID: waiter}, false},
		"it renews":       {goproc.Goroutine{ID: waiter, Frames: in(elector + "renew")}, true},
		"it has moved on": {goproc.Goroutine{ID: waiter, Frames: in("main.main")}, true},
		"it has ended":    {goproc.Goroutine{ID: waiter + 1}, true},
	} {
		e := election{lastWaiter: waiter}
		if e.see(c.g); e.leads() != c.leads {
			t.Errorf("%s, and leads is %v", name, e.leads())
		}
	}
}
