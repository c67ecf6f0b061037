package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/operator-profiler/operator-profiler/internal/client"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

const doctorTimeout = 15 * time.Second

func init() { root.AddCommand(newDoctorCommand()) }

func newDoctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Say what a running profiler can and cannot see, and how to mend it",
		Long: `Doctor asks a running profiler for its abilities, and prints the remedy for each that
is missing. Its exit status is 0 whenever the profiler answers.`,
		Example: "  kubectl exec deploy/my-operator -c profiler -- /profiler doctor",
		Args:    cobra.NoArgs,
	}
	connect := addClientFlags(cmd)
	format := cmd.Flags().StringP("format", "o", "text", "text or json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *format != "text" && *format != "json" {
			return fmt.Errorf("--format is %q, and must be text or json", *format)
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), doctorTimeout)
		defer cancel()
		var checkup checkup
		err := connect().Get(ctx, "status", &checkup)
		switch {
		case errors.Is(err, client.ErrUnreachable):
			return fmt.Errorf("%w; run `kubectl exec POD -c profiler -- /profiler doctor`, or give --url; if that fails too, `kubectl logs POD -c profiler` says why", err)
		case err != nil:
			return err
		case len(checkup.Abilities) == 0:
			return errors.New("the answer lists no abilities: is --url the address of the profiler's dashboard?")
		case *format == "json":
			out := json.NewEncoder(cmd.OutOrStdout())
			out.SetEscapeHTML(false)
			out.SetIndent("", "  ")
			return out.Encode(checkup)
		}
		_, err = io.WriteString(cmd.OutOrStdout(), checkup.text())
		return err
	}
	return cmd
}

// A checkup is the part of the status that doctor shows.
type checkup struct {
	Version   string           `json:"version"`
	Pod       model.Pod        `json:"pod,omitzero"`
	Operator  model.Operator   `json:"operator,omitzero"`
	Abilities []model.Ability  `json:"abilities"`
	Drops     map[string]int64 `json:"drops"`
}

// text puts what is missing last, where a terminal leaves it in view.
func (c checkup) text() string {
	var text strings.Builder
	line := func(format string, args ...any) {
		// Names and messages come from the operator and the cluster, and must not drive the terminal.
		text.WriteString(strings.Map(func(r rune) rune {
			if !unicode.IsGraphic(r) {
				return ' '
			}
			return r
		}, fmt.Sprintf(format, args...)) + "\n")
	}
	line("profiler %s watches %s", c.Version, c.subject())
	line("")
	var missing []model.Ability
	for _, a := range c.Abilities {
		if a.Working {
			line("ok       %-17s %s", a.Name, a.Why)
		} else {
			missing = append(missing, a)
		}
	}
	for _, cause := range slices.Sorted(maps.Keys(c.Drops)) {
		if n := c.Drops[cause]; n > 0 {
			line("dropped  %-17s %d", cause, n)
		}
	}
	for _, a := range missing {
		line("")
		line("MISSING  %-17s %s", a.Name, a.Why)
		line("  remedy: %s", a.Remedy)
	}
	line("")
	line("%d of %d abilities work.", len(c.Abilities)-len(missing), len(c.Abilities))
	return text.String()
}

func (c checkup) subject() string {
	subject := "no process yet"
	if c.Operator.PID != 0 {
		subject = fmt.Sprintf("%s (PID %d)", c.Operator.Tool, c.Operator.PID)
	}
	if c.Pod.Container != "" {
		subject += " in container " + c.Pod.Container
	}
	if c.Pod.Name != "" {
		subject += " in pod " + c.Pod.Namespace + "/" + c.Pod.Name
	}
	return subject
}
