package lab

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// OperatorImage loads test/operators/name as an image that holds only /name, and gives its reference.
func OperatorImage(t testing.TB, name string) string {
	t.Helper()
	return Image{
		Name:       name,
		Files:      map[string]string{"/" + name: Operator(t, name)},
		Entrypoint: []string{"/" + name},
		User:       "65532:65532",
	}.Load(t)
}

// TofuImage is OperatorImage with tofu on the PATH, set up to find the time provider offline.
func TofuImage(t testing.TB, name string) string {
	t.Helper()
	return Image{
		Name: name + "-tofu",
		Files: map[string]string{
			"/" + name:            Operator(t, name),
			"/usr/local/bin/tofu": Tool(t, "tofu"),
			"/plugins":            Cache("tools", "plugins"),
		},
		Libc:       true,
		Texts:      map[string]string{"/etc/tofurc": tofuConfig("/plugins")},
		Entrypoint: []string{"/" + name},
		Env:        []string{"TF_CLI_CONFIG_FILE=/etc/tofurc", "CHECKPOINT_DISABLE=1"},
		User:       "65532:65532",
	}.Load(t)
}

// tofuEnv gives the environment variables that do the same on this machine.
func tofuEnv(t testing.TB) []string {
	t.Helper()
	config := filepath.Join(t.TempDir(), "tofurc")
	must(t, os.WriteFile(config, []byte(tofuConfig(Cache("tools", "plugins"))), 0o600))
	path := filepath.Dir(Tool(t, "tofu")) + ":" + os.Getenv("PATH")
	return []string{"TF_CLI_CONFIG_FILE=" + config, "CHECKPOINT_DISABLE=1", "PATH=" + path}
}

func tofuConfig(plugins string) string {
	return fmt.Sprintf("provider_installation {\n  filesystem_mirror { path = %q }\n}\n", plugins)
}

// Direct has the puppet whose control port is at url start an act, such as "grow -rate 100".
func Direct(t testing.TB, url, act string) {
	t.Helper()
	// Only the wait is retried: an act must start once.
	Eventually(t, Patience, func() error {
		_, err := Fetch(url + "/acts")
		return err
	})
	_, err := Post(url+"/acts", "text/plain", act)
	must(t, err)
}
