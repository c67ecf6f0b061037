package launch

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Consent lets other processes of the same user read this one's memory, where Yama's ptrace_scope of 1
// allows that only to its ancestors. It lasts through an exec from the main thread, and no child inherits it.
func Consent() error {
	err := unix.Prctl(unix.PR_SET_PTRACER, unix.PR_SET_PTRACER_ANY, 0, 0, 0)
	if errors.Is(err, unix.EINVAL) {
		return nil // a kernel without Yama asks for none
	}
	return err
}

// Exec replaces this process by a command, which it finds as a container runtime would. It returns only if it fails.
func Exec(argv []string) error {
	path, err := exec.LookPath(argv[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return err
	}
	// Exec also puts back the limit on open files, which Go raises as it starts.
	return fmt.Errorf("exec %s: %w", path, unix.Exec(path, argv, os.Environ()))
}

// Install copies the running program to path, for any user to run. A copy that is there is replaced whole.
func Install(path string) error {
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer self.Close()
	draft, err := os.CreateTemp(filepath.Dir(path), ".install-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = io.Copy(draft, self)
	if err := errors.Join(err, draft.Chmod(0o755), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
