package lab

import (
	"encoding/base64"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"golang.org/x/crypto/bcrypt"
)

// A Registry is a real one on the loopback, where the lab's node reaches it too. It asks for a password.
type Registry struct {
	Host string
	// Login is a directory for DOCKER_CONFIG, as docker login leaves it.
	Login string
	// URL is the base of its API, with the credentials.
	URL string
}

// StartRegistry starts one for the length of the test.
func StartRegistry(t testing.TB) Registry {
	t.Helper()
	const user, password = "tester", "open-sesame"
	dir, host := t.TempDir(), FreeAddr(t)
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	must(t, err)
	for name, text := range map[string]string{
		"htpasswd":    fmt.Sprintf("%s:%s\n", user, hash),
		"config.json": fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, host, base64.StdEncoding.EncodeToString([]byte(user+":"+password))),
		"registry.yaml": fmt.Sprintf(`{version: 0.1, log: {level: error}, http: {addr: %q},
  storage: {filesystem: {rootdirectory: %q}}, auth: {htpasswd: {realm: lab, path: %q}}}`, host, filepath.Join(dir, "data"), filepath.Join(dir, "htpasswd")),
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	Start(t, exec.Command(Tool(t, "docker-registry"), "serve", filepath.Join(dir, "registry.yaml")))
	Eventually(t, Patience, func() error {
		conn, err := net.Dial("tcp", host)
		if err == nil {
			conn.Close()
		}
		return err
	})
	return Registry{Host: host, Login: dir, URL: fmt.Sprintf("http://%s:%s@%s/v2/", user, password, host)}
}

// AddPullSecret creates a Secret that lets the namespace's pods pull from the registry.
func (ns *Namespace) AddPullSecret(name string, r Registry) {
	ns.t.Helper()
	ns.Kubectl("create", "secret", "docker-registry", name, "--from-file=.dockerconfigjson="+filepath.Join(r.Login, "config.json"))
}
