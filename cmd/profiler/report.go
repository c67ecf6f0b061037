package main

import (
	"github.com/spf13/cobra"

	"github.com/operator-profiler/operator-profiler/internal/cli"
	"github.com/operator-profiler/operator-profiler/internal/client"
	"github.com/operator-profiler/operator-profiler/internal/report"
)

func init() { root.AddCommand(newReportCommand()) }

func newReportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report [FILE]",
		Short: "Print the findings, incidents and most expensive objects and tasks",
		Long: `Report prints what a live sidecar has found or, given a FILE, what a saved recording shows.
As with compare, FROM..TO or FILE@FROM..TO limits it to a time range.` + bucketHelp,
		Example: `  kubectl exec deploy/my-operator -c profiler -- /profiler report
  profiler report recording.db --format markdown --anonymize
  profiler report recording.db@20m..10m
  profiler report recording.db --fail-on warning`,
		Args: cobra.MaximumNArgs(1),
	}
	sidecar, flags := addClientFlags(cmd), cli.AddReportFlags(cmd, "format")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := flags.Check(); err != nil {
			return err
		}
		r, err := getReport(cmd, args, sidecar(), flags.Anonymize)
		if err != nil {
			return err
		}
		return flags.Print(cmd.OutOrStdout(), r)
	}
	return cmd
}

func getReport(cmd *cobra.Command, args []string, sidecar *client.Client, anonymize bool) (r report.Report, err error) {
	ctx := cmd.Context()
	if len(args) == 0 {
		return cli.LiveReport(ctx, sidecar, anonymize)
	}
	file, span := splitPeriod(args[0])
	if file == "" && args[0] != "" { // an empty FILE is a mistake, such as an unset variable
		query, err := liveRange(ctx, span, sidecar)
		if err != nil {
			return r, err
		}
		return cli.LiveReportOf(ctx, sidecar, query, anonymize)
	}
	recordings := newRecordings(cmd)
	defer recordings.remove()
	rec, err := recordings.open(ctx, file)
	if err != nil {
		return r, err
	}
	defer rec.Close()
	within, err := savedRange(ctx, span, rec)
	if err != nil {
		return r, err
	}
	return report.Build(ctx, rec, report.Options{Range: within, Anonymize: anonymize})
}
