package attribute

import (
	"path"
	"strings"

	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

const (
	turboModule  = "turbo.server"
	asyncWrapper = "async_wrapper.py"
	modulePrefix = "AnsiballZ_"
)

func isAnsibleProgram(program string) bool {
	return program == toolRunner || program == toolPlaybook || program == turboModule ||
		program == asyncWrapper || strings.HasPrefix(program, modulePrefix)
}

func readAnsibleCommand(program string, args []string, c *Command) bool {
	if !isAnsibleProgram(program) {
		return false
	}
	switch program {
	case toolRunner:
		c.ReconcileID = flagValue(args, "-i", "--ident")
		// "run <dir>" comes first since v1.13, and last before.
		for i := 1; i < len(args); i++ {
			if args[i-1] == "run" && args[i] != "run" && !strings.HasPrefix(args[i], "-") {
				readRunnerDir(args[i], c)
				break
			}
		}
	case toolPlaybook:
		readPlaybookArgs(args, c)
	case turboModule:
		c.Tool, c.Helper, c.socket = toolTurbo, true, flagValue(args, "--socket-path")
	default:
		c.Tool, c.Module = toolModule, moduleName(program)
		if c.Module == "async_wrapper" {
			for _, arg := range args {
				if wrapped := programName(arg); strings.HasPrefix(wrapped, modulePrefix) {
					c.Module = moduleName(wrapped)
				}
			}
		}
	}
	return true
}

func moduleName(script string) string {
	return strings.TrimSuffix(strings.TrimPrefix(script, modulePrefix), ".py")
}

// readPlaybookArgs finds the runner's directory in the paths that the runner passes.
func readPlaybookArgs(args []string, c *Command) {
	for _, suffix := range []string{"/env/extravars", "/inventory/hosts", "/inventory"} {
		for _, arg := range args {
			if dir, found := strings.CutSuffix(strings.TrimPrefix(arg, "@"), suffix); found && path.IsAbs(dir) {
				var named Command
				if readRunnerDir(dir, &named); named.Object != (Object{}) {
					readRunnerDir(dir, c)
					return
				}
			}
		}
	}
}

// readAnsibleOwner reads the variable that everything from ansible-playbook down inherits, daemons too.
func readAnsibleOwner(inv collect.Invocation, c *Command) {
	if c.Tool == toolRunner && c.Object != (Object{}) {
		return
	}
	artifacts, job := path.Split(path.Clean(envValue(inv.Env, "AWX_ISOLATED_DATA_DIR")))
	if dir, found := strings.CutSuffix(artifacts, "/artifacts/"); found {
		c.ReconcileID = job
		readRunnerDir(dir, c)
	}
}

// readRunnerDir reads ansible-runner's private data directory. provider-ansible's is named for the object's
// UID, and ansible-operator's is …/runner/[group/]version/Kind/[namespace/]name.
func readRunnerDir(dir string, c *Command) {
	c.runnerDir, c.Object, c.Version = path.Clean(dir), Object{}, ""
	_, rest, found := strings.Cut(c.runnerDir, "ansible-operator/runner/")
	if !found {
		c.UID, _ = cutUID(c.runnerDir)
		return
	}
	parts := strings.Split(rest, "/")
	var group string
	if len(parts) > 1 && !isCapitalized(parts[1]) {
		group, parts = parts[0], parts[1:]
	}
	switch len(parts) {
	case 3:
		c.Version, c.Object = parts[0], Object{Group: group, Kind: parts[1], Name: parts[2]}
	case 4:
		c.Version, c.Object = parts[0], Object{Group: group, Kind: parts[1], Namespace: parts[2], Name: parts[3]}
	}
}
