package collect

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func writeWorkFile(t *testing.T, dir, name, content string) {
	t.Helper()
	file := filepath.Join(dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func writeJobEvent(t *testing.T, dir string, counter int, content string) {
	t.Helper()
	writeWorkFile(t, dir, fmt.Sprintf("job_events/%d-50a571bf.json", counter), content)
}

func mustReadJobEvents(t *testing.T, dir string, after int) JobEvents {
	t.Helper()
	events, err := ReadJobEvents(dir, after)
	if err != nil {
		t.Fatal(err)
	}
	return events
}

func TestJobEventsOfARealRun(t *testing.T) {
	run, err := os.ReadFile("testdata/job_events.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for line := range strings.Lines(string(run)) {
		var event struct{ Counter int }
		if err := json.Unmarshal([]byte(line), &event); err != nil {
			t.Fatal(err)
		}
		writeJobEvent(t, dir, event.Counter, line)
	}

	if all := mustReadJobEvents(t, dir, 0); len(all.Tasks) != 4 || strings.Contains(fmt.Sprint(all), "CANARY") {
		t.Errorf("the whole run reads as %+v", all)
	}
	want := JobEvents{Last: 32, Finished: time.Date(2026, 12, 25, 10, 21, 11, 469295000, time.UTC), Changed: 3, Tasks: []JobTask{{
		Start: time.Date(2026, 12, 25, 10, 21, 9, 317713000, time.UTC),
		Name:  "Loop over configmaps", Role: "heavy", Module: "kubernetes.core.k8s", Path: "/opt/ansible/roles/heavy/tasks/main.yml:13",
	}}}
	if diff := cmp.Diff(want, mustReadJobEvents(t, dir, 24)); diff != "" {
		t.Error(diff)
	}
}

func TestJobEventsWaitOnlyForTheNewestFile(t *testing.T) {
	const failure = `{"event":"runner_on_failed","created":"2024-05-06T08:15:22.5","event_data":{"ignore_errors":%s}}`
	dir := t.TempDir()
	if _, err := ReadJobEvents(dir, 0); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("before the first event: %v", err)
	}
	writeJobEvent(t, dir, 1, `{"event":"broken for good`)
	writeJobEvent(t, dir, 2, strings.Repeat(" ", maxEventBytes)+fmt.Sprintf(failure, "false"))
	writeJobEvent(t, dir, 3, fmt.Sprintf(failure, "true"))
	writeJobEvent(t, dir, 4, failure[:30])
	writeWorkFile(t, dir, "job_events/12345678-a02f-partial.json", fmt.Sprintf(failure, "false"))
	if diff := cmp.Diff(JobEvents{Last: 3}, mustReadJobEvents(t, dir, 0)); diff != "" {
		t.Error(diff)
	}

	writeJobEvent(t, dir, 4, fmt.Sprintf(failure, "null"))
	want := JobEvents{Last: 4, Failures: []time.Time{time.Date(2024, 5, 6, 8, 15, 22, 5e8, time.UTC)}}
	if diff := cmp.Diff(want, mustReadJobEvents(t, dir, 3)); diff != "" {
		t.Error(diff)
	}
}

func TestJobEventsComeInBoundedReads(t *testing.T) {
	dir := t.TempDir()
	for counter := 1; counter <= maxEventsPerRead+5; counter++ {
		writeJobEvent(t, dir, counter, `{"event":"playbook_on_task_start","created":"2024-05-06T08:15:22Z"}`)
	}
	first := mustReadJobEvents(t, dir, 0)
	if second := mustReadJobEvents(t, dir, first.Last); len(first.Tasks) != maxEventsPerRead || len(second.Tasks) != 5 {
		t.Errorf("read %d tasks, then %d", len(first.Tasks), len(second.Tasks))
	}
}

func TestRunnerObjectIsNotOneFromItsSpec(t *testing.T) {
	dir := t.TempDir()
	writeWorkFile(t, dir, "env/extravars", `{
		"size": 3, "password": "fake-pw", "template": {"kind": "Pod", "metadata": {"uid": "of-a-part"}},
		"_demo_example_com_light_spec": {"kind": "Light", "metadata": {"uid": "of-the-spec"}},
		"_demo_example_com_light": {"kind": "Light", "metadata": {"uid": "its-own", "creationTimestamp": "2024-05-06T08:15:22Z"}}}`)
	got, err := ReadRunnerObject(dir)
	if want := (RunnerObject{"its-own", time.Date(2024, 5, 6, 8, 15, 22, 0, time.UTC)}); got != want || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}
