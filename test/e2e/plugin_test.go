package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

// expectParts ignores how the text is wrapped and indented.
func expectParts(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), part) {
			t.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
}

// expectRefusal runs a command that must fail, with a last line that has the parts.
func expectRefusal(t *testing.T, ns *lab.Namespace, args []string, parts ...string) (stdout, stderr string) {
	t.Helper()
	stdout, stderr, err := ns.TryPlugin(args...)
	lines := strings.Split(strings.TrimSpace(stderr), "\n")
	if err == nil || !strings.HasPrefix(lines[len(lines)-1], "error: ") {
		t.Fatalf("%s gave %v, want a last line with an error", args, err)
	}
	expectParts(t, fmt.Sprint("the error of ", args), lines[len(lines)-1], parts...)
	return stdout, stderr
}

// expectChecks asks the plugin's doctor until the checks pass.
func expectChecks(t *testing.T, ns *lab.Namespace, target string, names ...string) {
	t.Helper()
	lab.Eventually(t, lab.Patience, func() error {
		out, _ := ns.Plugin("doctor", target, "-o", "json")
		var status model.Status
		if err := json.Unmarshal([]byte(out), &status); err != nil {
			return err
		}
		for _, name := range names {
			if check := abilityOf(status, name); !check.Working {
				return fmt.Errorf("%s fails: %+v", name, check)
			}
		}
		return nil
	})
}

// puppetWorkload is a small operator of any kind, whose UID only its image knows.
func puppetWorkload(t *testing.T, kind, name string, args ...string) string {
	t.Helper()
	image := lab.Image{Name: "puppet-1234", Files: map[string]string{"/puppet": lab.Operator(t, "puppet")}, Entrypoint: []string{"/puppet"}, User: "1234"}.Load(t)
	quoted, _ := json.Marshal(args) // strings always encode
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: %s
metadata: {name: %s}
spec:
  selector: {matchLabels: {app: %[2]s}}
  template:
    metadata: {labels: {app: %[2]s}}
    spec:
      terminationGracePeriodSeconds: 1
      nodeSelector: {kubernetes.io/os: linux} # other tests add nodes that run nothing
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
      - name: manager
        image: %s
        args: %s
        env: [{name: AMBIGUOUS, value: "yes"}]
        resources: {requests: {cpu: 1m, memory: 16Mi}, limits: {cpu: 500m, memory: 256Mi}}
        securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
`, kind, name, image, quoted)
}

func TestPluginListsOperators(t *testing.T) {
	t.Parallel()
	first, second := lab.NewRestrictedNamespace(t), lab.NewRestrictedNamespace(t)
	label := "app in (lister-a,lister-b,lister-c,lister-d)"
	first.Kubectl("create", "secret", "generic", "token", "--from-literal=PROFILER_TOKEN=s3cret")
	first.Apply(first.Inject(puppetWorkload(t, "Deployment", "lister-a", "--do", "exit -code 3 -after 1s"), "--run-as=1234:0"))
	first.Apply(first.Inject(puppetWorkload(t, "StatefulSet", "lister-b"), "--run-as=1234:0", "--env-secret=token", "--env=PROFILER_LISTEN=127.0.0.1:7080"))
	second.Apply(puppetWorkload(t, "Deployment", "lister-c") + "---" + puppetWorkload(t, "Deployment", "lister-d"))
	second.Pod("lister-c")
	second.Plugin("attach", "deploy/lister-c", "--wait=0", "--run-as=1234:0")

	const usage = ` +[\d.]+m/500m \(\d+%\) +[\d.]+Mi/256Mi \(\d+%\) +0 +\S.*`
	rows := []string{
		`NAMESPACE +OPERATOR +CPU +MEMORY +RESTARTS +WORST FINDING`,
		first.Name + ` +deployment/lister-a .* [1-9]\d* +critical crash-loop: .*`,
		first.Name + ` +statefulset/lister-b` + usage,
		second.Name + ` +deployment/lister-c` + usage,
	}
	lab.Eventually(t, lab.Patience, func() error {
		out, warnings := first.Plugin("ls", "-A", "-l", label)
		lacks := func(row string) bool { return !regexp.MustCompile(`(?m)^` + row + `$`).MatchString(out) }
		if slices.ContainsFunc(rows, lacks) || strings.Count(out, "\n") != len(rows) || warnings != "" {
			return errors.New("the list is\n" + out + warnings)
		}
		t.Log("\n" + out)
		return nil
	})
	if out, _ := second.Plugin("ls", "-o", "name"); out != "pod/"+second.Pod("lister-c")+"\n" {
		t.Errorf("one namespace has %q", out)
	}
}

func TestPluginFollowsTheLeader(t *testing.T) {
	t.Parallel()
	ns := lab.NewRestrictedNamespace(t)
	ns.Apply(ns.Inject(strings.Replace(puppetWorkload(t, "StatefulSet", "operator"), "\nspec:", "\nspec:\n  replicas: 2\n  podManagementPolicy: Parallel", 1), "--run-as=1234:0"))
	ns.Kubectl("wait", "sts/operator", "--for=jsonpath={.status.readyReplicas}=2", "--timeout", lab.Patience.String())
	for _, leader := range []string{"operator-0", "operator-1"} {
		ns.Sidecar(leader)
	}
	for _, leader := range []string{"operator-0", "operator-1"} {
		ns.Apply(fmt.Sprintf(`
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: leader}
spec: {holderIdentity: %s_5b0d, renewTime: "2026-01-01T00:00:00.000000Z"}`, leader))
		out, _ := ns.Plugin("doctor", "sts/operator")
		expectParts(t, "doctor", out, ns.Name+"/"+leader)
	}
	file := filepath.Join(t.TempDir(), "recording.db")
	ns.Plugin("save", "sts", "operator", file)
	injectRun(t, exec.Command(lab.Profiler(t), "report", file), "")

	open := lab.Start(t, ns.PluginCommand("open", "sts/operator", "--port=0", "--no-browser"))
	awaitPod := func(not string) (pod model.Pod) {
		lab.Eventually(t, lab.Patience, func() error {
			data, err := lab.Fetch(regexp.MustCompile(`http://\S+`).FindString(open.Output()) + "api/v1/status")
			var status model.Status
			if err == nil && (json.Unmarshal(data, &status) != nil || status.Pod.UID == not) {
				err = fmt.Errorf("the status is %s", data)
			}
			pod = status.Pod
			return err
		})
		return pod
	}
	before := awaitPod("")
	ns.Kubectl("delete", "pod", before.Name, "--wait=false")
	awaitPod(before.UID)
	if err := open.Cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if <-open.Done; !open.Cmd.ProcessState.Success() {
		t.Errorf("Ctrl-C gave %v", open.Cmd.ProcessState)
	}
}

func TestPluginErrorsGiveTheFix(t *testing.T) {
	t.Parallel()
	ns := lab.NewRestrictedNamespace(t)
	ns.Apply(puppetWorkload(t, "Deployment", "bare") + "---\n" + ns.Inject(puppetWorkload(t, "Deployment", "operator"), "--run-as=1234:0"))
	pod := ns.Pod("bare")
	for args, want := range map[string]string{
		"report deploy/missing":         "kubectl get deployments -A",
		"report pod/missing":            "kubectl get pods -A",
		"report svc/bare":               "give deploy/NAME",
		"report bare --context=missing": "kubectl config get-contexts",
		"report bare":                   "kubectl profiler attach -n " + ns.Name + " deployment/bare",
		"install pod/" + pod:            "kubectl profiler install -n " + ns.Name + " deployment/bare",
		"install bare -c=missing":       "is not one of manager",
		"ls -A --as=nobody":             "kubectl create clusterrole",
	} {
		if _, stderr := expectRefusal(t, ns, strings.Fields(args), want); strings.Count(stderr, "\n") != 1 {
			t.Errorf("%s printed more than one line", args)
		}
	}

	// Each fix, run as it is printed, must bring the user one step further.
	ns.SidecarPod("operator")
	fix := regexp.MustCompile("`kubectl (create role .*) && kubectl (.*)`")
	applied := map[string]bool{}
	lab.Eventually(t, lab.Patience, func() error {
		_, stderr, err := ns.TryPlugin("doctor", "operator", "--as=newcomer")
		if m := fix.FindStringSubmatch(stderr); m != nil && !applied[m[0]] {
			applied[m[0]] = true
			lab.Kubectl(t, strings.Fields(m[1])...)
			lab.Kubectl(t, strings.Fields(strings.ReplaceAll(m[2], "'", ""))...)
		}
		return err
	})
	if len(applied) < 3 {
		t.Errorf("the fixes were %v, want one each for the Deployment, its pods and the port-forward", applied)
	}

	dir, plugin := t.TempDir(), lab.Build(t, "cmd/kubectl-profiler")
	if err := os.Symlink(plugin, filepath.Join(dir, "kubectl_complete-profiler")); err != nil {
		t.Fatal(err)
	}
	complete := ns.PluginCommand("report", "deploy/b")
	complete.Args = slices.Insert(complete.Args, 1, "__complete")
	complete.Env = append(complete.Env, "PATH="+strings.Join([]string{dir, filepath.Dir(plugin), os.Getenv("PATH")}, ":"))
	if out, _ := injectRun(t, complete, ""); out != "deploy/bare\n:4\n" {
		t.Errorf("kubectl completes deploy/b with %q", out)
	}
}
