package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/operator-profiler/operator-profiler/internal/cli"
	"github.com/operator-profiler/operator-profiler/internal/kube"
)

func (p *plugin) reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "report TARGET",
		Short:   "Print the findings, incidents and most expensive objects and tasks",
		Example: "  kubectl profiler report -n operators deploy/my-operator -o markdown --anonymize",
	}
	flags := cli.AddReportFlags(cmd, "output")
	return p.reading(cmd, 0, func(target) error { return flags.Check() }, func(_ target, s *kube.Session) error {
		r, err := cli.LiveReport(cmd.Context(), s.Client, flags.Anonymize)
		if err != nil {
			return err
		}
		return flags.Print(cmd.OutOrStdout(), r)
	})
}

func (p *plugin) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor TARGET",
		Short: "Show which data sources work, and how to fix the others",
		Long:  "Doctor prints the profiler's checks. Where a fix names a flag of `profiler inject`, install takes it too.",
	}
	format := addOutputFlag(cmd, "text", "json")
	return p.reading(cmd, 0, func(target) error { return nil }, func(_ target, s *kube.Session) error {
		return cli.Doctor(cmd.Context(), cmd.OutOrStdout(), s.Client, format.value == "json")
	})
}

// An output is the value of -o.
type output struct {
	value   string
	formats []string
}

// addOutputFlag takes the formats, the default first.
func addOutputFlag(cmd *cobra.Command, formats ...string) *output {
	o := &output{formats[0], formats}
	cmd.Flags().VarP(o, "output", "o", "output `format`: "+strings.Join(formats, ", "))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)))
	return o
}

func (o *output) String() string { return o.value }
func (o *output) Type() string   { return "string" }

func (o *output) Set(value string) error {
	if !slices.Contains(o.formats, value) {
		return fmt.Errorf("want one of %s", strings.Join(o.formats, ", "))
	}
	o.value = value
	return nil
}
