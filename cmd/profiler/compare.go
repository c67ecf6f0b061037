package main

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/operator-profiler/operator-profiler/internal/cli"
	"github.com/operator-profiler/operator-profiler/internal/client"
	"github.com/operator-profiler/operator-profiler/internal/config"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/report"
	"github.com/operator-profiler/operator-profiler/internal/store"
)

func init() { root.AddCommand(newCompareCommand()) }

func newCompareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare A B",
		Short: "Show whether a change helped: two recordings or time ranges, side by side",
		Long: `Compare shows CPU and memory per reconcile by kind and task, heap by type and bytes received.

A and B are each a FILE, a range FROM..TO of the live sidecar, or FILE@FROM..TO.
FROM and TO are RFC 3339 times, or durations before the recording's end; either can be left out.` + bucketHelp,
		Example: `  profiler compare before.db after.db
  profiler compare 20m..10m 10m..
  profiler compare day.db@..2026-03-01T12:00:00Z day.db@2026-03-01T12:00:00Z..`,
		Args: cobra.ExactArgs(2),
	}
	sidecar, format := addClientFlags(cmd), cli.AddFormatFlag(cmd, "format")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := report.CheckFormat(*format); err != nil {
			return err
		}
		recordings := newRecordings(cmd)
		defer recordings.remove()
		var periods [2]report.Period
		for i, arg := range args {
			var err error
			if periods[i], err = measure(cmd.Context(), arg, recordings, sidecar()); err != nil {
				return fmt.Errorf("%c: %w", 'A'+i, err)
			}
		}
		return report.Compare(periods[0], periods[1]).Write(cmd.OutOrStdout(), *format)
	}
	return cmd
}

func measure(ctx context.Context, arg string, recordings *recordings, sidecar *client.Client) (p report.Period, err error) {
	file, span := splitPeriod(arg)
	if file == "" {
		query, err := liveRange(ctx, span, sidecar)
		if err == nil {
			err = sidecar.Get(ctx, "period?"+query.Encode(), &p)
		}
		return p, err
	}
	rec, err := recordings.open(ctx, file)
	if err != nil {
		return p, err
	}
	defer rec.Close()
	r, err := savedRange(ctx, span, rec)
	if err != nil {
		return p, err
	}
	return report.Measure(ctx, rec, report.Options{Range: r})
}

// savedRange reads FROM..TO against the end of a recording.
func savedRange(ctx context.Context, span string, rec *store.Recording) (model.Range, error) {
	status, err := rec.Status(ctx)
	if err != nil {
		return model.Range{}, err
	}
	return parseSpan(span, status.Recorded.To)
}

// liveRange reads FROM..TO against the end of a sidecar's recording, and returns it as the API takes it.
func liveRange(ctx context.Context, span string, sidecar *client.Client) (url.Values, error) {
	if _, err := parseSpan(span, time.Now()); err != nil { // before blaming the connection
		return nil, err
	}
	var status model.Status
	if err := sidecar.Get(ctx, "status", &status); err != nil {
		return nil, err
	}
	if status.Abilities == nil {
		return nil, cli.ErrNoProfiler
	}
	r, err := parseSpan(span, status.Recorded.To)
	query := url.Values{}
	for key, t := range map[string]time.Time{"from": r.From, "to": r.To} {
		if !t.IsZero() {
			query.Set(key, t.Format(time.RFC3339Nano))
		}
	}
	return query, err
}

// splitPeriod parts FILE@FROM..TO. A file's own name can hold "@" and "..", so one that exists wins.
func splitPeriod(arg string) (file, span string) {
	at := strings.LastIndex(arg, "@")
	span = arg[at+1:]
	if _, err := os.Stat(arg); err == nil && arg != ".." || !strings.Contains(span, "..") || strings.ContainsAny(span, `/\`) {
		return arg, ".."
	}
	return arg[:max(at, 0)], span
}

func parseSpan(span string, end time.Time) (r model.Range, err error) {
	from, to, _ := strings.Cut(span, "..")
	if r.From, err = parseMoment(from, end); err != nil {
		return r, err
	}
	if r.To, err = parseMoment(to, end); err != nil {
		return r, err
	}
	if !r.To.IsZero() && !r.To.After(r.From) {
		return r, fmt.Errorf("the range %q ends before it begins", span)
	}
	return r, nil
}

func parseMoment(text string, end time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if ago, err := config.ParseDuration(strings.TrimPrefix(text, "-")); err == nil {
		return end.Add(-ago), nil
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return t, fmt.Errorf("%q is neither a time such as 2026-03-01T12:00:00Z nor a duration such as 10m", text)
	}
	return t, nil
}
