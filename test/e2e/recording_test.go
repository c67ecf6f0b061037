package e2e

import (
	"bufio"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/store"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

func recordingCheck(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// TestRecordingSurvivesKills kills a writer that does nothing but commit, trim and
// checkpoint, so that most kills land in the middle of one. The benchmarks do the
// same to the whole profiler, and time what it loses.
func TestRecordingSurvivesKills(t *testing.T) {
	const variable = "RECORDING_TO_WRITE"
	if dir := os.Getenv(variable); dir != "" {
		recordingWriteForever(t, dir)
	}
	t.Parallel()
	dir := t.TempDir()
	for kill := range 100 {
		cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(cmd.Environ(), variable+"="+dir)
		out, err := cmd.StdoutPipe()
		recordingCheck(t, err)
		recordingCheck(t, cmd.Start())
		lines, committed := bufio.NewScanner(out), ""
		for n := 0; lines.Scan(); n++ {
			if committed = lines.Text(); n == 0 {
				time.AfterFunc(rand.N(50*time.Millisecond), func() { _ = cmd.Process.Kill() })
			}
		}
		if err := cmd.Wait(); cmd.ProcessState.Exited() {
			t.Fatalf("kill %d: the writer ended by itself: %v: %s", kill, err, committed)
		}

		// Every other time, the next writer is the first to meet what the kill left.
		if kill%2 == 0 {
			continue
		}
		r, err := store.Open(filepath.Join(dir, store.FileName))
		recordingCheck(t, err)
		_, err = r.Reconcile(t.Context(), committed)
		recordingCheck(t, err)
		recordingCheck(t, r.Close())
		db, err := sql.Open("sqlite", "file:"+filepath.Join(dir, store.FileName)+"?mode=ro&readonly_shm=1")
		recordingCheck(t, err)
		var verdict string
		recordingCheck(t, db.QueryRow("PRAGMA integrity_check").Scan(&verdict))
		if recordingCheck(t, db.Close()); verdict != "ok" {
			t.Fatalf("kill %d: %s", kill, verdict)
		}
	}
	if aside, _ := filepath.Glob(filepath.Join(dir, "*damaged*")); len(aside) > 0 {
		t.Errorf("a writer found the recording damaged: %v", aside)
	}
}

// recordingWriteForever prints the ID of each reconcile once it is committed.
func recordingWriteForever(t *testing.T, dir string) {
	w, err := store.NewWriter(store.Options{Dir: dir, MaxSize: 4 << 20})
	recordingCheck(t, err)
	status, err := w.Recording().Status(t.Context())
	recordingCheck(t, err)
	now := status.Recorded.To
	if now.IsZero() {
		now = time.Now()
	}
	for {
		now = now.Add(10 * time.Second)
		id := strconv.FormatInt(now.Unix(), 10)
		w.Observe(model.Batch{
			Usage:      &model.Usage{Usage: attribute.Usage{Time: now, Seconds: 10}},
			Reconciles: []attribute.Reconcile{{ID: id, Start: now, End: now, ReconcileID: strings.Repeat("x", 5000)}},
		})
		recordingCheck(t, w.Flush(t.Context()))
		_, err := fmt.Println(id)
		recordingCheck(t, err)
	}
}

// A recordingVolume is a profiler whose data folder is a small tmpfs, in a mount namespace of its own.
type recordingVolume struct {
	*lab.Process
	t       *testing.T
	api     string
	metrics string
	dir     string
}

func recordingOnTmpfs(t *testing.T, size string) *recordingVolume {
	v := &recordingVolume{t: t, api: lab.FreeAddr(t), metrics: lab.FreeAddr(t), dir: t.TempDir()}
	v.Process = lab.Start(t, exec.Command("unshare", "--mount", "--propagation=private",
		"sh", "-ec", `mount -t tmpfs -o size="$1" tmpfs "$2"; shift 2; exec "$@"`, "sh", size, v.dir,
		lab.Profiler(t), "run", "--listen", v.api, "--metrics-listen", v.metrics, "--data-dir", v.dir, "--max-size", "8Mi", "--",
		lab.Operator(t, "puppet"), "--do", "reconcile -kind Cache -name web -every 200ms"))
	return v
}

// path is a file of the data folder, as seen from outside.
func (v *recordingVolume) path(name string) string {
	return filepath.Join(fmt.Sprintf("/proc/%d/root", v.PID()), v.dir, name)
}

func TestRecordingOnAFullDisk(t *testing.T) {
	t.Parallel()
	v := recordingOnTmpfs(t, "12m")
	s := lab.At(t, "http://"+v.api)
	newer := func() attribute.Reconcile {
		since := time.Now()
		return lab.Await(s, "reconciles", lab.Patience, func(r attribute.Reconcile) bool { return r.Start.After(since) })
	}
	before := newer()

	if err := os.WriteFile(v.path("filler"), make([]byte, 12<<20), 0o600); err == nil {
		t.Fatal("the disk did not fill up")
	}
	recordingAwaitAbility(t, s, false, "no space left on device")
	during := newer()
	metrics, err := lab.Fetch("http://" + v.metrics + "/metrics")
	if !strings.Contains(string(metrics), `{ability="recording"} 0`) || !strings.Contains(v.Output(), "no space left on device") {
		t.Errorf("the metrics or the log do not tell of it: %v", err)
	}
	_, err = lab.Fetch(s.URL + "/api/v1/recording")
	recordingCheck(t, err)

	recordingCheck(t, os.Remove(v.path("filler")))
	recordingAwaitAbility(t, s, true, store.FileName)
	for _, r := range []attribute.Reconcile{before, during, newer()} {
		if _, err := lab.Get[attribute.Reconcile](s, "reconciles/"+r.ID); err != nil {
			t.Errorf("the reconcile of %v is lost: %v", r.Start, err)
		}
	}
	usage := lab.MustList[model.Usage](s, "usage")
	for i := 1; i < len(usage); i++ {
		if gap := usage[i-1].Time.Sub(usage[i].Time).Seconds() - usage[i-1].Seconds; gap > 0.5 {
			t.Errorf("usage has a gap of %.1f s after %v", gap, usage[i].Time)
		}
	}
}

func recordingAwaitAbility(t *testing.T, s *lab.Sidecar, working bool, words string) {
	t.Helper()
	lab.Eventually(t, lab.Patience, func() error {
		status, err := lab.Get[model.Status](s, "status")
		if err == nil && !slices.ContainsFunc(status.Abilities, func(a model.Ability) bool {
			return a.Name == model.AbilityRecording && a.Working == working && strings.Contains(a.Why, words)
		}) {
			err = fmt.Errorf("want the recording working = %v with %q: %+v", working, words, status.Abilities)
		}
		return err
	})
}

// A read-only folder is fatal to the command outside a pod, so this drives the writer itself.
func TestRecordingOnAReadOnlyDisk(t *testing.T) {
	const variable = "RECORDING_TO_MOUNT"
	dir := os.Getenv(variable)
	if dir == "" {
		t.Parallel()
		cmd := exec.Command("unshare", "--mount", "--propagation=private", os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(cmd.Environ(), variable+"="+t.TempDir(), "RECORDING_PROFILER="+lab.Profiler(t))
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return
	}
	mount := func(args ...string) { recordingCheck(t, exec.Command("mount", append(args, dir)...).Run()) }
	write := func(w *store.Writer, id string) {
		w.Observe(model.Batch{Reconciles: []attribute.Reconcile{{ID: id, Start: time.Now()}}})
		recordingCheck(t, w.Flush(t.Context()))
	}
	mount("-t", "tmpfs", "tmpfs")
	w, err := store.NewWriter(store.Options{Dir: dir})
	recordingCheck(t, err)
	write(w, "before")
	recordingCheck(t, w.Close())

	mount("-o", "remount,ro")
	saved, err := exec.Command(os.Getenv("RECORDING_PROFILER"), "save", filepath.Join(dir, store.FileName)).Output()
	if err != nil || !strings.Contains(string(saved), "before") {
		t.Errorf("reading from read-only media: %v", err)
	}
	var ability model.Ability
	w, err = store.NewWriter(store.Options{Dir: dir, Emit: func(b model.Batch) {
		if n := len(b.Abilities); n > 0 {
			ability = b.Abilities[n-1]
		}
	}})
	if err == nil || ability.Working || !strings.Contains(ability.Why, "read-only file system") {
		t.Fatalf("got %v and %+v, want the cause", err, ability)
	}
	write(w, "during")

	mount("-o", "remount,rw")
	lab.Eventually(t, lab.Patience, func() error {
		if write(w, "after"); !ability.Working {
			return fmt.Errorf("still %+v", ability)
		}
		return nil
	})
	recordingCheck(t, w.Close())
	r, err := store.Open(filepath.Join(dir, store.FileName))
	recordingCheck(t, err)
	defer r.Close()
	if page, err := r.Reconciles(t.Context(), model.Query{}); err != nil || len(page.Items) != 3 {
		t.Errorf("the disk has %+v, want all three: %v", page.Items, err)
	}
}

func TestRecordingSavedThroughKubectlExec(t *testing.T) {
	t.Parallel()
	ns := lab.NewRestrictedNamespace(t)
	s := ns.Deploy(lab.Workload{Image: lab.OperatorImage(t, "puppet"), Args: []string{"--do", "reconcile -kind Cache -name payroll -every 2s"}})
	seen := lab.Await(s, "reconciles", lab.Patience, func(r attribute.Reconcile) bool { return r.Name != "" })

	for name, args := range map[string][]string{
		"plain":      nil,
		"anonymized": {"--anonymize"},
		// Nothing in the pod listens on this port, which is how a dead dashboard looks.
		"from the folder": {"--anonymize", "--url", "127.0.0.1:7072", "--data-dir", "/data"},
	} {
		data := ns.Kubectl(append([]string{"exec", s.Pod, "-c", "profiler", "--", "/profiler", "save"}, args...)...)
		if named := strings.Contains(data, "payroll") || strings.Contains(data, ns.Name); named != (args == nil) {
			t.Errorf("%s: holds real names: %v", name, named)
		}
		path, addr := filepath.Join(t.TempDir(), "saved.db"), lab.FreeAddr(t)
		recordingCheck(t, os.WriteFile(path, []byte(data), 0o400))
		view := lab.Start(t, exec.Command(lab.Profiler(t), "view", path, "--listen", addr))
		if got := lab.MustGet[attribute.Reconcile](lab.At(t, "http://"+addr), "reconciles/"+seen.ID); got.Kind != "Cache" {
			t.Errorf("%s: view shows %+v", name, got)
		}
		if view.Stop(); !view.Cmd.ProcessState.Success() {
			t.Errorf("%s: view ended with %v", name, view.Cmd.ProcessState)
		}
	}
}
