package bench

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

var oomKills = flag.Int("kills", 20, "OOM kills in each case of TestOOMRace and TestOOMNamesTheCache")

// TestOOMRace measures the heap profile that is left when an operator fills
// 128Mi. Each kill is a new pod's first, so no earlier crash has warned the sidecar.
func TestOOMRace(t *testing.T) {
	const (
		enough = 64 << 20
		// stagger keeps one pod's start from competing with another's last second.
		stagger = 5 * time.Second
	)
	lab.SidecarImage(t)
	image := lab.OperatorImage(t, "puppet")
	for _, rate := range []int{100, 300} {
		for _, steady := range []time.Duration{0, time.Minute} {
			t.Run(fmt.Sprintf("%dMiBps-after-%.0fs", rate, steady.Seconds()), func(t *testing.T) {
				sizes, rates := make([]int64, *oomKills), make([]float64, *oomKills)
				var pods sync.WaitGroup
				for i := range sizes {
					deployed, next := context.WithCancel(t.Context())
					pods.Go(func() {
						defer next()
						t.Run(fmt.Sprint(i), func(t *testing.T) {
							ns := lab.NewNamespace(t)
							s := ns.Deploy(lab.Workload{Image: image, Memory: "128Mi", Args: []string{
								"--pprof-bind-address=127.0.0.1:8082", "--do", fmt.Sprintf("grow -rate %d -after %s -report 96", rate, steady),
							}})
							next()
							sizes[i], rates[i] = largestHeapProfile(s, firstOOMKill(t, s)), attainedRate(t, ns, s)
							t.Logf("%s at %.0f MiB/s", human.Bytes(sizes[i]), rates[i])
						})
					})
					time.Sleep(stagger)
					<-deployed.Done() // which on an emulated node takes longer
				}
				pods.Wait()

				slices.Sort(sizes)
				slices.Sort(rates)
				missed, _ := slices.BinarySearch(sizes, enough)
				t.Logf("%d MiB/s (attained: median %.0f, least %.0f) after %s of steady state: a heap profile of at least 64 MiB in %d of %d kills (smallest %s, median %s)",
					rate, rates[len(rates)/2], rates[0], steady, len(sizes)-missed, len(sizes), human.Bytes(sizes[0]), human.Bytes(sizes[len(sizes)/2]))
				if rate == 100 && 20*missed > len(sizes) {
					t.Error("the target is 19 of 20")
				}
			})
		}
	}
}

func largestHeapProfile(s *lab.Sidecar, incident model.Incident) (bytes int64) {
	for _, id := range incident.Captures {
		if c := lab.MustGet[model.Capture](s, "captures/"+id); c.Profile == model.ProfileHeap {
			bytes = max(bytes, c.Total)
		}
	}
	return bytes
}

// attainedRate is how fast the operator says that it grew, which on a slow node is less than it was asked to.
func attainedRate(t *testing.T, ns *lab.Namespace, s *lab.Sidecar) float64 {
	var report struct{ Rate float64 }
	lab.Eventually(t, lab.Patience, func() error {
		log, _ := ns.Try("logs", s.Pod, "-c", "manager", "--previous") // there is none until the restart
		return json.Unmarshal([]byte(log), &report)
	})
	return report.Rate
}

func firstOOMKill(t *testing.T, s *lab.Sidecar) (first model.Incident) {
	lab.Eventually(t, lab.Patience, func() error {
		incidents, err := lab.List[model.Incident](s, "incidents")
		if err != nil || len(incidents) == 0 {
			return errors.Join(err, errors.New("no incident"))
		}
		if slices.ContainsFunc(incidents, func(i model.Incident) bool { return i.Reason == model.ReasonChildOOMKilled }) {
			t.Fatalf("the operator has no child, and the incidents are %+v", incidents)
		}
		// The exit code comes last, after any profile that was under way.
		if first = incidents[len(incidents)-1]; first.ExitCode == nil || first.Reason != model.ReasonOOMKilled {
			return fmt.Errorf("the first incident is %q", first.Summary)
		}
		return nil
	})
	return first
}
