package inject

import (
	"strings"
	"testing"
)

func parseLive(t *testing.T, text string) Live {
	t.Helper()
	live, err := ParseLive([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return live
}

func TestEachManagerHasItsRoute(t *testing.T) {
	const patch = "kubectl get -n operators deployment/widgets -o yaml | profiler inject --image=i '--env=A=b c' --output patch"
	for _, tt := range []struct{ metadata, name, command string }{
		{"labels: {}", "", ""},
		{"annotations: {meta.helm.sh/release-name: shop}", "Helm", "helm upgrade shop CHART -n operators --reuse-values --post-renderer profiler --post-renderer-args=--image=i '--post-renderer-args=--env=A=b c'"},
		{`annotations: {meta.helm.sh/release-name: "x'; $(reboot)"}`, "Helm", `helm upgrade 'x'\''; $(reboot)' CHART`},
		{"annotations: {argocd.argoproj.io/tracking-id: 'shop:apps/Deployment:operators/widgets'}", "Argo CD", patch},
		{"labels: {helm.toolkit.fluxcd.io/name: shop}, annotations: {meta.helm.sh/release-name: shop}", "Flux", patch},
		{"labels: {kustomize.toolkit.fluxcd.io/name: shop}", "Flux", patch},
		{"ownerReferences: [{kind: ClusterServiceVersion, name: shop.v1}]", "OLM", "kubectl get -n operators csv shop.v1 -o yaml | profiler inject --image=i"},
		{"labels: {olm.operatorframework.io/owner-name: shop}", "OLM", ""},
		{"ownerReferences: [{apiVersion: pkg.crossplane.io/v1, kind: ProviderRevision, name: aws, controller: true}]", "Crossplane", "kubectl get providers.pkg.crossplane.io/aws"},
		{"ownerReferences: [{kind: Shop, name: main, controller: true}]", "its controller", ""},
	} {
		text := "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: widgets, namespace: operators, " + tt.metadata + "}\n"
		m := parseLive(t, text).Manager([]string{"--image=i", "--env=A=b c"})
		if commands := strings.Join(m.Commands, "\n"); m.Name != tt.name || !strings.Contains(commands, tt.command) || tt.command == "" && commands != "" {
			t.Errorf("%s gives %+v, want %s and %s", tt.metadata, m, tt.name, tt.command)
		}
	}
}

func TestEphemeralContainer(t *testing.T) {
	const token = "volumeMounts: [{name: access, mountPath: " + tokenDir + "}]"
	for _, tt := range []struct {
		container string
		opts      Options
		field     []string
		want      string
	}{
		{token, Options{}, []string{"volumeMounts"}, "name: access"},
		{"", Options{RunAs: "1234:0"}, []string{"securityContext"}, "runAsUser: 1234, runAsGroup: 0, runAsNonRoot: true"},
		{"securityContext: {capabilities: {add: [NET_ADMIN]}}", Options{RunAs: "0:0"}, []string{"securityContext", "capabilities"}, "{add: [NET_ADMIN]}"},
		{"securityContext: {capabilities: {add: [NET_ADMIN]}}", Options{RunAs: "7:7"}, []string{"securityContext", "capabilities"}, "{drop: [ALL]}"},
		{"securityContext: {privileged: true}", Options{RunAs: "0:0"}, []string{"securityContext", "capabilities"}, "{drop: [ALL]}"},
		{"", Options{Ptrace: true}, []string{"securityContext", "capabilities"}, "SYS_PTRACE"},
		{"ports: [{containerPort: 7070}]", Options{}, []string{"env"}, "127.0.0.1:7072"},
		{"resources: {limits: {ephemeral-storage: 50Mi}}", Options{}, []string{"args"}, "--max-size=12Mi"},
	} {
		tt.opts.Image = image
		result, err := parseLive(t, "{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: ns}, spec: {containers: [{name: manager, "+tt.container+"}]}}").Ephemeral(tt.opts)
		if err != nil {
			t.Fatal(err)
		}
		c := documents(t, string(result.Manifests))[0]
		expectIn(t, c.Get(tt.field...).Literal(), tt.want)
		expect(t, "the RBAC", "Role RoleBinding", kindsIn(t, string(result.Resources)))
		for _, forbidden := range []string{"ports", "resources", "restartPolicy"} {
			if c.Get(forbidden) != nil {
				t.Errorf("an ephemeral container may not have %s", forbidden)
			}
		}
	}
}
