package attribute

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/pkg/collect"
	"github.com/operator-profiler/operator-profiler/pkg/internal/names"
)

const (
	terraformPhases = "apply console destroy fmt force-unlock get graph import init output plan providers refresh " +
		"show state taint test untaint validate version workspace"
	pluginPrefix = toolProvider + "-"
)

func isTerraformProgram(program string) bool {
	return hasWord("terraform tofu opentofu", toolFamily(program)) || strings.HasPrefix(program, pluginPrefix)
}

func readTerraformCommand(program string, args []string, inv collect.Invocation, c *Command) bool {
	if !isTerraformProgram(program) {
		return false
	}
	dir := inv.Cwd
	if plugin, found := strings.CutPrefix(program, pluginPrefix); found {
		c.Tool = toolProvider
		c.Module, c.PluginVersion = pluginRelease(plugin, inv.Argv[0])
	} else {
		c.Tool, c.Phase = toolTerraform, terraformPhase(args)
		if chdir := flagValue(args, "-chdir"); path.IsAbs(chdir) {
			dir = chdir
		} else {
			dir = path.Join(dir, chdir)
		}
	}
	c.UID, c.workspace = cutUID(dir)
	return true
}

func terraformPhase(args []string) string {
	isSet := func(flag string) bool {
		return slices.ContainsFunc(args, func(arg string) bool {
			return strings.HasPrefix(arg, "-") && strings.TrimSuffix(strings.TrimLeft(arg, "-"), "=true") == flag
		})
	}
	phase := phaseOf(args, terraformPhases, "")
	switch {
	case phase == "apply" && isSet("refresh-only"):
		return "refresh"
	case phase == "apply" && isSet("destroy"):
		return "destroy"
	}
	return phase
}

// pluginRelease reads "aws_v4.67.0_x5". A plugin without a version in its name
// has one in its path: …/aws/4.67.0/linux_amd64/terraform-provider-aws.
func pluginRelease(plugin, file string) (name, version string) {
	name, version, _ = strings.Cut(plugin, "_")
	version, _, _ = strings.Cut(version, "_")
	version = strings.TrimPrefix(cmp.Or(version, path.Base(path.Dir(path.Dir(file)))), "v")
	if !strings.Contains(version, ".") || !consistsOf(version[:1], digits) || !consistsOf(version, alnum+".+-") {
		return name, ""
	}
	return name, version
}

// readWorkspaceOwner owns any other tool that runs in a workspace, or is given a path in one. It trusts only the directories
// that providers keep for those. upjet runs nothing but Terraform in /tmp, where Argo CD names directories by random UUIDs.
func readWorkspaceOwner(inv collect.Invocation, c *Command) {
	for _, p := range append([]string{inv.Cwd}, inv.Argv...) {
		uid, dir := cutUID(p)
		if uid == "" || !path.IsAbs(dir) {
			continue
		}
		if parent := path.Dir(dir); hasWord("tf tofu ansibleDir", path.Base(parent)) || parent == path.Clean(envValue(inv.Env, "XP_TF_DIR")) {
			c.UID, c.workspace = uid, dir
			return
		}
	}
}

// cutUID finds the innermost directory of a path that is named by a UID.
func cutUID(p string) (uid, dir string) {
	for dir = p; dir != ""; {
		i := strings.LastIndexByte(dir, '/')
		if names.IsUID(dir[i+1:]) {
			return dir[i+1:], dir
		}
		dir = dir[:max(i, 0)]
	}
	return "", ""
}
