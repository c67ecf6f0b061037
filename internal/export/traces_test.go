package export

import (
	"compress/gzip"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// A backend stands in for a receiver, and notes what the export emits. The real one is in test/e2e.
type backend struct {
	*httptest.Server

	mu       sync.Mutex
	requests []request
	drops    map[string]int64
	checks   []model.Ability
	changed  chan struct{}
}

type request struct {
	*http.Request
	spans *trace.ResourceSpans
}

// newBackend returns one that is not yet started. Answer gets each request's number, from zero.
func newBackend(t *testing.T, answer func(int, http.ResponseWriter, *http.Request)) *backend {
	t.Helper()
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
		}
	}
	b := &backend{drops: map[string]int64{}, changed: make(chan struct{}, 1)}
	b.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		spans, err := decodeRequest(r)
		if err != nil {
			return // the export was cut short
		}
		b.mu.Lock()
		n := len(b.requests)
		b.requests = append(b.requests, request{r, spans})
		b.mu.Unlock()
		b.notify()
		if answer != nil {
			answer(n, w, r)
		}
	}))
	t.Cleanup(b.Close)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://"+b.Listener.Addr().String())
	return b
}

func decodeRequest(r *http.Request) (_ *trace.ResourceSpans, err error) {
	body := r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		if body, err = gzip.NewReader(body); err != nil {
			return nil, err
		}
	}
	data, err := io.ReadAll(body)
	if err != nil {
		return nil, err
	}
	var decoded collector.ExportTraceServiceRequest
	if err := proto.Unmarshal(data, &decoded); err != nil {
		return nil, err
	}
	return decoded.GetResourceSpans()[0], nil
}

func (b *backend) emit(batch model.Batch) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for cause, n := range batch.Drops {
		b.drops[cause] += n
	}
	b.checks = slices.Compact(append(b.checks, batch.Abilities...))
	b.notify()
}

func (b *backend) notify() {
	select {
	case b.changed <- struct{}{}:
	default:
	}
}

// export runs an export of batches until done, which sees the backend locked, says so.
func (b *backend) export(t *testing.T, done func() bool, batches ...model.Batch) {
	t.Helper()
	traces := NewTraces(b.emit)
	for _, batch := range batches {
		traces.Observe(batch)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { traces.Run(ctx) })
	defer b.Close()
	defer running.Wait()
	defer cancel()
	for giveUp := time.After(time.Minute); ; {
		b.mu.Lock()
		finished := done()
		b.mu.Unlock()
		if finished {
			return
		}
		select {
		case <-b.changed:
		case <-giveUp:
			t.Fatal("the export never got there")
		}
	}
}

func (b *backend) got(requests int) func() bool {
	return func() bool { return len(b.requests) >= requests }
}

func (b *backend) dropped() bool { return len(b.drops) > 0 }

func atOnce() bool { return true }

func plain(attributes []*common.KeyValue) map[string]any {
	values := map[string]any{}
	for _, a := range attributes {
		switch v := a.GetValue().GetValue().(type) {
		case *common.AnyValue_StringValue:
			values[a.GetKey()] = v.StringValue
		case *common.AnyValue_DoubleValue:
			values[a.GetKey()] = v.DoubleValue
		case *common.AnyValue_IntValue:
			values[a.GetKey()] = int(v.IntValue)
		}
	}
	return values
}

func TestAReconcileIsATrace(t *testing.T) {
	b := newBackend(t, nil)
	b.Start()
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "Authorization=Bearer%20abc")
	t.Setenv("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip")
	t.Setenv("OTEL_RESOURCE_ATTRIBUTES", "k8s.cluster.name = east%2C1,service.name=loses,")
	t.Setenv("OTEL_SERVICE_NAME", "widgets")
	failed, running := settled("K", "a\xff", 1.5), settled("K", "b", 1)
	failed.Result, running.Settled = attribute.ResultError, false
	pod := model.Pod{Namespace: "ops", Name: "op-1", UID: "u", Node: "n", Container: "manager"}
	b.export(t, b.got(1), model.Batch{Status: &model.Status{Pod: pod}}, reconciles(failed, running))

	r := b.requests[0]
	if r.URL.Path != "/v1/traces" || r.Header.Get("Authorization") != "Bearer abc" || r.Header.Get("Content-Encoding") != "gzip" {
		t.Errorf("the request went to %s with %v", r.URL, r.Header)
	}
	spans := r.spans.GetScopeSpans()[0].GetSpans()
	if len(spans) != 2 {
		t.Fatalf("got %d spans, want the settled reconcile and its task", len(spans))
	}
	root, task := spans[0], spans[1]
	want := []map[string]any{{
		"service.name": "widgets", "k8s.cluster.name": "east,1", "k8s.namespace.name": "ops", "k8s.pod.name": "op-1",
		"k8s.pod.uid": "u", "k8s.node.name": "n", "k8s.container.name": "manager",
	}, {
		"reconcile.id": "id-a", "reconcile.object.group": "g", "reconcile.object.kind": "K", "reconcile.object.namespace": "ns",
		"reconcile.object.name": "a", "reconcile.result": "error", "reconcile.evidence": "exact",
		"reconcile.cpu_seconds": 1.5, "reconcile.peak_memory_bytes": 100,
	}, {
		"task.role": "r", "task.module": "m", "task.path": "main.yml:3", "task.cpu_seconds": 1.5, "task.peak_memory_bytes": 80,
	}}
	got := []map[string]any{plain(r.spans.GetResource().GetAttributes()), plain(root.GetAttributes()), plain(task.GetAttributes())}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if root.GetName() != "reconcile K" || root.GetStatus().GetCode() != trace.Status_STATUS_CODE_ERROR ||
		root.GetStartTimeUnixNano() != uint64(noon.UnixNano()) || root.GetEndTimeUnixNano()-root.GetStartTimeUnixNano() != 3e9 {
		t.Errorf("the reconcile's span is %v", root)
	}
	if task.GetName() != "Wait" || task.GetStatus() != nil ||
		!slices.Equal(task.GetTraceId(), root.GetTraceId()) || !slices.Equal(task.GetParentSpanId(), root.GetSpanId()) {
		t.Errorf("the task's span is %v", task)
	}
}

func TestTracesAreOffUnlessAskedFor(t *testing.T) {
	for name, value := range map[string]string{"OTEL_EXPORTER_OTLP_ENDPOINT": " ", "OTEL_SDK_DISABLED": "TRUE", "OTEL_TRACES_EXPORTER": "none"} {
		t.Run(name, func(t *testing.T) {
			b := newBackend(t, nil)
			t.Setenv(name, value)
			if traces := NewTraces(b.emit); traces.receiver != nil || traces.problem != nil {
				t.Errorf("the export is on, or has the problem %v", traces.problem)
			}
		})
	}
}

func TestTheTracesEndpointIsUsedAsItIs(t *testing.T) {
	b := newBackend(t, nil)
	b.Start()
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", b.URL+"/in?tenant=a%20b")
	b.export(t, b.got(1), reconciles(settled("K", "a", 1)))
	if got := b.requests[0].RequestURI; got != "/in?tenant=a%20b" {
		t.Errorf("got %s", got)
	}
}

func TestABadSettingIsNamed(t *testing.T) {
	for _, setting := range []string{
		"OTEL_EXPORTER_OTLP_ENDPOINT=localhost:4318",
		"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=http://user:hunter2@[::1",
		"OTEL_EXPORTER_OTLP_ENDPOINT=http://user:hunter2@127.0.0.1:4318",
		"OTEL_EXPORTER_OTLP_HEADERS=Authorization: Bearer hunter2",
		"OTEL_EXPORTER_OTLP_TRACES_HEADERS=Authorization: Basic hunter2==",
		"OTEL_EXPORTER_OTLP_COMPRESSION=zstd",
		"OTEL_EXPORTER_OTLP_PROTOCOL=grpc",
		"OTEL_EXPORTER_OTLP_TIMEOUT=10s",
		"OTEL_EXPORTER_OTLP_CERTIFICATE=missing.pem",
		"OTEL_EXPORTER_OTLP_TRACES_CERTIFICATE=traces.go",
		"OTEL_EXPORTER_OTLP_CLIENT_KEY=alone.pem",
	} {
		t.Run(setting, func(t *testing.T) {
			b := newBackend(t, nil)
			name, value, _ := strings.Cut(setting, "=")
			t.Setenv(name, value)
			traces := NewTraces(b.emit)
			if traces.receiver != nil {
				t.Fatal("the export is on")
			}
			traces.Run(t.Context())
			if a := b.checks; len(a) != 1 || a[0].Working || !strings.Contains(a[0].Why, name) || strings.Contains(a[0].Why, "hunter2") {
				t.Errorf("abilities: %v", a)
			}
		})
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestTheExportWaitsAsLongAsItIsTold(t *testing.T) {
	b := newBackend(t, nil)
	synctest.Test(t, func(t *testing.T) {
		var times []time.Time
		var sent []*trace.ResourceSpans
		traces := NewTraces(b.emit)
		// A socket would stop the test's clock.
		traces.receiver.transport.RegisterProtocol("http", roundTripper(func(r *http.Request) (*http.Response, error) {
			spans, err := decodeRequest(r)
			times, sent = append(times, time.Now()), append(sent, spans)
			answer := httptest.NewRecorder()
			if len(sent) == 1 {
				answer.Header().Set("Retry-After", "300")
				answer.WriteHeader(http.StatusTooManyRequests)
			}
			return answer.Result(), err
		}))
		traces.Observe(reconciles(settled("K", "a", 1)))
		traces.drain(t.Context())
		if len(sent) != 2 || times[1].Sub(times[0]) < 300*time.Second || !proto.Equal(sent[0], sent[1]) || b.dropped() {
			t.Errorf("at %v it sent %v, and dropped %v", times, sent, b.drops)
		}
	})
	if a := b.checks; len(a) != 2 || !strings.Contains(a[0].Why, "429") || a[0].Working || !a[1].Working {
		t.Errorf("abilities: %v", a)
	}
}

func TestAnAttemptThatHangsIsMadeAgain(t *testing.T) {
	b := newBackend(t, func(_ int, _ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	b.Start()
	t.Setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "100")
	b.export(t, b.got(2), reconciles(settled("K", "a", 1)))
	if !proto.Equal(b.requests[0].spans, b.requests[1].spans) || b.drops[dropNotSent] != 2 {
		t.Errorf("it sent %v, and dropped %v", b.requests, b.drops)
	}
}

func TestARefusalIsCountedAndNotRetried(t *testing.T) {
	partial, err := proto.Marshal(&collector.ExportTraceServiceResponse{
		PartialSuccess: &collector.ExportTracePartialSuccess{RejectedSpans: 1, ErrorMessage: "too old (9 spans rejected)"},
	})
	if err != nil {
		t.Fatal(err)
	}
	for status, want := range map[int]map[string]int64{
		http.StatusOK:                {dropRejected: 1},
		http.StatusBadRequest:        {dropNotSent: 2},
		http.StatusTemporaryRedirect: {dropNotSent: 2},
	} {
		t.Run(strconv.Itoa(status), func(t *testing.T) {
			b := newBackend(t, func(_ int, w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", "application/x-protobuf")
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(status)
				w.Write(partial)
			})
			b.Start()
			b.export(t, b.dropped, reconciles(settled("K", "a", 1)))
			if !cmp.Equal(b.drops, want) || len(b.requests) != 1 {
				t.Errorf("%d requests dropped %v, want one to drop %v", len(b.requests), b.drops, want)
			}
		})
	}
}

func TestADeadReceiverCostsABoundedQueue(t *testing.T) {
	b := newBackend(t, func(int, http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	b.Start()
	flood := slices.Repeat([]attribute.Reconcile{settled("K", "a", 1)}, maxQueuedSpans)
	b.export(t, func() bool { return len(b.checks) >= 2 }, reconciles(flood...))
	if want := (map[string]int64{dropQueueFull: maxQueuedSpans, dropNotSent: maxQueuedSpans}); !cmp.Equal(b.drops, want) {
		t.Errorf("dropped %v, want %v", b.drops, want)
	}
	if a := b.checks[1]; a.Working || !strings.Contains(a.Why, "no answer from "+b.URL) {
		t.Errorf("the check is %v", a)
	}
}

func TestTheQueueIsFlushedAtTheEnd(t *testing.T) {
	b := newBackend(t, nil)
	b.Start()
	b.export(t, atOnce, reconciles(settled("K", "a", 1)))
	if len(b.requests) != 1 {
		t.Errorf("got %d requests, and %v was dropped", len(b.requests), b.drops)
	}
}

func TestMutualTLS(t *testing.T) {
	b := newBackend(t, nil)
	b.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	b.StartTLS()
	key, err := x509.MarshalPKCS8PrivateKey(b.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "pair.pem")
	pair := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: b.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	fromNotepad := "\ufeff" + strings.ReplaceAll(string(pair), "\n", "\r\n")
	if err := os.WriteFile(file, []byte(fromNotepad), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, option := range []string{"CERTIFICATE", "CLIENT_CERTIFICATE", "CLIENT_KEY"} {
		t.Setenv("OTEL_EXPORTER_OTLP_"+option, file)
	}
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", b.URL+"/custom")
	b.export(t, b.got(1), reconciles(settled("K", "a", 1)))
	if r := b.requests[0]; r.URL.Path != "/custom" || len(r.TLS.PeerCertificates) != 1 {
		t.Errorf("the request went to %s with %d certificates", r.URL, len(r.TLS.PeerCertificates))
	}
}
