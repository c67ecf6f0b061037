package image

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

const module = "github.com/operator-profiler/operator-profiler"

// A Source is a directory that yields the sidecar's program: an unpacked release archive, which has it built, or the source code.
type Source string

// Prebuilt reports whether it is an archive.
func (s Source) Prebuilt() bool { return s.has("sidecar") }

func (s Source) isCode() bool { return s.has("go.mod") && s.has("cmd/profiler") }

func (s Source) has(name string) bool {
	_, err := os.Stat(filepath.Join(string(s), name))
	return err == nil
}

// FindSource returns the directory given or, if that is empty, where the running plugin came from:
// the archive that it lies in, the code that it was compiled from, or that version of the module.
func FindSource(ctx context.Context, given, version string) (Source, error) {
	if s := Source(given); given != "" {
		if !s.Prebuilt() && !s.isCode() {
			return "", fmt.Errorf("--from %s: it is neither an unpacked release archive nor a checkout", given)
		}
		return s, nil
	}
	// krew links to the plugin from a directory of its own.
	if self, err := os.Executable(); err == nil {
		if self, err = filepath.EvalSymlinks(self); err == nil && Source(filepath.Dir(self)).Prebuilt() {
			return Source(filepath.Dir(self)), nil
		}
	}
	// After go install this is the checkout, or the module's directory in Go's cache.
	if _, file, _, _ := runtime.Caller(0); filepath.IsAbs(file) {
		if s := Source(filepath.Join(file, "..", "..", "..")); s.isCode() {
			return s, nil
		}
	}
	var download struct{ Dir, Error string }
	out, err := runGo(ctx, os.TempDir(), nil, "mod", "download", "-json", module+"@"+version)
	if json.Unmarshal(out, &download) != nil || download.Dir == "" {
		return "", fmt.Errorf("the sidecar's program is not beside the plugin, and its source cannot be downloaded (%s): give --from with the unpacked release archive or a checkout",
			cmp.Or(download.Error, fmt.Sprint(err)))
	}
	return Source(download.Dir), nil
}

// Program returns the sidecar for Linux on an architecture. If it is compiled now, it reports this version.
func (s Source) Program(ctx context.Context, arch, version string) ([]byte, error) {
	if s.Prebuilt() {
		program, err := os.ReadFile(filepath.Join(string(s), "sidecar", "linux_"+arch, "profiler"))
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%s has no sidecar for linux/%s: leave it out of --platform, or give --from with a checkout", s, arch)
		}
		return program, err
	}
	dir, err := os.MkdirTemp("", "profiler-image")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	program := filepath.Join(dir, "profiler")
	// The nodes' processors may be older than this machine's settings assume.
	env := []string{"CGO_ENABLED=0", "GOOS=linux", "GOARCH=" + arch, "GOAMD64=v1", "GOARM64=v8.0", "GOWORK=off"}
	if _, err := runGo(ctx, string(s), env, "build", "-buildvcs=false", "-ldflags=-s -w -X main.version="+version, "-o", program, "./cmd/profiler"); err != nil {
		return nil, fmt.Errorf("compiling the sidecar for linux/%s: %w", arch, err)
	}
	return os.ReadFile(program)
}

func runGo(ctx context.Context, dir string, env []string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, errors.New("that needs Go, which is not on the PATH")
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, bytes.TrimSpace(exit.Stderr))
	}
	return out, err
}
