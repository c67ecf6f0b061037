package server

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/operator-profiler/operator-profiler/internal/diagnose"
	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/report"
	"github.com/operator-profiler/operator-profiler/internal/store"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// viewTurboOOM serves what the first release recorded of an Ansible operator that leaked turbo servers until a child was OOM-killed.
func viewTurboOOM(t *testing.T) http.Handler {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	packed, err := os.Open("../../test/browser/testdata/turbo-oom.db.gz")
	must(err)
	defer packed.Close()
	unpacked, err := gzip.NewReader(packed)
	must(err)
	data, err := io.ReadAll(unpacked)
	must(err)
	file := filepath.Join(t.TempDir(), "recording.db")
	must(os.WriteFile(file, data, 0o600))
	rec, err := store.Open(file)
	must(err)
	t.Cleanup(func() { _ = rec.Close() })
	return New(Options{Recording: rec})
}

// turboMoments are the ends of some ranges of that recording, the whole of it first.
var turboMoments = []string{"", "2026-12-25T14:43:50Z", "2026-12-25T14:44:30Z", "2026-12-25T14:46:00Z", "2026-12-25T14:47:59Z"}

func findingOf(t *testing.T, findings []model.Finding, code string) model.Finding {
	t.Helper()
	i := slices.IndexFunc(findings, func(f model.Finding) bool { return f.Code == code })
	if i < 0 {
		t.Fatalf("no %s among %+v", code, findings)
	}
	return findings[i]
}

func TestEveryRouteHasTheSameFindingsAndVitals(t *testing.T) {
	h := viewTurboOOM(t)
	for _, to := range turboMoments {
		r, period := get[report.Report](t, h, "report?to="+to), get[report.Period](t, h, "period?to="+to)
		listed := diagnose.WorstFirst(get[model.Page[model.Finding]](t, h, "findings?to="+to).Items)
		vitals := get[report.Vitals](t, h, "vitals?to="+to)
		vitals.Controllers = r.Vitals.Controllers
		for _, diff := range []string{
			cmp.Diff(r.Findings, listed),
			cmp.Diff(r.Checks, get[model.Page[diagnose.Check]](t, h, "checks?to="+to).Items),
			cmp.Diff(r.Incidents, get[model.Page[model.Incident]](t, h, "incidents?to="+to).Items),
			cmp.Diff(r.Vitals, vitals),
			cmp.Diff(*vitals.PeakMemoryBytes, period.PeakMemoryBytes),
			cmp.Diff(human.Number(*vitals.CPUCores), human.Number(period.CPUSeconds/period.Seconds)),
		} {
			if diff != "" {
				t.Errorf("up to %q (-report +route):\n%s", to, diff)
			}
		}
		for _, f := range listed {
			if !slices.Contains(period.Findings, f.Code) {
				t.Errorf("up to %q, a comparison lacks %s", to, f.Code)
			}
		}
	}
}

func TestAFindingQuotesItsOwnMoment(t *testing.T) {
	h := viewTurboOOM(t)
	for _, to := range turboMoments[1:] {
		var leaked, bytes int64
		for _, p := range get[model.ProcessTable](t, h, "processes?at="+to).Processes {
			if p.Helper == attribute.HelperLeaked {
				leaked, bytes = leaked+1, bytes+p.MemoryBytes
			}
		}
		want := fmt.Sprintf("%s of ansible-turbo-server: %s ", human.Count(leaked, "leaked process"), human.Bytes(bytes))
		if f := findingOf(t, get[model.Page[model.Finding]](t, h, "findings?to="+to).Items, "leaked-helper"); !strings.HasPrefix(f.Summary, want) {
			t.Errorf("up to %s: got %q, want %q", to, f.Summary, want)
		}
	}
}

func TestEveryLinkHasItsTimeAndOpensRows(t *testing.T) {
	h := viewTurboOOM(t)
	for _, to := range turboMoments {
		for _, f := range get[model.Page[model.Finding]](t, h, "findings?cleared=true&to="+to).Items {
			for _, l := range f.Links {
				route, query, _ := strings.Cut(l.Path, "?")
				if strings.Contains(route, "/") {
					get[map[string]any](t, h, l.Path)
				} else if !strings.Contains(query, "at=") && !strings.Contains(query, "&to=") || len(get[model.Page[any]](t, h, l.Path).Items) == 0 {
					t.Errorf("up to %q, %s links to %s, which has no time or no rows", to, f.Code, l.Path)
				}
			}
		}
	}
}

func TestAnOldOOMKillHasItsVictimAndOneMeasure(t *testing.T) {
	h := viewTurboOOM(t)
	r := get[report.Report](t, h, "report")
	kill := get[model.Incident](t, h, "incidents/"+r.Incidents[0].ID)
	story := kill.Summary + "\n" + strings.Join(kill.Evidence, "\n")
	for _, part := range []string{
		"A child (ansible-module k8s_info, for Light testturboleak-47oyk/c) was OOM-killed at 700 MiB: 5 leaked turbo servers held 190 MiB",
		"50 MiB of the container's 700 MiB, which is 100% of its limit", `the task "Read configmaps"`, "memory grew from", "One process in the container was OOM-killed",
	} {
		if !strings.Contains(story, part) {
			t.Errorf("%q is not in:\n%s", part, story)
		}
	}
	if strings.Contains(story, "699") {
		t.Errorf("a second figure for the kill is in:\n%s", story)
	}
	share := human.Percent(float64(kill.Memory.TotalBytes) / float64(kill.Memory.LimitBytes))
	if f := findingOf(t, r.Findings, "child-memory"); share != "100%" || !strings.Contains(f.Summary, share) {
		t.Errorf("the incident has %s, and the finding says %q", share, f.Summary)
	}
	if peak := *r.Vitals.PeakMemoryBytes; peak != kill.Memory.TotalBytes {
		t.Errorf("the report's peak is %d, and the incident's %d", peak, kill.Memory.TotalBytes)
	}
}

func TestAReportOfNothingIsNoAllClear(t *testing.T) {
	var out strings.Builder
	err := get[report.Report](t, viewTurboOOM(t), "report?from=2026-12-24T00:00:00Z&to=2026-12-24T23:00:00Z").Write(&out, report.FormatText)
	if text := out.String(); err != nil || !strings.Contains(text, "No data") || !strings.Contains(text, "CPU: unknown") || strings.Contains(text, "Checked, and not found") {
		t.Errorf("got %v and:\n%s", err, text)
	}
}
