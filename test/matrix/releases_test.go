// Package matrix checks the reader of memory on programs from every toolchain that it supports.
package matrix

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/operator-profiler/operator-profiler/test/lab"
)

// The go command fetches each as a module, once.
var releases = []string{"go1.21.13", "go1.22.12", "go1.23.12", "go1.24.0", "go1.25.0", "go1.26.8", "go1.27.0"}

// A build is one way to compile internal/goproc/testdata/target.
type build struct {
	release, arch, name string
	env, flags          []string
}

func builds() (all []build) {
	const strip, pie = "-ldflags=-s -w", "-buildmode=pie"
	// Each build compiles the standard library anew, so not every combination is tried.
	for i, release := range releases {
		arm64 := build{release, "arm64", "stripped", nil, []string{strip}}
		if i%2 == 0 {
			arm64.name, arm64.flags = "pie", []string{strip, pie}
		}
		all = append(all, build{release, "amd64", "stripped", nil, []string{strip}}, arm64)
	}
	cgo := []string{"CGO_ENABLED=1"}
	for _, release := range []string{releases[0], releases[len(releases)-1]} {
		all = append(all,
			build{release, "amd64", "unstripped", nil, nil},
			build{release, "amd64", "pie", nil, []string{strip, pie}},
			build{release, "amd64", "external", cgo, []string{strip}},
			build{release, "amd64", "external-static", cgo, []string{strip + " -extldflags=-static"}},
			build{release, "amd64", "external-pie", cgo, []string{strip, pie}})
	}
	return append(all,
		build{"go1.26.8", "amd64", "unoptimized", nil, []string{"-gcflags=all=-N -l"}},
		build{"go1.24.0", "amd64", "noswissmap", []string{"GOEXPERIMENT=noswissmap"}, []string{strip}},
		build{"go1.27.0", "amd64", "mapsplitgroup", []string{"GOEXPERIMENT=mapsplitgroup"}, []string{strip}})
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
			run(t, append([]string{"GOTOOLCHAIN=" + b.release, "GOARCH=" + b.arch, "CGO_ENABLED=0"}, b.env...),
				"go", append([]string{"build", "-C", lab.Path("internal/goproc/testdata/target"), "-o", target}, b.flags...)...)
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
