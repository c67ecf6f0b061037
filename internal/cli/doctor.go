package cli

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

	"github.com/operator-profiler/operator-profiler/internal/client"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

const doctorTimeout = 15 * time.Second

// Doctor prints a running profiler's checks, as JSON or else as text.
func Doctor(ctx context.Context, out io.Writer, profiler *client.Client, asJSON bool) error {
	ctx, cancel := context.WithTimeout(ctx, doctorTimeout)
	defer cancel()
	var checkup checkup
	switch err := profiler.Get(ctx, "status", &checkup); {
	case err != nil:
		return err
	case len(checkup.Abilities) == 0:
		return errors.New("the answer lists no checks: is --url the address of the profiler's dashboard?")
	case asJSON:
		return WriteJSON(out, checkup)
	}
	_, err := io.WriteString(out, checkup.text())
	return err
}

// WriteJSON writes a value indented, for people to read too.
func WriteJSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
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
	line := func(format string, args ...any) { Linef(&text, format, args...) }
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
