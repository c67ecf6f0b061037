package e2e

import (
	"runtime"
	"strings"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

// Only the lab's node reaches a registry on this machine's loopback.
func TestPluginPushesAnImageThatRuns(t *testing.T) {
	t.Parallel()
	ns, registry := lab.NewRestrictedNamespace(t), lab.StartRegistry(t)
	tag := registry.Host + "/team/profiler:v1"
	push := func(login string) (string, error) {
		cmd := lab.PluginCommand(t, "push", tag, "--platform=linux/"+runtime.GOARCH)
		cmd.Dir, cmd.Stderr, cmd.Env = t.TempDir(), t.Output(), append(cmd.Env, "DOCKER_CONFIG="+login)
		out, err := cmd.Output()
		return strings.TrimSpace(string(out)), err
	}
	if _, err := push(t.TempDir()); err == nil {
		t.Error("it pushed without credentials")
	}
	// A user who forgot to push first must be able to try again.
	ns.AddPullSecret("registry", registry)
	ns.Apply(strings.Replace(puppetWorkload(t, "Deployment", "early"), "      containers:", "      imagePullSecrets: [{name: registry}]\n      containers:", 1))
	ns.Pod("early")
	attach := []string{"attach", "early", "--image", tag, "--wait=0"}
	expectRefusal(t, ns, attach, "cannot pull its image", "kubectl profiler push")

	image, err := push(registry.Login)
	if err != nil {
		t.Fatal(err)
	}

	ns.Apply(puppetWorkload(t, "Deployment", "operator"))
	ns.Pod("operator")
	expectRefusal(t, ns, []string{"install", "operator", "--image", image}, "cannot pull its image", "--pull-secret")
	ns.Plugin("install", "operator", "--image", image, "--pull-secret=registry", "--run-as=1234:0")
	expectChecks(t, ns, "operator", model.AbilityMemory, model.AbilityRecording)

	// Attached, it records to the image's own /data, whatever its UID.
	ns.Plugin(append(attach, "--timeout=6m")...)
	expectChecks(t, ns, "early", model.AbilityMemory, model.AbilityRecording)
}
