package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

// injectAct has a puppet reconcile Widget/gear over and over, each time in a child that burns 100 ms of CPU.
const injectAct = "reconcile -kind Widget -name gear -every 2s -- burn -cpu 100ms"

func injectWorkload(t *testing.T) lab.Workload {
	return lab.Workload{Image: lab.OperatorImage(t, "puppet"), Args: []string{"--do", injectAct}, User: 1001, Group: 1002}
}

// expectGearAttributed waits for a reconcile of injectAct that was booked its child's CPU.
func expectGearAttributed(s *lab.Sidecar) {
	lab.Await(s, "reconciles?kind=Widget&name=gear", lab.Patience, func(r attribute.Reconcile) bool {
		return r.Result == "success" && r.CPUSeconds > 0.07 && r.CPUSeconds < 0.3
	})
}

// expectInjectedSight checks that the sidecar watches a container, with the identity and rights that it needs.
func expectInjectedSight(t *testing.T, s *lab.Sidecar, container string, abilities ...string) {
	t.Helper()
	if abilities == nil {
		abilities = []string{model.AbilityDetails, model.AbilityCgroup, model.AbilityLogs, model.AbilityPodStatus, model.AbilityRecording}
	}
	lab.Eventually(t, lab.Patience, func() error {
		status, err := lab.Get[model.Status](s, "status")
		if err != nil {
			return err
		}
		if status.Pod.Container != container {
			return fmt.Errorf("it watches container %q, want %s", status.Pod.Container, container)
		}
		for _, name := range abilities {
			if !slices.ContainsFunc(status.Abilities, func(a model.Ability) bool { return a.Name == name && a.Working }) {
				return fmt.Errorf("%s does not work: %+v", name, status.Abilities)
			}
		}
		return nil
	})
}

func expectNoneRestarted(t *testing.T, ns *lab.Namespace, pod string) {
	t.Helper()
	if counts := ns.Kubectl("get", "pod", pod, "-o", "jsonpath={..restartCount}"); strings.Trim(counts, "0 \n") != "" {
		t.Errorf("the restart counts are %s", counts)
	}
}

// injectRun runs a command that must succeed, and gives its stdout and stderr.
func injectRun(t *testing.T, cmd *exec.Cmd, stdin string) (stdout, stderr string) {
	t.Helper()
	var out, messages strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &out, &messages
	if err := cmd.Run(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &messages)
	}
	return out.String(), messages.String()
}

func injectWrite(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
}

func TestInjectLiveAndRemove(t *testing.T) {
	t.Parallel()
	ns := lab.NewRestrictedNamespace(t)
	ns.Apply(ns.Manifest(injectWorkload(t)))
	get := func(format string) string { return ns.Kubectl("get", "deployment", "operator", "-o", format) }
	spec := func() (value any) {
		if err := json.Unmarshal([]byte(get("jsonpath={.spec}")), &value); err != nil {
			t.Fatal(err)
		}
		return value
	}
	original := spec()

	ns.Apply(ns.Inject(get("yaml")))
	s := ns.Sidecar(ns.SidecarPod("operator"))
	expectGearAttributed(s)
	expectInjectedSight(t, s, "manager")
	expectNoneRestarted(t, ns, s.Pod)

	injected := spec()
	ns.Apply(ns.Inject(get("json")))
	if diff := cmp.Diff(injected, spec()); diff != "" {
		t.Errorf("injecting twice changed the Deployment:\n%s", diff)
	}

	removed, notes := injectRun(t, exec.Command(lab.Profiler(t), "inject", "--remove"), get("yaml"))
	ns.Apply(removed)
	if diff := cmp.Diff(original, spec()); diff != "" {
		t.Errorf("removal left the Deployment changed:\n%s", diff)
	}
	_, command, _ := strings.Cut(notes, "RBAC: kubectl ")
	command, _, _ = strings.Cut(command, "\n")
	lab.Kubectl(t, strings.Fields(command)...)
	if left := ns.Kubectl("get", "role,rolebinding", "-o", "name"); left != "" {
		t.Errorf("after kubectl %s, there is still %s", command, left)
	}
}

func TestInjectBehindAProxy(t *testing.T) {
	t.Parallel()
	for name, flags := range sidecarForms {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := lab.NewRestrictedNamespace(t)
			ns.Apply(ns.Inject(fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  selector:
    matchLabels: &labels {app: operator}
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 65532, runAsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
      - name: kube-rbac-proxy
        image: %[1]s
        args: [--do, "reconcile -kind Decoy -every 2s -- sleep -for 1s"]
        resources: &resources {limits: {cpu: 50m, memory: 64Mi}}
        securityContext: &locked {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      - name: widgets
        image: %[1]s
        args: [--do, %[2]q]
        resources: *resources
        securityContext: {<<: *locked, runAsUser: 1001, runAsGroup: 0}
`, lab.OperatorImage(t, "puppet"), injectAct), append(flags, "--cpu", "100m")...))
			s := ns.Sidecar(ns.Pod("operator"))
			expectGearAttributed(s)
			expectInjectedSight(t, s, "widgets")
			if decoys := lab.MustList[attribute.Reconcile](s, "reconciles?kind=Decoy"); len(decoys) > 0 {
				t.Errorf("it took the proxy's work for the operator's: %+v", decoys[0])
			}
			got := ns.Kubectl("get", "pod", s.Pod, "-o", "jsonpath={.status.qosClass} {.spec.containers[1].volumeMounts}")
			if strings.TrimSpace(got) != "Guaranteed" {
				t.Errorf("want a Guaranteed pod whose operator mounts no token, got %s", got)
			}
			expectNoneRestarted(t, ns, s.Pod)
		})
	}
}

// Kubebuilder's scaffold states no IDs, so each container gets those of its image.
func TestInjectBesideADistrolessImage(t *testing.T) {
	t.Parallel()
	ns := lab.NewNamespace(t)
	image := lab.Image{
		Name: "distroless", Files: map[string]string{"/puppet": lab.Operator(t, "puppet")}, Texts: map[string]string{"/etc/passwd": lab.DistrolessUsers},
		Entrypoint: []string{"/puppet"}, User: "65532:65532",
	}.Load(t)
	ns.Apply(ns.Inject(fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: operator, labels: {app: operator}}
spec: {containers: [{name: manager, image: %s, args: [--do, %q]}]}
`, image, injectAct)))
	expectInjectedSight(t, ns.Sidecar(ns.Pod("operator")), "manager", model.AbilityDetails, model.AbilityCgroup, model.AbilityMemory)
}

func TestInjectPatchesAHelmChart(t *testing.T) {
	t.Parallel()
	ns := lab.NewRestrictedNamespace(t)
	rendered, _ := injectRun(t, exec.Command(lab.Tool(t, "helm"), "template", "operator", filepath.Join("testdata", "chart"),
		"--set-string", "image="+lab.OperatorImage(t, "puppet"), "--set-string", "act="+injectAct), "")
	dir := t.TempDir()
	config := filepath.Join(dir, "config.yaml")
	injectWrite(t, config, "capture:\n  rules:\n    goroutines: {threshold: 4321}\n")
	injectWrite(t, filepath.Join(dir, "chart.yaml"), rendered)
	injectWrite(t, filepath.Join(dir, "kustomization.yaml"), "resources: [chart.yaml]\ncomponents: [profiler]\n")
	ns.Inject(rendered, "--output", "patch", "--output-dir", filepath.Join(dir, "profiler"), "--config", config)

	ns.Kubectl("apply", "-k", dir)
	s := ns.Sidecar(ns.Pod("operator"))
	expectGearAttributed(s)
	expectInjectedSight(t, s, "widgets")
	rules := lab.MustGet[model.Status](s, "status").Rules
	if !slices.ContainsFunc(rules, func(r model.RuleState) bool { return r.Name == "goroutines" && strings.Contains(r.Threshold, "4321") }) {
		t.Errorf("the config file did not reach the sidecar: %+v", rules)
	}
}

func TestInjectOnTheHostNetwork(t *testing.T) {
	t.Parallel()
	ns := lab.NewNamespace(t)
	image := lab.OperatorImage(t, "puppet")
	ns.Apply(fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: squatter, labels: {app: squatter}}
spec:
  hostNetwork: true
  containers:
  - name: squatter
    image: %s
    args: [--metrics-bind-address, "127.0.0.1:7071", --control, "127.0.0.1:7070"]
    readinessProbe: {tcpSocket: {host: 127.0.0.1, port: 7070}, periodSeconds: 1}
`, image))
	ns.Pod("squatter")
	ns.Apply(ns.Inject(fmt.Sprintf(`
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      hostNetwork: true
      affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - {labelSelector: {matchLabels: {app: squatter}}, topologyKey: kubernetes.io/hostname}
      containers:
      - name: agent
        image: %s
        args: [--log-file, /var/log/agent/agent.log, --do, %q]
        resources: {requests: {cpu: 10m}}
        securityContext: {runAsUser: 0, capabilities: {add: [NET_ADMIN]}}
        volumeMounts: [{name: logs, mountPath: /var/log/agent}]
      volumes: [{name: logs, emptyDir: {}}]
`, image, injectAct), "--log-file", "/var/log/agent/agent.log"))

	pod := ns.Pod("agent")
	lab.Eventually(t, lab.Patience, func() error {
		log, err := ns.Try("logs", pod, "-c", "profiler")
		if err == nil && !strings.Contains(log, "address already in use") {
			err = errors.New("the sidecar does not tell of the clash:\n" + log)
		}
		return err
	})
	ns.Kubectl("delete", "pod", "squatter")

	s := ns.Sidecar(pod)
	expectGearAttributed(s)
	expectInjectedSight(t, s, "agent", model.AbilityLogs, model.AbilityDashboard, model.AbilityExport)
	lab.Await(s, "usage", lab.Patience, func(u model.Usage) bool { return u.CPUSeconds.Reconciles > 0 })
	for _, u := range lab.MustList[model.Usage](s, "usage") {
		if u.ReceivedBytes != nil {
			t.Fatalf("at %s it shows %d bytes of the node's traffic as the operator's", u.Time, *u.ReceivedBytes)
		}
	}
	expectNoneRestarted(t, ns, pod)
}

func TestInjectDuringACrashLoop(t *testing.T) {
	t.Parallel()
	ns := lab.NewRestrictedNamespace(t)
	w := injectWorkload(t)
	w.Args = []string{"--do", "exit -code 3 -after 2s"}
	// This copy is as the server first had it, so the status has surely changed by the time it is applied.
	stale, _ := injectRun(t, lab.KubectlCommand("apply", "-o", "yaml", "-f", "-"), ns.Manifest(w))
	ns.Kubectl("wait", "deployment/operator", "--for=condition=Progressing", "--timeout", lab.Patience.String())
	lab.Eventually(t, lab.Patience, func() error {
		code, err := ns.Try("get", "pods", "-o", "jsonpath={..lastState.terminated.exitCode}")
		if err == nil && code == "" {
			err = errors.New("the operator has not crashed yet")
		}
		return err
	})

	ns.Apply(ns.Inject(stale))
	s := ns.Sidecar(ns.SidecarPod("operator"))
	lab.Await(s, "incidents", lab.Patience, func(i model.Incident) bool { return i.Reason == "exited" })
}

func TestDebugRecipe(t *testing.T) {
	t.Parallel()
	ns := lab.NewRestrictedNamespace(t)
	ns.Apply(ns.Manifest(injectWorkload(t)))
	pod := ns.Pod("operator")

	// The script uses kubectl's current context, which need not be the tests'.
	bin, kubectl := t.TempDir(), lab.KubectlCommand()
	injectWrite(t, filepath.Join(bin, "kubectl"), fmt.Sprintf("#!/bin/sh\nexec '%s' '%s' \"$@\"\n", kubectl.Path, strings.Join(kubectl.Args[1:], "' '")))
	attach := exec.Command(lab.Path("deploy", "debug", "attach"), lab.SidecarImage(t), ns.Name, pod, "manager")
	attach.Env = append(os.Environ(), "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	injectRun(t, attach, "")

	s := ns.Sidecar(pod)
	expectGearAttributed(s)
	expectInjectedSight(t, s, "manager")
	expectNoneRestarted(t, ns, pod)
}

func TestDeployExample(t *testing.T) {
	t.Parallel()
	ns := lab.NewRestrictedNamespace(t)
	demo := lab.Image{
		Name:       "demo-operator",
		Files:      map[string]string{"/demo-operator": lab.Build(t, "examples/demo-operator")},
		Entrypoint: []string{"/demo-operator"},
	}.Load(t)
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "example"), os.DirFS(lab.Path("deploy", "example"))); err != nil {
		t.Fatal(err)
	}
	overlay := []string{"namespace: " + ns.Name, "resources: [example]", "images:"}
	for placeholder, ref := range map[string]string{"profiler": lab.SidecarImage(t), "demo-operator": demo} {
		name, tag, _ := strings.Cut(ref, ":")
		overlay = append(overlay, fmt.Sprintf("- {name: registry.example.com/%s, newName: %s, newTag: %q}", placeholder, name, tag))
	}
	injectWrite(t, filepath.Join(dir, "kustomization.yaml"), strings.Join(overlay, "\n"))

	ns.Kubectl("apply", "-k", dir)
	s := ns.Sidecar(ns.Pod("demo-operator"))
	lab.Await(s, "reconciles", lab.Patience, func(r attribute.Reconcile) bool { return r.Name != "" && r.CPUSeconds > 0 })
	expectInjectedSight(t, s, "manager", model.AbilityDetails, model.AbilityLogs, model.AbilityPodStatus, model.AbilityPprof, model.AbilityMetrics)
}
