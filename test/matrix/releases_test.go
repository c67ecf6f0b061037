// Package matrix checks the reader of memory on programs from every toolchain that it supports.
package matrix

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/operator-profiler/operator-profiler/test/lab"
)

// toolchain returns the go command of a release, and its environment.
func toolchain(release string) (command string, env []string) {
	switch release {
	case "go1.26": // the module's own
		return "go", []string{"GOTOOLCHAIN=local"}
	case "go1.27": // which the go command fetches as a module
		return "go", []string{"GOTOOLCHAIN=go1.27.3"}
	}
	root := lab.Cache(release, "go") // conda-forge's
	return filepath.Join(root, "bin", "go"), []string{"GOTOOLCHAIN=local", "GOROOT=" + root}
}

// A build is one way to compile internal/goproc/testdata/target.
type build struct {
	release, arch, name string
	cgo                 bool // which makes the C linker link it
	flags               []string
}

// Each build compiles the standard library anew, so not every combination is tried.
func builds() []build {
	const strip, pie = "-ldflags=-s -w", "-buildmode=pie"
	all := []build{
		{"go1.21", "arm64", "stripped", false, []string{strip}},
		{"go1.27", "arm64", "pie", false, []string{strip, pie}},
		{"go1.26", "amd64", "unstripped", false, nil},
		{"go1.26", "amd64", "pie", false, []string{strip, pie}},
		{"go1.26", "amd64", "external", true, []string{strip}},
		{"go1.26", "amd64", "external-static", true, []string{strip + " -extldflags=-static"}},
	}
	for minor := 21; minor <= 27; minor++ {
		all = append(all, build{fmt.Sprint("go1.", minor), "amd64", "stripped", false, []string{strip}})
	}
	return all
}

// TestReleases runs the tests of internal/goproc, which compare it with the target's own runtime/pprof, on each build.
func TestReleases(t *testing.T) {
	t.Parallel()
	tests := filepath.Join(t.TempDir(), "goproc.test")
	run(t, nil, "go", "test", "-C", lab.Path("internal/goproc"), "-c", "-o", tests)
	for _, b := range builds() {
		t.Run(b.release+"/"+b.arch+"/"+b.name, func(t *testing.T) {
			t.Parallel()
			target := filepath.Join(t.TempDir(), "target")
			command, env := toolchain(b.release)
			env = append(env, "GOARCH="+b.arch, "CGO_ENABLED="+map[bool]string{false: "0", true: "1"}[b.cgo])
			run(t, env, command, append([]string{"build", "-C", lab.Path("internal/goproc/testdata/target"), "-o", target}, b.flags...)...)
			if version := run(t, nil, "go", "version", target); !strings.Contains(version, ": "+b.release+".") {
				t.Fatalf("the target was built by %s", version)
			}
			if b.arch == "arm64" {
				// QEMU keeps the emulated program's memory at its own addresses, where the reader finds it as any other's.
				target = "qemu-aarch64 -L /usr/aarch64-linux-gnu " + target
			}
			out := run(t, nil, tests, "-test.v", "-test.timeout=10m", "-test.run="+layoutTests, "-target="+target)
			t.Log(strings.Join(figures.FindAllString(out, -1), "; "))
		})
	}
}

// layoutTests are those whose result can depend on how the target was built.
const layoutTests = "^Test(Version|.*Profile.*|Stats|.*Goroutines|Values|Types|Maps|SizeIs.*)$"

var figures = regexp.MustCompile(`(gc, inuse_space|Typed|Untyped): .*`)

func run(t *testing.T, env []string, name string, args ...string) string {
	t.Helper()
	cmd := exec.Command(name, args...)
	cmd.Env = append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}
