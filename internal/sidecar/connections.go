package sidecar

import (
	"net"
	"net/http"
	"sync/atomic"
)

// maxConnections bounds those of one port. Each takes tens of KiB before any request is admitted.
const maxConnections = 256

// limitConnections returns a ConnState hook that closes new connections past a limit.
// Idle ones can take only half of it, so that a client that leaks them locks nobody out.
func limitConnections(limit int64) func(net.Conn, http.ConnState) {
	var open atomic.Int64
	return func(conn net.Conn, state http.ConnState) {
		switch {
		case state == http.StateClosed:
			open.Add(-1)
		case state == http.StateNew && open.Add(1) > limit, state == http.StateIdle && open.Load() > limit/2:
			_ = conn.Close()
		}
	}
}
