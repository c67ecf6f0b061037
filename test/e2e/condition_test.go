package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

// awaitDoctor waits until the first line that doctor prints has all the parts, and returns all that it prints.
func awaitDoctor(t *testing.T, ns *lab.Namespace, s *lab.Sidecar, parts ...string) (text string) {
	t.Helper()
	lab.Eventually(t, lab.Patience, func() (err error) {
		text, err = ns.Try("exec", s.Pod, "-c", "profiler", "--", "/profiler", "doctor")
		first, _, _ := strings.Cut(text, "\n")
		for _, part := range parts {
			if err == nil && !strings.Contains(first, part) {
				err = fmt.Errorf("doctor's first line lacks %q:\n%s", part, text)
			}
		}
		return err
	})
	t.Log(text)
	return text
}

func wantNoAllClear(t *testing.T, text string) {
	t.Helper()
	if strings.Contains(text, "checks pass") {
		t.Errorf("doctor counts the checks that pass beside an operator that is not at work:\n%s", text)
	}
}

func TestDoctorInACrashLoop(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		arg, cause string
		inject     []string
	}{
		// This one ends within milliseconds, so kubelet may be the only witness.
		"an unknown flag": {"--no-such-flag", "no-such-flag", nil},
		"no pod status":   {"--do=exit -after 2s", "exited", []string{"--no-rbac"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := lab.NewRestrictedNamespace(t)
			s := ns.Deploy(lab.Workload{Image: lab.OperatorImage(t, "puppet"), Args: []string{test.arg}}, test.inject...)
			wantNoAllClear(t, awaitDoctor(t, ns, s, "The operator is in a crash loop", test.cause))
		})
	}
}

// Each case leaves the sidecar one way to know.
func TestDoctorOnAStandbyReplica(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		metrics string
		inject  []string
	}{
		"metrics": {":8080", []string{"--no-rbac", "--read-memory=false"}},
		"log":     {"0", []string{"--read-memory=false"}},
		"memory":  {"0", []string{"--no-rbac"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := lab.NewRestrictedNamespace(t)
			ns.Apply(fmt.Sprintf(`
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: kubebuilt}
spec: {holderIdentity: another-replica, leaseDurationSeconds: 3600, renewTime: %q}`, time.Now().UTC().Format("2006-01-02T15:04:05.000000Z")))
			s := ns.Deploy(lab.Workload{
				Image: lab.OperatorImage(t, "kubebuilt"),
				Args:  []string{"--leader-elect", "--namespace=" + ns.Name, "--metrics-bind-address=" + test.metrics},
				Rules: `[{apiGroups: ["", coordination.k8s.io], resources: [serviceaccounts, leases, events], verbs: ["*"]}]`,
			}, test.inject...)
			text := awaitDoctor(t, ns, s, "This replica is on standby")
			if wantNoAllClear(t, text); !strings.Contains(text, "It is an operator built on controller-runtime v0.") {
				t.Errorf("doctor does not say what it has recognised:\n%s", text)
			}

			ns.Kubectl("delete", "lease", "kubebuilt")
			awaitDoctor(t, ns, s, "watches kubebuilt")
			if leader := lab.MustGet[model.Status](s, "status").Operator.Leader; leader == nil || !*leader {
				t.Error("the status does not show that it leads")
			}
		})
	}
}
