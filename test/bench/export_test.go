package bench

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

// OpenTelemetry's own client costs 3 MiB, and stays only while a sidecar that uses all its data sources keeps under restingRSS.
func TestMemoryWithTraces(t *testing.T) {
	const budget, requests = restingRSS << 20, 90
	ns := lab.NewRestrictedNamespace(t)

	// The lab's node has the tests' own network, so a pod can reach a receiver there.
	node := lab.Kubectl(t, "get", "nodes", "kubelab", "-o", `jsonpath={.status.addresses[?(@.type=="InternalIP")].address}`)
	listener, err := net.Listen("tcp", net.JoinHostPort(node, "0"))
	if err != nil {
		t.Fatal(err)
	}
	var received atomic.Int64
	receiver := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err == nil && bytes.Contains(body, []byte("k8s.pod.uid")) && bytes.Contains(body, []byte(ns.Name)) {
			received.Add(1)
		}
	}))
	receiver.Listener.Close()
	receiver.Listener = listener
	receiver.Start()
	defer receiver.Close()

	sidecar := ns.Deploy(lab.Workload{Image: lab.OperatorImage(t, "puppet"), Memory: "128Mi", Args: []string{
		"--pprof-bind-address=127.0.0.1:8082", "--metrics-bind-address=127.0.0.1:8080",
		"--do=reconcile -objects 100 -every 500ms -- sleep -for 100ms",
	}}, "--env", "OTEL_EXPORTER_OTLP_ENDPOINT="+receiver.URL)

	var peak int64
	lab.Eventually(t, 2*lab.Patience, func() error {
		if _, err := lab.Fetch(sidecar.URL + "/metrics"); err != nil {
			return err
		}
		peak = max(peak, lab.MustGet[model.Status](sidecar, "status").Cost.RSSBytes)
		if n := received.Load(); n < requests {
			return fmt.Errorf("%d of %d requests with the pod's attributes have arrived", n, requests)
		}
		return nil
	})
	t.Logf("in a pod, exporting traces and scraped once a second: %.1f MiB RSS", float64(peak)/(1<<20))
	if peak > budget {
		t.Errorf("the target is %d MiB", budget>>20)
	}
}
