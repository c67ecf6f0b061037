package attribute

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/operator-profiler/operator-profiler/pkg/attribute/internal/logline"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// maxField is the most bytes that any extracted string keeps: the length of the longest Kubernetes name.
const maxField = 253

// A Parser reduces log lines and command lines to the few fields that hold no
// secret. It keeps no state, and is safe for concurrent use.
type Parser struct {
	rules []compiledRule
}

// NewParser returns a Parser that tries the rules, in order, before what it knows by itself.
func NewParser(rules []Rule) (*Parser, error) {
	p := &Parser{}
	for _, r := range rules {
		compiled, err := r.compile()
		if err != nil {
			if r.Name != "" {
				err = fmt.Errorf("rule %q: %w", r.Name, err)
			}
			return nil, err
		}
		p.rules = append(p.rules, compiled)
	}
	return p, nil
}

// Log tells what one line means, taken alone. The result shares no memory with the line.
func (p *Parser) Log(line string) LogEvent {
	var l logline.Line
	l.Split(line)

	// A reader reports whether the line is of its dialect, which may be a reason to ignore it.
	e := LogEvent{Event: EventNone}
	_ = p.readByRule(&l, &e) ||
		readClientGo(&l, &e) ||
		readWatch(&l, &e) ||
		readAnsible(&l, &e) ||
		readKopf(&l, &e) ||
		readCrossplane(&l, &e) ||
		readHelm(&l, &e) ||
		readArgoCD(&l, &e) ||
		readWorkqueue(&l, &e) ||
		readRecordedEvent(&l, &e) ||
		readControllerRuntime(&l, &e)
	if e.Event == EventNone {
		e = LogEvent{Event: EventNone}
	}

	e.Time, e.runtimeTime, e.TooDeep, e.tail = l.Time, l.RuntimeTime, l.TooDeep, l.Tail
	if e.Time.IsZero() {
		e.Time = l.RuntimeTime
	}
	sanitizeAll(&e.Group, &e.Kind, &e.Namespace, &e.Name, &e.UID, &e.Controller, &e.ReconcileID, &e.Task, &e.Role)
	return e
}

// Command tells what a process runs, and whose it says it is. The environment
// is inherited, so the caller must not take the operator's own for an owner.
func (p *Parser) Command(inv collect.Invocation) Command {
	var c Command
	program, args := identify(inv.Argv)
	c.Tool = program
	_ = readAnsibleCommand(program, args, &c) ||
		readTerraformCommand(program, args, inv, &c) ||
		readSubcommand(program, args, &c)

	readAnsibleOwner(inv, &c)
	if c.runnerDir == "" && c.workspace == "" {
		readWorkspaceOwner(inv, &c)
	}
	p.ownByRule(inv, &c)

	sanitizeAll(&c.Tool, &c.Phase, &c.Module, &c.PluginVersion, &c.Group, &c.Version, &c.Kind, &c.Namespace, &c.Name, &c.UID, &c.ReconcileID)
	c.runnerDir, c.workspace, c.socket = strings.Clone(c.runnerDir), strings.Clone(c.workspace), strings.Clone(c.socket)
	return c
}

// sanitize returns a copy of s that is short, valid UTF-8 and printable.
func sanitize(s string) string {
	return strings.Clone(strings.Map(printable, s[:min(len(s), maxField)]))
}

func sanitizeAll(fields ...*string) {
	for _, field := range fields {
		*field = sanitize(*field)
	}
}

func printable(r rune) rune {
	if r == utf8.RuneError || !unicode.IsGraphic(r) {
		return -1
	}
	return r
}
