// Package release checks both programs as users get them: from an archive, and by go install.
package release

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"debug/elf"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/operator-profiler/operator-profiler/test/lab"
)

const module = "github.com/operator-profiler/operator-profiler"

var platforms = flag.String("platforms", "linux/amd64,linux/arm64", "what to build archives and images for")

// run runs a command that must succeed, outside the checkout unless it names a directory.
func run(t *testing.T, cmd *exec.Cmd, env ...string) string {
	t.Helper()
	if cmd.Dir == "" {
		cmd.Dir = t.TempDir()
	}
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v", cmd, err)
	}
	return strings.TrimSpace(string(out))
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func TestArchive(t *testing.T) {
	const version = "v1.2.3"
	dist := t.TempDir()
	run(t, exec.Command("make", "-C", lab.Path(), "dist", "VERSION="+version, "PLATFORMS="+*platforms, "DIST="+dist))
	run(t, exec.Command("sh", "-c", `cd "$0" && sha256sum --check SHA256SUMS`, dist))

	var krew struct {
		Spec struct {
			Version   string
			Platforms []struct {
				Selector         struct{ MatchLabels map[string]string }
				URI, SHA256, Bin string
				Files            []struct{ From string }
			}
		}
	}
	if err := yaml.Unmarshal(must(os.ReadFile(filepath.Join(dist, "profiler.yaml")))(t), &krew); err != nil || krew.Spec.Version != version {
		t.Fatalf("the krew manifest gives %+v, %v", krew, err)
	}
	installed := ""
	for _, p := range krew.Spec.Platforms {
		archive := filepath.Join(dist, filepath.Base(p.URI))
		if sum := fmt.Sprintf("%x", sha256.Sum256(must(os.ReadFile(archive))(t))); sum != p.SHA256 {
			t.Errorf("%s has the checksum %s, and the krew manifest %s", archive, sum, p.SHA256)
		}
		if p.Selector.MatchLabels["os"] == runtime.GOOS && p.Selector.MatchLabels["arch"] == runtime.GOARCH {
			dir := t.TempDir()
			run(t, exec.Command("tar", "-xf", archive, "-C", dir))
			installed = filepath.Join(dir, filepath.Dir(p.Files[0].From), p.Bin)
		}
	}
	if installed == "" {
		t.Fatal("the krew manifest has nothing for this machine")
	}
	// As krew does, and with no Go on the PATH.
	bin := t.TempDir()
	run(t, exec.Command("ln", "-s", installed, filepath.Join(filepath.Dir(installed), "profiler"), bin))
	usePrograms(t, bin, version)
}

func TestGoInstall(t *testing.T) {
	// A proxy in a directory serves the committed source as a version of its own, without the modules nested in it.
	version, proxy, bin := fmt.Sprint("v0.0.0-test", time.Now().Unix()), t.TempDir(), t.TempDir()
	cache := run(t, exec.Command("go", "env", "GOMODCACHE"))
	t.Cleanup(func() {
		run(t, exec.Command("sh", "-c", `chmod -R u+w "$0/$1@$2"; rm -rf "$0/$1@$2" "$0/cache/download/$1/@v/$2".*`, cache, module, version))
	})
	publish := exec.Command("sh", "-ec", `mkdir -p "$0"; cp go.mod "$0/$2.mod"; echo "$2" >"$0/list"; echo "{\"Version\": \"$2\"}" >"$0/$2.info"
		git archive --prefix "$1@$2/" --output "$0/$2.zip" HEAD . $(git ls-files '*/go.mod' | sed 's|^|:!|; s|/go.mod$||')`, filepath.Join(proxy, module, "@v"), module, version)
	publish.Dir = lab.Path()
	run(t, publish)
	run(t, exec.Command("go", "install", module+"/cmd/...@"+version),
		"GOBIN="+bin, "GOSUMDB=off", "GOPROXY=file://"+proxy+",file://"+filepath.Join(cache, "cache", "download"))
	usePrograms(t, bin, version, filepath.Dir(must(exec.LookPath("go"))(t)))
}

// usePrograms follows the README with the programs in bin, and with only these other directories on the PATH.
func usePrograms(t *testing.T, bin, version string, path ...string) {
	t.Helper()
	ns, registry := lab.NewRestrictedNamespace(t), lab.StartRegistry(t)
	plugin := func(args ...string) string {
		cmd := lab.KubectlCommand()
		cmd.Args = slices.Concat([]string{"kubectl", "profiler"}, cmd.Args[1:], []string{"-n", ns.Name}, args)
		return run(t, cmd, "PATH="+strings.Join(append(path, bin), ":"), "DOCKER_CONFIG="+registry.Login)
	}
	image := plugin("push", registry.Host+"/profiler:v1", "--platform", *platforms)
	checkImage(t, registry)

	ns.AddPullSecret("registry", registry)
	ns.Apply(strings.Replace(ns.Manifest(lab.Workload{Image: lab.OperatorImage(t, "puppet")}), "      containers:", "      imagePullSecrets: [{name: registry}]\n      containers:", 1))
	pod := ns.Pod("operator")
	first := plugin("attach", "deploy/operator", "--image", image, "--wait=5s")
	recording := filepath.Join(t.TempDir(), "recording.db")
	plugin("save", "deploy/operator", recording)
	saved := run(t, exec.Command(filepath.Join(bin, "profiler"), "report", recording))
	for _, report := range []string{first, saved} {
		if !strings.Contains(report, pod) || !strings.Contains(report, version) {
			t.Errorf("the report is not that of %s, by a profiler at %s:\n%s", pod, version, report)
		}
	}
}

// checkImage checks that the index lists each platform, and that each one's program is for that processor.
func checkImage(t *testing.T, registry lab.Registry) {
	t.Helper()
	get := func(path string) []byte {
		req := must(http.NewRequest(http.MethodGet, registry.URL+"profiler/"+path, nil))(t)
		req.Header.Set("Accept", "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json")
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		return must(io.ReadAll(resp.Body))(t)
	}
	type descriptor struct {
		Digest   string
		Platform struct{ OS, Architecture string }
	}
	manifest := func(reference string) (m struct{ Manifests, Layers []descriptor }) {
		if err := json.Unmarshal(get("manifests/"+reference), &m); err != nil {
			t.Fatal(err)
		}
		return m
	}
	var listed []string
	for _, m := range manifest("v1").Manifests {
		listed = append(listed, m.Platform.OS+"/"+m.Platform.Architecture)
		layer := tar.NewReader(must(gzip.NewReader(bytes.NewReader(get("blobs/" + manifest(m.Digest).Layers[0].Digest))))(t))
		for name := ""; name != "profiler"; {
			name = must(layer.Next())(t).Name
		}
		machine := must(elf.NewFile(bytes.NewReader(must(io.ReadAll(layer))(t))))(t).Machine
		if want := map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[m.Platform.Architecture]; machine != want {
			t.Errorf("the program for %s is for %s", m.Platform.Architecture, machine)
		}
	}
	if strings.Join(listed, ",") != *platforms {
		t.Errorf("the image is for %v, want %s", listed, *platforms)
	}
}
