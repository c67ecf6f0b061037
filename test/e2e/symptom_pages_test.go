package e2e

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/operator-profiler/operator-profiler/internal/diagnose"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

// reportInterval is long because each report costs a port-forward.
const reportInterval = 10 * time.Second

const coreRules = `[{apiGroups: [""], resources: [serviceaccounts, configmaps], verbs: ["*"]}]`

func TestSymptomOOMKilled(t *testing.T) {
	t.Parallel()
	ns := lab.NewRestrictedNamespace(t)
	createMany(t, 120, func(i int) any {
		data := make([]byte, 960<<10)
		rand.Read(data)
		return corev1.ConfigMap{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
			ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: fmt.Sprint("release-", i)},
			BinaryData: map[string][]byte{"data": data},
		}
	})
	ns.Apply(ns.Manifest(lab.Workload{
		Name: "my-operator", Image: release(t, "kubebuilt"), Memory: "128Mi", Rules: coreRules,
		Args: []string{"--namespace=" + ns.Name, "--metrics-bind-address=:8080", "--quiet", "--configmap", "--read-rate=20"},
	}))
	// The page's reader has seen a kill. Beside an operator that has not had one, install takes the first for its own doing.
	lab.Eventually(t, lab.Patience, func() error {
		if reason := ns.Kubectl("get", "pods", "-o", "jsonpath={..lastState.terminated.reason}"); reason != "OOMKilled" {
			return fmt.Errorf("the operator's last exit was %q", reason)
		}
		return nil
	})
	followPage(t, ns, "docs/oom-killed.md", release(t, "kubebuilt", "--configmap-cache=false"))
	awaitRuledOut(t, ns, "informer-cache")
}

func TestSymptomHighCPU(t *testing.T) {
	t.Parallel()
	const group = "shop.example.com"
	lab.InstallCRDs(t, fmt.Sprintf(gizmoCRD, group))
	ns := lab.NewRestrictedNamespace(t)
	ns.Apply("{apiVersion: " + group + "/v1, kind: Gizmo, metadata: {name: gear}, spec: {loop: status}}")
	ns.Apply(ns.Manifest(lab.Workload{
		Name: "my-operator", Image: release(t, "looper"), CPU: "250m", CPURequest: "250m", Memory: "128Mi",
		Args:  []string{"--namespace=" + ns.Name, "--metrics-bind-address=:8080", "--group=" + group, "--busy"},
		Rules: `[{apiGroups: [` + group + `, ""], resources: ["gizmos", "gizmos/status", "configmaps"], verbs: ["*"]}]`,
	}))
	ns.Pod("my-operator")
	followPage(t, ns, "docs/high-cpu.md", release(t, "looper", "--spec-only"))
	awaitRuledOut(t, ns, "hot-loop")
}

func TestSymptomSlowReconciles(t *testing.T) {
	t.Parallel()
	ns := lab.NewRestrictedNamespace(t)
	createMany(t, 120, func(i int) any {
		return corev1.ServiceAccount{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"},
			ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: fmt.Sprint("tenant-", i)},
		}
	})
	ns.Apply(ns.Manifest(lab.Workload{
		Name: "my-operator", Image: release(t, "kubebuilt"), CPU: "1", Memory: "128Mi", Rules: coreRules,
		Args: []string{"--namespace=" + ns.Name, "--metrics-bind-address=:8080", "--quiet", "--backend-delay=2s", "--max-concurrent-reconciles=1"},
	}))
	// The page's operator is past its start, whose queue is a startup-backlog.
	pod := ns.Pod("my-operator")
	lab.Eventually(t, lab.Patience, func() error {
		started, err := time.Parse(time.RFC3339, ns.Kubectl("get", "pod", pod, "-o", "jsonpath={..state.running.startedAt}"))
		if err == nil && time.Since(started) < time.Minute {
			return fmt.Errorf("the operator started at %s", started)
		}
		return err
	})
	followPage(t, ns, "docs/slow-reconciles.md", "")
	awaitRuledOut(t, ns, "queue-backlog")
}

// release loads a test operator as an image. Its flags stand for a change to the code.
func release(t *testing.T, operator string, flags ...string) string {
	t.Helper()
	return lab.Image{
		Name:       "my-operator",
		Files:      map[string]string{"/manager": lab.Operator(t, operator)},
		Entrypoint: append([]string{"/manager"}, flags...),
		User:       "65532:65532",
	}.Load(t)
}

// followPage runs a page's commands, and expects the output that it shows.
// With -v it logs each output in the page's names, to paste into the page.
func followPage(t *testing.T, ns *lab.Namespace, page, fixedImage string) {
	t.Helper()
	const pageSidecar = "registry.example.com/profiler:v1"
	toLab := strings.NewReplacer("-n operators", "-n "+ns.Name, pageSidecar, lab.SidecarImage(t), "registry.example.com/my-operator:v2", fixedImage)
	toPage := strings.NewReplacer(ns.Name, "operators", lab.SidecarImage(t), pageSidecar)
	// --watch-loops adds these, which would outlive the namespace.
	ns.AtEnd("delete", "--ignore-not-found", "clusterrole,clusterrolebinding", ns.Name+":my-operator-profiler")
	dir, env := t.TempDir(), readersEnvironment(t)
	for _, step := range readTranscript(t, page) {
		for deadline := time.Now().Add(lab.Patience); ; time.Sleep(reportInterval) {
			cmd := exec.Command("bash", "-c", toLab.Replace(step.command))
			cmd.Dir, cmd.Env = dir, env
			out, err := cmd.CombinedOutput()
			output := toPage.Replace(string(out))
			if err = cmp.Or(err, step.check(output)); err == nil {
				t.Logf("\n$ %s\n%s", step.command, output)
				break
			}
			// The pages say to wait for a finding, so only a report may be repeated.
			if !strings.HasPrefix(step.command, "kubectl profiler report") || time.Now().After(deadline) {
				t.Fatalf("%s: %v\n$ %s\n%s", page, err, step.command, output)
			}
		}
	}
}

// awaitRuledOut waits until the profiler has looked for a fault, and not found it.
func awaitRuledOut(t *testing.T, ns *lab.Namespace, code string) {
	t.Helper()
	lab.Await(ns.Sidecar(ns.Pod("my-operator")), "checks", lab.Patience, func(c diagnose.Check) bool {
		return c.Code == code && c.State == diagnose.Clear
	})
}

// readersEnvironment has both programs on the PATH, and the tests' cluster as the only context.
func readersEnvironment(t *testing.T) []string {
	t.Helper()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	if err := os.WriteFile(kubeconfig, []byte(lab.Kubectl(t, "config", "view", "--minify", "--flatten")), 0o600); err != nil {
		t.Fatal(err)
	}
	path := []string{filepath.Dir(lab.Profiler(t)), filepath.Dir(lab.Build(t, "cmd/kubectl-profiler")), os.Getenv("PATH")}
	return append(os.Environ(), "KUBECONFIG="+kubeconfig, "PATH="+strings.Join(path, ":"))
}
