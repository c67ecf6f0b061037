// Package lab is the harness of the end-to-end tests and benchmarks: it builds
// the programs, runs them on this machine or in a real cluster, and reads the
// profiler's API. docs/development.md says how to run it.
package lab

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
)

// Path gives the absolute path of a file in the checkout.
func Path(elem ...string) string {
	_, self, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(self), "..", "..", filepath.Join(elem...))
}

// Cache gives a path in the directory that test/lab/install fills.
func Cache(elem ...string) string {
	base := os.Getenv("XDG_CACHE_HOME")
	if base == "" {
		base = filepath.Join(os.Getenv("HOME"), ".cache")
	}
	return filepath.Join(base, "operator-profiler", filepath.Join(elem...))
}

// Tool gives the path of an installed program, such as tofu, helm, prometheus or ansible-operator.
func Tool(t testing.TB, name string) string {
	t.Helper()
	kubelab := cmp.Or(os.Getenv("KUBELAB_DIR"), Cache("kubelab"))
	for _, dir := range []string{Cache("bin"), Cache("tools/bin"), Cache("s3/bin"), Cache("deb/usr/bin"), Cache("registry/usr/bin"), filepath.Join(kubelab, "k8s/bin")} {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	t.Fatalf("%s is not installed; run test/lab/install", name)
	return ""
}

// Build compiles the main package in a directory of the checkout, once a run, and gives the binary's path.
func Build(t testing.TB, dir string) string {
	t.Helper()
	return once(t, "building "+dir, func() (string, error) {
		binary := Path("bin", "lab", filepath.Base(dir))
		cmd := exec.Command("go", "build", "-C", Path(dir), "-o", binary)
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
		_, err := output(cmd)
		return binary, err
	})
}

// Profiler gives the path of the profiler, built from the checkout.
func Profiler(t testing.TB) string {
	t.Helper()
	return Build(t, "cmd/profiler")
}

// Operator gives the path of the program built from test/operators/name.
func Operator(t testing.TB, name string) string {
	t.Helper()
	return Build(t, "test/operators/"+name)
}

// Eventually calls check until it returns nil, and fails the test with its last error after timeout.
func Eventually(t testing.TB, timeout time.Duration, check func() error) {
	t.Helper()
	timeout *= time.Duration(Slowdown)
	deadline := time.Now().Add(timeout)
	// The pause grows because a check often costs a run of kubectl.
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Duration(min(Slowdown, 3))*time.Second) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("after %v: %v", timeout, err)
		}
		time.Sleep(pause)
	}
}

var results sync.Map // of once, by what

// once gives every test of a run the result of one call of do.
func once(t testing.TB, what string, do func() (string, error)) string {
	t.Helper()
	first, _ := results.LoadOrStore(what, sync.OnceValues(do))
	result, err := first.(func() (string, error))()
	if err != nil {
		t.Fatalf("%s: %v", what, err)
	}
	return result
}

// output runs cmd and gives its stdout. The error holds its stderr.
func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", strings.Join(cmd.Args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(stdout), err
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
