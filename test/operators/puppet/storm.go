package main

import (
	"flag"
	"os/exec"
	"sync"
)

// storm starts many small processes: a few at a time that end at once, or all at once that sleep.
func init() {
	acts["storm"] = func(flags *flag.FlagSet) func() {
		count := flags.Int("count", 1000, "how many")
		sleep := flags.String("sleep", "", "seconds that each sleeps")
		return func() {
			var children sync.WaitGroup
			if *sleep == "" {
				const atOnce = 4
				for range atOnce {
					children.Go(func() {
						for range *count / atOnce {
							check(exec.Command("true").Run())
						}
					})
				}
				children.Wait()
				logLine("info", "stormed")
				return
			}
			sleepers := make([]*exec.Cmd, *count)
			for i := range sleepers {
				sleepers[i] = exec.Command("sleep", *sleep)
				check(sleepers[i].Start())
			}
			for _, sleeper := range sleepers {
				_ = sleeper.Wait() // the test may end them
			}
			logLine("info", "stormed")
		}
	}
}
