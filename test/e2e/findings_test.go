package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/report"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

// awaitFinding waits until the sidecar, unprompted, has proved a finding whose text has all the parts.
func awaitFinding(t *testing.T, s *lab.Sidecar, code string, parts ...string) model.Finding {
	t.Helper()
	f := lab.Await(s, "findings?cleared=true", lab.Patience, func(f model.Finding) bool {
		lacks := func(part string) bool { return !strings.Contains(findingText(f), part) }
		return f.Code == code && !f.Suspected && !slices.ContainsFunc(parts, lacks)
	})
	t.Logf("%s after the sidecar's start: %s", f.Raised.Sub(lab.MustGet[model.Status](s, "status").Started), findingText(f))
	for _, link := range f.Links {
		lab.MustGet[json.RawMessage](s, link.Path)
	}
	return f
}

func findingText(f model.Finding) string {
	return strings.Join(append([]string{f.Code + ": " + f.Culprit, f.Summary, f.Remedy, f.Unseen}, f.Evidence...), "\n")
}

// wantNoFinding asks for a report from inside the sidecar's container, which diagnoses afresh.
func wantNoFinding(t *testing.T, ns *lab.Namespace, s *lab.Sidecar, code string) {
	t.Helper()
	var r report.Report
	if err := json.Unmarshal([]byte(ns.Kubectl("exec", s.Pod, "-c", "profiler", "--", "/profiler", "report", "--format=json")), &r); err != nil {
		t.Fatal(err)
	}
	for _, f := range slices.Concat(r.Findings, r.Cleared) {
		if f.Code == code {
			t.Errorf("with the remedy applied there is still %s", findingText(f))
		}
	}
}

// remedyFlag gives a flag as a finding's remedy sets it.
func remedyFlag(t *testing.T, f model.Finding, name string) string {
	t.Helper()
	flag := regexp.MustCompile(name + `=\d+`).FindString(f.Remedy)
	if flag == "" {
		t.Fatalf("the remedy does not set %s: %s", name, f.Remedy)
	}
	return flag
}

// saveForCompare saves a sidecar's recording, as a user does before rolling out a fix.
func saveForCompare(t *testing.T, ns *lab.Namespace, s *lab.Sidecar) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "recording.db")
	if err := os.WriteFile(file, []byte(ns.Kubectl("exec", s.Pod, "-c", "profiler", "--", "/profiler", "save")), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func compareRecordings(t *testing.T, before, after string) (c report.Comparison) {
	t.Helper()
	cmd := exec.Command(lab.Profiler(t), "compare", "--format=json", before, after)
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(out, &c)
	}
	if err == nil {
		err = c.Write(t.Output(), report.FormatText)
	}
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// wantGain checks that a measure has fallen to at most a share of what it was.
func wantGain(t *testing.T, changes []report.Change, subject, measure string, share float64) {
	t.Helper()
	i := slices.IndexFunc(changes, func(c report.Change) bool { return c.Subject == subject && c.Measure == measure })
	if i < 0 || changes[i].A == nil || changes[i].B == nil {
		t.Fatalf("compare lacks %s %s on one side or both", subject, measure)
	}
	if a, b := changes[i].A.Value, changes[i].B.Value; b > share*a {
		t.Errorf("%s %s went from %g to %g, want at most %g", subject, measure, a, b, share*a)
	}
}
