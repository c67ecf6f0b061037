package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/operator-profiler/operator-profiler/internal/cli"
	"github.com/operator-profiler/operator-profiler/internal/client"
)

func init() { root.AddCommand(newDoctorCommand()) }

func newDoctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Show which data sources work, and how to fix the others",
		Long: `Doctor asks a running profiler what it has recognised and which of its checks pass, and
prints the fix for each that fails. If the operator is in a crash loop, down or on standby,
it says so first. It also counts dropped data, by cause. Its exit status is 0 whenever the
profiler answers.`,
		Example: "  kubectl exec deploy/my-operator -c profiler -- /profiler doctor",
		Args:    cobra.NoArgs,
	}
	connect := addClientFlags(cmd)
	format := cmd.Flags().StringP("format", "o", "text", "output `format`: text or json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *format != "text" && *format != "json" {
			return fmt.Errorf("--format is %q, and must be text or json", *format)
		}
		err := cli.Doctor(cmd.Context(), cmd.OutOrStdout(), connect(), *format == "json")
		if errors.Is(err, client.ErrUnreachable) {
			return fmt.Errorf("%w; run `kubectl exec POD -c profiler -- /profiler doctor`, or give --url; if that fails too, `kubectl logs POD -c profiler` says why", err)
		}
		return err
	}
	return cmd
}
