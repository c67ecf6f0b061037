package image

import (
	"archive/tar"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func serve(t *testing.T, handler http.Handler) name.Tag {
	t.Helper()
	dir := t.TempDir()
	for _, variable := range []string{"HOME", "DOCKER_CONFIG", "XDG_RUNTIME_DIR"} {
		t.Setenv(variable, dir)
	}
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	tag, err := ParseTag(server.Listener.Addr().String()+"/profiler:v1", false)
	if err != nil {
		t.Fatal(err)
	}
	return tag
}

func TestEachPlatformGetsItsProgram(t *testing.T) {
	tag := serve(t, registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	var digests [2]v1.Hash
	for i := range digests {
		var err error
		if digests[i], err = Push(t.Context(), tag, []string{"amd64", "arm64"}, func(arch string) ([]byte, error) { return []byte(arch), nil }); err != nil {
			t.Fatal(err)
		}
	}
	if digests[0] != digests[1] {
		t.Errorf("the same programs gave the digests %v", digests)
	}
	for _, arch := range []string{"amd64", "arm64"} {
		img, err := remote.Image(tag, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))
		if err == nil {
			err = validate.Image(img)
		}
		if err != nil {
			t.Fatal(err)
		}
		texts, modes := unpack(t, img)
		if texts["profiler"] != arch || modes["profiler"] != 0o755 || modes["data"] != 0o1777 {
			t.Errorf("%s has the program %q, with mode %o, and /data has mode %o", arch, texts["profiler"], modes["profiler"], modes["data"])
		}
		if roots := texts["etc/ssl/certs/ca-certificates.crt"]; !x509.NewCertPool().AppendCertsFromPEM([]byte(roots)) || strings.Count(roots, "BEGIN") < 100 {
			t.Errorf("%s has %d root certificates", arch, strings.Count(roots, "BEGIN"))
		}
	}
}

func unpack(t *testing.T, img v1.Image) (texts map[string]string, modes map[string]int64) {
	t.Helper()
	texts, modes = map[string]string{}, map[string]int64{}
	files := mutate.Extract(img)
	defer files.Close()
	for r := tar.NewReader(files); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return texts, modes
		}
		data, readErr := io.ReadAll(r)
		if err := errors.Join(err, readErr); err != nil {
			t.Fatal(err)
		}
		path := strings.TrimSuffix(header.Name, "/")
		texts[path], modes[path] = string(data), header.Mode
	}
}

func TestTheImageIsTheDockerfiles(t *testing.T) {
	dockerfile, err := os.ReadFile("../../Dockerfile")
	if err != nil {
		t.Fatal(err)
	}
	entrypoint, _ := json.Marshal(config.Entrypoint)
	cmd, _ := json.Marshal(config.Cmd)
	want := []string{
		fmt.Sprintf("ENV %s\nUSER %s\nENTRYPOINT %s\nCMD %s\n", strings.Join(config.Env, " "), config.User, entrypoint, cmd),
		"'" + strings.ReplaceAll(passwd, "\n", `\n`) + "' >/image/etc/passwd",
	}
	for key, value := range config.Labels {
		want = append(want, fmt.Sprintf("%s=%q", key, value))
	}
	for _, text := range want {
		if !strings.Contains(string(dockerfile), text) {
			t.Errorf("the Dockerfile lacks %q", text)
		}
	}
}

func TestARefusalComesBeforeTheCompiler(t *testing.T) {
	tag := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	_, err := Push(t.Context(), tag, []string{"amd64"}, func(string) ([]byte, error) { return nil, errors.New("it compiled") })
	if err == nil || !strings.Contains(err.Error(), "docker login "+tag.RegistryStr()) {
		t.Errorf("got %v", err)
	}
}
