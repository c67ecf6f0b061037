//go:build linux

package main

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// The operator's first child waits for its turn, so that the profiler is stopped while it runs. Ten busy ones follow.
const stalledOperator = `
say() { echo "{\"msg\":\"$1\",\"controller\":\"widget\",\"name\":\"$2\"}"; }
say Reconciling first; cat "$1/stopped" >/dev/null; say "Reconcile successful" first
for i in 1 2 3 4 5 6 7 8 9 10; do
	say Reconciling later; sh -c 'i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done'; say "Reconcile successful" later
done
sleep 4; echo >"$1/done"; read -r _ <"$1/stopped"`

func TestCPUOfAFrozenProfilerIsUnattributed(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, fifo := range []string{"stopped", "done"} {
		if err := syscall.Mkfifo(filepath.Join(dir, fifo), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	// Under its own name, a shell would be taken for the operator's wrapper.
	shell := filepath.Join(dir, "manager")
	if err := os.Symlink("/bin/sh", shell); err != nil {
		t.Fatal(err)
	}
	cmd := profiler(t, "run", "--", shell, "-c", stalledOperator, "manager", dir)
	api := serve(t, cmd)
	await(t, api+"processes", func(table model.ProcessTable) bool {
		return slices.ContainsFunc(table.Processes, func(p attribute.Process) bool { return p.Object.Name == "first" })
	})

	_ = cmd.Process.Signal(syscall.SIGSTOP)
	stopped := time.Now()
	err := os.WriteFile(filepath.Join(dir, "stopped"), nil, 0o600)
	if err == nil {
		_, err = os.ReadFile(filepath.Join(dir, "done"))
	}
	resumed := time.Now()
	if _ = cmd.Process.Signal(syscall.SIGCONT); err != nil {
		t.Fatal(err)
	}

	await(t, api+"status", func(s model.Status) bool { return s.Drops["sampling_stalled"] > 0 })
	await(t, api+"signals?type=stall", func(page model.Page[model.Signal]) bool {
		return slices.ContainsFunc(page.Items, func(s model.Signal) bool {
			from := s.Time.Add(-time.Duration(s.Seconds * float64(time.Second)))
			return s.Cause == string(attribute.StallPaused) && from.Before(stopped.Add(time.Second)) && s.Time.After(resumed)
		})
	})
	var cpu attribute.Accounts[float64]
	await(t, api+"usage", func(page model.Page[model.Usage]) bool {
		cpu = attribute.Accounts[float64]{}
		for _, u := range page.Items {
			cpu.Reconciles, cpu.Unattributed = cpu.Reconciles+u.CPUSeconds.Reconciles, cpu.Unattributed+u.CPUSeconds.Unattributed
		}
		return cpu.Total() > 0.05
	})
	if cpu.Reconciles > cpu.Unattributed/5 {
		t.Errorf("reconciles that were not seen got CPU: %+v", cpu)
	}
}
