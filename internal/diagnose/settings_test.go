package diagnose

import (
	"slices"
	"strings"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/config"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// configure restarts the sidecar with those findings in its config file.
func (s *scenario) configure(findings string) {
	s.Helper()
	c, err := config.Parse([]byte("findings: " + findings))
	if err != nil {
		s.Fatal(err)
	}
	s.status.FindingSettings = c.Findings
	s.report("manager")
}

func (s *scenario) checked(code string) Check {
	s.Helper()
	s.flush()
	d, err := Diagnose(s.Context(), s.writer.Recording(), View{})
	if err != nil {
		s.Fatal(err)
	}
	c, _ := first(d.Checks, func(c Check) bool { return c.Code == code })
	return c
}

func TestSettings(t *testing.T) {
	for settings, state := range map[string]State{
		"{}":                  Found,
		"{runsPerMinute: 25}": Found,
		"{runsPerMinute: 35}": Clear,
		"{enabled: false}":    Off,
		"{silence: [{kind: widget, namespace: shop, name: w0}]}": Clear,
		"{silence: [{kind: Widget, group: example.com}]}":        Clear,
		"{silence: [{controller: widget-controller}]}":           Clear,
		"{silence: [{kind: Widget, group: example.org}]}":        Found,
		"{silence: [{kind: Widget, name: w1}, {kind: Gadget}]}":  Found,
	} {
		t.Run(settings, func(t *testing.T) {
			s := newScenario(t, "manager")
			s.configure("{hot-loop: " + settings + "}")
			s.play(80, s.every(2, 1, attribute.Reconcile{}))
			if c := s.checked(codeHotLoop); c.State != state || len(s.findings()) == 0 == (state == Found) {
				t.Errorf("got %+v and %v, want %s", c, s.findings(), state)
			}
		})
	}
}

func TestASilenceClearsAnOpenFinding(t *testing.T) {
	s := newScenario(t, "manager")
	s.watch()
	s.play(60, s.every(2, 1, attribute.Reconcile{}))
	s.configure("{hot-loop: {silence: [{name: w0}]}}")
	d := s.watch()
	s.play(30, s.every(2, 1, attribute.Reconcile{}))
	d.want(t, "cleared hot-loop")
}

func TestWhatCouldNotBeCheckedIsNotClear(t *testing.T) {
	s := newScenario(t, "manager")
	want := func(code string, state State, why string) {
		t.Helper()
		if c := s.checked(code); c.State != state || !strings.Contains(c.Why, why) {
			t.Errorf("got %+v, want %s and %q", c, state, why)
		}
	}
	s.play(12, nil)
	want(codeMemoryGrowth, Unchecked, "has had 12 s")
	s.play(100, nil)
	want(codeMemoryGrowth, Clear, "")
	want(codeHotLoop, Unchecked, "reconciles in its log, or its work queues")
	want(codeInformerCache, Unchecked, "a heap profile")
	s.metrics = func(int) collect.OperatorMetrics { return oneController(collect.ControllerMetrics{NoQueue: true}) }
	s.play(30, nil)
	want(codeHotLoop, Clear, "")
	want(codeStuckReconcile, Unchecked, "its queues' metrics")
}

func TestLimitsComeFromThePodWithoutACgroup(t *testing.T) {
	s := newScenario(t, "ansible-operator")
	s.cores, s.memory, s.status.Pod = 0, 0, model.Pod{CPULimitCores: 2}
	s.report("ansible-operator")
	s.play(35, playbooks(4, 1.98))
	s.want(want{code: codeCPUSaturation, culprit: "Widget and Gadget reconciles", mentions: []string{"the limit of 2 cores"}})
}

func TestArrange(t *testing.T) {
	finding := func(code, severity, controller string, links ...model.Link) model.Finding {
		return model.Finding{ID: code + controller, Code: code, Severity: severity, Controller: controller, Links: links}
	}
	kill := model.Link{Path: "incidents/1"}
	arranged := arrange([]model.Finding{
		finding(codeZombies, model.SeverityWarning, ""),
		finding(codeHotLoop, model.SeverityWarning, "a"),
		finding(codeAPIThrottling, model.SeverityWarning, "a"),
		finding(codeQueueBacklog, model.SeverityCritical, "a"),
		finding(codeStartupBacklog, model.SeverityInfo, "b"),
		finding(codeLeakedHelper, model.SeverityCritical, "", kill),
		finding(codeChildMemory, model.SeverityCritical, "", kill),
	})
	got := each(arranged, func(f model.Finding) string { return strings.TrimSpace(f.ID + " " + f.Severity + " " + f.SymptomOf) })
	if want := []string{
		"hot-loopa critical", "queue-backloga critical hot-loopa", "api-throttlinga warning hot-loopa",
		"leaked-helper critical", "child-memory critical leaked-helper", "zombies warning", "startup-backlogb info",
	}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
