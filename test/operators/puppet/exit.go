package main

import (
	"flag"
	"os"
)

// exit ends the process without a word.
func init() {
	acts["exit"] = func(flags *flag.FlagSet) func() {
		code := flags.Int("code", 1, "the exit status")
		return func() { os.Exit(*code) }
	}
}
