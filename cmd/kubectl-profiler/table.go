package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"sigs.k8s.io/yaml"

	"github.com/operator-profiler/operator-profiler/internal/cli"
	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

// unknown is how kubectl shows a value that it could not learn.
const unknown = "<unknown>"

func writeRows(out io.Writer, rows []*row, format string, namespaces, headers bool) error {
	list := map[string]any{"items": rows}
	switch format {
	case "json":
		return cli.WriteJSON(out, list)
	case "yaml":
		text, err := yaml.Marshal(list)
		if err == nil {
			_, err = out.Write(text)
		}
		return err
	case "name":
		for _, r := range rows {
			cli.Linef(out, "pod/%s", r.Pod)
		}
		return nil
	}
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	line := func(namespace string, cells []string, wide ...string) {
		if namespaces {
			cells = slices.Insert(cells, 0, namespace)
		}
		if format == "wide" {
			cells = append(cells, wide...)
		}
		for i := range cells {
			cells[i] = cli.Printable(cells[i])
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	if headers && len(rows) > 0 {
		line("NAMESPACE", []string{"OPERATOR", "CPU", "MEMORY", "RESTARTS", "WORST FINDING"}, "POD", "NODE", "PROFILER", "FAMILY")
	}
	for _, r := range rows {
		mode := "sidecar"
		if r.Attached {
			mode = "attached"
		}
		line(r.Namespace, []string{r.Workload, r.cpu(), r.memory(), fmt.Sprint(r.Restarts), r.verdict()},
			r.Pod, cmp.Or(r.Node, unknown), mode, cmp.Or(r.Operator.Family, unknown))
	}
	return table.Flush()
}

func (r *row) cpu() string {
	return againstLimit(r.CPUCores, r.CPULimitCores, func(cores float64) string { return human.Number(cores*1000) + "m" })
}

func (r *row) memory() string {
	return againstLimit(r.MemoryBytes, r.MemoryLimitBytes, func(bytes int64) string { return human.Number(float64(bytes)/(1<<20)) + "Mi" })
}

func againstLimit[T int64 | float64](used *T, limit T, format func(T) string) string {
	switch {
	case used == nil:
		return unknown
	case limit == 0:
		return format(*used)
	}
	return fmt.Sprintf("%s/%s (%s)", format(*used), format(limit), human.Percent(float64(*used)/float64(limit)))
}

// settledSeconds is how long most checks must watch before they can rule their fault out.
const settledSeconds = 90

// verdict never shows "none" for an operator that was not seen at work.
func (r *row) verdict() string {
	f := r.WorstFinding
	switch {
	case r.Error != "":
		return unknown
	case f == nil && r.Operator.Condition == model.ConditionStandby:
		return "(on standby)"
	case f == nil && (r.Operator.Condition != "" || r.CPUCores == nil):
		return "(not seen running)"
	case f == nil && r.WatchedSeconds < settledSeconds:
		return "(too early)"
	case f == nil:
		return "none"
	}
	text := fmt.Sprintf("%s %s: %.60s", f.Severity, f.Code, f.Culprit)
	if f.Suspected {
		text += " (suspected)"
	}
	if r.Findings > 1 {
		text += fmt.Sprintf(", and %d more", r.Findings-1)
	}
	return text
}
