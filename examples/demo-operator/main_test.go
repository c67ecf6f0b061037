package main

import (
	"fmt"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

func TestMain(m *testing.M) {
	if s, isStep := steps[os.Args[0]]; isStep {
		os.Exit(s.run(os.Args[1:]))
	}
	os.Exit(m.Run())
}

func TestLogsAndMetricsReadAsControllerRuntimes(t *testing.T) {
	var logs strings.Builder
	m := newManager(newLogger(&logs), []*controller{{kind: "Certificate", steps: []string{"sign"}, objects: []string{"shop/sound", brokenObject}}})
	for _, r := range m.queue {
		m.reconcile(t.Context(), r)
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
	m.serveMetrics(page, nil)
	text := expfmt.NewTextParser(model.LegacyValidation)
	families, err := text.TextToMetricFamilies(page.Body)
	if err != nil {
		t.Fatal(err)
	}
	if n := families["controller_runtime_reconcile_time_seconds"].GetMetric()[0].GetHistogram().GetSampleCount(); n != 2 {
		t.Errorf("the metrics count %d reconciles, want 2", n)
	}
}
