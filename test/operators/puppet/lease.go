package main

import (
	"flag"
	"os"
)

// lose-lease dies as a kubebuilder operator does when it cannot renew its lease.
func init() {
	acts["lose-lease"] = func(*flag.FlagSet) func() {
		return func() {
			logLine("error", "problem running manager", "logger", "setup", "error", "leader election lost")
			os.Exit(1)
		}
	}
}
