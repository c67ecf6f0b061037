package pprofserver

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/google/pprof/profile"

	"github.com/operator-profiler/operator-profiler/internal/budget"
	"github.com/operator-profiler/operator-profiler/internal/goproc"
)

const (
	// A reading is served for restFactor times the CPU time that it took, so that each kind costs at most 2% of a core.
	restFactor = 50
	// minRest is below the intervals of Parca and Alloy, 10 and 15 s.
	minRest = 2 * time.Second
	// readAttempts allows for reads that the running operator tears.
	readAttempts = 3
	// maxParsedFrames lets two profiles and their difference fit in budget.Large.
	maxParsedFrames = 100_000
	// maxText bounds a profile as text.
	maxText = 2 << 20
)

var (
	errNoProcess = errors.New("the operator is not running, or its memory cannot be read: see the check `memory` in `profiler doctor`")
	errBusy      = errors.New("the profiler is busy with other large work; try again")
	errTooLarge  = refuse(http.StatusBadRequest, "this profile is too large for the sidecar to take seconds or debug: fetch it plain, and use `go tool pprof -base`")
)

// A reading is a profile at one moment, or why there is none.
type reading struct {
	process Process
	time    time.Time
	err     error
	// data is gzipped. asAllocs is the same heap profile, opening on what was allocated instead of what is in use.
	data, asAllocs []byte
	frames         int
}

// A reader shares out the readings of one kind of profile.
type reader struct {
	cpu  func() time.Duration
	read func(Process) (*profile.Profile, error)
	// turn is held to use what follows. It is a channel so that a request can give up.
	turn chan struct{}
	last *reading
	// next is the time from which a new reading may be taken.
	next time.Time
}

func newReader(cpu func() time.Duration, read func(Process) (*profile.Profile, error)) *reader {
	return &reader{cpu: cpu, read: read, turn: make(chan struct{}, 1)}
}

// get returns a reading that was taken after that time: the last one, unless a new one is allowed.
func (r *reader) get(ctx context.Context, p Process, after time.Time) (*reading, error) {
	if p == nil {
		return nil, errNoProcess
	}
	for {
		last, next, err := r.refresh(ctx, p)
		if err != nil {
			return nil, err
		}
		if last.time.After(after) {
			return last, last.err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(time.Until(next)):
		}
	}
}

func (r *reader) refresh(ctx context.Context, p Process) (*reading, time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return nil, time.Time{}, errBusy
	}
	if r.last != nil && r.last.process == p && time.Now().Before(r.next) {
		return r.last, r.next, nil
	}
	release, err := budget.Reserve(ctx, budget.Large)
	if err != nil {
		return nil, time.Time{}, errBusy
	}
	defer release()
	r.last = &reading{process: p, time: time.Now()}
	began := r.cpu()
	read, err := r.read(p)
	for attempt := 1; errors.Is(err, goproc.ErrTorn) && attempt < readAttempts; attempt++ {
		read, err = r.read(p)
	}
	if r.last.err = err; err == nil {
		r.last.err = r.last.encode(read)
	}
	r.next = time.Now().Add(max(restFactor*(r.cpu()-began), minRest))
	return r.last, r.next, nil
}

func (r *reading) encode(p *profile.Profile) error {
	for _, s := range p.Sample {
		r.frames += 1 + len(s.Location)
	}
	var data, asAllocs bytes.Buffer
	err := p.Write(&data)
	if allocs := func(t *profile.ValueType) bool { return t.Type == "alloc_space" }; err == nil && slices.ContainsFunc(p.SampleType, allocs) {
		p.DefaultSampleType = "alloc_space"
		err = p.Write(&asAllocs)
	}
	r.data, r.asAllocs = data.Bytes(), asAllocs.Bytes()
	return err
}

// parse reserves the memory for work on the decoded profile. The caller releases it.
func (r *reading) parse(ctx context.Context) (p *profile.Profile, release func(), err error) {
	if r.frames > maxParsedFrames {
		return nil, nil, errTooLarge
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if release, err = budget.Reserve(ctx, budget.Large); err != nil {
		return nil, nil, errBusy
	}
	if p, err = profile.ParseData(r.data); err != nil {
		release()
	}
	return p, release, err
}

// minus returns the change since an earlier reading, as net/http/pprof does for the parameter "seconds".
func (r *reading) minus(ctx context.Context, earlier *reading) (*reading, error) {
	now, release, err := r.parse(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	before, err := profile.ParseData(earlier.data)
	if err != nil {
		return nil, err
	}
	before.Scale(-1)
	change, err := profile.Merge([]*profile.Profile{before, now})
	if err != nil {
		return nil, err
	}
	change.TimeNanos, change.DurationNanos = now.TimeNanos, now.TimeNanos-before.TimeNanos
	delta := &reading{}
	return delta, delta.encode(change)
}

// stacks returns a goroutine profile in the text form of debug=1.
func (r *reading) stacks(ctx context.Context) ([]byte, error) {
	p, release, err := r.parse(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	slices.SortStableFunc(p.Sample, func(a, b *profile.Sample) int { return cmp.Compare(b.Value[0], a.Value[0]) })
	var total int64
	for _, s := range p.Sample {
		total += s.Value[0]
	}
	text := fmt.Appendf(nil, "goroutine profile: total %d\n", total)
	for _, s := range p.Sample {
		text = fmt.Appendf(text, "%d @", s.Value[0])
		for _, l := range s.Location {
			text = fmt.Appendf(text, " %#x", l.Address)
		}
		for _, l := range s.Location {
			for _, line := range l.Line {
				text = fmt.Appendf(text, "\n#\t%#x\t%s\t%s:%d", l.Address, line.Function.Name, line.Function.Filename, line.Line)
			}
		}
		if text = append(text, "\n\n"...); len(text) > maxText {
			return nil, errTooLarge
		}
	}
	return text, nil
}
