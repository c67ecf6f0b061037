//go:build linux

package sidecar

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/cluster"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/serviceaccount"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// init lets this binary play an operator, which starts the command lines on its input, and those children too.
func init() {
	switch os.Getenv("PLAY") {
	case "operator":
		for in := json.NewDecoder(os.Stdin); ; {
			child := exec.Cmd{Path: "/proc/self/exe", Env: []string{"PLAY=child", "TOKEN=" + marker}}
			if in.Decode(&child.Args) != nil {
				os.Exit(1)
			}
			if _, err := child.StdinPipe(); err != nil || child.Start() != nil {
				os.Exit(2)
			}
		}
	case "child":
		_, _ = io.Copy(io.Discard, os.Stdin) // until the operator has gone
		os.Exit(0)
	}
}

// An output gathers all that leaves the sidecar by one way.
type output struct {
	mu   sync.Mutex
	data []byte
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.data = append(o.data, p...)
	return len(p), nil
}

func (o *output) ServeHTTP(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(o, r.Body) }

func (o *output) has(text string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return bytes.Contains(o.data, []byte(text))
}

// eventSink returns a real sink whose API server takes every Event.
func eventSink(t *testing.T, s *Sidecar, to *output) sink {
	server, account := httptest.NewTLSServer(to), t.TempDir()
	t.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	if err := errors.Join(os.WriteFile(filepath.Join(account, "ca.crt"), authority, 0o600), os.WriteFile(filepath.Join(account, "token"), []byte(marker), 0o600)); err != nil {
		t.Fatal(err)
	}
	return events{cluster.New(cluster.Options{
		Namespace: "ops", Pod: "operator", Emit: s.bus.emit, State: s.store.State,
		Server: server.Listener.Addr().String(), Account: serviceaccount.Mount(account),
	})}
}

// plantedMetrics has secrets in every label but those that name a controller.
func plantedMetrics(p planter) http.HandlerFunc {
	page := fmt.Sprintf(`controller_runtime_reconcile_total{controller="widget",result=%q,tenant=%q} 5
workqueue_depth{controller="widget",name=%q,priority=%q} 2
workqueue_depth{name="https://user:%s@example.com"} 1
rest_client_requests_total{code=%q,host=%q,method=%q} 7
leader_election_master_status{name="Bearer %s"} 1
go_goroutines{build=%q} 12
`, slices.Repeat([]any{p.secret()}, 10)...)
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, page) }
}

// TestPlantedSecretsReachNoOutput gives the parser every planting, and a whole sidecar a seeded choice from each sample.
func TestPlantedSecretsReachNoOutput(t *testing.T) {
	p := planter{Rand: rand.New(rand.NewPCG(16, 2))}
	parser, err := attribute.NewParser(nil)
	if err != nil {
		t.Fatal(err)
	}
	var lines, commands [][]string
	for _, p.shape = range shapes {
		lines, commands = append(lines, plantedLines(t, p, parser)...), append(commands, plantedCommands(t, p, parser)...)
	}
	if t.Failed() {
		return
	}
	t.Logf("%d lines and %d command lines", len(slices.Concat(lines...)), len(commands))

	var log, spans, kubernetesEvents, metrics, report, recording output
	receiver, operatorMetrics := httptest.NewServer(&spans), httptest.NewServer(plantedMetrics(p))
	defer receiver.Close()
	defer operatorMetrics.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.URL)
	s, err := New(Options{
		Mode: ModeRun, Log: slog.New(slog.NewTextHandler(&log, nil)), Listen: "127.0.0.1:0", DataDir: t.TempDir(), MetricsURL: operatorMetrics.URL + "/metrics",
	})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	toEvents := eventSink(t, s, &kubernetesEvents)
	s.sinks, s.bus.observers = append(s.sinks, toEvents), append(s.bus.observers, toEvents.Observe)

	operator := exec.CommandContext(t.Context(), os.Args[0])
	operator.Args, operator.Env = []string{"manager", "--token=" + p.secret(), "--zap-log-level", p.secret(), p.secret()}, []string{"PLAY=operator"}
	input, err := operator.StdinPipe()
	if err != nil || operator.Start() != nil || s.Attach(collect.Target{PID: operator.Process.Pid}) != nil {
		t.Fatal("the operator did not start")
	}
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { s.Run(ctx) })
	defer running.Wait()
	defer stop()
	get := func(to io.Writer, path string) {
		answer := httptest.NewRecorder()
		s.servers[0].handler.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "http://localhost"+path, nil))
		_, _ = to.Write(answer.Body.Bytes())
	}
	eventually := func(what string, met func() bool) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); !met(); time.Sleep(100 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("%s never showed the input", what)
			}
		}
	}
	await := func(path string, met func(body string) bool) {
		t.Helper()
		eventually(path, func() bool {
			var body strings.Builder
			get(&body, path)
			return met(body.String())
		})
	}

	const children, linesPerShape = 24, 2
	for range children {
		_ = json.NewEncoder(input).Encode(commands[p.IntN(len(commands))])
	}
	var logged strings.Builder
	for _, own := range lines {
		for range min(len(own), linesPerShape) {
			logged.WriteString(own[p.IntN(len(own))] + "\n")
		}
	}
	s.ReadOutput(strings.NewReader(logged.String()))
	await("/api/v1/processes", func(body string) bool {
		var table model.ProcessTable
		return json.Unmarshal([]byte(body), &table) == nil && len(table.Processes) > children
	})
	await("/api/v1/operator-metrics", func(body string) bool { return strings.Contains(body, "widget") })

	// An incident, with the causes that the lines gave, goes to every sink.
	_ = input.Close()
	_ = operator.Wait()
	s.Exited(collect.Termination{ExitCode: 1})
	// A search proves nothing until its output has had the input.
	eventually("the log", func() bool { return log.has("incident=") })
	eventually("the Events", func() bool { return toEvents.Flush(ctx) == nil && kubernetesEvents.has(`"Warning"`) })
	eventually("the spans", func() bool { return spans.has("team-a") })
	await("/api/v1/incidents", func(body string) bool { return strings.Contains(body, `"reason"`) })
	stop()
	running.Wait()

	get(&metrics, "/metrics")
	get(&report, "/api/v1/report")
	get(&recording, "/api/v1/recording")
	if !metrics.has(`kind="Widget"`) || !report.has("team-a") || !recording.has("team-a") {
		t.Error("the metrics, the report or the recording lack the input")
	}
	for name, o := range map[string]*output{"log": &log, "Events": &kubernetesEvents, "spans": &spans, "metrics": &metrics, "report": &report, "recording": &recording} {
		if o.has(marker) {
			t.Errorf("a secret is in the %s: %q", name, regexp.MustCompile(`.{0,80}`+marker+`.{0,40}`).Find(o.data))
		}
	}
}
