package main

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/operator-profiler/operator-profiler/internal/cli"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/report"
	"github.com/operator-profiler/operator-profiler/internal/server"
	"github.com/operator-profiler/operator-profiler/internal/store"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// reportedMinute records a minute whose second half uses a fifth of the CPU,
// with an open warning and a critical finding that has cleared. It gives the file, and a live sidecar's URL.
func reportedMinute(t *testing.T) (file, url string) {
	t.Helper()
	w, err := store.NewWriter(store.Options{Dir: t.TempDir(), Emit: func(model.Batch) {}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { w.Close() })
	start := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	w.Observe(model.Batch{
		Status: &model.Status{Started: start, Pod: model.Pod{Namespace: "payments", Name: "billing-0"}},
		Findings: []model.Finding{
			{ID: "a", Code: "zombies", Severity: model.SeverityWarning, Raised: start},
			{ID: "b", Code: "child-memory", Severity: model.SeverityCritical, Raised: start, Cleared: start.Add(time.Second)},
		},
	})
	for second := range 60 {
		u := attribute.Usage{Time: start.Add(time.Duration(second+1) * time.Second), Seconds: 1}
		u.CPUSeconds.Operator = []float64{0.625, 0.125}[second/30]
		w.Observe(model.Batch{Usage: &model.Usage{Usage: u}})
	}
	saved, err := os.Create(filepath.Join(t.TempDir(), "me@home..db"))
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(w.Flush(t.Context()), w.Recording().Copy(t.Context(), saved, false), saved.Close()); err != nil {
		t.Fatal(err)
	}
	live := httptest.NewServer(server.New(server.Options{Recording: w.Recording()}))
	t.Cleanup(live.Close)
	return saved.Name(), live.URL
}

func outputOf(cmd *cobra.Command, args ...string) (string, error) {
	var out strings.Builder
	cmd.SilenceUsage, cmd.SilenceErrors = true, true
	cmd.SetOut(&out)
	cmd.SetArgs(args)
	err := cmd.Execute()
	return out.String(), err
}

func TestReportIsTheSameLiveAndFromAFile(t *testing.T) {
	file, url := reportedMinute(t)
	saved, err := outputOf(newReportCommand(), file)
	if err != nil || !strings.Contains(saved, "payments/billing-0") || !strings.Contains(saved, "WARNING zombies") {
		t.Fatalf("got %v:\n%s", err, saved)
	}
	if live, err := outputOf(newReportCommand(), "--url", url); err != nil || live != saved {
		t.Errorf("live, got %v:\n%s\nwant:\n%s", err, live, saved)
	}
	if out, err := outputOf(newReportCommand(), "--url", url, "--anonymize"); err != nil || strings.Contains(out, "payments") {
		t.Errorf("anonymized, got %v:\n%s", err, out)
	}
}

func TestReportOfARange(t *testing.T) {
	file, url := reportedMinute(t)
	middle := time.Date(2026, 3, 1, 12, 0, 30, 0, time.UTC)
	before, after := model.Range{To: middle}, model.Range{From: middle}
	for arg, want := range map[string]model.Range{"..30s": before, "30s..": after, file + "@..30s": before, file + "@2026-03-01T12:00:30Z..": after} {
		out, err := outputOf(newReportCommand(), arg, "--url", url, "-o", "json")
		var r report.Report
		if err == nil {
			err = json.Unmarshal([]byte(out), &r)
		}
		if err != nil || !r.Range.From.Equal(want.From) || !r.Range.To.Equal(want.To) {
			t.Errorf("%q gives %v, want the range %v:\n%s", arg, err, want, out)
		}
	}
}

func TestReportFailOn(t *testing.T) {
	file, _ := reportedMinute(t)
	for flags, want := range map[string]error{
		"--fail-on info":                     cli.ExitStatus(1),
		"--fail-on warning":                  cli.ExitStatus(1),
		"--fail-on critical":                 nil,
		"--fail-on critical --count-cleared": cli.ExitStatus(1),
	} {
		if out, err := outputOf(newReportCommand(), append(strings.Fields(flags), file)...); !errors.Is(err, want) || out == "" {
			t.Errorf("%s gives %v after %d bytes, want %v after the report", flags, err, len(out), want)
		}
	}
}

func TestCompareRanges(t *testing.T) {
	file, url := reportedMinute(t)
	for _, args := range [][]string{
		{"..30s", "30s.."},
		{"1d..-30s", "30s.."},
		{file + "@1m..30s", file + "@2026-03-01T12:00:30Z.."},
		{file + "@..2026-03-01T13:00:30+01:00", "30s..0s"},
	} {
		out, err := outputOf(newCompareCommand(), append(args, "--url", url, "-o", "json")...)
		var c report.Comparison
		if err == nil {
			err = json.Unmarshal([]byte(out), &c)
		}
		if err != nil || c.Overall[0].A.Value != 0.625 || c.Overall[0].B.Value != 0.125 {
			t.Errorf("%q gives %v:\n%s", args, err, out)
		}
	}
}

func TestReportAndCompareRefuseBadArguments(t *testing.T) {
	file, url := reportedMinute(t)
	for _, c := range []struct {
		command func() *cobra.Command
		args    []string
		want    string
	}{
		{newReportCommand, []string{"--fail-on", "fatal"}, `unknown severity "fatal"`},
		{newReportCommand, []string{"--count-cleared"}, "without --fail-on"},
		{newReportCommand, []string{"--format", "html"}, `unknown format "html"`},
		{newReportCommand, []string{file + "@noon.."}, `"noon" is neither`},
		{newReportCommand, []string{"missing.db"}, "missing.db"},
		{newReportCommand, []string{"report_test.go"}, "report_test.go"},
		{newCompareCommand, []string{file, "../missing.db"}, "missing.db"},
		{newCompareCommand, []string{file, "noon.."}, `B: "noon" is neither`},
		{newCompareCommand, []string{"10s..20s", file}, "ends before it begins"},
		{newCompareCommand, []string{"3h..2h", file}, "nothing was recorded"},
	} {
		if out, err := outputOf(c.command(), append(c.args, "--url", url)...); err == nil || !strings.Contains(err.Error(), c.want) || out != "" {
			t.Errorf("%q gives %v and %q, want only an error with %q", c.args, err, out, c.want)
		}
	}
}

func TestAnotherServersJSONIsNoReport(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(`{"ok": true}`)) }))
	defer other.Close()
	if _, err := outputOf(newReportCommand(), "--url", other.URL, "--fail-on", "info"); !errors.Is(err, cli.ErrNoProfiler) {
		t.Errorf("report gives %v", err)
	}
	if _, err := outputOf(newCompareCommand(), "--url", other.URL, "..1m", "1m.."); !errors.Is(err, cli.ErrNoProfiler) {
		t.Errorf("compare gives %v", err)
	}
}
