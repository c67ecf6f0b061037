package browser

import (
	"compress/gzip"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/operator-profiler/operator-profiler/test/lab"
)

// The recordings in testdata, which its README describes.
const (
	ansibleTasks   = "ansible-tasks"
	turboOOM       = "turbo-oom"
	configMapCache = "configmap-cache"
)

// view serves a recording with profiler view, and gives the dashboard's address.
func view(t *testing.T, name string) string {
	t.Helper()
	addr := lab.FreeAddr(t)
	lab.Start(t, exec.Command(lab.Profiler(t), "view", "--listen", addr, unpack(t, name)))
	url := "http://" + addr + "/"
	lab.Eventually(t, lab.Patience, func() error {
		_, err := lab.Fetch(url)
		return err
	})
	return url
}

func unpack(t *testing.T, name string) string {
	t.Helper()
	packed, err := os.Open(filepath.Join("testdata", name+".db.gz"))
	must(t, err)
	defer packed.Close()
	reader, err := gzip.NewReader(packed)
	must(t, err)
	data, err := io.ReadAll(reader)
	must(t, err)
	path := filepath.Join(t.TempDir(), name+".db")
	must(t, os.WriteFile(path, data, 0o600))
	return path
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
