package attribute

import (
	"cmp"
	"fmt"
	"strings"
	"sync"

	"github.com/operator-profiler/operator-profiler/pkg/attribute/internal/logline"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
	"github.com/operator-profiler/operator-profiler/pkg/internal/names"
)

// A Parser reduces log lines and command lines to the few fields that hold no
// secret. It keeps no state, and is safe for concurrent use.
type Parser struct {
	rules           []compiledRule
	rulesCaptureIDs bool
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
		p.rules, p.rulesCaptureIDs = append(p.rules, compiled), p.rulesCaptureIDs || compiled.capturesID
	}
	return p, nil
}

// maxSearched is how much of a line is searched for a phrase that can stand anywhere in it.
const maxSearched = 8 << 10

// A scratch is the work space of one call of Log. The table of dialects would move it to the heap each time.
type scratch struct {
	line  logline.Line
	event LogEvent
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// Log returns what one line means, taken alone. The result shares no memory with the line.
func (p *Parser) Log(line string) LogEvent {
	s := scratches.Get().(*scratch)
	defer func() {
		*s = scratch{}
		scratches.Put(s)
	}()
	l, e := &s.line, &s.event
	l.Split(line)

	if e.Event = EventNone; !p.readByRule(l, e) {
		readDialect(l, e)
	}
	if e.Object = p.validObject(e.Object); e.Event == EventNone {
		*e = LogEvent{Event: EventNone, Dialect: e.Dialect, Webhook: servesWebhook(l), Lease: leaseState(l)}
	}
	if e.Event == EventActivity && e.ReconcileID == "" {
		e.wording = cmp.Or(e.wording, wordingOf(l.Message))
	}
	readFailure(l, e)
	readFatal(l, e)

	e.Time, e.runtimeTime, e.TooDeep, e.tail = l.Time, l.RuntimeTime, l.TooDeep, l.Tail
	if e.Time.IsZero() {
		e.Time = l.RuntimeTime
	}
	r := &e.Refusal
	e.Controller, e.ReconcileID = names.Controller(sanitize(e.Controller)), p.validID(e.ReconcileID)
	sanitizeAll(&e.Task, &e.Role, &e.Detail, &e.Frame, &r.Verb, &r.Group, &r.Resource, &r.Namespace, &r.Account.Namespace, &r.Account.Name)
	return *e
}

// Command returns what a process runs, and whose it says it is. The environment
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

	if c.Object, c.ReconcileID = p.validObject(c.Object), p.validID(c.ReconcileID); !isAPIVersion(c.Version) {
		c.Version = ""
	}
	sanitizeAll(&c.Tool, &c.Phase, &c.Module, &c.PluginVersion, &c.Version)
	c.runnerDir, c.workspace, c.socket = strings.Clone(c.runnerDir), strings.Clone(c.workspace), strings.Clone(c.socket)
	return c
}
