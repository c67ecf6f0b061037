package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

// expectRestored returns a check that a workload and its namespace are as they are now.
func expectRestored(t *testing.T, ns *lab.Namespace, workload string) func(after string) {
	t.Helper()
	state := func() []string {
		return []string{
			ns.Kubectl("get", workload, "-o", "jsonpath={.spec} {.metadata.labels}"),
			ns.Kubectl("get", "roles,rolebindings,configmaps", "--field-selector=metadata.name!=kube-root-ca.crt", "-o", "name"),
			ns.Kubectl("get", "clusterrole/"+ns.Name+":operator-profiler", "--ignore-not-found", "-o", "name"),
		}
	}
	before := state()
	return func(after string) {
		t.Helper()
		if diff := cmp.Diff(before, state()); diff != "" {
			t.Errorf("after %s:\n%s", after, diff)
		}
	}
}

func TestPluginInstallsAndUninstalls(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			ns, target := lab.NewRestrictedNamespace(t), strings.ToLower(kind)+"/operator"
			ns.Apply(puppetWorkload(t, kind, "operator"))
			ns.Pod("operator")
			restored := expectRestored(t, ns, target)
			args := []string{"install", target}
			if kind == "Deployment" {
				config := filepath.Join(t.TempDir(), "config.yaml")
				injectWrite(t, config, "retention: {maxAge: 6h}\n")
				args = append(args, "--config", config, "--metrics-rbac")
				ns.AtEnd("delete", "clusterrole,clusterrolebinding", ns.Name+":operator-profiler", "--ignore-not-found")
				ns.Plugin(append(args, "--dry-run")...)
				restored("a dry run")
			}

			diff, _ := ns.Plugin(args...)
			expectParts(t, "the change", diff, "+ shareProcessNamespace: true", "runAsUser: 1234", "+kind: RoleBinding")
			expectChecks(t, ns, target, model.AbilityMemory, model.AbilityPodStatus, model.AbilityConfig)
			pod := ns.Pod("operator")
			if _, log := ns.Plugin(append(args, "--no-pull-check")...); !strings.Contains(log, "already") || ns.Pod("operator") != pod {
				t.Error("installing twice replaced the pod")
			}
			ns.Plugin("uninstall", target)
			restored("uninstall")
		})
	}
}

func TestPluginInstallLeavesTheOperatorAlone(t *testing.T) {
	t.Parallel()
	ns := lab.NewRestrictedNamespace(t)
	ns.Apply(ns.Manifest(injectWorkload(t))) // its strategy is Recreate, so a failed rollout would be an outage
	pod := ns.Pod("operator")
	restored := expectRestored(t, ns, "deploy/operator")

	expectRefusal(t, ns, []string{"install", "operator", "--image", lab.FreeAddr(t) + "/missing:v1"}, "cannot pull its image", "was not changed")
	expectRefusal(t, ns, []string{"install", "operator", "--image", lab.OperatorImage(t, "puppet")}, "is it the profiler's image", "was not changed")
	expectRefusal(t, ns, []string{"install", "operator", "--ptrace"}, "forbids --ptrace", "--launcher")
	if generation := ns.Kubectl("get", "deploy/operator", "-o", "jsonpath={.metadata.generation}"); generation != "1" {
		t.Errorf("the Deployment is at generation %s", generation)
	}
	ns.Kubectl("annotate", "deploy/operator", "meta.helm.sh/release-name=widgets")
	route, _ := expectRefusal(t, ns, []string{"install", "operator", "--memory=96Mi"}, "was not changed", "--force")
	expectParts(t, "the route", route, "Helm can revert", "helm upgrade widgets", "--post-renderer-args=--memory=96Mi")

	restored("four refusals")
	if ns.Pod("operator") != pod {
		t.Error("the operator's pod was replaced")
	}
	expectNoneRestarted(t, ns, pod)
	lab.Eventually(t, lab.Patience, func() error {
		if pods := ns.Kubectl("get", "pods", "-o", "name"); pods != "pod/"+pod+"\n" {
			return errors.New("the pods are " + pods)
		}
		return nil
	})
}

func TestPluginUndoesAFailedRollout(t *testing.T) {
	t.Parallel()
	ns := lab.NewRestrictedNamespace(t)
	ns.Apply(puppetWorkload(t, "StatefulSet", "operator"))
	ns.Pod("operator")
	restored := expectRestored(t, ns, "sts/operator")
	expectRefusal(t, ns, []string{"install", "sts/operator", "--run-as=1234:0", "--launcher", "--command=/misspelt"}, "container manager", "keeps exiting", "is as it was")
	restored("a failed rollout")
	if ready := ns.Kubectl("get", "pod/operator-0", "-o", "jsonpath={.status.containerStatuses[0].ready}{.spec.initContainers}"); ready != "true" {
		t.Errorf("the old pod is not back: %s", ready)
	}
}

func TestPluginUndoesAnInterruptedRollout(t *testing.T) {
	t.Parallel()
	ns := lab.NewRestrictedNamespace(t)
	guaranteed := strings.NewReplacer("cpu: 1m, memory: 16Mi", "cpu: 100m, memory: 256Mi", "cpu: 500m", "cpu: 100m")
	ns.Apply(guaranteed.Replace(puppetWorkload(t, "Deployment", "operator")))
	pod := ns.Pod("operator")
	restored := expectRestored(t, ns, "deploy/operator")
	// No node has so many cores, so the rollout lasts until it is interrupted.
	install := lab.Start(t, ns.PluginCommand("install", "operator", "--run-as=1234:0", "--no-pull-check", "--cpu=10000"))
	lab.Eventually(t, lab.Patience, func() error {
		if !strings.Contains(install.Output(), "cannot be scheduled") {
			return errors.New(install.Output())
		}
		return nil
	})
	if err := install.Cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	<-install.Done
	expectParts(t, "the output", install.Output(), "error: interrupted; deployment/operator is as it was")
	restored("Ctrl-C")
	if ns.Pod("operator") != pod {
		t.Error("the operator's pod was replaced")
	}
}

func TestPluginInstallsDuringACrashLoop(t *testing.T) {
	t.Parallel()
	ns := lab.NewRestrictedNamespace(t)
	w := injectWorkload(t)
	w.Args = []string{"--do", "exit -code 3 -after 500ms"}
	// With a probe no pod is ever ready, so a rolling update keeps the old one.
	ns.Apply(strings.NewReplacer("type: Recreate", "type: RollingUpdate", "          env:", "          readinessProbe: {tcpSocket: {port: 1}}\n          env:").Replace(ns.Manifest(w)))
	restored := expectRestored(t, ns, "deploy/operator")
	lab.Eventually(t, lab.Patience, func() error {
		if ns.Kubectl("get", "pods", "-o", "jsonpath={..state.waiting.reason}") != "CrashLoopBackOff" {
			return errors.New("the operator is not in a crash loop yet")
		}
		return nil
	})
	ns.Plugin("install", "operator")
	lab.Eventually(t, lab.Patience, func() error {
		if out, _ := ns.Plugin("report", "operator"); !strings.Contains(out, "crash-loop") {
			return errors.New(out)
		}
		return nil
	})
	ns.Plugin("uninstall", "operator")
	restored("uninstall")
}
