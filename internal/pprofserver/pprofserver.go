// Package pprofserver serves an operator's heap and goroutine profiles from its memory, at the paths of net/http/pprof.
//
// Reading a profile costs the operator nothing, but costs the sidecar CPU and megabytes. So all
// scrapers share one reading, which is served again until it has paid for itself.
package pprofserver

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/google/pprof/profile"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/operator-profiler/operator-profiler/internal/goproc"
)

// Prefix is the path below which the profiles are.
const Prefix = "/debug/pprof/"

const (
	requestRate, requestBurst = 5, 20
	// maxRequests bounds those under way, each of which can hold on to a profile. Deltas, which wait, get only some of them.
	maxRequests, maxDeltas = 8, 4
	// maxSeconds bounds the wait of a delta profile. patience bounds that for a reading, and that for a slow client.
	maxSeconds, patience = 120, 10 * time.Second
)

const plainText, binary = "text/plain; charset=utf-8", "application/octet-stream"

const index = `These profiles of the operator are read from its memory by operator-profiler:

  /debug/pprof/heap
  /debug/pprof/allocs
  /debug/pprof/goroutine

CPU, block, mutex and trace profiles need the operator's own pprof port.
`

// A Process is the program that is read.
type Process interface {
	HeapProfile() (*profile.Profile, time.Time, error)
	GoroutineProfile() (*profile.Profile, error)
}

type server struct {
	// process returns nil while the operator's memory cannot be read.
	process          func() Process
	heap, goroutines *reader
	limit            *rate.Limiter
	requests, deltas *semaphore.Weighted
}

// New returns the handler for Prefix. The function cpu gives the CPU time that this process has used.
func New(process func() Process, cpu func() time.Duration) http.Handler {
	return &server{
		process: process, limit: rate.NewLimiter(requestRate, requestBurst),
		requests: semaphore.NewWeighted(maxRequests), deltas: semaphore.NewWeighted(maxDeltas),
		goroutines: newReader(cpu, Process.GoroutineProfile),
		heap: newReader(cpu, func(p Process) (*profile.Profile, error) {
			heap, _, err := p.HeapProfile()
			return heap, err
		}),
	}
}

// A statusError is one with its HTTP status.
type statusError struct {
	status int
	text   string
}

func (e statusError) Error() string { return e.text }

func refuse(status int, text string) error { return statusError{status, text} }

var errTooMany = refuse(http.StatusTooManyRequests, "too many requests for profiles; try again shortly")

func (s *server) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	header := w.Header()
	header.Set("X-Content-Type-Options", "nosniff")
	err := errTooMany
	if s.limit.Allow() && s.requests.TryAcquire(1) {
		defer s.requests.Release(1)
		err = s.serve(w, req)
	}
	if err == nil {
		return
	}
	status := http.StatusServiceUnavailable
	if r, ok := errors.AsType[statusError](err); ok {
		status = r.status
	} else if errors.Is(err, goproc.ErrNoHeapProfile) {
		status = http.StatusNotFound
	}
	if status == http.StatusTooManyRequests {
		header.Set("Retry-After", "1")
	}
	header.Set("X-Go-Pprof", "1") // with which `go tool pprof` prints the text
	http.Error(w, err.Error(), status)
}

func (s *server) serve(w http.ResponseWriter, req *http.Request) error {
	name, source := req.URL.Path[len(Prefix):], s.heap
	switch name {
	case "":
		return send(w, plainText, []byte(index))
	case "heap", "allocs":
	case "goroutine":
		source = s.goroutines
	default:
		return refuse(http.StatusNotFound, "only heap, allocs and goroutine can be read from the operator's memory; the others need its own pprof port")
	}
	// "gc" is passed over, since nothing may make the operator collect garbage.
	query := req.URL.Query()
	debug, _ := strconv.Atoi(query.Get("debug")) // as net/http/pprof, which takes anything else for 0
	seconds, err := strconv.Atoi(query.Get("seconds"))
	delta := query.Get("seconds") != ""
	switch {
	case delta && (err != nil || seconds <= 0 || seconds > maxSeconds):
		return refuse(http.StatusBadRequest, fmt.Sprintf("seconds must be a whole number from 1 to %d", maxSeconds))
	case debug != 0 && (delta || source == s.heap):
		return refuse(http.StatusBadRequest, "debug is only for goroutine, without seconds; `go tool pprof -text` prints the others")
	}

	r, err := source.get(req.Context(), s.process(), time.Time{})
	if err == nil && delta {
		r, err = s.delta(req.Context(), source, r, time.Duration(seconds)*time.Second)
	}
	switch {
	case err != nil:
		return err
	case debug != 0:
		stacks, err := r.stacks(req.Context())
		if err != nil {
			return err
		}
		return send(w, plainText, stacks)
	case name == "allocs":
		return send(w, binary, r.asAllocs)
	}
	return send(w, binary, r.data)
}

// delta returns what changes in that time after a first reading.
func (s *server) delta(ctx context.Context, source *reader, first *reading, wait time.Duration) (*reading, error) {
	if first.frames > maxParsedFrames {
		return nil, errTooLarge
	}
	if !s.deltas.TryAcquire(1) {
		return nil, errTooMany
	}
	defer s.deltas.Release(1)
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(wait):
	}
	last, err := source.get(ctx, s.process(), first.time)
	if err != nil {
		return nil, err
	}
	if last.process != first.process {
		return nil, errors.New("the operator restarted meanwhile")
	}
	return last.minus(ctx, first)
}

func send(w http.ResponseWriter, contentType string, data []byte) error {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(patience)) // every real connection has one
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(data)))
	_, _ = w.Write(data) // a client that has gone takes no error either
	return nil
}
