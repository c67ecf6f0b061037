package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/operator-profiler/operator-profiler/internal/client"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/report"
)

// ErrNoProfiler is for JSON without the profiler's fields, which must not pass for a clean bill of health.
var ErrNoProfiler = errors.New("the answer is not the profiler's: is --url the address of its dashboard?")

// AddFormatFlag adds -o, whose long name is "format" in profiler and "output" in kubectl.
func AddFormatFlag(cmd *cobra.Command, name string) *string {
	formats := []string{report.FormatText, report.FormatMarkdown, report.FormatJSON}
	format := cmd.Flags().StringP(name, "o", report.FormatText, "output `format`: text, markdown or json")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)))
	return format
}

// ReportFlags say how to print a report, and when to fail.
type ReportFlags struct {
	Anonymize    bool
	format       *string
	failOn       string
	countCleared bool
	set          *pflag.FlagSet
}

// AddReportFlags adds them to a command.
func AddReportFlags(cmd *cobra.Command, formatName string) *ReportFlags {
	f := &ReportFlags{format: AddFormatFlag(cmd, formatName), set: cmd.Flags()}
	f.set.BoolVar(&f.Anonymize, "anonymize", false, "replace namespaces and object names")
	f.set.StringVar(&f.failOn, "fail-on", "", "exit with status 1 if a finding is at least this `severity`: info, warning or critical")
	f.set.BoolVar(&f.countCleared, "count-cleared", false, "let --fail-on count findings that have cleared, too")
	return f
}

// Check returns the first mistake in the flags.
func (f *ReportFlags) Check() error {
	switch {
	case f.set.Changed("fail-on") && model.SeverityRank(f.failOn) == 0:
		return fmt.Errorf("unknown severity %q for --fail-on: use info, warning or critical", f.failOn)
	case f.countCleared && f.failOn == "":
		return errors.New("--count-cleared does nothing without --fail-on")
	}
	return report.CheckFormat(*f.format)
}

// Print writes the report, and returns ExitStatus(1) if --fail-on applies.
func (f *ReportFlags) Print(out io.Writer, r report.Report) error {
	if err := r.Write(out, *f.format); err != nil {
		return err
	}
	findings := r.Findings
	if f.countCleared {
		findings = slices.Concat(findings, r.Cleared)
	}
	failing := func(finding model.Finding) bool {
		return model.SeverityRank(finding.Severity) >= model.SeverityRank(f.failOn)
	}
	if f.failOn != "" && slices.ContainsFunc(findings, failing) {
		return ExitStatus(1)
	}
	return nil
}

// LiveReport has a running profiler build its own report, so that nothing is copied inside its small container.
func LiveReport(ctx context.Context, profiler *client.Client, anonymize bool) (report.Report, error) {
	return LiveReportOf(ctx, profiler, url.Values{}, anonymize)
}

// LiveReportOf is LiveReport for the range in a query's from and to.
func LiveReportOf(ctx context.Context, profiler *client.Client, query url.Values, anonymize bool) (r report.Report, err error) {
	query.Set("anonymize", strconv.FormatBool(anonymize))
	err = profiler.Get(ctx, "report?"+query.Encode(), &r)
	if err == nil && r.Findings == nil {
		err = ErrNoProfiler
	}
	return r, err
}
