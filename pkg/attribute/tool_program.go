package attribute

import (
	"path"
	"slices"
	"strings"
)

const (
	// toolUnknown stands for a program whose name is not fit to keep.
	toolUnknown = "unknown"
	// maxProgramName leaves room for a Terraform plugin's name and version.
	maxProgramName = 96
)

// identify returns the program that a command line runs, and its arguments. An
// interpreter gives way to its script only where that is a known tool: any
// other argument could be a secret.
func identify(argv []string) (program string, args []string) {
	if len(argv) == 0 || strings.TrimSpace(argv[0]) == "" {
		return "", nil
	}
	// A program that sets its title writes one string over argv, and may put anything after its name.
	title := strings.Fields(argv[0])
	if args = argv[1:]; len(title) > 1 && !slices.ContainsFunc(args, func(arg string) bool { return arg != "" }) {
		args = title[1:]
	}
	program = programName(title[0])

	interpreter := interpreterFamily(program)
	if interpreter == "" {
		return program, args
	}
	if script, rest := scriptOf(args); isKnownScript(script) {
		return script, rest
	}
	return interpreter, nil
}

func programName(word string) string {
	name := path.Base(strings.ReplaceAll(word, `\`, "/"))
	name = strings.TrimSuffix(strings.TrimRight(strings.TrimLeft(name, "-(["), ":)]"), ".exe")
	if name == "" || len(name) > maxProgramName || !consistsOf(name, alnum+"._+-") ||
		strings.Contains(word, "=") || strings.Contains(word, "://") {
		return toolUnknown
	}
	return name
}

func interpreterFamily(program string) string {
	switch name := strings.TrimRight(program, digits+"."); name {
	case "python", "Python", "platform-python", "pypy":
		return "python"
	case "sh", "bash", "dash", "ash", "ksh", "zsh":
		return "sh"
	case "node", "nodejs":
		return "node"
	case "perl", "ruby":
		return name
	}
	return ""
}

// scriptOf finds the script or module among an interpreter's arguments. Inline code has none.
func scriptOf(args []string) (script string, rest []string) {
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "-W" || arg == "-X" || arg == "-o":
			i++
		case !strings.HasPrefix(arg, "-"):
			if strings.HasSuffix(arg, "/turbo/server.py") {
				return turboModule, args[i+1:]
			}
			return pythonAlias(programName(arg)), args[i+1:]
		case !strings.HasPrefix(arg, "--") && strings.HasSuffix(arg, "c"):
			return "", nil
		}
	}
	return "", nil
}

// pythonAlias gives the command's name for the module or file that implements it.
func pythonAlias(script string) string {
	switch {
	case strings.HasSuffix(script, "."+turboModule):
		return turboModule
	case script == "ansible_runner":
		return toolRunner
	case script == "gcloud.py":
		return "gcloud"
	case script == "azure.cli":
		return "az"
	}
	return script
}

func isKnownScript(script string) bool {
	const others = "ansible ansible-config ansible-connection ansible-inventory ansible-vault aws az gcloud kopf"
	phases, _ := subcommands(toolFamily(script))
	return phases != "" || hasWord(others, script) || isAnsibleProgram(script) || isTerraformProgram(script)
}

// hasWord reports whether a list of words, separated by spaces, holds word.
func hasWord(list, word string) bool {
	for w := range strings.FieldsSeq(list) {
		if w == word {
			return true
		}
	}
	return false
}

// flagValue returns the value of the first of the flags, given as "-f value" or "-f=value".
func flagValue(args []string, flags ...string) string {
	for i, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		switch {
		case !slices.Contains(flags, name):
		case joined:
			return value
		case i+1 < len(args):
			return args[i+1]
		}
	}
	return ""
}

func envValue(env []string, name string) string {
	for _, pair := range env {
		if value, found := strings.CutPrefix(pair, name); found && strings.HasPrefix(value, "=") {
			return value[1:]
		}
	}
	return ""
}
