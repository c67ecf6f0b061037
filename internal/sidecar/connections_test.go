package sidecar

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

func TestConnectionsAreBounded(t *testing.T) {
	const limit = 4
	start := func() (srv *httptest.Server, settled <-chan struct{}) {
		hook, events := limitConnections(limit), make(chan struct{}, 10*limit)
		srv = httptest.NewUnstartedServer(http.NotFoundHandler())
		srv.Config.ConnState = func(conn net.Conn, state http.ConnState) {
			hook(conn, state)
			// A deadline cannot be set on a connection that the hook has closed.
			if state == http.StateClosed || state == http.StateIdle && conn.SetDeadline(time.Time{}) == nil {
				events <- struct{}{}
			}
		}
		srv.Start()
		t.Cleanup(srv.Close)
		return srv, events
	}

	srv, settled := start()
	for i := range 3 * limit {
		transport := &http.Transport{}
		t.Cleanup(transport.CloseIdleConnections)
		answer, err := (&http.Client{Transport: transport}).Head(srv.URL)
		if err != nil {
			t.Fatalf("after %d clients that keep their connections: %v", i, err)
		}
		answer.Body.Close()
		<-settled
	}

	srv, _ = start()
	var last net.Conn
	for range limit + 1 {
		conn, err := net.Dial("tcp", srv.Listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		last = conn
	}
	_ = last.SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := last.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("reading a connection past the limit gave %v", err)
	}
}
