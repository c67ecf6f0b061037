package e2e

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/report"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

func attachedProfilers(ns *lab.Namespace, pod string) []string {
	return strings.Fields(ns.Kubectl("get", "pod", pod, "-o", "jsonpath={.status.ephemeralContainerStatuses[?(@.state.running)].name}"))
}

func TestPluginAttachProvesACacheFault(t *testing.T) {
	t.Parallel()
	const bystanders = 20
	ns := lab.NewRestrictedNamespace(t)
	createMany(t, bystanders, func(i int) any {
		data := make([]byte, 960<<10)
		rand.Read(data)
		return corev1.ConfigMap{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
			ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: fmt.Sprint("bystander-", i)},
			BinaryData: map[string][]byte{"data": data},
		}
	})
	// It is as operators are shipped: stripped, silent, without pprof, and with its UID in the image alone.
	stripped := filepath.Join(t.TempDir(), "manager")
	injectRun(t, exec.Command("go", "build", "-C", lab.Path("test/operators/kubebuilt"), "-ldflags=-s -w", "-o", stripped), "")
	ns.Apply(strings.NewReplacer("runAsUser: 65532", "", "runAsGroup: 65532", "").Replace(ns.Manifest(lab.Workload{
		Image:  lab.Image{Name: "stripped", Files: map[string]string{"/manager": stripped}, Entrypoint: []string{"/manager"}, User: "4321"}.Load(t),
		Args:   []string{"--configmap", "--quiet", "--namespace=" + ns.Name},
		Memory: "512Mi",
		Rules:  `[{apiGroups: [""], resources: [serviceaccounts, configmaps], verbs: ["*"]}]`,
	})))
	pod := ns.Pod("operator")
	lab.Eventually(t, lab.Patience, func() error {
		if strings.Count(ns.Kubectl("get", "configmaps", "--no-headers", "--field-selector=metadata.name!=kube-root-ca.crt"), "\n") <= bystanders {
			return errors.New("the operator has not filled its cache and written a ConfigMap yet")
		}
		return nil
	})
	identity := func() string {
		return ns.Kubectl("get", "pod", pod, "-o", "jsonpath={.metadata.uid} {.status.containerStatuses[0]['containerID','restartCount']}")
	}
	before := identity()

	ns.Plugin("version") // builds the plugin and loads the image
	start := time.Now()
	out, _ := ns.Plugin("attach", "deploy/operator")
	took := time.Since(start)
	t.Logf("after %.1f s:\n%s", took.Seconds(), out)
	expectParts(t, "the first report", out, "informer-cache: ConfigMap", "No controller watches")
	if took > time.Minute {
		t.Errorf("the first report took %v, want at most a minute", took)
	}

	out, _ = ns.Plugin("attach", "deploy/operator", "-o", "json")
	var r report.Report
	if err := json.Unmarshal([]byte(out), &r); err != nil {
		t.Fatal(err)
	}
	if !slices.ContainsFunc(r.Findings, func(f model.Finding) bool { return f.Code == "informer-cache" && !f.Suspected }) {
		t.Errorf("the finding is not proven: %+v", r.Findings)
	}
	expectChecks(t, ns, "deploy/operator", model.AbilityMemory, model.AbilityCgroup, model.AbilityPodStatus)
	expectRefusal(t, ns, []string{"attach", "deploy/operator", "--ptrace"}, "forbids --ptrace", "install --launcher")
	if running := attachedProfilers(ns, pod); !slices.Equal(running, []string{"profiler"}) {
		t.Errorf("after attaching twice, and a refusal, these run: %v", running)
	}

	ns.Plugin("detach", "deploy/operator")
	if running, roles := attachedProfilers(ns, pod), ns.Kubectl("get", "roles", "-o", "name"); len(running) > 0 || strings.Contains(roles, "profiler") {
		t.Errorf("detach left %v and %s", running, roles)
	}
	if events := ns.Kubectl("get", "events", "--field-selector=reason=ProfilerPodTerminated", "-o", "name"); events != "" {
		t.Error("detach was reported as the end of the pod")
	}
	expectRefusal(t, ns, []string{"report", "deploy/operator"}, "has ended", "attach again")
	if after := identity(); after != before {
		t.Errorf("the operator was %s and is %s", before, after)
	}
}

func TestPluginAttachesToARootOperator(t *testing.T) {
	t.Parallel()
	ns := lab.NewNamespace(t)
	image := lab.Image{Name: "puppet-root", Files: map[string]string{"/puppet": lab.Operator(t, "puppet")}, Entrypoint: []string{"/puppet"}}.Load(t)
	ns.Apply(fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: agent, labels: {app: agent}}
spec:
  shareProcessNamespace: true
  containers:
  - {name: kube-rbac-proxy, image: %s, securityContext: {runAsUser: 7}}
  - {name: agent, image: %[1]s, securityContext: {capabilities: {add: [NET_ADMIN]}}}
`, image))
	pod := ns.Pod("agent")
	expectRefusal(t, ns, []string{"attach", "pod/agent", "--image=localhost/missing:v1", "--pull-policy=Never"}, "cannot pull its image")
	ns.Plugin("attach", "pod/agent", "--wait=0")
	expectChecks(t, ns, "pod/agent", model.AbilityMemory, model.AbilityDetails)

	_, log := ns.Plugin("attach", "pod/agent", "--wait=5s", "--run-as=7:7")
	expectParts(t, "the progress", log, "memory cannot be read", "kubectl profiler attach -n "+ns.Name+" pod/agent --ptrace")
	for range 2 {
		ns.Plugin("attach", "pod/agent", "--wait=0", "--ptrace")
	}
	expectChecks(t, ns, "pod/agent", model.AbilityMemory, model.AbilityDetails)
	if running := attachedProfilers(ns, pod); !slices.Equal(running, []string{"profiler-3"}) {
		t.Errorf("after attaching with other options, these run: %v", running)
	}
	expectNoneRestarted(t, ns, pod)
}
