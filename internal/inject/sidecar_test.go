package inject

import (
	"fmt"
	"strings"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/inject/manifest"
)

// deployment returns a manifest whose pod has the given fields, which start on line 8.
func deployment(podFields ...string) string {
	return `apiVersion: apps/v1
kind: Deployment
metadata: {name: widgets, namespace: operators}
spec:
  template:
    spec:
      serviceAccountName: widgets
      ` + strings.Join(podFields, "\n      ") + "\n"
}

// with adds a field to the metadata of a deployment.
func with(deployment, field string) string {
	return strings.Replace(deployment, "metadata: {", "metadata: {"+field+", ", 1)
}

const oneContainer = "containers: [{name: manager}]"

// injected returns the first workload after Add, and the notes.
func injected(t *testing.T, input string, opts Options) (*workload, string) {
	t.Helper()
	opts.Image = image
	out, notes := run(t, Add, input, opts)
	return workloadsOf(object{Node: documents(t, out)[0]})[0], notes
}

func expectIn(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("want %q in:\n%s", want, text)
	}
}

func TestChoosingTheOperator(t *testing.T) {
	for _, tt := range []struct{ containers, asked, want string }{
		{"{name: kube-rbac-proxy}", "", "kube-rbac-proxy"},
		{"{name: kube-rbac-proxy}, {name: app}", "", "app"},
		{"{name: istio-proxy}, {name: linkerd-proxy}, {name: envoy-gateway}", "", "envoy-gateway"},
		{"{name: auth, image: 'registry.example.com:5000/ose-kube-rbac-proxy-rhel9@sha256:ab'}, {name: app}", "", "app"},
		{"{name: exporter}, {name: manager}", "", "manager"},
		{"{name: logs}, {name: manager, image: widgets-proxy}", "", "manager"},
		{"{name: policy}, {name: widgets}", "", "widgets"},
		{"{name: ansible}, {name: operator}", "", "operator"},
		{"{name: exporter}, {name: manager}", "exporter", "exporter"},
	} {
		w, _ := injected(t, deployment("containers: ["+tt.containers+"]"), Options{Container: tt.asked})
		expectIn(t, w.sidecar().Get("args").Literal(), "--container="+tt.want+",")
	}
	w, _ := injected(t, deployment("containers: [{name: a}, {name: b}]")+
		"    metadata: {annotations: {kubectl.kubernetes.io/default-container: b}}\n", Options{})
	expectIn(t, w.sidecar().Get("args").Literal(), "--container=b,")
}

func TestChoosingWorkloads(t *testing.T) {
	input := deployment(oneContainer) + "---\n" +
		strings.Replace(deployment("containers: [{name: agent}]"), "Deployment", "StatefulSet", 1) + "---\n" +
		strings.Replace(deployment(oneContainer, "os: {name: windows}"), "Deployment", "DaemonSet", 1)
	for _, tt := range []struct {
		opts Options
		want string
	}{
		{Options{}, "Deployment/widgets, StatefulSet/widgets"},
		{Options{Container: "agent"}, "StatefulSet/widgets"},
		{Options{Workloads: []string{"deployment/widgets"}}, "Deployment/widgets"},
		{Options{Workloads: []string{"deployment.apps/widgets"}}, "Deployment/widgets"},
		{Options{Workloads: []string{"sts/widgets", "deployments/widgets"}}, "Deployment/widgets, StatefulSet/widgets"},
	} {
		tt.opts.Image = image
		out, _ := run(t, Add, input, tt.opts)
		var with []*workload
		for _, document := range documents(t, out)[:3] {
			if w := workloadsOf(object{Node: document})[0]; w.sidecar() != nil {
				with = append(with, w)
			}
		}
		expect(t, "workloads", tt.want, join(with))
	}

	both, _ := run(t, Add, input, Options{Image: image})
	one, _ := run(t, Remove, both, Options{Workloads: []string{"StatefulSet/widgets"}})
	want, _ := run(t, Add, input, Options{Image: image, Workloads: []string{"Deployment/widgets"}})
	expect(t, "after removing one of two", want, one)
}

func TestWorkloadsThatAreLeftAlone(t *testing.T) {
	const (
		owned = "ownerReferences: [{kind: Shop, name: main, controller: true}]"
		pod   = "apiVersion: v1\nkind: Pod\nmetadata: {name: gadgets, namespace: operators}\nspec: {" + oneContainer + "}\n"
	)
	earlier := func(input string) string {
		out, _ := run(t, Add, input, Options{Image: "earlier", NoRBAC: true})
		return out
	}
	plain := deployment(oneContainer)
	other := strings.Replace(deployment("containers: [{name: agent}]"), "widgets", "gadgets", 1)
	for _, tt := range []struct{ changed, left, container, want string }{
		{plain, with(other, "annotations: {helm.sh/hook: test}"), "", "it is a Helm hook"},
		{plain, with(other, "labels: {olm.owner: g.v1, olm.owner.kind: ClusterServiceVersion}"), "", "OLM will revert a live edit: inject ClusterServiceVersion g.v1"},
		{plain, earlier(with(pod, owned)), "", "it belongs to a controller"},
		{plain, earlier(other), "manager", "it has no container manager"},
		{with(plain, owned), other, "manager", "it has no container manager"},
	} {
		out, notes := run(t, Add, tt.changed+"---\n"+tt.left, Options{Image: image, Container: tt.container})
		expectIn(t, notes, "/gadgets: left alone: "+tt.want)
		expectIn(t, out, tt.left)
		expectIn(t, out, "image: "+image)
	}
}

func TestIdentity(t *testing.T) {
	for _, tt := range []struct{ pod, container, runAs, want, note string }{
		{"", "", "", "null null true", "only the image knows the UID and GID"},
		{"", "capabilities: {add: [NET_ADMIN]}", "", "null null true", "--run-as 0:0 --ptrace"},
		{"runAsNonRoot: true", "capabilities: {add: [NET_BIND_SERVICE]}", "", "null null true", "--run-as UID:GID"},
		{"runAsUser: 1, runAsGroup: 2", "runAsUser: 3", "", "3 2 true", ""},
		{"runAsUser: 1001", "", "", "1001 null true", "--run-as 1001:GID"},
		{"runAsUser: 1, runAsGroup: 2", "", "1001:0", "1001 0 true", "differs from the 1:2"},
		{"", "runAsUser: 0", "", "0 null false", "--ptrace"},
		{"", "runAsUser: 0, capabilities: {drop: [ALL]}", "", "0 null false", ""},
	} {
		w, notes := injected(t, deployment(
			"securityContext: {"+tt.pod+"}",
			"containers: [{name: manager, resources: {requests: {cpu: 1}}, securityContext: {"+tt.container+"}}]"), Options{RunAs: tt.runAs})
		var got []string
		for _, key := range []string{"runAsUser", "runAsGroup", "runAsNonRoot"} {
			if n := w.sidecar().Get("securityContext", key); n == nil {
				got = append(got, "null")
			} else {
				got = append(got, n.Text())
			}
		}
		expect(t, "UID, GID and runAsNonRoot", tt.want, strings.Join(got, " "))
		_, further, _ := strings.Cut(notes, "\n")
		if expectIn(t, further, tt.note); tt.note == "" && further != "" {
			t.Errorf("needless note: %s", further)
		}
	}
}

func TestQoSClassIsKept(t *testing.T) {
	const (
		guaranteed = "{limits: {cpu: 200m, memory: 64Mi}, requests: {cpu: 200m, memory: 64Mi}}"
		burstable  = "{limits: {memory: 64Mi}, requests: {cpu: 10m, memory: 40Mi}}"
	)
	for _, tt := range []struct{ resources, more, want string }{
		{"", "", "{}"},
		{"requests: {cpu: 0, ephemeral-storage: 1Gi}", "", "{}"},
		{"requests: {cpu: 1}", "", burstable},
		{"requests: {memory: '${MEMORY}'}", "", burstable},
		{"limits: {cpu: 1, memory: '${MEMORY}'}, requests: {memory: '${MEMORY}'}", "", guaranteed},
		{"limits: {cpu: 1, memory: 1Gi}", "", guaranteed},
		{"limits: {cpu: 0.5, memory: 1Gi}, requests: {cpu: 500m, memory: 1024Mi}", "", guaranteed},
		{"limits: {cpu: 1, memory: 1Gi}", "initContainers: [{name: init}]", burstable},
		{"limits: {cpu: 1, memory: 1Gi}, requests: {cpu: 0}", "", "{limits: {cpu: 500m, memory: 64Mi}, requests: {cpu: 10m, memory: 40Mi}}"},
		{"requests: {cpu: 1}", "resources: {limits: {cpu: 1, memory: 1Gi}}", "{}"},
	} {
		w, _ := injected(t, deployment("containers: [{name: manager, resources: {"+tt.resources+"}}]", tt.more), Options{})
		expect(t, tt.resources+" "+tt.more, tt.want, w.sidecar().Get("resources").Literal())
	}
}

func TestPortsOfThePodAreAvoided(t *testing.T) {
	input := deployment("containers: [{name: manager, ports: [{containerPort: 7070}]}]")
	w, _ := injected(t, input, Options{})
	expect(t, "dashboard", "127.0.0.1:7072", find(w.sidecar().Get("env").Items(), "PROFILER_LISTEN").Get("value").Text())
	expectIn(t, w.sidecar().Get("ports").Literal(), "containerPort: 7073")

	for fields, want := range map[string]int{
		"args: ['--health-probe-bind-address=:7071']":                      7073,
		"command: [/manager, --port, '7070', --pprof, 'localhost:7072']":   7075,
		"env: [{name: PORT, value: '7070'}]":                               7073,
		"livenessProbe: {httpGet: {port: 7071}}":                           7073,
		"image: 'widgets:7070', args: [--id=1a2b-7070-3c, '--port=17070']": 7071,
	} {
		w, _ = injected(t, deployment("containers: [{name: manager, "+fields+"}]"), Options{})
		expectIn(t, w.sidecar().Get("ports").Literal(), fmt.Sprint("containerPort: ", want))
	}

	w, _ = injected(t, input, Options{Env: []string{"PROFILER_METRICS_LISTEN=:9999"}})
	expectIn(t, w.sidecar().Get("ports").Literal(), "containerPort: 9999")
}

func TestOnlyTheSidecarGetsAToken(t *testing.T) {
	for _, tt := range []struct {
		field string
		opts  Options
		want  bool
	}{
		{"", Options{}, false},
		{"", Options{MountToken: true}, true},
		{"automountServiceAccountToken: no", Options{}, true},
		{"automountServiceAccountToken: false", Options{NoRBAC: true}, false},
	} {
		w, _ := injected(t, deployment(oneContainer, tt.field), tt.opts)
		if got := find(w.sidecar().Get("volumeMounts").Items(), tokenVolume) != nil; got != tt.want {
			t.Errorf("%q with %+v: token mounted = %t", tt.field, tt.opts, got)
		}
		expect(t, "the operator", "[{name: manager}]", w.podSpec("containers").Literal())
	}
}

func TestWatchingLoopsGrantsNoSecret(t *testing.T) {
	opts := Options{Image: image, WatchLoops: []string{"example.com", "core"}}
	out, _ := run(t, Add, deployment(oneContainer), opts)
	expectIn(t, out, "--watch-loops=example.com,core")
	rules := documents(t, out)[3].Get("rules").Items()
	expect(t, "a named group", `{apiGroups: [example.com], resources: ["*"], verbs: [get, watch]}`, rules[0].Literal())
	if core := rules[1].Get("resources").Literal(); !strings.Contains(core, "configmaps") || strings.Contains(core, "secret") || strings.ContainsAny(core, "*/") {
		t.Errorf("of the core group it grants %s", core)
	}

	opts.NoRBAC = true
	out, _ = run(t, Add, deployment(oneContainer), opts)
	expect(t, "with --no-rbac", "Deployment", kindsIn(t, out))
}

func TestAnchorsGiveTheCleanResult(t *testing.T) {
	const form = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: w, namespace: ns}\nspec:\n" +
		"  template:\n    metadata:\n      labels: %s\n    spec:\n      containers: [{name: manager}]\n  selector:\n    matchLabels: %s\n"
	clean, _ := injected(t, fmt.Sprintf(form, "{app: w}", "{app: w}"), Options{})
	anchored, _ := injected(t, fmt.Sprintf(form, "&labels {app: w}", "*labels"), Options{})
	if !clean.Equal(anchored.Node) {
		t.Errorf("got:\n%s", manifest.Format(anchored.Node))
	}
}

func TestALiveObjectLosesOnlyTheServersFields(t *testing.T) {
	live := strings.Replace(deployment(oneContainer), "{name: widgets, namespace: operators}",
		"\n  creationTimestamp: '2026-01-01T00:00:00Z'\n  generation: 2\n  managedFields: [{manager: kubectl}]\n  name: widgets\n"+
			"  namespace: operators\n  resourceVersion: '7'\n  uid: 0a\n  finalizers: [keep]", 1) + "status:\n  replicas: 1\n"
	w, _ := injected(t, live, Options{})
	expect(t, "metadata", "{name: widgets, namespace: operators, finalizers: [keep]}", w.Get("metadata").Literal())
	if w.Get("status") != nil {
		t.Error("the status is still there")
	}

	file := deployment(oneContainer) + "status: {}\n"
	out, _ := run(t, Remove, file, Options{})
	expect(t, "a file", file, out)
}

func TestRemovalSaysHowToDeleteTheRest(t *testing.T) {
	_, notes := run(t, Remove, read(t, "testdata", "golden", "helm.yaml"), Options{})
	expectIn(t, notes, "kubectl delete --ignore-not-found -n operators role,rolebinding,configmap widgets-profiler")
	expectIn(t, notes, "kubectl delete clusterrole,clusterrolebinding operators:widgets-profiler")
	expectIn(t, notes, "kubectl delete -n operators pvc recording")

	out, _ := run(t, Add, deployment(oneContainer), Options{Image: image})
	_, notes = run(t, Remove, strings.Replace(out, "{name: widgets,", "{uid: 0a, name: widgets,", 1), Options{})
	expectIn(t, notes, "kubectl replace")
}

func TestCompanionsThatHelmRelabelledAreStillOurs(t *testing.T) {
	out, _ := run(t, Add, deployment(oneContainer), Options{Image: image})
	again, _ := run(t, Add, strings.ReplaceAll(out, "managed-by: "+product, "managed-by: Helm"), Options{Image: image})
	expect(t, "injected again", out, again)
}

func TestManagersAreNamed(t *testing.T) {
	for metadata, want := range map[string]string{
		"annotations: {meta.helm.sh/release-name: prod}":                                                                "release prod",
		"labels: {helm.toolkit.fluxcd.io/name: w, helm.toolkit.fluxcd.io/namespace: flux}":                              "HelmRelease flux/w",
		"labels: {kustomize.toolkit.fluxcd.io/name: apps, kustomize.toolkit.fluxcd.io/namespace: flux}":                 "Kustomization flux/apps",
		"annotations: {argocd.argoproj.io/tracking-id: 'shop:apps/Deployment:operators/widgets'}":                       "Application shop",
		"ownerReferences: [{kind: ClusterServiceVersion, name: widgets.v2, controller: false}]":                         "kubectl get csv widgets.v2 -n operators",
		"labels: {olm.owner: widgets.v2, olm.owner.kind: ClusterServiceVersion}":                                        "inject ClusterServiceVersion widgets.v2",
		"ownerReferences: [{apiVersion: pkg.crossplane.io/v1, kind: ProviderRevision, name: aws-1a, controller: true}]": "DeploymentRuntimeConfig that spec.runtimeConfigRef of Provider aws",
		"labels: {app.kubernetes.io/instance: shop}, managedFields: [{manager: argocd-controller}]":                     "Application shop",
		"uid: 0a, labels: {app.kubernetes.io/instance: shop, app.kubernetes.io/managed-by: Helm}":                       "such as Argo CD",
		"uid: 0a, labels: {app.kubernetes.io/managed-by: Helm}, managedFields: [{manager: eks}]":                        "add-on manager",
		"annotations: {meta.helm.sh/release-name: w}, labels: {objectset.rio.cattle.io/hash: 0a}":                       "Fleet",
		"labels: {olm.operatorframework.io/owner-kind: ClusterExtension, olm.operatorframework.io/owner-name: w}":       "ClusterExtension w",
		"ownerReferences: [{apiVersion: example.com/v1, kind: Shop, name: main, controller: true}]":                     "edit Shop main",
	} {
		input := strings.Replace(deployment(oneContainer), "{name: widgets,", "{"+metadata+", name: widgets,", 1) +
			"    metadata: {labels: {pkg.crossplane.io/provider: aws}}\n"
		_, notes := injected(t, input, Options{})
		expectIn(t, notes, want)
	}
}

func TestAnEditThatStartsNoRolloutIsPointedOut(t *testing.T) {
	for _, tt := range []struct{ kind, more, want string }{
		{"Deployment", "  paused: true\n", "kubectl rollout resume"},
		{"DaemonSet", "  updateStrategy: {type: OnDelete}\n", "only when you delete it"},
		{"StatefulSet", "status: {replicas: 1}\n", "delete that pod"},
		{"StatefulSet", "status: {replicas: 1, readyReplicas: 1}\n", ""},
		{"Deployment", "status: {replicas: 1}\n", ""},
	} {
		live := strings.NewReplacer("Deployment", tt.kind, "{name: widgets,", "{uid: 0a, name: widgets,").Replace(deployment(oneContainer))
		_, notes := injected(t, live+tt.more, Options{})
		if expectIn(t, notes, tt.want); tt.want == "" && strings.Contains(notes, "warning") {
			t.Errorf("needless warning: %s", notes)
		}
	}
}

func TestAnAccountThatThePodDoesNotUseIsPointedOut(t *testing.T) {
	input := strings.Replace(deployment(oneContainer), "serviceAccountName: widgets", "", 1)
	_, notes := injected(t, input, Options{ServiceAccount: "widgets"})
	expectIn(t, notes, "the pod runs as default")
}

func TestItemsOfATypedListNeedNoKind(t *testing.T) {
	const list = `{"kind": "DeploymentList", "apiVersion": "apps/v1", "items": [
  {"metadata": {"name": "w", "namespace": "ns"}, "spec": {"template": {"spec": {"containers": [{"name": "manager"}]}}}}]}` + "\n"
	out, _ := run(t, Add, list, Options{Image: image})
	expectIn(t, out, `"shareProcessNamespace": true`)
	expect(t, "the values", "DeploymentList Role RoleBinding", kindsIn(t, out))
	patch, _ := run(t, Patch, list, Options{Image: image})
	expectIn(t, patch, "apiVersion: apps/v1\nkind: Deployment\n")
}

func TestRefusals(t *testing.T) {
	plain := deployment(oneContainer)
	const bareConfig = "apiVersion: pkg.crossplane.io/v1beta1\nkind: DeploymentRuntimeConfig\nmetadata: {name: %s}\n"
	claim := Options{Claim: "recording"}
	runtimeConfig := read(t, "testdata", "runtimeconfig.yaml")
	for _, tt := range []struct {
		input string
		opts  Options
		want  string
	}{
		{"---\n# nothing\n", Options{}, "no workload: the input has no Kubernetes object"},
		{"kind: Secret\nstringData: {password: hunter2}\n", Options{}, "no workload: the input has only Secret;"},
		{strings.Replace(plain, "apps/v1", "apps.kruise.io/v1", 1), Options{}, `no workload: line 1: Deployment/widgets has apiVersion "apps.kruise.io/v1", want apps/v1`},
		{"apiVersion: operators.coreos.com/v1alpha1\nkind: ClusterServiceVersion\nmetadata: {name: base}\n", Options{}, "base has no spec.install.spec.deployments"},
		{plain + "apiVersion: v1\nkind: Service\n", Options{}, "line 10: a second kind in one document: put --- between objects"},
		{with(plain, "annotations: {helm.sh/hook: test}"), Options{}, "no workload: line 1: Deployment/widgets is a Helm hook"},
		{plain, Options{Workloads: []string{"gadgets"}}, "--workload gadgets is not in the input, which has Deployment/widgets"},
		{deployment(oneContainer, "hostPID: true"), Options{}, "line 9: Deployment/widgets: hostPID"},
		{deployment("containers: [{name: a}, {name: b}, {name: istio-proxy}]"), Options{}, "line 8: Deployment/widgets: the operator could be any of the containers a, b: choose with --container"},
		{plain, Options{Container: "boss"}, "line 8: Deployment/widgets: --container boss is not one of manager"},
		{deployment(), Options{}, "it has no containers"},
		{deployment(oneContainer, "volumes: {a: b}"), Options{}, "line 9: Deployment/widgets: volumes is not a list"},
		{plain + "    metadata: {labels: [a]}\n", Options{}, "line 9: Deployment/widgets: spec.template.metadata.labels is not a mapping"},
		{deployment("containers: [{name: manager}, {name: profiler}]"), Options{}, "another container is already named profiler"},
		{deployment(oneContainer, "volumes: [{name: profiler-data}]"), Options{}, "another volume is already named profiler-data"},
		{plain + "---\nkind: Role\nmetadata: {name: widgets-profiler, namespace: operators}\n", Options{}, "line 10: Role/widgets-profiler is in the way"},
		{strings.Replace(plain, ", namespace: operators", "", 1), Options{}, "line 3: Deployment/widgets: the input does not name its namespace: give --namespace"},
		{read(t, "testdata", "csv.yaml"), Options{}, "give --namespace"},
		{runtimeConfig, Options{}, "give --namespace (Crossplane's own) and --service-account"},
		{runtimeConfig, Options{Namespace: "crossplane-system"}, "pin a name with --service-account"},
		{fmt.Sprintf(bareConfig+"---\n"+bareConfig, "a", "b"), Options{Namespace: "ns", ServiceAccount: "sa"}, "line 5: DeploymentRuntimeConfig/b: --service-account sa cannot serve both this and DeploymentRuntimeConfig/a"},
		{plain, claim, "set strategy.type to Recreate"},
		{plain + "  strategy: {type: Recreate}\n  replicas: 2\n", claim, "line 10: Deployment/widgets: --pvc would stall the rollout: one claim cannot serve 2 replicas"},
		{read(t, "testdata", "daemonset.yaml"), claim, "a pod on every node"},
		{plain + "  strategy: {rollingUpdate: {maxSurge: 0}}\n---\n" + strings.Replace(plain, "Deployment", "StatefulSet", 1), claim, "--pvc cannot serve several workloads"},
		{plain, Options{RunAs: "nobody"}, "--run-as"},
		{plain, Options{RunAs: "1:-1"}, "--run-as"},
		{plain, Options{Memory: "64m"}, `--memory "64m": want a quantity of at least 48Mi`},
		{plain, Options{PprofURL: "localhost:8082"}, "--pprof-url"},
		{plain, Options{LookupGroups: []string{"*"}}, "--rbac-lookup"},
		{plain, Options{WatchLoops: []string{"*"}}, "--watch-loops"},
		{plain, Options{WatchLoops: []string{""}}, "--watch-loops"},
		{plain, Options{Env: []string{"hunter2"}}, "--env number 1: want NAME=value"},
		{plain, Options{NoRBAC: true, MetricsRBAC: true}, "--no-rbac contradicts"},
	} {
		tt.opts.Image = image
		result, err := Add([]byte(tt.input), tt.opts)
		if err == nil || !strings.Contains(err.Error(), tt.want) || strings.Contains(err.Error(), "hunter2") || result.Manifests != nil {
			t.Errorf("got %v, want %s", err, tt.want)
		}
	}
}
