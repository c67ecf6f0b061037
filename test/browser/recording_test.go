package browser

import (
	"compress/gzip"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/store"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

// The recordings in testdata, which its README describes.
const (
	ansibleTasks   = "ansible-tasks"
	turboOOM       = "turbo-oom"
	configMapCache = "configmap-cache"
)

// view serves a recording in testdata, and gives the dashboard's address.
func view(t *testing.T, name string) string {
	t.Helper()
	return viewFile(t, unpack(t, name))
}

func viewFile(t *testing.T, path string, flags ...string) string {
	t.Helper()
	addr := lab.FreeAddr(t)
	lab.Start(t, exec.Command(lab.Profiler(t), append([]string{"view", "--listen", addr, path}, flags...)...))
	lab.Eventually(t, lab.Patience, func() error {
		conn, err := net.Dial("tcp", addr)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	return "http://" + addr + "/"
}

// at is a time in a recording that a test makes up.
func at(second int) time.Time { return time.Date(2026, 3, 1, 12, 0, second, 0, time.UTC) }

// record makes up a recording of an idle operator, for faults that would take too long to produce. Each second has
// a sample, and whatever add puts into its batch.
func record(t *testing.T, seconds int, add func(second int, b *model.Batch)) string {
	t.Helper()
	dir := t.TempDir()
	w, err := store.NewWriter(store.Options{Dir: dir, Emit: func(b model.Batch) {
		if len(b.Drops) > 0 {
			t.Errorf("the recording dropped %v", b.Drops)
		}
	}})
	must(t, err)
	w.Observe(model.Batch{Status: &model.Status{Time: at(0), Started: at(0), Operator: model.Operator{PID: 7, Tool: "manager", Started: at(0)}}})
	for second := 1; second <= seconds; second++ {
		b := model.Batch{Usage: &model.Usage{Usage: attribute.Usage{
			Time: at(second), Seconds: 1,
			CPUSeconds: attribute.Accounts[float64]{Operator: 0.01}, MemoryBytes: attribute.Accounts[int64]{Operator: 30 << 20},
		}}}
		add(second, &b)
		if w.Observe(b); second%30 == 0 {
			must(t, w.Flush(t.Context()))
		}
	}
	must(t, w.Close())
	return filepath.Join(dir, "recording.db")
}

// reconciled is a reconcile of 50 ms that is known from the log.
func reconciled(object attribute.Object, start time.Time, result attribute.Result) attribute.Reconcile {
	return attribute.Reconcile{
		ID: fmt.Sprint(object.Group, object.Kind, object.Name, start.UnixMilli()), Object: object,
		Start: start, End: start.Add(50 * time.Millisecond), Result: result, Evidence: attribute.EvidenceNone, Settled: true,
	}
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
