package lab

import (
	"os"
	"os/exec"
	"path"
	"strings"
	"testing"
)

// Ansible gives a workload of the real ansible-operator that reconciles this
// namespace's Lights and Heavies (demo.example.com/v1alpha1), and installs their
// definitions. Its project is ansible-operator/project, with files such as
// "watches.yaml" or "roles/light/tasks/main.yml" added or replaced by overlay.
func (ns *Namespace) Ansible(overlay map[string]string) Workload {
	ns.t.Helper()
	crds, err := os.ReadFile(Path("test/lab/ansible-operator/crds.yaml"))
	must(ns.t, err)
	InstallCRDs(ns.t, string(crds))
	// No operator is left to remove the Lights' finalizers.
	ns.t.Cleanup(func() {
		lights, _ := ns.Try("get", "lights", "-o", "name") // at worst the namespace lingers
		if lights != "" {
			ns.AtEnd(append([]string{"patch", "--type=merge", "-p", `{"metadata":{"finalizers":null}}`}, strings.Fields(lights)...)...)
		}
	})
	return Workload{
		Image: ansibleImage(ns.t, overlay),
		Env:   map[string]string{"WATCH_NAMESPACE": ns.Name},
		User:  1001,
		ClusterRules: `[{apiGroups: [demo.example.com], resources: ["*"], verbs: ["*"]},` +
			` {apiGroups: [""], resources: [configmaps, secrets, namespaces], verbs: ["*"]}]`,
	}
}

// ansibleImage loads the image that Ansible uses, and gives its reference.
func ansibleImage(t testing.TB, overlay map[string]string) string {
	t.Helper()
	const project = "/opt/ansible"
	texts := map[string]string{}
	for name, text := range overlay {
		texts[path.Join(project, name)] = text
	}
	return Image{
		Name: "ansible-operator",
		Base: once(t, "packing Ansible", ansibleBase),
		Files: map[string]string{
			"/usr/local/bin/ansible-operator": Tool(t, "ansible-operator"),
			project:                           Path("test/lab/ansible-operator/project"),
		},
		Texts:      texts,
		Entrypoint: []string{"tini", "--", "ansible-operator", "run"},
		Env: []string{
			"LANG=C.UTF-8", "ANSIBLE_GATHERING=explicit",
			"PYTHONPATH=" + project + "/plugin", "ANSIBLE_ROLES_PATH=" + project + "/roles",
		},
		User:       "1001:0",
		WorkingDir: project,
	}.Load(t)
}

// ansibleBase gives the layer that mkroot makes, which is kept until the script changes.
func ansibleBase() (string, error) {
	script := Path("test/lab/ansible-operator/mkroot")
	sum, err := digest(script)
	if err != nil {
		return "", err
	}
	layer := Cache("ansible-" + sum[:12] + ".tar")
	if _, err := os.Stat(layer); err == nil {
		return layer, nil
	}
	_, err = output(exec.Command("bash", "-c", `"$0" >"$1.$$" && mv "$1.$$" "$1"`, script, layer))
	return layer, err
}
