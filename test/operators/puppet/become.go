package main

import (
	"flag"
	"os"
	"strings"
	"syscall"
)

// become gives up root as an entrypoint does, and starts afresh with the act after "--".
func init() {
	acts["become"] = func(flags *flag.FlagSet) func() {
		id := flags.Int("id", 65532, "the user and group")
		return func() {
			self, err := os.Executable()
			check(err)
			check(syscall.Setgid(*id))
			check(syscall.Setuid(*id))
			check(syscall.Exec(self, []string{os.Args[0], "--do", strings.Join(flags.Args(), " ")}, os.Environ()))
		}
	}
}
