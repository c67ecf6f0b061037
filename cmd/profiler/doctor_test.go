package main

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

var degradedStatus = model.Status{
	Version:  "v1.0.0",
	Pod:      model.Pod{Namespace: "ops", Name: "operator-0", Container: "manager"},
	Operator: model.Operator{PID: 12, Tool: "manager\x1b[2J", Identity: family.Identity{Family: "trust-manager", Version: "v0.25.0", MatchedBy: family.ByModule}},
	Abilities: []model.Ability{
		{Name: model.AbilityLogs, Why: "forbidden", Remedy: "kubectl create role && kubectl create rolebinding"},
		{Name: model.AbilityLogLevel, Optional: true, Why: "idle", Remedy: "none is needed"},
		{Name: model.AbilityPprof, Working: true, Why: "at http://127.0.0.1:8082"},
	},
	Drops: map[string]int64{"log_gap": 2, "log_line_too_long": 0},
}

func serveStatus(t *testing.T, status any) *httptest.Server {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if err := json.NewEncoder(w).Encode(status); err != nil {
			t.Error(err)
		}
	}))
	t.Cleanup(server.Close)
	return server
}

func runDoctor(args ...string) (string, error) {
	var out strings.Builder
	cmd := newDoctorCommand()
	cmd.SetOut(&out)
	cmd.SetErr(io.Discard)
	cmd.SetArgs(args)
	err := cmd.Execute()
	return out.String(), err
}

func TestDoctorPrintsRemedies(t *testing.T) {
	got, err := runDoctor("--url", serveStatus(t, degradedStatus).URL)
	if err != nil {
		t.Fatal(err)
	}
	want := `profiler v1.0.0 watches manager [2J (PID 12) in container manager in pod ops/operator-0
It is trust-manager v0.25.0, by its Go module.

ok       pprof             at http://127.0.0.1:8082
dropped  log_gap           2

off      log-level         idle
  fix: none is needed

MISSING  logs              forbidden
  fix: kubectl create role && kubectl create rolebinding

1 of 3 checks pass; off but optional: 1.
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestDoctorLeadsWithTheOperatorsCondition(t *testing.T) {
	for condition, words := range map[string]string{
		model.ConditionCrashLoop: "The operator is in a crash loop",
		model.ConditionDown:      "The operator is not running",
		model.ConditionStandby:   "This replica is on standby",
	} {
		status := model.Status{
			Operator:  model.Operator{Condition: condition, ConditionSummary: "The summary."},
			Abilities: []model.Ability{{Name: model.AbilityLogs, Working: true}},
		}
		got, err := runDoctor("--url", serveStatus(t, status).URL)
		if err != nil || !strings.HasPrefix(got, "The summary.\n") || !strings.Contains(got, "\n"+words) || strings.Contains(got, "1 of 1") {
			t.Errorf("%s gives %v:\n%s", condition, err, got)
		}
	}
}

func TestDoctorPrintsJSON(t *testing.T) {
	out, err := runDoctor("--url", serveStatus(t, degradedStatus).URL, "--format", "json")
	if err != nil {
		t.Fatal(err)
	}
	var got model.Status
	if err := json.Unmarshal([]byte(out), &got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(degradedStatus, got); diff != "" {
		t.Error(diff)
	}
}

func TestDoctorSaysWhyItHasNoAnswer(t *testing.T) {
	stranger, gone := serveStatus(t, struct{}{}), serveStatus(t, degradedStatus)
	gone.Close()
	for want, args := range map[string][]string{
		"kubectl exec POD -c profiler -- /profiler doctor": {"--url", gone.URL},
		"lists no checks":      {"--url", stranger.URL},
		"must be text or json": {"--url", stranger.URL, "--format", "yaml"},
	} {
		if _, err := runDoctor(args...); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("doctor %q gives %v, want one line with %q", args, err, want)
		}
	}
}
