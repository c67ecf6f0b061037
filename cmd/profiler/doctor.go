package main

import (
	"cmp"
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
			return errors.New("the answer lists no checks: is --url the address of the profiler's dashboard?")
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

// text puts the operator's condition first, and what is missing last, where a terminal leaves it in view.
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
	if c.Operator.Condition != "" {
		line("%s", c.Operator.ConditionSummary)
		line("")
	}
	line("profiler %s watches %s", c.Version, c.subject())
	if c.Operator.Family != "" { // an older profiler recognises none
		line("It is %s.", c.Operator.Describe())
	}
	line("")
	var optional, missing []model.Ability
	for _, a := range c.Abilities {
		switch {
		case a.Working:
			line("ok       %-17s %s", a.Name, a.Why)
		case a.Optional:
			optional = append(optional, a)
		default:
			missing = append(missing, a)
		}
	}
	for _, cause := range slices.Sorted(maps.Keys(c.Drops)) {
		if n := c.Drops[cause]; n > 0 {
			line("dropped  %-17s %d", cause, n)
		}
	}
	failed := func(label string, checks []model.Ability) {
		for _, a := range checks {
			line("")
			line("%-8s %-17s %s", label, a.Name, a.Why)
			line("  fix: %s", a.Remedy)
		}
	}
	failed("off", optional)
	failed("MISSING", missing)
	line("")
	line("%s", c.verdict(len(optional), len(missing)))
	return text.String()
}

var conditionWords = map[string]string{
	model.ConditionCrashLoop: "The operator is in a crash loop",
	model.ConditionDown:      "The operator is not running",
	model.ConditionStandby:   "This replica is on standby",
}

// verdict gives no count beside an operator that is not at work, where it would read as an all-clear.
func (c checkup) verdict(optional, missing int) string {
	if condition := c.Operator.Condition; condition != "" {
		return cmp.Or(conditionWords[condition], condition) + ": the checks above cover the profiler's data sources, not the operator's health."
	}
	verdict := fmt.Sprintf("%d of %d checks pass", len(c.Abilities)-optional-missing, len(c.Abilities))
	if optional > 0 {
		verdict += fmt.Sprintf("; off but optional: %d", optional)
	}
	return verdict + "."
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
