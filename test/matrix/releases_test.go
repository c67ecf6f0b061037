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
	for _, release := range releases {
		for _, arch := range []string{"amd64", "arm64"} {
			all = append(all, build{release, arch, "stripped", nil, []string{strip}}, build{release, arch, "pie", nil, []string{strip, pie}})
		}
	}
	cgo := []string{"CGO_ENABLED=1"}
	for _, release := range []string{releases[0], releases[len(releases)-1]} {
		all = append(all,
			build{release, "amd64", "unstripped", nil, nil},
			build{release, "amd64", "unoptimized", nil, []string{"-gcflags=all=-N -l"}},
			build{release, "amd64", "external", cgo, []string{strip}},
			build{release, "amd64", "external-static", cgo, []string{strip + " -extldflags=-static"}},
			build{release, "amd64", "external-pie", cgo, []string{strip, pie}})
	}
	return append(all,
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
			skip := "OpenSelf|OtherPrograms" // they do not use the target
			if b.arch == "arm64" {
				// QEMU keeps the emulated program's memory at its own addresses, where the reader finds it as any other's.
				// It cannot exec another, and is itself no Go program until it has loaded this one.
				target, skip = "qemu-aarch64 -L /usr/aarch64-linux-gnu "+target, skip+"|ExitAndExec|WhileStarting"
			}
			out := run(t, nil, tests, "-test.v", "-test.timeout=10m", "-test.skip="+skip, "-target="+target)
			t.Log(strings.Join(figures.FindAllString(out, -1), "; "))
		})
	}
}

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
