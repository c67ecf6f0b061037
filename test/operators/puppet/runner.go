package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"time"
)

// runs starts stand-ins for ansible-runner, whose children are too brief for a poller, and logs what wait4 says of each.
func init() {
	acts["runs"] = func(flags *flag.FlagSet) func() {
		workers := flags.Int("workers", 4, "how many at once")
		each := flags.Int("each", 10, "runs for each worker")
		return func() {
			// The runner is this program under that name.
			self, err := os.Executable()
			check(err)
			var all sync.WaitGroup
			for worker := range *workers {
				all.Go(func() {
					for n := range *each {
						job := strconv.Itoa(1000*(worker+1) + n)
						dir := filepath.Join("/tmp/ansible-operator/runner/puppet.example.com/v1/Widget/default", fmt.Sprint("widget-", worker))
						runner := exec.Command(self, "run", dir, "-i", job)
						runner.Args[0] = "ansible-runner"
						check(runner.Run())
						used := runner.ProcessState.UserTime() + runner.ProcessState.SystemTime()
						logLine("info", "wait4", "run", job, "cpu", used.Seconds())
					}
				})
			}
			all.Wait()
			logLine("info", "ran")
		}
	}
	if os.Args[0] == "ansible-runner" {
		job, _ := strconv.ParseUint(os.Args[len(os.Args)-1], 10, 64)
		random := rand.New(rand.NewPCG(job, 0))
		for range 10 + random.IntN(20) {
			life := time.Duration(10+random.IntN(71)) * time.Millisecond
			check(runChild("module", []string{"spin", "-for", life.String()}))
		}
		os.Exit(0)
	}
	acts["spin"] = func(flags *flag.FlagSet) func() {
		life := flags.Duration("for", 0, "keep busy for this long by the clock")
		return func() {
			for end := time.Now().Add(*life); time.Now().Before(end); {
				continue
			}
		}
	}
}
