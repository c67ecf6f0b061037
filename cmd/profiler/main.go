// Profiler shows which reconcile costs a Kubernetes operator what, what was
// happening when it was terminated, and what to change.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

// root is the command that each command's file adds itself to.
var root = &cobra.Command{
	Use:   "profiler",
	Short: "Find what uses a Kubernetes operator's CPU and memory, and what to change",
	Long: `Find what uses a Kubernetes operator's CPU and memory, and what to change.

For an operator in a cluster, start with the kubectl plugin: "kubectl profiler --help".
For one on this machine, start with "profiler run -- COMMAND".
An error is one line on standard error, with exit status 2.`,
	SilenceUsage:  true,
	SilenceErrors: true,
	// Suggestions take several lines, and an error gets one.
	DisableSuggestions: true,
}

// An exitStatus ends the program with that status and no message.
type exitStatus int //nolint:errname // zero is a status too

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() {
	err := root.Execute()
	if status, ok := errors.AsType[exitStatus](err); ok {
		os.Exit(int(status))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "profiler:", err)
		os.Exit(2)
	}
}
