package main

import (
	"flag"
	"os"
)

// fill writes a file, as an operator that caches downloads does.
func init() {
	acts["fill"] = func(flags *flag.FlagSet) func() {
		file := flags.String("file", "/tmp/cache", "the file")
		size := flags.Int("to", 16, "its size in MiB")
		return func() { check(os.WriteFile(*file, make([]byte, *size<<20), 0o600)) }
	}
}
