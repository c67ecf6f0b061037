package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/operator-profiler/operator-profiler/internal/health"
	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

const (
	// settling takes the profiler past the operator's first minute, in which it looks harder, and its baseline capture.
	settling = 75 * time.Second
	window   = time.Minute
	// restingRSS, in MiB, includes about 31 of the program's own file, which the kernel can drop under a limit.
	restingRSS = 48
)

// watchPuppet runs an operator with everything switched on: pprof, metrics, logs, findings and the recording.
func watchPuppet(t *testing.T, acts ...string) *lab.Local {
	t.Helper()
	args := []string{"run", "--", lab.Operator(t, "puppet"), "--pprof-bind-address", lab.FreeAddr(t), "--metrics-bind-address", lab.FreeAddr(t)}
	for _, act := range acts {
		args = append(args, "--do", act)
	}
	return lab.StartProfiler(t, args...)
}

// scrape fetches a URL at an interval until the test ends.
func scrape(t *testing.T, url string, every time.Duration) {
	go func() {
		for tick := time.Tick(every); t.Context().Err() == nil; <-tick {
			_, _ = lab.Fetch(url) // a failure would show as a peer that costs nothing
		}
	}()
}

// watch starts the profiler as it is deployed: beside an operator, with its log, every default on, and Prometheus scraping it.
func watch(t *testing.T, operator *lab.Process, args ...string) *lab.Local {
	t.Helper()
	p := lab.StartProfiler(t, append([]string{"watch", "--pid", fmt.Sprint(operator.PID()), "--log-file", operator.Log}, args...)...)
	scrape(t, p.MetricsURL+"/metrics", 15*time.Second)
	return p
}

// requireAllSources fails if a profiler was cheap for want of something to read.
func requireAllSources(t *testing.T, p *lab.Local) {
	t.Helper()
	status := lab.MustGet[model.Status](p, "status")
	for _, name := range []string{model.AbilityLogs, model.AbilityMetrics, model.AbilityPprof, model.AbilityMemory, model.AbilityRecording} {
		if !health.Works(status.Abilities, name) {
			t.Errorf("%s does not work: %+v", name, status.Abilities)
		}
	}
	if len(lab.MustList[model.Cache](p, "caches")) == 0 {
		t.Error("no cache was read from the operator's memory")
	}
}

// millicores measures processes over one window.
func millicores(t *testing.T, processes ...*lab.Process) []float64 {
	used, began := make([]float64, len(processes)), time.Now()
	for i, p := range processes {
		used[i] = -lab.CPU(t, p.PID()).Seconds()
	}
	time.Sleep(window)
	for i, p := range processes {
		used[i] = 1000 * (used[i] + lab.CPU(t, p.PID()).Seconds()) / time.Since(began).Seconds()
	}
	return used
}

// TestIdleCost sets the profiler against process-exporter, on the same processes at the same time.
func TestIdleCost(t *testing.T) {
	perProcess := map[int]float64{}
	for _, size := range []struct {
		processes int
		target    float64
	}{{50, 15}, {500, 50}, {5000, 0}} {
		t.Run(fmt.Sprint(size.processes), func(t *testing.T) {
			p := watch(t, lab.StartManyKinds(t, 3, fmt.Sprint("--children=", size.processes-1)))
			lab.Await(p, "usage", lab.Patience, func(u model.Usage) bool { return u.Children == size.processes-1 })
			time.Sleep(settling)
			peerAddr := lab.FreeAddr(t)
			peer := lab.Start(t, exec.Command(lab.Tool(t, "prometheus-process-exporter"),
				"-web.listen-address", peerAddr, "-procnames", "manykinds,sleep", "-threads=false", "-gather-smaps=false"))
			lab.Eventually(t, lab.Patience, func() error {
				_, err := lab.Fetch("http://" + peerAddr + "/metrics")
				return err
			})
			scrape(t, "http://"+peerAddr+"/metrics", time.Second)

			used := millicores(t, p.Process, peer)
			cost, peerCost := used[0], used[1]
			rss, anonymous := lab.MiB(t, p.PID(), "VmRSS"), lab.MiB(t, p.PID(), "RssAnon")
			floor := float64(size.processes) * 1000 * statRead(t, p).Seconds()
			t.Logf("%d idle processes: %.2f millicores against the peer's %.1f, %.1f times less, and %.1f times the floor of %.2f; %.1f MiB RSS, %.1f anonymous",
				size.processes, cost, peerCost, peerCost/cost, cost/floor, floor, rss, anonymous)

			perProcess[size.processes] = cost / float64(size.processes)
			if size.target > 0 && (peerCost/cost < size.target || rss > restingRSS || anonymous > 14) {
				t.Errorf("the targets are %v times less, and %d MiB with 14 anonymous", size.target, restingRSS)
			}
			requireAllSources(t, p)
		})
	}
	if small, large := perProcess[500], perProcess[5000]; small > 0 && large > small {
		t.Errorf("ten times the processes cost %.1f times as much", 10*large/small)
	}
}

// statRead times the floor: one pread of the stat file of one of the idle processes, on a descriptor kept open.
func statRead(t *testing.T, p *lab.Local) time.Duration {
	processes := lab.MustList[attribute.Process](p, "processes")
	file, err := os.Open(fmt.Sprintf("/proc/%d/stat", processes[len(processes)/2].PID))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	const reads = 10000
	fd, buf, began := int(file.Fd()), make([]byte, 1024), lab.CPU(t, os.Getpid())
	for range reads {
		if _, err := unix.Pread(fd, buf, 0); err != nil {
			t.Fatal(err)
		}
	}
	return (lab.CPU(t, os.Getpid()) - began) / reads
}

// TestLogCost feeds JSON lines that each name a reconcile, and so take the longest path.
func TestLogCost(t *testing.T) {
	const rate, lines = 20000, 600000
	p := watchPuppet(t, fmt.Sprintf("flood -after 3s -count %d -rate %d", lines, rate))
	before, began := lab.CPU(t, p.PID()), time.Now()
	awaitFlood(t, p)
	used, took := lab.CPU(t, p.PID())-before, time.Since(began)-3*time.Second
	lab.Eventually(t, lab.Patience, func() error {
		if kinds := lab.MustList[model.KindTotal](p, "kinds"); len(kinds) != 1 || kinds[0].Runs != lines/100 {
			return fmt.Errorf("want %d runs, got %+v", lines/100, kinds)
		}
		return nil
	})
	drops := lab.MustGet[model.Status](p, "status").Drops
	t.Logf("%.0f lines per CPU-second; %.0f a second sustained, drops: %v; peak RSS %.1f MiB",
		lines/used.Seconds(), lines/took.Seconds(), drops, lab.MiB(t, p.PID(), "VmHWM"))
	if lines/used.Seconds() < 50000 || lines/took.Seconds() < 0.95*rate || len(drops) > 0 {
		t.Error("the targets are 50,000 per CPU-second, and 20,000 a second with none dropped")
	}
}

// awaitFlood reads only the end of the output, which is large.
func awaitFlood(t *testing.T, p *lab.Local) {
	lab.Eventually(t, 10*time.Minute, func() error {
		if tail, _ := exec.Command("tail", "-c", "20000", filepath.Clean(p.Log)).Output(); !strings.Contains(string(tail), `"flooded"`) {
			return fmt.Errorf("the flood goes on")
		}
		return nil
	})
}

// TestObjectCost reconciles 10,000 objects and then ten times as many. Each takes 100 s, so both are diagnosed as often.
func TestObjectCost(t *testing.T) {
	var perObject []float64
	for _, objects := range []int{10000, 100000} {
		t.Run(fmt.Sprint(objects), func(t *testing.T) {
			p := watchPuppet(t, fmt.Sprintf("flood -with pairs -count %d -rate %d", 2*objects, 2*objects/100))
			awaitFlood(t, p)
			used, anonymous := lab.CPU(t, p.PID()), lab.MiB(t, p.PID(), "RssAnon")
			perObject = append(perObject, used.Seconds()/float64(objects))
			lab.Eventually(t, lab.Patience, func() error {
				if kinds := lab.MustList[model.KindTotal](p, "kinds"); len(kinds) != 1 || kinds[0].Objects != objects {
					return fmt.Errorf("got %+v", kinds)
				}
				return nil
			})
			t.Logf("%d objects: %v of CPU each; %.1f MiB anonymous at the end, peak RSS %.1f MiB",
				objects, used/time.Duration(objects), anonymous, lab.MiB(t, p.PID(), "VmHWM"))
		})
	}
	if len(perObject) == 2 && perObject[1] > perObject[0] {
		t.Errorf("ten times the objects cost %.1f times as much", 10*perObject[1]/perObject[0])
	}
}

// TestCostBesideAnsible keeps the real ansible-operator busy in a pod, and compares the two containers' CPU.
func TestCostBesideAnsible(t *testing.T) {
	ns := lab.NewNamespace(t)
	w := ns.Ansible(nil)
	w.Args = []string{"--max-concurrent-reconciles=4", "--reconcile-period=1s"}
	s := ns.Deploy(w)
	for i := range 6 {
		ns.Apply(fmt.Sprintf("{apiVersion: demo.example.com/v1alpha1, kind: Light, metadata: {name: light-%d}}", i))
	}
	lab.Await(s, "reconciles", lab.Patience, func(r attribute.Reconcile) bool { return r.Result == attribute.ResultSuccess })
	before := lab.MustGet[model.Status](s, "status")
	time.Sleep(window)
	after := lab.MustGet[model.Status](s, "status")
	var operator float64
	for _, u := range lab.MustList[model.Usage](s, "usage?from="+before.Time.UTC().Format(time.RFC3339Nano)+"&to="+after.Time.UTC().Format(time.RFC3339Nano)) {
		operator += u.Container.CPUSeconds
	}
	ours := after.Cost.CPUSeconds - before.Cost.CPUSeconds
	t.Logf("the operator used %.1f s and the sidecar %.2f s, %.2f%% of it, in %s", operator, ours, 100*ours/operator, human.Bytes(after.Cost.RSSBytes))
	if ours > 0.02*operator {
		t.Error("the target is 2%")
	}
}
