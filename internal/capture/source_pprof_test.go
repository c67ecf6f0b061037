package capture

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/pprof"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/config"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// serve runs a Capturer against a real server, and returns the captures as they end.
func serve(t *testing.T, handler http.HandlerFunc) (*Capturer, *httptest.Server, <-chan model.Capture) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client := server.Client()
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

	ended := make(chan model.Capture, 10)
	c := New(Options{Config: config.Capture{CPUDuration: time.Second}, Emit: func(b model.Batch) {
		for _, capture := range b.Captures {
			if capture.State != model.CaptureRunning {
				ended <- capture
			}
		}
	}})
	c.SetEndpoint(&collect.Endpoint{URL: server.URL, Client: client})
	var running sync.WaitGroup
	running.Go(func() { c.Run(t.Context()) })
	t.Cleanup(running.Wait)
	return c, server, ended
}

func TestGoPprofServer(t *testing.T) {
	c, _, _ := serve(t, pprof.Index)
	for _, kind := range []string{model.ProfileHeap, model.ProfileGoroutine} {
		got, err := c.Capture(t.Context(), kind)
		if err != nil || got.State != model.CaptureDone || got.Trigger != model.TriggerManual || len(got.Data) == 0 {
			t.Errorf("%s: got %+v, %v", kind, got, err)
		}
	}
	if n, ok := c.slots[0].source.Count(t.Context()); !ok || n.Goroutines < len(c.slots[0].lanes) {
		t.Errorf("counted %d goroutines, %t", n.Goroutines, ok)
	}
}

func TestOneCPUProfileAtATime(t *testing.T) {
	release := make(chan struct{})
	c, _, ended := serve(t, func(w http.ResponseWriter, r *http.Request) {
		<-release
		pprof.Profile(w, r)
	})
	first, err1 := c.Capture(t.Context(), model.ProfileCPU)
	second, err2 := c.Capture(t.Context(), model.ProfileCPU)
	close(release)
	if err := errors.Join(err1, err2); err != nil || first.State != model.CaptureRunning || second.ID != first.ID {
		t.Errorf("got %+v and %+v, %v", first, second, err)
	}
	if got := <-ended; got.ID != first.ID || got.State != model.CaptureDone {
		t.Errorf("it ended as %+v", got)
	}
}

func TestFailuresAreRecordedWithTheirCause(t *testing.T) {
	write := func(data []byte) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(data) }
	}
	raw := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				_, _ = io.WriteString(conn, text)
				_ = conn.Close()
			}
		}
	}
	for cause, handler := range map[string]http.HandlerFunc{
		"refused the connection": nil,
		"redirects (302 Found)":  http.RedirectHandler("/CANARY", http.StatusFound).ServeHTTP,
		"answered 403 Forbidden": func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "CANARY", http.StatusForbidden) },
		"already being profiled": func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "Could not enable CPU profiling: cpu profiling already in use", http.StatusInternalServerError)
		},
		"not a pprof profile":      write([]byte("<html>CANARY</html>")),
		"not a heap profile":       write(sample(t, "goroutine-idle")),
		"cut short or damaged":     write(sample(t, "heap-none")[:2000]),
		"not valid HTTP":           raw("CANARY\r\n\r\n"),
		"connection closed":        raw("HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\n"),
		"connection closed before": raw("HTTP/1.1 200 OK\r\nContent-Length: 9999999\r\n\r\n" + string(message(profileString, make([]byte, 2*prefetchBytes)))),
		"larger than 64 MiB": func(w http.ResponseWriter, _ *http.Request) {
			for chunk, err := message(profileString, make([]byte, 1<<16)), error(nil); err == nil; {
				_, err = w.Write(chunk)
			}
		},
	} {
		t.Run(cause, func(t *testing.T) {
			c, server, _ := serve(t, handler)
			if handler == nil {
				server.Close()
			}
			got, err := c.Capture(t.Context(), model.ProfileHeap)
			if err != nil || got.State != model.CaptureFailed || !strings.Contains(got.Error, cause) || strings.Contains(got.Error, "CANARY") {
				t.Errorf("got %+v, %v", got, err)
			}
		})
	}
}

func TestHangingEndpointIsRetriedLessAndLess(t *testing.T) {
	simulate(t, config.Capture{}, func(r *rig) {
		r.hang = true
		r.hold(time.Hour, idle)
		failed := r.taken(model.ProfileHeap, model.TriggerBaseline)
		if len(failed) < 2 || len(failed) > 10 || failed[0].Error != "the endpoint did not answer within 10s" {
			t.Errorf("got %+v", failed)
		}
		r.change(func() { r.hang = false })
		r.hold(maxBackOff, idle)
		if got := r.taken(model.ProfileHeap, model.TriggerBaseline); got[len(got)-1].State != model.CaptureDone {
			t.Errorf("once it answers, the baseline is %+v", got[len(got)-1])
		}
	})
}

func TestManualCaptureErrors(t *testing.T) {
	c := New(Options{Emit: func(model.Batch) {}})
	if _, err := c.Capture(t.Context(), "mutex"); err == nil || !strings.Contains(err.Error(), "heap, cpu or goroutine") {
		t.Errorf("an unknown profile: %v", err)
	}
	if _, err := c.Capture(t.Context(), model.ProfileHeap); !errors.Is(err, errNoSource) {
		t.Errorf("no endpoint: %v", err)
	}
	c.SetEndpoint(&collect.Endpoint{})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := c.Capture(ctx, model.ProfileHeap); !errors.Is(err, context.Canceled) {
		t.Errorf("a caller that gave up: %v", err)
	}
}
