package inject

import (
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/inject/manifest"
)

// The launcher is the profiler's own program, run first in the operator's container. An init
// container copies it to a volume, since neither image need have a shell.
const (
	launcherName = "profiler-launcher" // of both the init container and the volume
	launcherDir  = "/operator-profiler"
	launcherPath = launcherDir + "/profiler"
)

// launcherPrefix precedes the operator's command.
var launcherPrefix = []string{launcherPath, "launch", "--"}

// parseCommand reads --command: plain words, or a JSON array as an image's configuration has it.
func parseCommand(text string) ([]string, error) {
	words := strings.Fields(text)
	isJSON := strings.HasPrefix(strings.TrimSpace(text), "[") || slices.Equal(words, []string{"null"})
	if isJSON && json.Unmarshal([]byte(text), &words) != nil || !isJSON && strings.ContainsAny(text, `"'\`) {
		return nil, errors.New(`--command: want words without quotes, or a JSON array such as '["/manager", "run"]'`)
	}
	return words, nil
}

// imageCommand returns --command as a container's command, in which Kubernetes would expand $(NAME).
func (in *injection) imageCommand() []string {
	words, _ := parseCommand(in.Command) // checked with the other options
	for i, word := range words {
		words[i] = strings.ReplaceAll(word, "$", "$$")
	}
	return words
}

func hasCommand(container *manifest.Node) bool { return !container.Get("command").IsEmpty() }

// checkLauncher refuses wherever the operator's command would be a guess, since a wrong one keeps it from starting.
func (in *injection) checkLauncher() error {
	if !in.Launcher {
		return nil
	}
	w, operator := in.w, in.operator
	for _, key := range []string{"command", "args", "volumeMounts"} {
		if n := operator.Get(key); !n.IsNull() && !n.IsSeq() {
			return w.errorf(n, "%s is not a list", key)
		}
	}
	containers := w.podSpec("containers").Items()
	otherImage := func(other *workload) bool {
		c, err := other.operator(in.Container)
		return err == nil && !hasCommand(c) && c.Get("image").Text() != operator.Get("image").Text()
	}
	switch {
	case len(containers) > 0 && !slices.Contains(containers, operator):
		return w.errorf(w.podSpec("containers"), "--launcher needs the container %s: add one with only that name", nameOf(operator))
	case slices.ContainsFunc(operator.Get("volumeMounts").Items(), func(m *manifest.Node) bool { return path.Clean(m.Get("mountPath").Text()) == launcherDir }):
		return w.errorf(operator, "another volume is already mounted at %s", launcherDir)
	case hasCommand(operator):
		return nil
	case in.Command == "" && operator.Get("args").IsEmpty():
		return w.errorf(operator, "only the image knows the command of container %s: give its Entrypoint followed by its Cmd with --command", nameOf(operator))
	case in.Command == "":
		return w.errorf(operator, "only the image knows the command of container %s: give its Entrypoint with --command, or '[]' if it has none", nameOf(operator))
	case len(in.imageCommand()) == 0 && (operator.Get("args").IsEmpty() || strings.HasPrefix(commandLine(operator)[0], "-")):
		return w.errorf(operator, "--command is empty, and the args of container %s name no program", nameOf(operator))
	case slices.ContainsFunc(in.b.chosen, otherImage):
		return w.errorf(operator, "--command cannot serve several images: choose one with --workload")
	}
	return nil
}

// addLauncher changes the operator's container, and adds the init container that brings the program.
func (in *injection) addLauncher(j *journal, resources *manifest.Node) {
	operator := find(in.w.podSpec("containers").Items(), nameOf(in.operator))
	j.Operator = newJournal(operator)
	if !hasCommand(operator) {
		j.Operator.setDefault(keyPath{"command"}, manifest.Seq(in.imageCommand()...))
	} else if in.Command != "" {
		in.note("the manifest gives the command of container %s, so --command does not apply", nameOf(operator))
	}
	program := commandLine(operator)[0]
	in.note("container %s starts %s through the launcher", nameOf(operator), program)
	if mayFork(program) {
		in.note("warning: the launcher's consent covers one process, so it is lost if %s starts the operator as its child", program)
	}
	operator.Get("command").Prepend(launcherPrefix...)
	j.Operator.append(keyPath{"volumeMounts"}, manifest.Map("name", launcherName, "mountPath", launcherDir, "readOnly", true))

	in.volumes = append(in.volumes, manifest.Map("name", launcherName, "emptyDir", manifest.Map()))
	j.append(in.w.pod.to("spec", "initContainers"), manifest.Map(
		"name", launcherName,
		"image", in.Image,
		"imagePullPolicy", in.PullPolicy,
		"command", manifest.Seq("/profiler", "launch", "--install="+launcherPath),
		"resources", resources.Clone(),
		"securityContext", in.securityContext(),
		"terminationMessagePath", "/dev/termination-log",
		"terminationMessagePolicy", "File",
		"volumeMounts", manifest.Seq(manifest.Map("name", launcherName, "mountPath", launcherDir)),
	))
}

func mayFork(program string) bool {
	wrappers := []string{"tini", "tini-static", "dumb-init", "catatonit", "go-runner", "sh", "bash"}
	return slices.Contains(wrappers, path.Base(program)) || strings.HasSuffix(program, ".sh")
}

// removeLauncher undoes addLauncher's changes to a container, if it has any.
func (j *journal) removeLauncher() {
	if command := j.root.Get("command"); isLaunched(texts(command.Items())) {
		prefix := slices.Clone(command.Items()[:len(launcherPrefix)])
		command.DeleteItems(func(n *manifest.Node) bool { return slices.Contains(prefix, n) })
		j.unsetAdded()
	}
	j.removeItems(keyPath{"volumeMounts"}, launcherName)
}

func isLaunched(command []string) bool {
	return slices.Equal(command[:min(len(command), len(launcherPrefix))], launcherPrefix)
}
