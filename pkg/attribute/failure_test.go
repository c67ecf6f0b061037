package attribute

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// wantFailure checks the only reconcile, as "its class: the failed task, its class".
func (s *stage) wantFailure(want string) {
	s.t.Helper()
	runs := s.finish()
	if len(runs) != 1 || runs[0].Result != ResultError {
		s.t.Fatalf("got %q", brief(runs))
	}
	got := string(runs[0].ErrorClass)
	for _, task := range runs[0].Tasks {
		if task.Failed {
			got += fmt.Sprintf(": %s, %s", task.Name, task.ErrorClass)
		}
	}
	if got != want || strings.Contains(fmt.Sprint(runs), "hunter2") {
		s.t.Errorf("got %q, want %q, from %+v", got, want, runs)
	}
}

func (s *stage) runCommands(commands ...string) {
	for _, command := range commands {
		s.pass(100 * ms)
		p := s.start(s.operator, strings.Fields(command)...)
		s.pass(100 * ms)
		s.exit(p, 20*ms)
	}
}

func TestTheFailingCommandIsMarked(t *testing.T) {
	const terraform = "terraform init; terraform apply -refresh-only; terraform plan"
	for _, c := range []struct{ commands, err, want string }{
		{"render; sign", "sign: exit status 1", "exit-1: sign, exit-1"},
		{"helm upgrade; cleanup", "helm upgrade failed: exit status 3: hunter2", "exit-3: helm upgrade, exit-3"},
		{"render; upload", "running the steps: exit status 7", "exit-7: upload, exit-7"},
		{"render; upload", "signal: killed", "other: upload, other"},
		{"render; sign", "updating the status: the object has been modified", "conflict"},
		{terraform, "observe failed: cannot run plan: plan failed: AccessDenied for hunter2", "unauthorized: plan, unauthorized"},
		{terraform, "cannot diff (i.e. plan) Terraform configuration: context deadline exceeded", "timeout: plan, timeout"},
	} {
		t.Run(c.err, func(t *testing.T) {
			s := newStage(t)
			s.log(frameworkLine("Reconciling", "web", 1))
			s.runCommands(strings.Split(c.commands, "; ")...)
			s.log(fmt.Sprintf(`{"error":%q,`, c.err) + frameworkLine("Reconciler error", "web", 1)[1:])
			s.wantFailure(c.want)
		})
	}
}

func TestARuleCanNameTheFailingTask(t *testing.T) {
	rule := Rule{Kind: "Backup", Start: `^begin (?P<name>\S+)`, Error: `^FAILED (?P<name>\S+)(?: in (?P<task>\w+))?:`, Argv: `^backup (?P<task>\w+) (?P<name>\S+)`}
	for line, want := range map[string]string{
		"FAILED db in dump: timed out for hunter2": "timeout: backup dump, timeout",
		"FAILED db in verify: 403 Forbidden":       "forbidden: verify, forbidden",
		"FAILED db: it exited with code 4":         "exit-4: backup upload, exit-4",
	} {
		t.Run(line, func(t *testing.T) {
			s := newStage(t, rule)
			s.log("begin db")
			s.runCommands("backup dump db", "backup upload db")
			s.log(line)
			s.wantFailure(want)
		})
	}
}

func TestAnAnsibleTaskHasItsOwnClass(t *testing.T) {
	for result, want := range map[string]string{
		`{"msg": "Failed to create object: b'secrets \"hunter2\" is forbidden'", "status": 403}`:            "forbidden: Apply, forbidden",
		`{"msg": "Failed to patch object", "status": 409}`:                                                  "conflict: Apply, conflict",
		`{"msg": "\"Deployment\" \"web\": Timed out waiting on resource", "duration": 120}`:                 "timeout: Apply, timeout",
		`{"msg": "non-zero return code", "rc": 5, "stderr": "hunter2"}`:                                     "exit-5: Apply, exit-5",
		`{"msg": "MODULE FAILURE", "rc": 1, "module_stderr": "Traceback: Connection refused"}`:              "network: Apply, network",
		`{"msg": "One or more items failed", "results": [{"rc": 0}, {"failed": true, "status": 404}]}`:      "not-found: Apply, not-found",
		`{"censored": "the output has been hidden due to the fact that 'no_log: true' was specified here"}`: "exit-2: Apply, other",
	} {
		for _, from := range []string{"job events", "log"} {
			t.Run(from+" "+want, func(t *testing.T) {
				s := newStage(t)
				if from == "job events" {
					s.answer = answerWithFailure(t, s.now.Add(200*ms), result)
				}
				runner, playbook := s.startRunner("Widget", "11")
				s.pass(200 * ms)
				s.log(taskLine("Apply"))
				s.pass(2 * time.Second)
				s.log(`{"level":"error","logger":"logging_event_handler","name":"web","namespace":"a","gvk":"shop.io/v1, Kind=Widget","event_type":"runner_on_failed","job":"11","EventData.Task":"Apply"}`)
				s.exit(playbook, 0)
				s.exit(runner, 0)
				output := []byte(`"the output"`)
				if from == "log" {
					output, _ = json.Marshal("TASK [Apply]\n\x1b[0;31mfatal: [localhost]: FAILED! => " + result + "\x1b[0m\n\nPLAY RECAP")
				}
				s.log(`{"level":"error","logger":"runner","msg":` + string(output) + `,"job":"11","name":"web","namespace":"a","error":"exit status 2"}`)
				s.wantFailure(want)
			})
		}
	}
}

func answerWithFailure(t *testing.T, at time.Time, result string) func(*Answer) bool {
	dir, created := t.TempDir(), at.Format(time.RFC3339Nano)
	err := os.Mkdir(filepath.Join(dir, "job_events"), 0o700)
	for name, event := range map[string]string{
		"1-a.json": `{"event": "playbook_on_task_start", "created": "` + created + `", "event_data": {"task": "Apply"}}`,
		"2-b.json": `{"event": "runner_on_failed", "created": "` + created + `", "event_data": {"res": ` + result + `}}`,
	} {
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, "job_events", name), []byte(event), 0o600)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return func(a *Answer) bool {
		a.JobEvents, err = collect.ReadJobEvents(dir, a.After)
		return a.Need == NeedJobEvents && err == nil
	}
}
