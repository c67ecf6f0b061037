package inject

import (
	"strings"
	"testing"
)

func TestTheLauncherPrecedesTheOperatorsCommand(t *testing.T) {
	const block = "containers:\n      - name: manager\n        "
	for _, tt := range []struct{ containers, flag, want string }{
		{"containers: [{name: manager, command: [ '/manager' , run ], args: [-v]}]", "", "/manager run"},
		{"containers: [{name: manager, command: [/manager], volumeMounts: []}]", "/other", "/manager"},
		{block + "command:\n          # the first\n          - \"/manager\" # it\n          - --\n        volumeMounts:\n        - {name: tmp, mountPath: /tmp}", "", "/manager --"},
		{block + "command: [\n          /manager,\n        ]", "", "/manager"},
		{block + "args: [-v]", "/manager  run", "/manager run"},
		{block + "command: []", `["/a b", "$(HOME)"]`, "/a b $$(HOME)"},
		{block + "command:\n        args: [/manager]", "null", ""},
		{block + "args: [/manager]", "[]", ""},
	} {
		input := deployment(tt.containers)
		changed, _ := injectedBundle(t, input, Options{Launcher: true, Command: tt.flag})
		operator := changed[0].podSpec("containers").Items()[0]
		expect(t, input, strings.TrimSpace("/operator-profiler/profiler launch -- "+tt.want), strings.Join(texts(operator.Get("command").Items()), " "))
		expect(t, "the init containers", "profiler-launcher, profiler", names(changed[0].podSpec("initContainers").Items()))

		launched, _ := run(t, Add, input, Options{Image: image, Launcher: true, Command: tt.flag})
		without, _ := run(t, Add, launched, Options{Image: image})
		fresh, _ := run(t, Add, input, Options{Image: image})
		if !documents(t, fresh)[0].Equal(documents(t, without)[0]) {
			t.Errorf("injecting again without the launcher leaves traces of it:\n%s", without)
		}
	}
}

func TestTheLauncherKeepsAPodGuaranteed(t *testing.T) {
	changed, _ := injectedBundle(t, deployment("containers: [{name: manager, command: [/manager], resources: {limits: {cpu: 1, memory: 1Gi}}}]"), Options{Launcher: true})
	for _, c := range changed[0].containers() {
		if !isGuaranteed(c) {
			t.Errorf("container %s has %s", nameOf(c), c.Get("resources").Literal())
		}
	}
}

func TestTheLauncherInARuntimeConfig(t *testing.T) {
	const bare = "apiVersion: pkg.crossplane.io/v1beta1\nkind: DeploymentRuntimeConfig\nmetadata:\n  name: aws\n"
	changed, _ := injectedBundle(t, bare, Options{NoRBAC: true, Launcher: true, Command: "provider"})
	expectIn(t, changed[0].podSpec("containers").Literal(), "{name: package-runtime, command: [/operator-profiler/profiler, launch, --, provider]")
}

func TestThePatchCarriesTheLauncher(t *testing.T) {
	input := deployment("containers: [{name: proxy}, {name: manager, command: [/manager], args: [-v], volumeMounts: [{name: tmp, mountPath: /tmp}]}]")
	patch, _ := run(t, Patch, input, Options{Image: image, Launcher: true})
	expect(t, "the containers", "[{name: proxy}, {name: manager, command: [/operator-profiler/profiler, launch, --, /manager], "+
		"volumeMounts: [{name: profiler-launcher, mountPath: /operator-profiler, readOnly: true}]}]",
		documents(t, patch)[0].Get("spec", "template", "spec", "containers").Literal())
}

func TestAWrapperThatForksIsPointedOut(t *testing.T) {
	_, notes := injectedBundle(t, deployment(oneContainer), Options{Launcher: true, Command: "/tini -- /manager"})
	expectIn(t, notes, "lost if /tini starts the operator as its child")
}

func TestTheLauncherNeverGuesses(t *testing.T) {
	plain, withArgs := deployment(oneContainer), deployment("containers: [{name: manager, image: a, args: [--leader-elect]}]")
	for _, tt := range []struct{ input, command, want string }{
		{plain, "", "line 8: Deployment/widgets: only the image knows the command of container manager: give its Entrypoint followed by its Cmd"},
		{withArgs, "", "give its Entrypoint with --command"},
		{plain, "[]", "name no program"},
		{withArgs, "null", "name no program"},
		{plain, "[/manager run]", "want words without quotes, or a JSON array"},
		{plain, "sh -c 'a b'", "want words without quotes, or a JSON array"},
		{plain + "---\n" + renamed(withArgs, "other"), "/manager", "--command cannot serve several images"},
		{deployment("containers: [{name: manager, command: /manager}]"), "", "command is not a list"},
		{deployment("containers: [{name: manager, volumeMounts: [{mountPath: /operator-profiler/}]}]"), "/manager", "already mounted"},
	} {
		if _, err := Add([]byte(tt.input), Options{Image: image, Launcher: true, Command: tt.command}); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("got %v, want %s", err, tt.want)
		}
	}
}
