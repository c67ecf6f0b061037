package attribute

import "strings"

// readSubcommand names the tools whose first argument says what they do.
func readSubcommand(program string, args []string, c *Command) bool {
	tool := toolFamily(program)
	phases, valued := subcommands(tool)
	if phases == "" {
		return false
	}
	c.Tool, c.Phase = tool, phaseOf(args, phases, valued)
	if helper, found := strings.CutPrefix(program, "git-"); found {
		c.Phase = phaseOf([]string{helper}, phases, "")
	}
	return true
}

// toolFamily gives one name to a tool's versions and helpers: helm3, kubectl-1.29, git-remote-https.
func toolFamily(program string) string {
	if strings.HasPrefix(program, "git-") {
		return "git"
	}
	name := strings.TrimRight(program, digits+".")
	if name != program {
		name = strings.TrimRight(strings.TrimSuffix(name, "v"), "-_")
	}
	return name
}

// phaseOf returns the subcommand if it is among phases, so that a secret can never pass for one.
// valued lists the flags that take a value which could itself be a phase's name.
func phaseOf(args []string, phases, valued string) string {
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case hasWord(valued, arg):
			i++
		case strings.HasPrefix(arg, "-"):
		case hasWord(phases, arg):
			return arg
		case i == 0 || !strings.HasPrefix(args[i-1], "-") || strings.Contains(args[i-1], "="):
			return "" // not the value of some flag, so a subcommand that is not listed
		}
	}
	return ""
}

func subcommands(tool string) (phases, valued string) {
	switch tool {
	case "git":
		return "add apply archive branch cat-file checkout clean clone commit config describe diff fetch for-each-ref fsck gc " +
				"index-pack init lfs log ls-files ls-remote ls-tree maintenance merge pack-objects prune pull push rebase receive-pack " +
				"remote remote-http remote-https repack reset rev-list rev-parse show show-ref sparse-checkout status submodule switch " +
				"symbolic-ref tag unpack-objects update-ref upload-pack verify-commit verify-tag version worktree",
			"-C -c --git-dir --work-tree --namespace"
	case "helm":
		return "chart create delete dep dependency diff env fetch get history init inspect install lint list ls package plugin pull " +
				"push registry repo rollback search secrets show status template test uninstall upgrade verify version",
			"-n --namespace --kube-context --kubeconfig --kube-token --home"
	case "kubectl", "oc":
		return "adm annotate api-resources api-versions apply auth cluster-info config cordon cp create debug delete describe diff drain " +
				"exec explain expose get kustomize label logs patch port-forward process proxy replace rollout run scale set taint top uncordon version wait",
			"-n --namespace --context --cluster --user --kubeconfig --token --as"
	case "helmfile":
		return "apply build deps destroy diff lint repos sync template", "-e --environment -n --namespace -f --file"
	case "kustomize":
		return "build cfg create edit fn localize version", ""
	case "pulumi":
		return "about cancel config destroy import install login plugin preview refresh stack up update version whoami", "-C --cwd -s --stack"
	case "sops":
		return "decrypt edit encrypt exec-env exec-file rotate updatekeys", ""
	case "terragrunt":
		return terraformPhases + " run run-all", ""
	case "ansible-galaxy":
		return "collection install role", ""
	case "pip":
		return "download install list uninstall wheel", ""
	case "cosign":
		return "attest download sign verify verify-attestation verify-blob", ""
	case "skopeo":
		return "copy delete inspect list-tags sync", ""
	}
	return "", ""
}
