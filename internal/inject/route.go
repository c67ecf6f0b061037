package inject

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A route is a way to add the sidecar that the workload's manager does not revert.
type route int

const (
	routeNone route = iota
	routePatch
	routeHelm
	routeOLM
	routeCrossplane
)

// commands returns the shell commands of the manager's route, given the flags of profiler inject.
func (m manager) commands(w *workload, flags []string) []string {
	namespace, source := shellWords(w.namespace()), shellWords(m.source)
	inject := "profiler inject " + shellWords(flags...)
	switch m.route {
	case routePatch:
		return []string{fmt.Sprintf("kubectl get -n %s %s -o yaml | %s --output patch --output-dir profiler",
			namespace, shellWords(strings.ToLower(w.kind())+"/"+w.title), inject)}
	case routeHelm:
		args := slices.Concat(flags, []string{"--namespace=" + w.namespace(), "--workload=" + w.title})
		for i := range args {
			args[i] = "--post-renderer-args=" + args[i]
		}
		return []string{
			"# Helm 4 first needs the plugin in docs/install.md#helm. For Helm 3, put --post-renderer-args=inject first.",
			fmt.Sprintf("helm upgrade %s CHART -n %s --reuse-values --post-renderer profiler %s", source, namespace, shellWords(args...)),
		}
	case routeOLM:
		return []string{fmt.Sprintf("kubectl get -n %s csv %s -o yaml | %s | kubectl apply --server-side --force-conflicts -f -", namespace, source, inject)}
	case routeCrossplane:
		return []string{
			"# If other packages share that runtime config, such as default, first give this one a copy: see docs/install.md#crossplane.",
			fmt.Sprintf(`kubectl get deploymentruntimeconfig "$(kubectl get %s -o jsonpath='{.spec.runtimeConfigRef.name}')" -o yaml | %s -n %s --service-account %s | kubectl apply -f -`,
				source, inject, namespace, shellWords(w.serviceAccount())),
		}
	}
	return nil
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellWords quotes what needs it: a name can come from an annotation, and the user pastes the result into a shell.
func shellWords(words ...string) string {
	quoted := slices.Clone(words)
	for i, word := range quoted {
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
