package server

import (
	"net/http"
	"time"
)

const (
	// maxWaiting bounds the requests that wait for a turn.
	maxWaiting = 64
	// writeTimeout is how long a client that has stopped reading can hold a turn.
	writeTimeout = 30 * time.Second
)

// turns bounds how many requests of one sort are served at a time.
type turns struct{ serving, admitted chan struct{} }

func newTurns(n int) turns { return turns{make(chan struct{}, n), make(chan struct{}, n+maxWaiting)} }

func (t turns) take(next http.Handler) handler {
	return func(w http.ResponseWriter, req *http.Request) error {
		select {
		case t.admitted <- struct{}{}:
			defer func() { <-t.admitted }()
		default:
			w.Header().Set("Retry-After", "1")
			return refuse(http.StatusServiceUnavailable, "too many requests are waiting")
		}
		select {
		case t.serving <- struct{}{}:
			defer func() { <-t.serving }()
		case <-req.Context().Done():
			return req.Context().Err()
		}
		extendDeadline(w)
		next.ServeHTTP(w, req)
		return nil
	}
}

// light is for requests that take a few MiB at most.
func (s *server) light(next http.Handler) http.Handler { return s.small.take(next) }

// heavy is for those that can take most of the memory that is free.
func (s *server) heavy(next http.Handler) http.Handler { return s.large.take(next) }

func extendDeadline(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout)) // only a connection has one
}
