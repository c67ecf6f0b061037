package inject

import (
	"strings"
	"testing"
)

func TestAKnownOperatorIsFoundInItsBundle(t *testing.T) {
	const argo = "image: 'mirror.example.com/argoproj/argocd:v3.1.0'"
	input := strings.Join([]string{
		renamed(deployment("containers: [{name: server, "+argo+", args: [/usr/local/bin/argocd-server]}]"), "argocd-server"),
		renamed(deployment("containers: [{name: manager}, {name: main, "+argo+", args: [/usr/local/bin/argocd-application-controller]}]"), "core"),
		renamed(deployment("containers: [{name: main, args: [--leader-elect]}]"), "ours"),
	}, "---\n")
	changed, notes := injectedBundle(t, input, Options{})
	expect(t, "changed", "Deployment/core, Deployment/ours", join(changed))
	expectIn(t, notes, "Deployment/core: the sidecar watches container main: argocd v3.1.0, by its image")
	expectIn(t, notes, "Deployment/ours: the sidecar watches container main: an unknown operator")
	expectIn(t, notes, "Deployment/argocd-server: left alone: unlike Deployment/core")
}

func TestAKnownImageGivesItsUID(t *testing.T) {
	const flux = "image: 'ghcr.io/fluxcd/helm-controller:v1.2.0'"
	for _, tt := range []struct{ container, runAs, more, want string }{
		{flux, "", "", "65534:65534"},
		{flux + ", securityContext: {runAsUser: 65534}", "", "", "65534:65534"},
		{flux + ", securityContext: {runAsUser: 7}", "", "", "7"},
		{flux + ", securityContext: {runAsGroup: 7}", "", "", "65534:7"},
		{flux, "8:9", "", "8:9"},
		{flux, runAsNone, "", "-1"},
		{flux, "", "---\napiVersion: route.openshift.io/v1\nkind: Route\n", "-1"},
		{"image: 'cert-manager-controller:v1.15.0'", "", "", "1000:0"},
		{"image: 'cert-manager-controller@sha256:ab'", "", "", "-1"},
	} {
		changed, _ := injectedBundle(t, deployment("containers: [{name: manager, "+tt.container+"}]")+tt.more, Options{RunAs: tt.runAs})
		expect(t, tt.container+" "+tt.runAs+tt.more, tt.want, identityIn(changed[0].sidecar().Get("securityContext")).String())
	}
}

func TestProtectedEndpointsArePointedOut(t *testing.T) {
	_, notes := injectedBundle(t, sampleBundle(t, "protected-metrics-flag"), Options{})
	expectIn(t, notes, "the metrics on :8443 are likely protected; --metrics-rbac")

	const kcm = "command: [kube-controller-manager]"
	for _, tt := range []struct {
		container string
		opts      Options
		want      string
	}{
		{"args: [--metrics-bind-address, '0.0.0.0:8443']", Options{}, "on :8443 are likely protected"},
		{"args: [--metrics-secure, '--metrics-bind-address=:9000']", Options{}, "on :9000 are likely protected"},
		{"args: ['--metrics-bind-address=:8443', --metrics-secure=false]", Options{}, ""},
		{"args: ['--metrics-bind-address=:8443']", Options{MetricsRBAC: true}, ""},
		{"args: ['--metrics-bind-address=:8080']", Options{}, ""},
		{kcm, Options{}, "the metrics of kube-controller-manager are protected; --metrics-rbac"},
		{kcm, Options{MetricsRBAC: true}, "the pprof of kube-controller-manager is protected; --pprof-rbac"},
		{kcm, Options{MetricsRBAC: true, PprofRBAC: true}, ""},
	} {
		_, notes := injectedBundle(t, deployment("containers: [{name: manager, "+tt.container+"}]"), tt.opts)
		expectNote(t, notes, "protected", tt.want)
	}
}
