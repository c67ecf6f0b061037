package sidecar

import (
	"context"
	"log/slog"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// watchSleeper returns a Sidecar that is attached to a real process, and not yet running.
func watchSleeper(t *testing.T) (*Sidecar, *exec.Cmd) {
	t.Helper()
	s, err := New(Options{Mode: ModeRun, Log: slog.New(slog.DiscardHandler), Listen: "127.0.0.1:0", DataDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	sleeper := exec.CommandContext(t.Context(), "sleep", "600")
	if err := sleeper.Start(); err != nil {
		t.Fatal(err)
	}
	if err := s.Attach(collect.Target{PID: sleeper.Process.Pid}); err != nil {
		t.Fatal(err)
	}
	return s, sleeper
}

func TestFullQueuesLoseNoOOMKill(t *testing.T) {
	s, sleeper := watchSleeper(t)
	var incidents []model.Incident
	var signals []model.SignalType
	s.bus.observers = append(s.bus.observers, func(b model.Batch) {
		incidents = append(incidents, b.Incidents...)
		for _, signal := range b.Signals {
			signals = append(signals, signal.Type)
		}
	})
	flood := func() {
		for range maxQueued + 1 {
			s.bus.emit(model.Batch{})
		}
	}
	flood()
	for range cap(s.loop.inbox) {
		s.loop.post(func() {})
	}

	// The loop is stepped by hand, while the bus stands still.
	s.loop.noteKills(time.Now(), 1)
	_ = sleeper.Process.Kill()
	_ = sleeper.Wait()
	s.Exited(collect.Termination{ExitCode: 137})
	s.loop.scan(time.Now())
	s.bus.do(flood) // so that the queue is full again when the incident is emitted
	s.bus.do(s.incidents.Settle)

	ctx, stop := context.WithCancel(t.Context())
	go func() {
		defer stop()
		s.bus.drain(ctx)
	}()
	s.bus.run(ctx)

	settled := slices.DeleteFunc(incidents, func(i model.Incident) bool { return !i.Settled })
	if len(settled) != 1 || settled[0].Reason != model.ReasonOOMKilled || settled[0].Probable || settled[0].ExitCode == nil {
		t.Errorf("the incidents are %+v", settled)
	}
	if want := []model.SignalType{model.SignalOperatorStarted, model.SignalOperatorExited}; !slices.Equal(signals, want) {
		t.Errorf("the signals are %q", signals)
	}
	if status := s.status.current(); status.Drops["batch_queue_full"] == 0 {
		t.Errorf("the flood is not counted: %v", status.Drops)
	}
}

func TestObserverThatPanicsStopsNoOther(t *testing.T) {
	b := newBus()
	var seen []int64
	b.observers = []func(model.Batch){
		func(model.Batch) { panic("a bug") },
		func(batch model.Batch) { seen = append(seen, batch.Drops["internal_error"]) },
	}
	b.emit(model.Batch{})
	go b.run(t.Context())
	if b.drain(t.Context()); !slices.Equal(seen, []int64{0, 1}) {
		t.Errorf("the second observer saw %v", seen)
	}
}
