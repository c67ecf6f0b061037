package bench

import (
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/store"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

// TestKillLoss kills the profiler 100 times, and measures how much of the recording's end is missing.
func TestKillLoss(t *testing.T) {
	logFile, dir := filepath.Join(t.TempDir(), "log"), t.TempDir()
	operator := lab.Start(t, exec.Command(lab.Operator(t, "puppet"), "--log-file", logFile, "--do", "reconcile -kind Cache -objects 5 -every 100ms"))
	var worst time.Duration
	for kill := range 100 {
		p := lab.StartProfiler(t, "watch", "--pid", strconv.Itoa(operator.PID()), "--log-file", logFile, "--data-dir", dir)
		began := time.Now()
		time.Sleep(rand.N(4 * time.Second))
		must(t, p.Cmd.Process.Kill())
		killed := time.Now()
		<-p.Done

		r, err := store.Open(filepath.Join(dir, store.FileName))
		must(t, err)
		status, err := r.Status(t.Context())
		must(t, err)
		must(t, r.Close())
		lost := min(killed.Sub(began), killed.Sub(status.Recorded.To))
		if worst = max(worst, lost); lost > 2*time.Second {
			t.Errorf("kill %d lost %v, and the target is 2 s", kill, lost)
		}
	}
	if aside, _ := filepath.Glob(filepath.Join(dir, "*damaged*")); len(aside) > 0 {
		t.Errorf("the profiler found its recording damaged: %v", aside)
	}
	t.Logf("100 kills: the most that one lost was %.2f s", worst.Seconds())
}
