package server

import (
	"context"
	"net/http"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/budget"
)

const (
	// maxWaiting bounds the requests that wait for memory, or hold some.
	maxWaiting = 64
	// writeTimeout is how long a client that has stopped reading can keep its reservation.
	writeTimeout = 30 * time.Second
)

// A cost gives the most memory that a request takes.
type cost func(*http.Request) (int64, error)

func fixed(bytes int64) cost { return func(*http.Request) (int64, error) { return bytes, nil } }

// The most memory that these take, where that is more than budget.Small.
const (
	cacheHistoryMemory = 3 << 20
	diagnosisMemory    = 6 << 20
	incidentMemory     = 6 << 20
)

func (s *server) totalsCost(req *http.Request) (int64, error) {
	return s.Recording.TotalsMemory(req.Context())
}

// findingsCost is small for those of the present, which the sidecar has diagnosed already.
func (s *server) findingsCost(req *http.Request) (int64, error) {
	if v := s.view(paramsOf(req)); v.Live && v.Range.To.IsZero() {
		return budget.Small, nil
	}
	return diagnosisMemory, nil
}

// light is for requests whose memory is small, whatever was recorded.
func (s *server) light(next http.Handler) http.Handler { return s.reserving(fixed(budget.Small), next) }

// heavy is for those that can take all that the budget has.
func (s *server) heavy(next http.Handler) http.Handler { return s.reserving(fixed(budget.Large), next) }

// reserving serves a request once the budget has room for it.
func (s *server) reserving(need cost, next http.Handler) http.Handler {
	return s.queued(func(w http.ResponseWriter, req *http.Request) error {
		bytes, err := need(req)
		if err != nil {
			return err
		}
		return serveWithin(bytes, w, req, func(func()) { next.ServeHTTP(w, req) })
	})
}

// downloading is like reserving, for a file that is prepared on disk and then sent with little memory.
// Such files are sent one at a time, and a slow client holds up only the next of them.
func (s *server) downloading(need cost, next http.Handler) http.Handler {
	return s.queued(func(w http.ResponseWriter, req *http.Request) error {
		bytes, err := need(req)
		if err != nil {
			return err
		}
		if err := await(req.Context(), s.download); err != nil {
			return err
		}
		defer func() { <-s.download }()
		return serveWithin(bytes, w, req, func(release func()) { next.ServeHTTP(releasingWriter{w, release}, req) })
	})
}

func (s *server) queued(next handler) handler {
	return func(w http.ResponseWriter, req *http.Request) error {
		select {
		case s.waiting <- struct{}{}:
			defer func() { <-s.waiting }()
			return next(w, req)
		default:
			w.Header().Set("Retry-After", "1")
			return refuse(http.StatusServiceUnavailable, "too many requests are waiting")
		}
	}
}

func await(ctx context.Context, slots chan<- struct{}) error {
	select {
	case slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func serveWithin(bytes int64, w http.ResponseWriter, req *http.Request, serve func(release func())) error {
	release, err := budget.Reserve(req.Context(), bytes)
	if err != nil {
		return err
	}
	defer release()
	extendDeadline(w)
	serve(release)
	return nil
}

// A releasingWriter gives up a reservation at the first byte of the answer.
type releasingWriter struct {
	http.ResponseWriter
	release func()
}

func (w releasingWriter) Write(p []byte) (int, error) {
	w.release()
	return w.ResponseWriter.Write(p)
}

func (w releasingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func extendDeadline(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout)) // only a connection has one
}
