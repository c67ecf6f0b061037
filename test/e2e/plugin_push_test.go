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
	push := func(login string) (string, error) {
		cmd := lab.PluginCommand(t, "push", registry.Host+"/team/profiler:v1", "--platform=linux/"+runtime.GOARCH)
		cmd.Dir, cmd.Stderr, cmd.Env = t.TempDir(), t.Output(), append(cmd.Env, "DOCKER_CONFIG="+login)
		out, err := cmd.Output()
		return strings.TrimSpace(string(out)), err
	}
	if _, err := push(t.TempDir()); err == nil {
		t.Error("it pushed without credentials")
	}
	image, err := push(registry.Login)
	if err != nil {
		t.Fatal(err)
	}

	ns.Apply(puppetWorkload(t, "Deployment", "operator"))
	ns.Pod("operator")
	expectRefusal(t, ns, []string{"install", "operator", "--image", image}, "cannot pull its image", "--pull-secret")
	ns.AddPullSecret("registry", registry)
	ns.Plugin("install", "operator", "--image", image, "--pull-secret=registry", "--run-as=1234:0")
	expectChecks(t, ns, "operator", model.AbilityMemory, model.AbilityRecording)

	// Attached, it records to the image's own /data, whatever its UID.
	ns.Apply(puppetWorkload(t, "Deployment", "other"))
	ns.Pod("other")
	ns.Plugin("attach", "other", "--image", image, "--wait=0")
	expectChecks(t, ns, "other", model.AbilityMemory, model.AbilityRecording)
}
