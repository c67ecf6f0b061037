package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

// buildWithoutS3 builds the profiler with a stub in place of the S3 client.
func buildWithoutS3(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	stub, overlay, binary := filepath.Join(dir, "stub.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "profiler")
	must(t, os.WriteFile(stub, []byte("package bucket\nfunc Connect(string) (Store, error) { return nil, nil }\n"), 0o600))
	replaced, err := json.Marshal(map[string]any{"Replace": map[string]string{
		lab.Path("internal/bucket/s3.go"): stub, lab.Path("internal/bucket/s3_credentials.go"): "", lab.Path("internal/bucket/s3_errors.go"): "",
	}})
	must(t, err)
	must(t, os.WriteFile(overlay, replaced, 0o600))
	if out, err := exec.Command("go", "build", "-C", lab.Path("cmd/profiler"), "-overlay", overlay, "-o", binary).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if modules, err := exec.Command("go", "version", "-m", binary).Output(); err != nil || strings.Contains(string(modules), "minio") {
		t.Fatalf("the stub leaves the client in (%v)", err)
	}
	return binary
}

// TestUnusedBucketCost runs several of each build side by side, since one process's memory varies with its collections.
func TestUnusedBucketCost(t *testing.T) {
	const copies = 5
	var pids [2][]int
	for i, binary := range []string{buildWithoutS3(t), lab.Profiler(t)} {
		for range copies {
			pids[i] = append(pids[i], lab.Start(t, exec.Command(binary, "run", "--listen", lab.FreeAddr(t), "--metrics-listen", lab.FreeAddr(t),
				"--data-dir", t.TempDir(), "--", lab.Operator(t, "puppet"), "--do=reconcile -every 1s -- sleep -for 10ms")).PID())
		}
	}
	time.Sleep(settling)
	var medians [2]float64
	for i := range pids {
		var anonymous []float64
		for _, pid := range pids[i] {
			anonymous = append(anonymous, lab.MiB(t, pid, "RssAnon"))
		}
		slices.Sort(anonymous)
		medians[i] = anonymous[copies/2]
		t.Logf("anonymous MiB: %.2f", anonymous)
	}
	t.Logf("unused, the S3 client adds %.2f MiB anonymous to %.2f", medians[1]-medians[0], medians[0])
	if medians[1]-medians[0] > 1 {
		t.Error("the target is 1 MiB")
	}
}

// TestBucketCost uploads the history of a busy operator, which is also scraped, into an outage and out of it.
func TestBucketCost(t *testing.T) {
	// RSS leaves room in 64Mi for twice a full backlog. Most of it is code, which the kernel can reclaim.
	const maxRSS, maxAnonymous = 56, 32
	var anonymous float64
	s3 := lab.StartS3(t, "127.0.0.1")
	watch := func(flags ...string) *lab.Local {
		return lab.StartProfilerEnv(t, s3.Env(), slices.Concat([]string{"run"}, flags, []string{
			"--", lab.Operator(t, "puppet"), "--do=reconcile -objects 1000 -every 20ms", "--do=grow -rate 5 -to 200",
		})...)
	}
	plain, p := watch(), watch("--upload-url", "s3://"+lab.S3Bucket, "--serve-pprof")
	scrape(t, p.MetricsURL+"/debug/pprof/allocs", 10*time.Second)
	scrape(t, p.MetricsURL+"/debug/pprof/goroutine", 10*time.Second)
	awaitCheck := func(working bool) {
		lab.Eventually(t, lab.Patience, func() error {
			anonymous = max(anonymous, lab.MiB(t, p.PID(), "RssAnon"))
			checks := lab.MustGet[model.Status](p, "status").Abilities
			if i := slices.IndexFunc(checks, func(a model.Ability) bool { return a.Name == model.AbilityUpload }); i < 0 || checks[i].Working != working {
				return fmt.Errorf("want the upload check to be %t, in %+v", working, checks)
			}
			return nil
		})
	}
	began := time.Now()
	awaitCheck(true)
	s3.Kill()
	awaitCheck(false)
	time.Sleep(time.Until(began.Add(window)))
	s3.Start()
	awaitCheck(true)

	seconds, rss := time.Since(began).Seconds(), lab.MiB(t, p.PID(), "VmHWM")
	t.Logf("uploading and scraped: %.1f MiB RSS at the peak, %.1f anonymous, and %.1f millicores; without either, %.1f MiB RSS and %.1f millicores",
		rss, anonymous, 1000*lab.CPU(t, p.PID()).Seconds()/seconds, lab.MiB(t, plain.PID(), "VmHWM"), 1000*lab.CPU(t, plain.PID()).Seconds()/seconds)
	if rss > maxRSS || anonymous > maxAnonymous {
		t.Errorf("the targets are %d MiB, with %d anonymous", maxRSS, maxAnonymous)
	}
}
