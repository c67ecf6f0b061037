package main

import (
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
)

// tally is shared by all counts. Its number is also kept in a file, to outlive a restart.
var tally struct {
	sync.Mutex
	padding int
}

// count logs the next numbered line: the failure of a Line named after its number.
// With no reconcileID, a line that is read twice shows as two reconciles.
func init() {
	acts["count"] = func(flags *flag.FlagSet) func() {
		pad := flags.Int("pad", 0, "make this line and all later ones longer by so many bytes")
		exit := flags.Bool("exit", false, "exit after this line")
		last := flags.Bool("last", false, `name this line "last-N", and log no more`)
		return func() {
			tally.Lock()
			tally.padding += *pad
			file := filepath.Join(os.TempDir(), "puppet-count")
			before, _ := os.ReadFile(file) // at first there is none
			n, _ := strconv.Atoi(string(before))
			name := "line-" + strconv.Itoa(n)
			if *last {
				name = "last-" + strconv.Itoa(n)
			}
			logLine("error", "Reconciler error", "controller", "line", "controllerGroup", "puppet.example.com", "controllerKind", "Line",
				"Line", map[string]string{"name": name}, "namespace", "", "name", name, "error", strings.Repeat(".", tally.padding))
			check(os.WriteFile(file, []byte(strconv.Itoa(n+1)), 0o600))
			if *exit {
				os.Exit(1)
			}
			if !*last {
				tally.Unlock()
			}
		}
	}
}
