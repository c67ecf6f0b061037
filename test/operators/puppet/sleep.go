package main

import (
	"flag"
	"time"
)

// sleep does nothing, which makes an idle child.
func init() {
	acts["sleep"] = func(flags *flag.FlagSet) func() {
		duration := flags.Duration("for", time.Hour, "how long")
		return func() { time.Sleep(*duration) }
	}
}
