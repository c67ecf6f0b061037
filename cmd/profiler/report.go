package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/operator-profiler/operator-profiler/internal/client"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/report"
	"github.com/operator-profiler/operator-profiler/internal/store"
)

func init() { root.AddCommand(newReportCommand()) }

func newReportCommand() *cobra.Command {
	var failOn string
	var anonymize, countCleared bool
	cmd := &cobra.Command{
		Use:   "report [FILE]",
		Short: "Print the findings, incidents and most expensive objects and tasks",
		Long:  "Report prints what a live sidecar has found or, given a FILE, what a saved recording shows.",
		Example: `  kubectl exec deploy/my-operator -c profiler -- /profiler report
  profiler report recording.db --format markdown --anonymize
  profiler report recording.db --fail-on warning`,
		Args: cobra.MaximumNArgs(1),
	}
	sidecar, format := addClientFlags(cmd), addFormatFlag(cmd)
	cmd.Flags().BoolVar(&anonymize, "anonymize", false, "replace namespaces and object names")
	cmd.Flags().StringVar(&failOn, "fail-on", "", "exit with status 1 if a finding is at least this `severity`: info, warning or critical")
	cmd.Flags().BoolVar(&countCleared, "count-cleared", false, "let --fail-on count findings that have cleared, too")

	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		if err := report.CheckFormat(*format); err != nil {
			return err
		}
		if cmd.Flags().Changed("fail-on") && model.SeverityRank(failOn) == 0 {
			return fmt.Errorf("unknown severity %q for --fail-on: use info, warning or critical", failOn)
		}
		if countCleared && failOn == "" {
			return errors.New("--count-cleared does nothing without --fail-on")
		}
		r, err := getReport(cmd.Context(), files, sidecar(), anonymize)
		if err != nil {
			return err
		}
		if err := r.Write(cmd.OutOrStdout(), *format); err != nil {
			return err
		}
		findings := r.Findings
		if countCleared {
			findings = slices.Concat(findings, r.Cleared)
		}
		failing := func(f model.Finding) bool { return model.SeverityRank(f.Severity) >= model.SeverityRank(failOn) }
		if failOn != "" && slices.ContainsFunc(findings, failing) {
			return exitStatus(1)
		}
		return nil
	}
	return cmd
}

func addFormatFlag(cmd *cobra.Command) *string {
	formats := []string{report.FormatText, report.FormatMarkdown, report.FormatJSON}
	format := cmd.Flags().StringP("format", "o", report.FormatText, "output `format`: text, markdown or json")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)))
	return format
}

// getReport has a live sidecar build its own report, so that nothing is copied inside its small container.
func getReport(ctx context.Context, files []string, sidecar *client.Client, anonymize bool) (r report.Report, err error) {
	if len(files) == 0 {
		err = sidecar.Get(ctx, "report?anonymize="+strconv.FormatBool(anonymize), &r)
		if err == nil && r.Findings == nil {
			err = errNoProfiler
		}
		return r, err
	}
	rec, err := store.Open(files[0])
	if err != nil {
		return r, err
	}
	defer rec.Close()
	return report.Build(ctx, rec, anonymize)
}
