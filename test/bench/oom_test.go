package bench

import (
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
		for _, calm := range []time.Duration{0, time.Minute} {
			t.Run(fmt.Sprintf("%dMiBps-after-%.0fs", rate, calm.Seconds()), func(t *testing.T) {
				sizes := make([]int64, *oomKills)
				var pods sync.WaitGroup
				for i := range sizes {
					pods.Go(func() {
						time.Sleep(time.Duration(i) * stagger)
						t.Run(fmt.Sprint(i), func(t *testing.T) {
							sizes[i] = oomLargestProfile(t, image, fmt.Sprintf("grow -rate %d -after %s", rate, calm))
						})
					})
				}
				pods.Wait()

				slices.Sort(sizes)
				missed, _ := slices.BinarySearch(sizes, enough)
				t.Logf("%d MiB/s after %s of calm: a heap profile of at least 64 MiB in %d of %d kills (smallest %s, median %s)",
					rate, calm, len(sizes)-missed, len(sizes), human.Bytes(sizes[0]), human.Bytes(sizes[len(sizes)/2]))
				if rate == 100 && 20*missed > len(sizes) {
					t.Error("the target is 19 of 20")
				}
			})
		}
	}
}

// oomLargestProfile runs a pod until its first OOM kill, and gives the bytes in that incident's largest heap profile.
func oomLargestProfile(t *testing.T, image, act string) (largest int64) {
	s := lab.NewNamespace(t).Deploy(lab.Workload{
		Image: image, Memory: "128Mi", Args: []string{"--pprof-bind-address=127.0.0.1:8082", "--do", act},
	})
	for _, id := range firstOOMKill(t, s).Captures {
		if c := lab.MustGet[model.Capture](s, "captures/"+id); c.Profile == model.ProfileHeap {
			largest = max(largest, c.Total)
		}
	}
	return largest
}

func firstOOMKill(t *testing.T, s *lab.Sidecar) (first model.Incident) {
	lab.Eventually(t, lab.Patience, func() error {
		incidents, err := lab.List[model.Incident](s, "incidents")
		if err != nil || len(incidents) == 0 {
			return errors.Join(err, errors.New("no incident"))
		}
		// The exit code comes last, after any profile that was under way.
		if first = incidents[len(incidents)-1]; first.ExitCode == nil || first.Reason != model.ReasonOOMKilled {
			return fmt.Errorf("the first incident is %q", first.Summary)
		}
		return nil
	})
	return first
}
