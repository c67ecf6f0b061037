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
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// countInterval is how often goroutines are counted through pprof, where no metrics tell.
const countInterval = 15 * time.Second

// errNoEndpoint is returned for a manual capture of an operator that serves no pprof.
var errNoEndpoint = errors.New("the operator serves no pprof endpoint that the profiler knows of: turn pprof on, or give --pprof-url")

// A request asks a lane for one profile.
type request struct {
	endpoint *collect.Endpoint
	// capture has no ID until the lane takes it up, unless it was announced as running.
	capture model.Capture
	// done, if set, has room for the result.
	done chan model.Capture
}

// Run fetches the profiles that are ordered, until ctx ends.
func (c *Capturer) Run(ctx context.Context) {
	var wg sync.WaitGroup
	for _, lane := range c.lanes {
		wg.Go(func() { drain(ctx, c.emit, lane, func(r request) { c.take(ctx, r) }) })
	}
	drain(ctx, c.emit, c.count, func(e *collect.Endpoint) { c.countGoroutines(ctx, e) })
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
	r := c.newRequest(kind, model.TriggerManual)
	if r.endpoint != nil && kind == model.ProfileCPU {
		defer c.mu.Unlock()
		return c.sampleCPU(model.TriggerManual), nil
	}
	c.mu.Unlock()
	if r.endpoint == nil {
		return model.Capture{}, errNoEndpoint
	}

	r.capture.ForcedGC, r.done = kind == model.ProfileHeap, make(chan model.Capture, 1)
	for lane := c.lanes[kind]; ; {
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

func (c *Capturer) newRequest(kind, trigger string) request {
	return request{endpoint: c.endpoint, capture: model.Capture{Profile: kind, Trigger: trigger, CachedTypes: []model.CachedType{}}}
}

// order queues a plan's profiles. The lock is held, and there is an endpoint.
func (c *Capturer) order(trigger string, p plan) {
	if p&planHeap != 0 {
		r := c.newRequest(model.ProfileHeap, trigger)
		if p&planGC != 0 {
			r.capture.ForcedGC, c.collected = true, time.Now()
		}
		offer(c.lanes[model.ProfileHeap], r)
	}
	if p&planGoroutines != 0 {
		offer(c.lanes[model.ProfileGoroutine], c.newRequest(model.ProfileGoroutine, trigger))
	}
	if p&planCPU != 0 {
		c.sampleCPU(trigger)
	}
}

// sampleCPU starts a CPU profile unless one is running, and returns the one that is. The lock is held.
func (c *Capturer) sampleCPU(trigger string) model.Capture {
	if c.sampling == nil {
		r := c.newRequest(model.ProfileCPU, trigger)
		r.capture.Seconds = c.cpuDuration.Seconds()
		begin(&r.capture)
		c.sampling = &r.capture
		c.emit(model.Batch{Captures: []model.Capture{r.capture}})
		offer(c.lanes[model.ProfileCPU], r)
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
	if capture.Profile == model.ProfileHeap {
		companion := model.Capture{Profile: model.ProfileGoroutine, Trigger: capture.Trigger, CachedTypes: capture.CachedTypes}
		offer(c.lanes[model.ProfileGoroutine], request{endpoint: r.endpoint, capture: companion})
	}
	var functions tally
	data, err := fetchProfile(ctx, r.endpoint, capture)
	if err == nil {
		functions, err = summarize(&capture, data)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case err != nil:
		capture.State, capture.Error = model.CaptureFailed, err.Error()
	case !capture.Time.Before(c.view.started): // else it shows the operator's previous life
		c.compare(&capture, functions)
		c.view.standby = c.view.standby || awaitsLeadership(capture)
	}
	if capture.Profile == model.ProfileCPU {
		c.sampling = nil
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

// askForCount has the goroutines counted through pprof while the operator's metrics do not tell. The lock is held.
func (c *Capturer) askForCount() {
	v := &c.view
	told := v.scraped() && v.now.Sub(v.countedAt) < metricsLifetime/2
	if told || c.endpoint == nil || len(v.history) < calmSpan || v.now.Sub(c.countAsked) < countInterval-jitter {
		return
	}
	c.countAsked = v.now
	offer(c.count, c.endpoint)
}

// countGoroutines records the count as the operator's metrics would have given it.
func (c *Capturer) countGoroutines(ctx context.Context, e *collect.Endpoint) {
	if n, ok := fetchGoroutineCount(ctx, e); ok {
		c.emit(model.Batch{Metrics: &collect.OperatorMetrics{Time: time.Now(), Goroutines: n}})
	}
}
