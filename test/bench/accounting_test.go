package bench

import (
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v3/process"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

// TestAccountingAccuracy compares each run's CPU with the kernel's own figure, for
// four runs at a time whose children live 10 to 80 ms.
func TestAccountingAccuracy(t *testing.T) {
	p := lab.StartProfiler(t, "run", "--", lab.Operator(t, "puppet"), "--do", "runs -after 2s -workers 4 -each 15")
	operator := lab.MustGet[model.Status](p, "status").Operator.PID
	polled := map[string]map[int32]float64{}
	for !strings.Contains(p.Output(), `"msg":"ran"`) {
		pollRuns(int32(operator), polled)
		time.Sleep(time.Second)
	}
	truth := map[string]float64{}
	for line := range strings.Lines(p.Output()) {
		var l struct {
			Msg, Run string
			CPU      float64
		}
		if json.Unmarshal([]byte(line), &l) == nil && l.Msg == "wait4" {
			truth[l.Run] = l.CPU
		}
	}

	attributed := map[string]float64{}
	lab.Eventually(t, lab.Patience, func() error {
		runs := lab.MustList[attribute.Reconcile](p, "reconciles")
		if slices.ContainsFunc(runs, func(r attribute.Reconcile) bool { return r.End.IsZero() }) {
			return errors.New("a run is still open")
		}
		for _, r := range runs {
			attributed[r.ReconcileID] += r.CPUSeconds
		}
		return nil
	})
	seen := map[string]float64{}
	for job, processes := range polled {
		for _, cpu := range processes {
			seen[job] += cpu
		}
	}
	accuracy := func(got map[string]float64) float64 {
		var off, total float64
		for job, want := range truth {
			off, total = off+math.Abs(got[job]-want), total+want
		}
		return 100 * (1 - off/total)
	}
	t.Logf("%d runs: CPU accounting is %.1f%% accurate, and a plain 1 s poller %.1f%%", len(truth), accuracy(attributed), accuracy(seen))
	if len(truth) != 60 || accuracy(attributed) < 98 {
		t.Error("the target is 98% over 60 runs")
	}
}

// pollRuns does as process monitors do: it notes the CPU of each live process below a runner.
func pollRuns(operator int32, polled map[string]map[int32]float64) {
	all, _ := process.Processes()
	jobs := map[int32]string{}
	for _, p := range all {
		parent, _ := p.Ppid()
		if argv, _ := p.CmdlineSlice(); parent == operator && len(argv) > 0 {
			jobs[p.Pid] = argv[len(argv)-1]
		} else if job, ok := jobs[parent]; ok {
			jobs[p.Pid] = job
		} else {
			continue
		}
		if times, err := p.Times(); err == nil {
			job := jobs[p.Pid]
			if polled[job] == nil {
				polled[job] = map[int32]float64{}
			}
			polled[job][p.Pid] = times.User + times.System
		}
	}
}
