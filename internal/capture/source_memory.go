package capture

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/google/pprof/profile"

	"github.com/operator-profiler/operator-profiler/internal/goproc"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

// readAttempts allows for reads that the running operator tears.
const readAttempts = 3

// Process returns the Source that reads a Go program's memory. It needs nothing of
// the program, but cannot sample its CPU or make it collect garbage.
func Process(p *goproc.Process) Source { return &memorySource{process: p} }

type memorySource struct {
	process *goproc.Process
	// noHeap is set once the program has proved to keep no heap profile.
	noHeap atomic.Bool
}

func (m *memorySource) Offers(kind string) bool {
	return kind == model.ProfileGoroutine || kind == model.ProfileHeap && !m.noHeap.Load()
}

func (*memorySource) Intrusive() bool { return false }

func (m *memorySource) Fetch(ctx context.Context, capture *model.Capture) (io.ReadCloser, error) {
	release, err := reserve(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	capture.ForcedGC = false
	p, err := m.read(capture)
	for attempt := 1; errors.Is(err, goproc.ErrTorn) && attempt < readAttempts; attempt++ {
		p, err = m.read(capture)
	}
	if errors.Is(err, goproc.ErrNoHeapProfile) {
		m.noHeap.Store(true)
	}
	if err != nil {
		return nil, err
	}
	var data bytes.Buffer
	err = p.WriteUncompressed(&data)
	return io.NopCloser(&data), err
}

func (m *memorySource) read(capture *model.Capture) (*profile.Profile, error) {
	if capture.Profile == model.ProfileGoroutine {
		return m.process.GoroutineProfile()
	}
	p, asOf, err := m.process.HeapProfile()
	if err == nil && !asOf.IsZero() {
		capture.AgeSeconds = max(capture.Time.Sub(asOf).Round(time.Millisecond), 0).Seconds()
	}
	return p, err
}

func (m *memorySource) Count(context.Context) (Counts, bool) {
	stats, err := m.process.Stats()
	return Counts{Goroutines: stats.Goroutines, Collections: stats.Collections}, err == nil
}
