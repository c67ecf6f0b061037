package inject

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/operator-profiler/operator-profiler/internal/inject/manifest"
)

var update = flag.Bool("update", false, "rewrite the golden files and the example in deploy")

const image = "registry.example.com/profiler:v1"

// samples gives the options for each file in testdata.
var samples = map[string]Options{
	"helm.yaml": {
		Image: image, Namespace: "operators", PullSecret: "ours", Config: []byte("retention:\r\n  maxAge: 6h\r\n"),
		Claim: "recording", CreateClaim: true, Size: "1Gi", FSGroup: "1001", MetricsRBAC: true, PprofRBAC: true,
		PprofURL: "http://127.0.0.1:8082", MetricsURL: "https://127.0.0.1:8443/metrics",
		Env: []string{"OTEL_EXPORTER_OTLP_ENDPOINT=http://collector:4318"}, EnvSecret: "otel",
	},
	"csv.yaml":           {Image: image, Namespace: "operators"},
	"runtimeconfig.yaml": {Image: image, Namespace: "crossplane-system", ServiceAccount: "provider-aws", LookupGroups: []string{"ec2.aws.upbound.io"}},
	"daemonset.yaml":     {Image: image, RunAs: "0:0", Ptrace: true, LogFile: "/host/var/log/agent.log", NoNative: true},
	"pod.json":           {Image: image, Launcher: true, Command: "/manager"},
}

func read(t testing.TB, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return manifest.Decode(data)
}

func run(t *testing.T, transform func([]byte, Options) (Result, error), input string, opts Options) (out, notes string) {
	t.Helper()
	result, err := transform([]byte(input), opts)
	if err != nil {
		t.Fatal(err)
	}
	return string(result.Manifests), strings.Join(result.Notes, "\n")
}

func expect(t *testing.T, what, want, got string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func golden(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	expect(t, path, read(t, path), got)
}

func documents(t *testing.T, text string) []*manifest.Node {
	t.Helper()
	file, err := manifest.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return file.Documents
}

func TestSamples(t *testing.T) {
	for name, opts := range samples {
		t.Run(name, func(t *testing.T) {
			original := read(t, "testdata", name)
			injected, notes := run(t, Add, original, opts)
			golden(t, filepath.Join("testdata", "golden", name), injected)
			golden(t, filepath.Join("testdata", "golden", name+".notes"), notes+"\n")

			again, _ := run(t, Add, injected, opts)
			expect(t, "injected twice", injected, again)
			removed, _ := run(t, Remove, injected, Options{})
			expect(t, "removed", original, removed)

			plain := Options{Image: "other", Namespace: opts.Namespace, ServiceAccount: opts.ServiceAccount}
			changed, notes := run(t, Add, injected, plain)
			expectIn(t, notes, "replaced the sidecar")
			fresh, _ := run(t, Add, original, plain)
			if !slices.EqualFunc(documents(t, fresh), documents(t, changed), (*manifest.Node).Equal) {
				t.Errorf("injecting with other options leaves traces of the first:\n%s", cmp.Diff(fresh, changed))
			}
		})
	}
}

func TestPatch(t *testing.T) {
	for _, name := range []string{"daemonset.yaml", "csv.yaml"} {
		result, err := Patch([]byte(read(t, "testdata", name)), samples[name])
		if err != nil {
			t.Fatal(err)
		}
		golden(t, filepath.Join("testdata", "golden", name+".patch"), string(result.Manifests))
		if kinds := kindsIn(t, string(result.Resources)); kinds != "Role RoleBinding" {
			t.Errorf("%s: the resources are %s", name, kinds)
		}
		again, _ := run(t, Patch, read(t, "testdata", "golden", name), samples[name])
		expect(t, "the patch for what is already injected", string(result.Manifests), again)
	}
}

func TestTwoVersionsShareTheirRBAC(t *testing.T) {
	csv, opts := read(t, "testdata", "csv.yaml"), samples["csv.yaml"]
	out, _ := run(t, Add, csv+"---\n"+csv, opts)
	expect(t, "the objects", "ClusterServiceVersion ClusterServiceVersion Role RoleBinding", kindsIn(t, out))
	again, _ := run(t, Add, out, opts)
	expect(t, "injected twice", out, again)
}

func kindsIn(t *testing.T, text string) string {
	t.Helper()
	var kinds []string
	for _, document := range documents(t, text) {
		kinds = append(kinds, document.Get("kind").Text())
	}
	return strings.Join(kinds, " ")
}

func TestDeployIsWhatInjectWrites(t *testing.T) {
	example := filepath.Join("..", "..", "deploy", "example", "operator.yaml")
	bare, _ := run(t, Remove, read(t, example), Options{})
	injected, _ := run(t, Add, bare, Options{Image: image})
	golden(t, example, injected)

	role, debugRole := documents(t, injected)[3], documents(t, read(t, "..", "..", "deploy", "debug", "role.yaml"))[0]
	expect(t, "the rules for kubectl debug", role.Get("rules").Literal(), debugRole.Get("rules").Literal())
}

func TestThePodMonitorFindsWhatInjectWrites(t *testing.T) {
	monitor := documents(t, read(t, "..", "..", "deploy", "monitoring", "podmonitor.yaml"))[0].Get("spec")
	endpoints := monitor.Get("podMetricsEndpoints").Items()

	w, _ := injected(t, deployment(oneContainer), Options{})
	expect(t, "the selector", w.podMetadata("labels").Literal(), monitor.Get("selector", "matchLabels").Literal())
	port := w.sidecar().Get("ports").Items()[0]
	expect(t, "the port", nameOf(port), endpoints[0].Get("port").Text())

	w, _ = injected(t, deployment(oneContainer, "hostNetwork: true"), Options{})
	rules := endpoints[1].Get("relabelings").Items()
	expect(t, "the container and its ports", nameOf(w.sidecar())+";"+names(w.sidecar().Get("ports").Items()), rules[0].Get("regex").Text())
	expect(t, "the address", "$1:"+port.Get("containerPort").Text(), rules[1].Get("replacement").Text())
}

func FuzzAdd(f *testing.F) {
	for name := range samples {
		f.Add(read(f, "testdata", name), false)
		f.Add(read(f, "testdata", "golden", name), true)
	}
	f.Fuzz(func(t *testing.T, input string, noNative bool) {
		opts := Options{Image: image, Namespace: "ns", ServiceAccount: "sa", PullSecret: "pull", FSGroup: "1", LogFile: "/host/log", NoNative: noNative,
			Launcher: true, Command: "/manager"}
		_, _ = Patch([]byte(input), opts) // must not panic
		injected, err := Add([]byte(input), opts)
		if err != nil {
			return
		}
		same := func(what string, want []byte, got Result, err error) {
			if errors.Is(err, manifest.ErrLayout) {
				return
			}
			if err != nil || !slices.EqualFunc(documents(t, string(want)), documents(t, string(got.Manifests)), (*manifest.Node).Equal) {
				t.Fatalf("%s: %v\n%s", what, err, cmp.Diff(string(want), string(got.Manifests)))
			}
		}
		again, err := Add(injected.Manifests, opts)
		same("injected twice", injected.Manifests, again, err)
		if bare, err := Remove([]byte(input), opts); err == nil && !strings.Contains(input, product) {
			removed, err := Remove(injected.Manifests, opts)
			same("removed", bare.Manifests, removed, err)
		}
	})
}
