// Profiler shows which reconcile costs a Kubernetes operator what, what was
// happening when it was terminated, and what to change.
package main

import (
	"github.com/spf13/cobra"

	"github.com/operator-profiler/operator-profiler/internal/cli"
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

func main() { cli.Exit("profiler", root.Execute()) }
