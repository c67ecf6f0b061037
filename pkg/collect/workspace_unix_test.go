//go:build unix

package collect

import (
	"errors"
	"path/filepath"
	"syscall"
	"testing"
)

func TestFIFOsDoNotBlockTheReaders(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"main.tf.json", "job_events"} {
		if err := syscall.Mkfifo(filepath.Join(dir, name), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := ReadWorkspace(dir); !errors.Is(err, errUnfitFile) {
		t.Errorf("ReadWorkspace: %v", err)
	}
	if _, err := ReadJobEvents(dir, 0); !errors.Is(err, syscall.ENOTDIR) {
		t.Errorf("ReadJobEvents: %v", err)
	}
}
