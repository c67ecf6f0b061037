// Package inspect tests the reading of caches and queues against real releases of controller-runtime.
package inspect

import (
	"bytes"
	"errors"
	"flag"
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

var older = flag.Bool("older", false, "build with older releases of controller-runtime, which takes minutes")

const source = "../operators/scripted"

func goCommand(t *testing.T, dir string, args ...string) {
	t.Helper()
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, out)
	}
}

// build gives the operator stripped, with the module's own release of controller-runtime if none is named.
func build(t *testing.T, release string) string {
	t.Helper()
	dir, mode, program := source, "readonly", filepath.Join(t.TempDir(), "scripted")
	if release != "" {
		dir, mode = t.TempDir(), "mod"
		if err := os.CopyFS(dir, os.DirFS(source)); err != nil {
			t.Fatal(err)
		}
		goCommand(t, dir, "mod", "init", "example.com/scripted")
		goCommand(t, dir, "get", "sigs.k8s.io/controller-runtime@"+release)
	}
	goCommand(t, dir, "build", "-mod="+mode, "-ldflags=-s -w", "-o", program)
	return program
}

func TestReleases(t *testing.T) {
	// 0.12 has the queue from before generics, and 0.21 the first form of the priority queue.
	releases := []string{""}
	if *older {
		releases = []string{"v0.12.3", "v0.21.0"}
	}
	for _, release := range releases {
		t.Run(release, func(t *testing.T) {
			program := build(t, release)
			for _, queue := range []string{"-priority-queue=false", "-priority-queue=true"} {
				t.Run(queue, func(t *testing.T) {
					t.Parallel()
					testOperator(t, program, queue)
				})
			}
		})
	}
}

func testOperator(t *testing.T, program, queue string) {
	script := lab.Script{
		ConfigMaps: 600, ConfigMapBytes: 20 << 10, Secrets: 9, Gate: make(chan struct{}), List: queue == "-priority-queue=false",
		Widgets: map[string]lab.Widget{
			"stuck": {Do: "hang"}, "calling": {Do: "call"}, "failing": {Do: "fail"}, "reading": {Do: "cache"},
			"hot": {Spin: 200 * time.Microsecond, Again: 10 * time.Millisecond}, "hourly": {Again: time.Hour},
		},
	}
	operator := script.Start(t, program, "-workers=4", queue)
	p := lab.StartProfiler(t, "watch", "--pid", fmt.Sprint(operator.PID()))
	lab.Await(p, "caches", lab.Patience, func(c model.Cache) bool { return c.Kind == "ConfigMap" && c.Filling })
	before := operator.Heap()
	script.Gate <- struct{}{}
	lab.Await(p, "caches", lab.Patience, func(c model.Cache) bool { return c.Kind == "ConfigMap" && c.Filling && c.Bytes > 8<<20 })
	close(script.Gate)

	maps := lab.Await(p, "caches", lab.Patience, func(c model.Cache) bool {
		return c.Type == "v1.ConfigMap" && c.Count == 600 && c.Unhandled && !c.Estimated
	})
	added := operator.Heap() - before
	t.Logf("the ConfigMaps take %d bytes, and added %d to the heap", maps.Bytes, added)
	if ratio := float64(maps.Bytes) / float64(added); ratio < 0.85 || ratio > 1.15 {
		t.Error("the target is 15%")
	}
	var caches []string
	for _, c := range lab.MustList[model.Cache](p, "caches")[1:] {
		caches = append(caches, fmt.Sprint(c.Type, " ", c.Kind, ".", c.Group, " ", c.Count, " ", c.Unhandled))
	}
	if slices.Sort(caches); !slices.Equal(caches, []string{"main.Widget Widget.example.com 6 false", "v1.PartialObjectMetadata Secret. 9 false"}) {
		t.Errorf("the other caches are %q", caches)
	}

	lab.Eventually(t, lab.Patience, func() error { return checkQueue(lab.MustList[model.Queue](p, "queues")) })
	lab.Eventually(t, lab.Patience, func() error { return checkWork(lab.MustGet[model.Work](p, "work")) })

	outputs := map[string][]byte{"the log": []byte(p.Output())}
	outputs["the metrics"], _ = lab.Fetch(p.MetricsURL + "/metrics")
	p.Stop()
	files, _ := filepath.Glob(filepath.Join(p.DataDir, "*"))
	for _, file := range files {
		outputs[file], _ = os.ReadFile(file)
	}
	for name, data := range outputs {
		if bytes.Contains(data, []byte(lab.Planted)) {
			t.Errorf("the secret is in %s", name)
		}
	}
	if len(files) == 0 || len(outputs["the metrics"]) == 0 {
		t.Error("there was no recording or no metrics to search")
	}
}

func checkQueue(queues []model.Queue) error {
	if len(queues) != 1 {
		return fmt.Errorf("the queues are %+v", queues)
	}
	q := queues[0]
	if q.Controller != "gears" || q.Kind != "Widget" || q.Group != "example.com" || q.Workers != 4 || q.Depth > 2 || q.Delayed < 2 || q.Delayed > 3 ||
		len(q.Failing) != 1 || q.Failing[0].Name != "failing" || q.Failing[0].Failures < 5 {
		return fmt.Errorf("the queue is %+v", q)
	}
	var errs []error
	for name, want := range map[string]string{"stuck": "channel in main.hang", "calling": "API server in main.(*reconciler).Reconcile"} {
		i := slices.IndexFunc(q.InWork, func(o model.QueuedObject) bool { return o.Namespace == "shop" && o.Name == name && o.Worker != nil })
		if i < 0 {
			errs = append(errs, fmt.Errorf("%s has no worker: %+v", name, q.InWork))
		} else if w := q.InWork[i].Worker; w.WaitsFor+" in "+w.Caller != want {
			errs = append(errs, fmt.Errorf("the worker of %s is %+v", name, w))
		}
	}
	return errors.Join(errs...)
}

func checkWork(work model.Work) error {
	for _, c := range work.Controllers {
		looping := slices.ContainsFunc(c.Work, func(w model.ObjectWork) bool { return w.Name == "hot" && w.Runs > 100 })
		calling := slices.ContainsFunc(c.Waits, func(w model.WorkerWait) bool {
			return w.WaitsFor == model.WaitAPIServer && strings.HasPrefix(w.Caller, "main.")
		})
		if looping && calling {
			return nil
		}
	}
	return fmt.Errorf("the work is %+v", work)
}
