// Package soak runs the profiler under churn for a long time.
package soak

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

var length = flag.Duration("for", 30*time.Minute, "how long the soak lasts")

func TestSoak(t *testing.T) {
	const maxSize = 4 << 20
	config := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(config, []byte("retention: {maxAge: 3m, maxSize: 4Mi}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	p := lab.StartProfiler(t, "run", "--config", config, "--", lab.Operator(t, "puppet"),
		"--pprof-bind-address", lab.FreeAddr(t), "--metrics-bind-address", lab.FreeAddr(t),
		"--do", "reconcile -kind Quick -objects 1000000 -every 50ms",
		"--do", "reconcile -kind Busy -objects 1000000 -every 500ms -- burn -cpu 10ms",
		"--do", "reconcile -kind Broken -fail -every 2s",
		"--do", "storm -count 20 -sleep 2 -every 5s")

	names := []string{"anonymous MiB", "descriptors", "goroutines"}
	readings := make([][]float64, len(names))
	for end := time.Now().Add(*length); time.Now().Before(end); time.Sleep(10 * time.Second) {
		// As a dashboard that is left open, and a user who takes profiles.
		for _, route := range []string{"usage?points=300", "objects", "reconciles", "processes", "findings"} {
			if _, err := lab.Fetch(p.URL + "/api/v1/" + route); err != nil {
				t.Fatal(err)
			}
		}
		_, _ = lab.Post(p.URL+"/api/v1/captures", "application/json", `{"profile": "heap"}`) // a refusal is fine
		descriptors, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", p.PID()))
		if err != nil {
			t.Fatal(err)
		}
		for i, reading := range []float64{lab.MiB(t, p.PID(), "RssAnon"), float64(len(descriptors)), goroutines(t, p)} {
			readings[i] = append(readings[i], reading)
		}
		if size := folderSize(t, p.DataDir); size > maxSize {
			t.Fatalf("the data directory holds %d bytes", size)
		}
	}
	// The first third is for retention to begin.
	for i, all := range readings {
		third := len(all) / 3
		middle, last := median(all[third:2*third]), median(all[2*third:])
		t.Logf("%s: %.1f in the second third, %.1f in the last", names[i], middle, last)
		if last > 1.05*middle+1 {
			t.Errorf("%s grew", names[i])
		}
	}
	status := lab.MustGet[model.Status](p, "status")
	if t.Logf("peak RSS %.1f MiB; drops: %v", lab.MiB(t, p.PID(), "VmHWM"), status.Drops); time.Since(status.Recorded.To) > time.Minute {
		t.Errorf("the recording ends at %v", status.Recorded.To)
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func goroutines(t *testing.T, p *lab.Local) (count float64) {
	lab.Eventually(t, lab.Patience, func() error { // the gauge is first set after a second
		metrics, err := lab.Fetch(p.MetricsURL + "/metrics")
		if err == nil {
			_, rest, _ := strings.Cut(string(metrics), "\noperator_profiler_sidecar_goroutines ")
			_, err = fmt.Sscan(rest, &count)
		}
		return err
	})
	return count
}

func folderSize(t *testing.T, dir string) (size int64) {
	files, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		if info, err := file.Info(); err == nil {
			size += info.Size()
		}
	}
	return size
}
