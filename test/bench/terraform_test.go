package bench

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

// TestTerraformAttribution sets what is attributed for four concurrent objects against wait4's figure for each command.
func TestTerraformAttribution(t *testing.T) {
	const target = 0.97
	for _, setup := range []struct {
		name  string
		flags []string
	}{
		{"debug", []string{"--debug"}},
		{"default", nil},
		// Commands that start no plugin are the shortest.
		{"shared-provider", []string{"--debug", lab.SharedProviderFlag(t)}},
	} {
		t.Run(setup.name, func(t *testing.T) {
			u := lab.StartUpjetlike(t, append(setup.flags,
				"--objects=4", "--max-reconcile-rate=4", "--start-delay=1m", "--poll=1s", "--rounds=5", "--async=false")...)
			// Each object has init, refresh and apply, and then refresh and plan four times.
			commands := awaitTofu(t, u, 4*(3+4*2))

			// Without debug lines the object is known by its UID.
			object := func(uid, name string) string { return uid + " " + name }
			if !slices.Contains(setup.flags, "--debug") {
				object = func(uid, _ string) string { return uid }
			}
			byObject, byPhase := tofuBalance{}, tofuBalance{}
			var total float64
			var lengths []time.Duration
			for _, c := range commands {
				byObject[object(c.UID, c.Name)] -= c.CPUSeconds
				byPhase[c.UID+c.Phase] -= c.CPUSeconds
				total, lengths = total+c.CPUSeconds, append(lengths, c.End.Sub(c.Start))
			}
			reconciles, err := u.Reconciles()
			if err != nil {
				t.Fatal(err)
			}
			for _, r := range reconciles {
				byObject[object(r.UID, r.Name)] += r.CPUSeconds
				for _, task := range r.Tasks {
					byPhase[r.UID+task.Name] += task.CPUSeconds
				}
			}

			slices.Sort(lengths)
			accuracy := 1 - byObject.misattributed()/total
			t.Logf("%.1f%% of %.1f CPU-seconds to the right object, %.1f%% to the right object and phase; %d commands of median length %v",
				100*accuracy, total, 100*(1-byPhase.misattributed()/total), len(commands), lengths[len(lengths)/2].Round(time.Millisecond))
			if accuracy < target {
				t.Errorf("the target is %.0f%%; attributed less true, by object: %v", 100*target, byObject)
			}
		})
	}
}

// A tofuBalance holds attributed less true CPU-seconds.
type tofuBalance map[string]float64

func (b tofuBalance) misattributed() (sum float64) {
	for _, difference := range b {
		sum += math.Abs(difference)
	}
	return sum
}

// awaitTofu waits until the commands have ended, and the recording has caught up with them.
func awaitTofu(t *testing.T, u *lab.Upjetlike, want int) (commands []lab.TofuCommand) {
	t.Helper()
	lab.Eventually(t, time.Minute+lab.Patience, func() error {
		if commands = u.Commands(t); len(commands) < want {
			return fmt.Errorf("%d of %d commands have ended", len(commands), want)
		}
		return nil
	})
	caughtUp := commands[want-1].End.Add(5 * time.Second)
	lab.Await(u, "usage", lab.Patience, func(usage model.Usage) bool { return usage.Time.After(caughtUp) })
	return commands
}
