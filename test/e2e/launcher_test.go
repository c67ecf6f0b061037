package e2e

import (
	"os/exec"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

// The lab's kernel need not have Yama. That consent opens the memory where it has is tested under QEMU.
func TestLauncher(t *testing.T) {
	t.Parallel()
	ns := lab.NewRestrictedNamespace(t)
	ns.Apply(ns.Manifest(injectWorkload(t)))
	get := func(format string) string { return ns.Kubectl("get", "deployment", "operator", "-o", format) }
	original := get("jsonpath={.spec}")

	flags := []string{"--launcher", "--command", "/puppet"}
	ns.Apply(ns.Inject(get("yaml"), flags...))
	s := ns.Sidecar(ns.SidecarPod("operator"))
	expectGearAttributed(s)
	expectInjectedSight(t, s, "manager", model.AbilityDetails, model.AbilityMemory)
	if operator := lab.MustGet[model.Status](s, "status").Operator; operator.Tool != "puppet" {
		t.Errorf("it takes the operator for %+v", operator)
	}
	if incidents := lab.MustList[model.Incident](s, "incidents"); len(incidents) > 0 {
		t.Errorf("the launch shows as an incident: %+v", incidents[0])
	}
	expectNoneRestarted(t, ns, s.Pod)

	injected := get("jsonpath={.spec}")
	if ns.Apply(ns.Inject(get("yaml"), flags...)); get("jsonpath={.spec}") != injected {
		t.Errorf("injecting twice changed the Deployment from\n%s\nto\n%s", injected, get("jsonpath={.spec}"))
	}
	removed, _ := injectRun(t, exec.Command(lab.Profiler(t), "inject", "--remove"), get("yaml"))
	if ns.Apply(removed); get("jsonpath={.spec}") != original {
		t.Errorf("removal changed the Deployment from\n%s\nto\n%s", original, get("jsonpath={.spec}"))
	}
}

func TestPtraceReadsAnOperatorOfAnotherUser(t *testing.T) {
	t.Parallel()
	s := lab.NewNamespace(t).Deploy(injectWorkload(t), "--ptrace")
	expectGearAttributed(s)
	expectInjectedSight(t, s, "manager", model.AbilityDetails, model.AbilityCgroup, model.AbilityMemory, model.AbilityRecording)
}
