package bench

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/store"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

// TestLargeDay has a sidecar with its usual limit of 64Mi carry on a day of 1,000 controllers and 100,000 objects.
func TestLargeDay(t *testing.T) {
	dir := t.TempDir()
	recordProviderDay(t, dir)
	ns := lab.NewRestrictedNamespace(t)
	claimRecording(t, ns, dir)
	s := ns.Deploy(lab.Workload{Image: lab.OperatorImage(t, "puppet"), Memory: "128Mi", Args: []string{"--pprof-bind-address=127.0.0.1:8082"}},
		"--pvc", "recording", "--size", "512Mi")
	sidecarField := func(list, field string) string {
		return ns.Kubectl("get", "pod", s.Pod, "-o", fmt.Sprintf(`jsonpath={..%s[?(@.name=="profiler")].%s}`, list, field))
	}
	if limit := sidecarField("initContainers", "resources.limits.memory"); limit != "64Mi" {
		t.Fatalf("the sidecar's limit is %q", limit)
	}
	status := func() model.Status { return lab.MustGet[model.Status](s, "status") }
	cpu := func() time.Duration { return time.Duration(status().Cost.CPUSeconds * float64(time.Second)) }

	views := viewRoutes(providerObject(1))
	timeViews(t, s.URL, views, 500*time.Millisecond, cpu)

	var rows bytes.Buffer
	used := cpu()
	fetch(t, s.URL+"/api/v1/objects?clip=true&format=csv", &rows)
	used, recorded, count := cpu()-used, status(), bytes.Count(rows.Bytes(), []byte("\n"))-1
	hours := recorded.Recorded.To.Sub(recorded.Recorded.From).Hours()
	t.Logf("the recording has %s and %.1f hours; a CSV of %d rows took %.2f CPU-seconds", human.Bytes(recorded.Cost.RecordingBytes), hours, count, used.Seconds())
	if hours < 24 || count != providerObjects || used > 3*time.Second {
		t.Error("the targets are a day, 100,000 rows and 3 CPU-seconds")
	}

	used = cpu()
	peak := fourAtOnce(t, s, views)
	restarts := sidecarField("initContainerStatuses", "restartCount")
	t.Logf("everything, four at once: %.0f CPU-seconds; RSS was seen to reach %s; %s restarts", (cpu() - used).Seconds(), human.Bytes(peak), restarts)
	if restarts != "0" || !status().Started.Equal(recorded.Started) {
		t.Error("the sidecar was killed")
	}
}

// fourAtOnce requests everything, with light and heavy work mixed, and returns the most RSS that it saw meanwhile.
func fourAtOnce(t *testing.T, s *lab.Sidecar, views map[string][]string) (peak int64) {
	heavy := []string{
		"pprof/heap-4/diff/heap-3/flamegraph", "api/v1/objects?format=csv", "api/v1/report", "api/v1/recording",
		"api/v1/recording?anonymize=true", "api/v1/period", "api/v1/report?anonymize=true", "pprof/heap-4/flamegraph", "pprof/heap-4/top", "pprof/heap-4/peek",
		"pprof/heap-4/download", "api/v1/captures/heap-4/pprof", "api/v1/operator-metrics", "api/v1/usage", "api/v1/objects?limit=1000", "api/v1/signals", "metrics",
	}
	for _, list := range []string{"kinds", "tasks", "controllers", "processes", "caches", "queues"} {
		heavy = append(heavy, "api/v1/"+list+"?format=csv")
	}
	light := slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(views))...))))
	var clients sync.WaitGroup
	for client := range 2 {
		clients.Go(func() {
			for i := client; i < len(heavy); i += 2 {
				fetch(t, s.URL+"/"+heavy[i], io.Discard)
			}
		})
		clients.Go(func() {
			for i := client; i < len(light); i += 2 {
				fetch(t, s.URL+"/api/v1/"+light[i], io.Discard)
			}
		})
	}
	clients.Go(func() {
		if _, err := lab.Post(s.URL+"/api/v1/captures", "application/json", `{"profile": "heap"}`); err != nil {
			t.Error(err)
		}
	})
	done := make(chan struct{})
	go func() {
		clients.Wait()
		close(done)
	}()
	for {
		select {
		case <-done:
			return peak
		case <-time.After(200 * time.Millisecond):
			status, _ := lab.Get[model.Status](s, "status") // a failure shows in the other requests
			peak = max(peak, status.Cost.RSSBytes)
		}
	}
}

// claimRecording makes the claim "recording" on a directory of this machine, which is the lab's node.
func claimRecording(t *testing.T, ns *lab.Namespace, dir string) {
	must(t, os.Remove(filepath.Join(dir, "recording.lock")))
	file, err := os.Open(filepath.Join(dir, store.FileName))
	must(t, err)
	defer file.Close()
	must(t, os.Chmod(dir, 0o777))
	must(t, file.Chmod(0o666))
	// Pages that this process has cached would not count against the sidecar's limit.
	must(t, file.Sync())
	must(t, unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED))
	ns.AtEnd("delete", "persistentvolume", ns.Name, "--wait=false")
	ns.Apply(fmt.Sprintf(`
apiVersion: v1
kind: PersistentVolume
metadata: {name: %[1]s}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: %[2]q}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: recording}
spec: {volumeName: %[1]s, storageClassName: "", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
`, ns.Name, dir))
}
