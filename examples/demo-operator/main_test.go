package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

func TestMain(m *testing.M) {
	if s, isStep := steps[os.Args[0]]; isStep {
		os.Exit(s.run(os.Args[1:]))
	}
	os.Exit(m.Run())
}

func TestLogsAndMetricsReadAsControllerRuntimes(t *testing.T) {
	var logs strings.Builder
	r := &stepReconciler{newLogger(&logs), []string{"sign"}}
	for _, name := range []string{"sound", "legacy-tls"} {
		object := newObject("Certificate")
		object.SetNamespace("shop")
		object.SetName(name)
		_ = measure("certificate", func() error { return r.Reconcile(t.Context(), object) }) // the log has the error
	}

	parser, err := attribute.NewParser(nil)
	if err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	for line := range strings.Lines(logs.String()) {
		e := parser.Log(line)
		fmt.Fprintln(&got, e.Event, e.Kind, e.Name)
	}
	const want = `reconcile_start Certificate sound
reconcile_end Certificate sound
reconcile_start Certificate legacy-tls
reconcile_error Certificate legacy-tls
`
	if got.String() != want {
		t.Errorf("the logs read as\n%s\nwant\n%s", &got, want)
	}

	page := httptest.NewRecorder()
	promhttp.Handler().ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	metrics, err := collect.ReadMetrics(page.Body)
	if err != nil {
		t.Fatal(err)
	}
	if c := metrics.Controllers; len(c) != 1 || c[0].Errors == 0 || c[0].Reconciles != 2*c[0].Errors {
		t.Errorf("the metrics read as %+v, want every second reconcile to have failed", c)
	}
}
