package attribute

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

func ownLine(message string) string {
	return "2026-01-02T03:04:05Z\tINFO\tcontrollers.Widget\t" + message + "\t" + `{"widget": "a/one"}`
}

func TestOwnLinesAreCountedInRounds(t *testing.T) {
	for name, c := range map[string]struct {
		first, round []string
		pause        time.Duration
		least        int
	}{
		"one line":                {round: []string{"Writing the status"}, pause: 200 * ms, least: 100},
		"a timer":                 {round: []string{"Writing the status"}, pause: 1500 * ms, least: 100},
		"several lines":           {round: []string{"Fetched it", "Writing the status"}, pause: 200 * ms, least: 100},
		"a line for each part":    {round: []string{"Fetched it", "Applying a part", "Applying a part", "Done"}, pause: 200 * ms, least: 100},
		"numbers in the line":     {round: []string{"Status is at generation #"}, pause: 200 * ms, least: 100},
		"starts":                  {round: []string{"Reconciliation loop started", "Writing the status"}, pause: 200 * ms, least: 100},
		"lines before an end":     {round: []string{"Writing the status", "Reconcile finished"}, pause: 200 * ms, least: 100},
		"a first line that stays": {first: []string{"Added the finalizer"}, round: []string{"Fetched it", "Done"}, pause: 200 * ms, least: 75},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t)
			for _, message := range c.first {
				s.log(ownLine(message))
			}
			for i := range 100 {
				for _, message := range c.round {
					if message[len(message)-1] == '#' {
						message += fmt.Sprint(i)
					}
					s.log(ownLine(message))
					s.pass(ms)
				}
				s.pass(c.pause)
			}
			runs := s.finish()
			if len(runs) < c.least || len(runs) > 100 {
				t.Errorf("%d runs were counted, of 100", len(runs))
			}
			if exact := name == "starts" || name == "lines before an end"; runs[1].Estimated == exact {
				t.Errorf("got %+v", runs[1])
			}
		})
	}
}

func TestLinesWithOneIDAreOneRun(t *testing.T) {
	s := newStage(t)
	for range 100 {
		s.log(frameworkLine("Waiting for the pods", "one", 1))
		s.pass(time.Second)
	}
	if len(s.runs) != 1 || s.runs[0].Result != ResultRunning || s.runs[0].Estimated {
		t.Errorf("got %+v", s.runs)
	}
}

func TestOneKindsStartsDoNotHideAnothersLines(t *testing.T) {
	s := newStage(t)
	s.log("2026-01-02T03:04:05Z\tINFO\tcontrollers.Gadget\tReconciling\t"+`{"gadget": "a/two"}`, ownLine("Writing the status"))
	s.want("Gadget a/two unknown none 0.00", "Widget a/one unknown none 0.00")
}

func TestEndIsNotAwaitedOnceOneWasLeftOut(t *testing.T) {
	s := newStage(t)
	s.log(ownLine("Reconciling"), ownLine("Reconcile finished"))
	for range 2 {
		s.pass(time.Minute)
		s.log(ownLine("Reconciling"))
	}
	s.want("Widget a/one success none 0.00", "Widget a/one unknown none 0.00", "Widget a/one unknown none 0.00")
}

func strimziLine(number int, message string) string {
	return fmt.Sprintf("2026-01-02 03:04:05 INFO  AbstractOperator:266 - Reconciliation #%d(timer) Kafka(a/one): %s", number, message)
}

func TestStrimziRunOutlastsTheAttemptsBehindIt(t *testing.T) {
	s := newStage(t)
	for i := range 3 { // its start was before the profiler's
		s.log(strimziLine(1, "Reconciliation is in progress"), strimziLine(2+i, "Failed to acquire lock lock::a::Kafka::one within 10000ms."))
		s.pass(time.Minute)
	}
	if len(s.runs) != 1 || s.runs[0].Result != ResultRunning {
		t.Fatalf("got %+v", s.runs)
	}
	s.log(strimziLine(1, "Failed to reconcile"), "io.strimzi.operator.common.TimeoutException: Exceeded timeout of 300000ms")
	if r := s.finish()[0]; r.Result != ResultError || r.ErrorClass != ErrorTimeout {
		t.Errorf("got %+v", r)
	}
}

func TestFailuresAreCountedOnce(t *testing.T) {
	const rollout, sealed = " namespace=a rollout=one", " key=a/one"
	for name, c := range map[string]struct {
		lines []string
		class ErrorClass
	}{
		"an error after the end": {[]string{
			`level=info msg="Started syncing rollout"` + rollout, `level=info msg="Reconciliation completed"` + rollout,
			`level=error msg="rollout syncHandler error: i/o timeout"` + rollout,
		}, ErrorTimeout},
		"an error as the end": {[]string{
			"level=INFO msg=Updating" + sealed, `level=ERROR msg="Error updating, will retry" error="no key could decrypt secret"` + sealed,
		}, ErrorDecryption},
		"a Python exception after the error": {[]string{
			"[2026-01-02 03:04:05,000] kopf.objects [DEBUG   ] [a/one] Updating is in progress: {}",
			"[2026-01-02 03:04:05,000] kopf.objects [ERROR   ] [a/one] Handler 'sync' failed with an exception. Will retry.",
			"Traceback (most recent call last):", "ConnectionRefusedError: [Errno 111] Connection refused",
		}, ErrorNetwork},
		"an error that is not returned": {[]string{
			`level=ERROR msg="bundle source was not found" controller=bundles name=one reconcileID=ID`,
			`level=DEBUG-1 msg="Reconcile successful" controller=bundles name=one reconcileID=ID`,
		}, ErrorNotFound},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t)
			for i := range 6 {
				for _, line := range c.lines {
					if id := len(line) - len("ID"); line[id:] == "ID" {
						line = line[:id] + uuid(i)
					}
					s.log(line)
				}
				s.pass(5 * ms)
			}
			runs := s.finish()
			if len(runs) != 6 || slices.ContainsFunc(runs, func(r Reconcile) bool { return r.Result != ResultError || r.ErrorClass != c.class }) {
				t.Errorf("got %+v", runs)
			}
		})
	}
}
