package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/operator-profiler/operator-profiler/internal/config"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// maxParsedLine is how much of a line is read, as in the sidecar.
const maxParsedLine = 2 << 20

func init() { root.AddCommand(parseCommand()) }

// A lineParser turns a line into what is printed for it.
type lineParser func(p *attribute.Parser, line string) (any, error)

func parseCommand() *cobra.Command {
	var configFile string
	cmd := &cobra.Command{
		Use:   "parse logs|argv [FILE]",
		Short: "Show how the profiler reads log lines or command lines",
		Long: `Parse reads lines from FILE or standard input, and prints one JSON object for each.

For logs, a line is one that the operator printed. For argv, it is a JSON array,
or {"argv": [...], "cwd": "...", "env": ["NAME=value"]}. A line that is neither gets
{"error": ...} in its place, and makes the exit status 2.

A log line's "event" is reconcile_start, reconcile_end, reconcile_error, reconcile_activity (any
other line of a reconcile), task_start, informer_start, throttled (a wait for client-go's rate
limiter), leader_lost or none. Its "time" is its own timestamp if that has a year, else its
prefix's, else null. Other unknown fields are left out. Each line is read alone, so CRI fragments
are not joined as they are in the sidecar.`,
		Example: `  kubectl logs deploy/my-operator | profiler parse logs
  echo '["terraform", "apply", "-refresh-only"]' | profiler parse argv`,
		ValidArgs: []string{"logs", "argv"},
		RunE: func(cmd *cobra.Command, args []string) error {
			var parse lineParser
			if len(args) == 1 || len(args) == 2 {
				parse = map[string]lineParser{"logs": parseLogLine, "argv": parseCommandLine}[args[0]]
			}
			if parse == nil {
				return errors.New(`parse takes "logs" or "argv", and at most one file`)
			}
			settings, err := config.Load(cmp.Or(configFile, os.Getenv("PROFILER_CONFIG")))
			if err != nil {
				return err
			}
			parser, err := attribute.NewParser(settings.Rules)
			if err != nil {
				return err
			}
			in := cmd.InOrStdin()
			if len(args) == 2 && args[1] != "-" {
				f, err := os.Open(args[1])
				if err != nil {
					return err
				}
				defer f.Close()
				in = f
			}
			return parseLines(in, cmd.OutOrStdout(), parser, parse)
		},
	}
	cmd.Flags().StringVar(&configFile, "config", "", "config `file` whose rules to apply (PROFILER_CONFIG)")
	return cmd
}

// parseLines prints exactly one object per line, so that output can be laid beside
// input: a bad line gets an error in its place, and CRI fragments are not joined.
func parseLines(r io.Reader, w io.Writer, parser *attribute.Parser, parse lineParser) error {
	in := bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), 64<<10)
	out := bufio.NewWriter(w)
	encoder := json.NewEncoder(out)
	var firstFault error
	for number := 1; ; number++ {
		// Whoever follows a live log sees each answer before the next line is awaited.
		if in.Buffered() == 0 {
			if err := out.Flush(); err != nil {
				return err
			}
		}
		line, err := readCappedLine(in)
		if errors.Is(err, io.EOF) {
			return cmp.Or(out.Flush(), firstFault)
		} else if err != nil {
			return err
		}
		result, err := parse(parser, line)
		if err != nil {
			err = fmt.Errorf("line %d: %w", number, err)
			result, firstFault = map[string]string{"error": err.Error()}, cmp.Or(firstFault, err)
		}
		if err := encoder.Encode(result); err != nil {
			return err
		}
	}
}

func readCappedLine(in *bufio.Reader) (string, error) {
	var line strings.Builder
	for {
		part, more, err := in.ReadLine()
		if err != nil && line.Len() == 0 {
			return "", err
		}
		line.Write(part[:min(len(part), maxParsedLine-line.Len())])
		if !more {
			return line.String(), nil
		}
	}
}

// parsedObject is attribute.Object without the fields that are unknown.
type parsedObject struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	UID       string `json:"uid,omitempty"`
}

func parseLogLine(p *attribute.Parser, line string) (any, error) {
	e := p.Log(line)
	var at *time.Time
	if !e.Time.IsZero() {
		at = &e.Time
	}
	return struct {
		Time       *time.Time      `json:"time"`
		Event      attribute.Event `json:"event"`
		Controller string          `json:"controller,omitempty"`
		parsedObject
		ReconcileID string               `json:"reconcile_id,omitempty"`
		Task        string               `json:"task,omitempty"`
		Role        string               `json:"role,omitempty"`
		TaskFailed  bool                 `json:"task_failed,omitempty"`
		Seconds     float64              `json:"duration_seconds,omitempty"`
		Effect      attribute.Effect     `json:"effect,omitempty"`
		Dialect     string               `json:"dialect,omitempty"`
		ErrorClass  attribute.ErrorClass `json:"error_class,omitempty"`
		Abandoned   bool                 `json:"abandoned,omitempty"`
		Refusal     attribute.Refusal    `json:"forbidden,omitzero"`
		Cause       attribute.Cause      `json:"cause,omitempty"`
		Detail      string               `json:"detail,omitempty"`
	}{
		at, e.Event, e.Controller, parsedObject(e.Object), e.ReconcileID, e.Task, e.Role, e.TaskFailed, e.Duration.Seconds(), e.Effect,
		e.Dialect, e.ErrorClass, e.Abandoned, e.Refusal, e.Cause, e.Detail,
	}, nil
}

func parseCommandLine(p *attribute.Parser, line string) (any, error) {
	var inv collect.Invocation
	var err error
	switch line = strings.TrimSpace(line); {
	case strings.HasPrefix(line, "{"):
		if err = json.Unmarshal([]byte(line), &inv); err == nil && inv.Argv == nil {
			err = errors.New("no argv")
		}
	case line != "":
		err = json.Unmarshal([]byte(line), &inv.Argv)
	}
	if err != nil {
		// The decoder's own error would quote the line, which can hold a secret.
		return nil, errors.New(`expected a JSON array of strings, such as ["git", "fetch"], or an object with argv, cwd and env`)
	}
	c := p.Command(inv)
	return struct {
		Tool          string `json:"tool,omitempty"`
		Phase         string `json:"phase,omitempty"`
		Module        string `json:"module,omitempty"`
		PluginVersion string `json:"plugin_version,omitempty"`
		Version       string `json:"version,omitempty"`
		parsedObject
		ReconcileID string `json:"reconcile_id,omitempty"`
		Helper      bool   `json:"helper,omitempty"`
	}{c.Tool, c.Phase, c.Module, c.PluginVersion, c.Version, parsedObject(c.Object), c.ReconcileID, c.Helper}, nil
}
