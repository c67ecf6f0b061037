package main

import (
	"flag"
	"os"
	"os/exec"
	"strings"
	"sync"
)

// spawn runs the act after "--" in children, outside any reconcile, and waits for them.
func init() {
	acts["spawn"] = func(flags *flag.FlagSet) func() {
		count := flags.Int("count", 1, "how many at once")
		tool := flags.String("tool", "helm", "their name")
		return func() {
			var children sync.WaitGroup
			for range *count {
				children.Go(func() {
					if err := runChild(*tool, flags.Args()); err != nil {
						logLine("error", "child failed", "error", err.Error())
					}
				})
			}
			children.Wait()
		}
	}
}

// runChild has another puppet perform an act, under the name of a tool.
func runChild(tool string, act []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	child := exec.Command(self, "--once", "--do="+strings.Join(act, " "))
	child.Args[0], child.Stderr = tool, os.Stderr
	return child.Run()
}
