package inject

import (
	"strings"
	"testing"
)

// injectedBundle returns the workloads that have the sidecar after Add, and the notes.
// It checks that injecting again changes nothing, and that removal restores the input.
func injectedBundle(t *testing.T, input string, opts Options) ([]*workload, string) {
	t.Helper()
	opts.Image = image
	out, notes := run(t, Add, input, opts)
	again, _ := run(t, Add, out, opts)
	expect(t, "injected twice", out, again)
	removed, _ := run(t, Remove, out, Options{})
	expect(t, "removed", input, removed)
	var changed []*workload
	for _, document := range documents(t, out) {
		for _, w := range workloadsOf(object{Node: document}) {
			if w.sidecar() != nil {
				changed = append(changed, w)
			}
		}
	}
	return changed, notes
}

func sampleBundle(t *testing.T, name string) string {
	t.Helper()
	return read(t, "testdata", "bundles", name+".yaml")
}

func renamed(deployment, name string) string {
	return strings.Replace(deployment, "name: widgets", "name: "+name, 1)
}

// expectNote wants a note, or with "" none that has the word.
func expectNote(t *testing.T, notes, word, want string) {
	t.Helper()
	if expectIn(t, notes, want); want == "" && strings.Contains(notes, word) {
		t.Errorf("a needless note on %s:\n%s", word, notes)
	}
}

func envOf(w *workload, name string) string {
	return find(w.sidecar().Get("env").Items(), name).Get("value").Text()
}

func TestOnlyTheOperatorsOfABundleAreChanged(t *testing.T) {
	changed, notes := injectedBundle(t, sampleBundle(t, "bundle-with-datastore"), Options{})
	expect(t, "changed", "Deployment/widget-controller", join(changed))
	expectIn(t, notes, "StatefulSet/widget-cache: left alone: it runs redis")

	for pod, want := range map[string]string{
		"containers: [{name: db, image: 'registry.example.com:5000/library/postgres@sha256:ab'}, {name: exporter}]": "it runs postgres",
		"containers: [{name: a}, {name: b}]":                         "if one of its containers a, b is an operator, give --workload other and --container",
		oneContainer + "\n      hostPID: true":                       "hostPID",
		"containers: [{name: manager}, {name: cache, image: redis}]": "",
		"containers: [{name: a}, {name: b, args: [--leader-elect]}]": "",
	} {
		_, notes := injectedBundle(t, deployment(oneContainer)+"---\n"+renamed(deployment(pod), "other"), Options{})
		expectNote(t, notes, "left alone", want)
	}
}

func TestADatastoreIsNotInjectedInTheOperatorsPlace(t *testing.T) {
	cache := "---\n" + renamed(deployment("containers: [{name: cache, image: valkey}]"), "cache")
	for pod, want := range map[string]string{
		oneContainer + "\n      hostPID: true": "Deployment/widgets: hostPID",
		"containers: [{name: a}, {name: b}]":   "--container, or pick another workload with --workload",
	} {
		if _, err := Add([]byte(deployment(pod)+cache), Options{Image: image}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	changed, _ := injectedBundle(t, deployment(oneContainer)+cache, Options{Workloads: []string{"cache"}})
	expect(t, "when asked for", "Deployment/cache", join(changed))
}

func TestACommentBeforeJSONIsNamed(t *testing.T) {
	_, err := Add([]byte(sampleBundle(t, "commented-json")), Options{Image: image})
	if err == nil || !strings.HasPrefix(err.Error(), "line 1: a comment") {
		t.Errorf("got %v", err)
	}
}

func TestSidecarsOnOneNodeGetDifferentPorts(t *testing.T) {
	third := "---\n" + deployment(oneContainer, "hostNetwork: true")
	changed, notes := injectedBundle(t, sampleBundle(t, "host-network-two-daemonsets")+third, Options{})
	var addresses []string
	for _, w := range changed {
		addresses = append(addresses, envOf(w, dashboardEnv)+","+envOf(w, metricsEnv))
	}
	expect(t, "addresses", ", 127.0.0.1:7072,:7073 127.0.0.1:7074,:7075", strings.Join(addresses, " "))
	expectIn(t, notes, "DaemonSet/route-agent: another pod on the same node's network may take port 7070")

	hostPort := renamed(deployment("containers: [{name: web, image: nginx, ports: [{containerPort: 80, hostPort: 7071}]}]"), "web")
	changed, _ = injectedBundle(t, hostPort+third, Options{})
	expect(t, "beside a hostPort", ":7073", envOf(changed[0], metricsEnv))

	_, notes = injectedBundle(t, sampleBundle(t, "host-network-two-daemonsets"), Options{Env: []string{metricsEnv + "=:9000"}})
	expectIn(t, notes, "port 9000 of --env PROFILER_METRICS_LISTEN clashes")
}

func TestPortsInTheOperatorsSettingsAreAvoided(t *testing.T) {
	changed, notes := injectedBundle(t, sampleBundle(t, "port-in-configmap-env"), Options{})
	expect(t, "metrics", ":7073", envOf(changed[0], metricsEnv))
	expectIn(t, notes, "the pod names port 7070 or 7071")

	const (
		configMap = "kind: ConfigMap\nmetadata: {name: settings}\ndata: {port: '7070', file: \"a: b\\nport: 7070\\n\"}\n"
		service   = "kind: Service\nmetadata: {name: widgets}\nspec: {selector: {app: widgets}, ports: [{port: 80, targetPort: 7070}]}\n"
		mounted   = "volumes: [{name: v, configMap: {name: settings}}]"
	)
	for _, tt := range []struct{ container, pod, other, want string }{
		{"env: [{name: P, valueFrom: {configMapKeyRef: {name: settings, key: port}}}]", "", configMap, ":7073"},
		{"", mounted, configMap, ":7073"},
		{"", "volumes: [{name: v, projected: {sources: [{configMap: {name: settings}}]}}]", configMap, ":7073"},
		{"", "volumes: [{name: v, secret: {secretName: s}}]", "kind: Secret\nmetadata: {name: s}\ndata: {address: OjcwNzE=}\n", ":7073"},
		{"envFrom: [{secretRef: {name: s}}]", "", "kind: Secret\nmetadata: {name: s}\nstringData: {PORT: '7071'}\n", ":7073"},
		{"", "", service, ":7073"},
		{"", "", configMap, ""},
		{"", mounted, with(configMap, "namespace: elsewhere"), ""},
		{"", "", strings.Replace(service, "app: widgets", "app: gadgets", 1), ""},
		{"", "", strings.Replace(service, "port: 80", "name: profiler, port: 80", 1), ""},
	} {
		input := deployment("containers: [{name: manager, "+tt.container+"}]", tt.pod) + "    metadata: {labels: {app: widgets}}\n---\n" + tt.other
		changed, _ := injectedBundle(t, input, Options{})
		expect(t, input, tt.want, envOf(changed[0], metricsEnv))
	}
}

func TestANetworkPolicyThatHidesTheMetricsIsNamed(t *testing.T) {
	_, notes := injectedBundle(t, sampleBundle(t, "network-policy-own-port-only"), Options{})
	expectIn(t, notes, "NetworkPolicy widget-operator admits only port 8080, so the sidecar's metrics on port 7071 cannot be scraped")

	const policy = "---\napiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\nmetadata: {name: p}\nspec: "
	for spec, want := range map[string]string{
		"{podSelector: {}}": "admits nothing",
		"{podSelector: {matchExpressions: [{key: app, operator: DoesNotExist}]}, ingress: [{ports: [{port: 7071, protocol: UDP}]}]}": "only port 7071/UDP",
		"{podSelector: {matchLabels: {app: other}}}":                 "",
		"{podSelector: {}, policyTypes: [Egress]}":                   "",
		"{ingress: [{from: [{podSelector: {}}]}]}":                   "",
		"{ingress: [{ports: [{port: 7000, endPort: 8000}]}]}":        "",
		"{}\n" + policy + "{ingress: [{ports: [{port: profiler}]}]}": "",
	} {
		_, notes := injectedBundle(t, deployment(oneContainer)+policy+spec+"\n", Options{})
		expectNote(t, notes, "NetworkPolicy", want)
	}
}

func TestRunAsFillsOnlyTheGapsOfABundle(t *testing.T) {
	input := sampleBundle(t, "run-as-overrides-stated-uid")
	changed, notes := injectedBundle(t, input, Options{RunAs: "999:999"})
	expect(t, "widget-controller", "999:999", identityIn(changed[0].sidecar().Get("securityContext")).String())
	expect(t, "widget-login", "1001:1001", identityIn(changed[1].sidecar().Get("securityContext")).String())
	expectIn(t, notes, "Deployment/widget-login: the manifest runs container login as 1001:1001, so --run-as does not apply")

	changed, notes = injectedBundle(t, input, Options{RunAs: "999:999", Workloads: []string{"widget-login"}})
	expect(t, "on its own", "999:999", identityIn(changed[0].sidecar().Get("securityContext")).String())
	expectIn(t, notes, "--run-as 999:999 differs from the 1001:1001 of container login")
}

func TestAChartKeepsTheNotesThatHelmHides(t *testing.T) {
	for _, first := range []string{
		"# Source: widgets/templates/a.yaml\n" + deployment(oneContainer),
		"# Source: widgets/templates/a.yaml\n" + with(deployment(oneContainer), "annotations: {}"),
		with(deployment(oneContainer), "annotations: {postrenderer.helm.sh/postrender-filename: a.yaml}"),
	} {
		changed, _ := injectedBundle(t, first+"---\n"+renamed(deployment("containers: [{name: agent}]"), "agent")+
			"---\n"+renamed(deployment(oneContainer, "hostPID: true"), "node"), Options{})
		kept := changed[0].Get(notesAnnotation...).Text()
		expectIn(t, kept, "only the image knows the UID")
		expectIn(t, kept, "Deployment/node: left alone: hostPID")
		expectNote(t, kept, "Deployment/agent", "")
	}
}

func TestSecurityProfiles(t *testing.T) {
	const custom = "appArmorProfile: {type: Localhost, localhostProfile: widgets}"
	for _, tt := range []struct {
		operator  string
		opts      Options
		key, want string
	}{
		{"", Options{}, "seccompProfile", "{type: RuntimeDefault}"},
		{"", Options{NoSeccomp: true}, "seccompProfile", ""},
		{custom, Options{}, "appArmorProfile", "{type: Localhost, localhostProfile: widgets}"},
		{custom, Options{NoAppArmor: true}, "appArmorProfile", ""},
		{"privileged: true", Options{}, "appArmorProfile", ""},
		{"privileged: true", Options{Ptrace: true}, "appArmorProfile", "{type: Unconfined}"},
		{"runAsUser: 0", Options{Ptrace: true}, "capabilities", "{drop: [ALL], add: [SYS_PTRACE]}"},
		{"runAsUser: 1001", Options{Ptrace: true}, "capabilities", "{drop: [ALL], add: [SYS_PTRACE, DAC_OVERRIDE]}"},
		{"runAsUser: 1001", Options{Ptrace: true}, "runAsUser", "0"},
	} {
		changed, _ := injectedBundle(t, deployment("containers: [{name: manager, securityContext: {"+tt.operator+"}}]"), tt.opts)
		got := ""
		if n := changed[0].sidecar().Get("securityContext", tt.key); n != nil {
			got = n.Literal()
		}
		expect(t, tt.key+" beside "+tt.operator, tt.want, got)
	}

	changed, notes := injectedBundle(t, deployment(oneContainer)+"    metadata: {annotations: {"+appArmorAnnotation+"manager: localhost/widgets}}\n", Options{})
	expect(t, "the annotation", "localhost/widgets", changed[0].podMetadata("annotations", appArmorAnnotation+sidecarName).Text())
	expectIn(t, notes, "--no-apparmor")
}
