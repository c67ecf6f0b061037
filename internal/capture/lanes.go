package capture

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/survive"
)

// patience is how long a source may take over a heap or goroutine profile before the next one is asked too.
const patience = 2 * time.Second

// The errors of a manual capture that no source offers.
var (
	errNoPprof  = errors.New("a CPU profile needs pprof, and the operator serves no pprof endpoint that the profiler knows of: see `profiler doctor`, or give --pprof-url")
	errNoSource = errors.New("the operator serves no pprof endpoint that the profiler knows of, and its memory gives no such profile: see `profiler doctor`, or give --pprof-url")
)

// A request asks one source for one profile.
type request struct {
	slot   *slot
	source Source
	// capture has no ID until the lane takes it up, unless it was announced as running.
	capture model.Capture
	// alone is set on a heap profile that needs no goroutine profile with it.
	alone bool
	// fallback, if set, asks the next source when it fires.
	fallback *time.Timer
	// done, if set, has room for the result.
	done chan model.Capture
}

func (s *slot) request(source Source, kind, trigger string) request {
	return request{slot: s, source: source, capture: model.Capture{Profile: kind, Trigger: trigger, Source: s.name, CachedTypes: []model.CachedType{}}}
}

// ask makes a request of the slot's present source. The lock is held.
func (s *slot) ask(kind, trigger string, gc bool) request {
	r := s.request(s.source, kind, trigger)
	r.capture.ForcedGC = gc
	return r
}

func (r request) lane() chan request { return r.slot.lanes[r.capture.Profile] }

func (r request) offer() { offer(r.lane(), r) }

// Run fetches the profiles that are ordered, until ctx ends.
func (c *Capturer) Run(ctx context.Context) {
	var wg sync.WaitGroup
	for _, s := range c.slots {
		for _, lane := range s.lanes {
			wg.Go(func() { drain(ctx, c.emit, lane, func(r request) { c.take(ctx, r) }) })
		}
	}
	drain(ctx, c.emit, c.counts, func(count func(context.Context)) { count(ctx) })
	wg.Wait()
}

func drain[T any](ctx context.Context, emit model.Emit, queue <-chan T, do func(T)) {
	for {
		select {
		case <-ctx.Done():
			return
		case item := <-queue:
			survive.Call(emit, func() { do(item) })
		}
	}
}

// offer queues an item unless one is waiting already, which will do as well.
func offer[T any](queue chan<- T, item T) {
	select {
	case queue <- item:
	default:
	}
}

// Capture takes a profile on demand. It returns a heap or goroutine capture once
// it is done or has failed. A CPU capture is returned at once, as running; if
// one is running already, it is that one.
func (c *Capturer) Capture(ctx context.Context, kind string) (model.Capture, error) {
	if _, err := sampleTypeOf(kind); err != nil {
		return model.Capture{}, err
	}
	c.mu.Lock()
	slots := c.usable(kind)
	if len(slots) == 0 { // whoever asks takes the risk
		slots = c.offering(kind)
	}
	if kind == model.ProfileCPU {
		defer c.mu.Unlock()
		if len(slots) == 0 {
			return model.Capture{}, errNoPprof
		}
		return c.sampleCPU(slots[0], model.TriggerManual), nil
	}
	var requests []request
	for _, s := range slots {
		requests = append(requests, s.ask(kind, model.TriggerManual, kind == model.ProfileHeap))
	}
	c.mu.Unlock()
	if len(requests) == 0 {
		return model.Capture{}, errNoSource
	}

	last := len(requests) - 1
	for _, r := range requests[:last] {
		impatient, cancel := context.WithTimeout(ctx, patience)
		capture, _ := r.await(impatient)
		cancel()
		if capture.State == model.CaptureDone {
			return capture, nil
		}
	}
	return requests[last].await(ctx)
}

// await waits for a place in the lane, and then for the result.
func (r request) await(ctx context.Context) (model.Capture, error) {
	r.done = make(chan model.Capture, 1)
	for lane := r.lane(); ; {
		select {
		case lane <- r:
			lane = nil
		case capture := <-r.done:
			return capture, nil
		case <-ctx.Done():
			return model.Capture{}, ctx.Err()
		}
	}
}

// order queues those of a plan's profiles that a source can give. The lock is held.
func (c *Capturer) order(trigger string, p plan) {
	if heaps := c.usable(model.ProfileHeap); p&planHeap != 0 && len(heaps) > 0 {
		if p&planGC != 0 {
			c.collected = time.Now()
		}
		c.dispatch(heaps, model.ProfileHeap, trigger, p&planGC != 0)
	}
	if p&planGoroutines != 0 {
		c.dispatch(c.usable(model.ProfileGoroutine), model.ProfileGoroutine, trigger, false)
	}
	if slots := c.usable(model.ProfileCPU); p&planCPU != 0 && len(slots) > 0 {
		c.sampleCPU(slots[0], trigger)
	}
}

// dispatch asks the first of the slots, and the rest if that fails or is slow. One that has yet to prove itself
// gets no head start: pprof's port is open, and hangs, until the operator's manager starts. The lock is held.
func (c *Capturer) dispatch(slots []*slot, kind, trigger string, gc bool) {
	if len(slots) == 0 {
		return
	}
	first, rest := slots[0], slots[1:]
	if first.source == nil { // withdrawn while the one before it was awaited
		c.dispatch(rest, kind, trigger, gc)
		return
	}
	r := first.ask(kind, trigger, gc)
	if !first.responsive {
		c.dispatch(rest, kind, trigger, gc)
	} else if len(rest) > 0 {
		r.fallback = time.AfterFunc(patience, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			first.responsive = false
			c.dispatch(rest, kind, trigger, gc)
		})
	}
	r.offer()
}

// sampleCPU starts a CPU profile unless one is running, and returns the one that is. The lock is held.
func (c *Capturer) sampleCPU(s *slot, trigger string) model.Capture {
	if c.sampling == nil {
		r := s.ask(model.ProfileCPU, trigger, false)
		r.capture.Seconds = c.cpuDuration.Seconds()
		begin(&r.capture)
		c.sampling = &r.capture
		c.emit(model.Batch{Captures: []model.Capture{r.capture}})
		r.offer()
	}
	return *c.sampling
}

func begin(capture *model.Capture) {
	capture.ID = capture.Profile + "-" + strconv.FormatUint(rand.Uint64(), 36)
	capture.Time, capture.State = time.Now(), model.CaptureRunning
}

// take fetches, summarises and records one profile.
func (c *Capturer) take(ctx context.Context, r request) {
	capture := r.capture
	if capture.ID == "" {
		begin(&capture)
	}
	if capture.Profile == model.ProfileHeap && !r.alone {
		r.slot.request(r.source, model.ProfileGoroutine, capture.Trigger).offer()
	}
	var functions tally
	body, err := r.source.Fetch(ctx, &capture)
	prompt, again := time.Since(capture.Time) < patience, newRetake(ctx, r, capture)
	if err == nil {
		defer body.Close()
		functions, err = summarize(ctx, &capture, body)
	}
	if r.fallback != nil && r.fallback.Stop() && err != nil {
		r.fallback.Reset(0)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case err != nil:
		capture.State, capture.Error = model.CaptureFailed, err.Error()
	case !capture.Time.Before(c.view.started): // else it shows the operator before its restart
		r.slot.compare(&capture, functions)
		c.view.standby = c.view.standby || awaitsLeadership(capture)
		if again != nil || capture.ForcedGC {
			c.retake = again
		}
	}
	if capture.Profile == model.ProfileCPU {
		c.sampling = nil
	} else {
		r.slot.responsive = prompt && err == nil
	}
	batch := model.Batch{Captures: []model.Capture{capture}}
	if errors.Is(err, errTooLarge) || errors.Is(err, errTooComplex) {
		batch.Drops = model.Dropped("profile_too_large", 1).Drops
	}
	c.emit(batch)
	if r.done != nil {
		r.done <- capture
	}
}
