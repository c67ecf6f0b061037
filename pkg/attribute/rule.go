package attribute

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/operator-profiler/operator-profiler/pkg/attribute/internal/logline"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// A Rule teaches a Parser a new operator. Each pattern is a regular expression whose named
// groups (group, kind, namespace, name, uid, id, task) fill the fields of those names.
type Rule struct {
	// Name is the rule's, for messages. Group and Kind apply where a pattern captures none.
	Name, Group, Kind string
	// Start, End and Error match log lines.
	Start, End, Error string
	// Argv matches the command line joined by spaces, Cwd the working directory, Env one NAME=value.
	Argv, Cwd, Env string
}

// maxRuleInput is how much of a line or a command line a rule's pattern sees.
const maxRuleInput = 16 << 10

// A compiledRule has a nil pattern for each that its Rule leaves out.
type compiledRule struct {
	group, kind         string
	start, end, failure *regexp.Regexp
	argv, cwd, env      *regexp.Regexp
	capturesID          bool
}

// A ruleMatch is what a rule's patterns have captured.
type ruleMatch struct {
	Object
	id, task string
}

// field returns the place for a named group, or nil if there is no such name.
func (m *ruleMatch) field(name string) *string {
	switch name {
	case "group":
		return &m.Group
	case "kind":
		return &m.Kind
	case "namespace":
		return &m.Namespace
	case "name":
		return &m.Name
	case "uid":
		return &m.UID
	case "id":
		return &m.id
	case "task":
		return &m.task
	}
	return nil
}

// capture adds what re captures in text, and reports whether it matched.
func (m *ruleMatch) capture(re *regexp.Regexp, text string) bool {
	if re == nil {
		return false
	}
	groups := re.FindStringSubmatch(text[:min(len(text), maxRuleInput)])
	for i, value := range groups {
		if field := m.field(re.SubexpNames()[i]); field != nil && value != "" {
			*field = value
		}
	}
	return groups != nil
}

func (r Rule) compile() (compiledRule, error) {
	c := compiledRule{group: r.Group, kind: r.Kind}
	for _, p := range []struct {
		key, pattern string
		into         **regexp.Regexp
	}{
		{"start", r.Start, &c.start}, {"end", r.End, &c.end}, {"error", r.Error, &c.failure},
		{"argv", r.Argv, &c.argv}, {"cwd", r.Cwd, &c.cwd}, {"env", r.Env, &c.env},
	} {
		if p.pattern == "" {
			continue
		}
		re, err := regexp.Compile(p.pattern)
		if err != nil {
			return c, fmt.Errorf("%s: %w", p.key, err)
		}
		for _, name := range re.SubexpNames() {
			if name != "" && new(ruleMatch).field(name) == nil {
				return c, fmt.Errorf("%s: unknown group name %q: use group, kind, namespace, name, uid, id or task", p.key, name)
			}
		}
		*p.into, c.capturesID = re, c.capturesID || re.SubexpIndex("id") >= 0
	}
	return c, nil
}

func (p *Parser) readByRule(l *logline.Line, e *LogEvent) bool {
	if l.Text == "" {
		return false
	}
	for _, r := range p.rules {
		var m ruleMatch
		// A failure's wording often contains the end's, and an end's the start's.
		switch {
		case m.capture(r.failure, l.Text):
			e.Event = EventError
		case m.capture(r.end, l.Text):
			e.Event = EventEnd
		case m.capture(r.start, l.Text):
			e.Event, e.endExpected = EventStart, r.end != nil
		default:
			continue
		}
		// What the pattern leaves out may be in the line's fields.
		if !readContext(l, e) && m.Name == "" {
			readOwnKeys(l, r.kind, e)
		}
		e.Object = r.object(m, e.Object)
		e.ReconcileID, e.Task = cmp.Or(m.id, e.ReconcileID), m.task
		return true
	}
	return false
}

// ownByRule applies the first rule of which any process pattern matches.
func (p *Parser) ownByRule(inv collect.Invocation, c *Command) {
	for _, r := range p.rules {
		var m ruleMatch
		inArgv := r.argv != nil && len(inv.Argv) > 0 && m.capture(r.argv, strings.Join(inv.Argv, " "))
		inCwd := inv.Cwd != "" && m.capture(r.cwd, inv.Cwd)
		inEnv := false
		for _, pair := range inv.Env {
			inEnv = m.capture(r.env, pair) || inEnv
		}
		if !inArgv && !inCwd && !inEnv {
			continue
		}
		if m.Name != "" || m.UID != "" || m.id != "" {
			c.Object, c.ReconcileID = r.object(m, c.Object), cmp.Or(m.id, c.ReconcileID)
		}
		c.Phase = cmp.Or(m.task, c.Phase)
		return
	}
}

// object prefers what was captured, then what the rule states, then what is known otherwise.
func (r compiledRule) object(m ruleMatch, known Object) Object {
	return Object{
		Group:     cmp.Or(m.Group, r.group, known.Group),
		Kind:      cmp.Or(m.Kind, r.kind, known.Kind),
		Namespace: cmp.Or(m.Namespace, known.Namespace),
		Name:      cmp.Or(m.Name, known.Name),
		UID:       cmp.Or(m.UID, known.UID),
	}
}
