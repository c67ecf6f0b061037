package attribute

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/operator-profiler/operator-profiler/pkg/internal/names"
)

// Whichever dialect, tool, rule or file a string comes from, it passes through here before it is kept.

// maxField is the most bytes that any extracted string keeps.
const maxField = names.MaxSubdomain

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

// ControllerName returns the name under which a controller or field manager is recorded.
// It is the same, unless it looks like an address or like credentials.
func ControllerName(name string) string { return names.Controller(name) }

// HasValidName reports whether the API server would accept the object's name and namespace.
func (o Object) HasValidName() bool {
	return names.IsObject(o.Kind, o.Name) && (o.Namespace == "" || names.IsNamespace(o.Namespace))
}

// valid returns a copy of o without the fields that no Kubernetes object could have.
func (o Object) valid() Object {
	keep := func(s string, isValid func(string) bool) string {
		if s = strings.Map(printable, s); isValid(s) {
			return strings.Clone(s)
		}
		return ""
	}
	o.Group, o.Kind, o.UID = keep(o.Group, names.IsSubdomain), keep(o.Kind, names.IsKind), keep(o.UID, names.IsUID)
	if o.Name = strings.Map(printable, o.Name); !o.HasValidName() {
		o.Namespace, o.Name = "", ""
	}
	o.Namespace, o.Name = strings.Clone(o.Namespace), strings.Clone(o.Name)
	return o
}

// validObject is valid, except that it trusts a group or kind that a rule states.
func (p *Parser) validObject(o Object) Object {
	valid := o.valid()
	for _, r := range p.rules {
		if r.group == o.Group {
			valid.Group = r.group
		}
		if r.kind == o.Kind {
			valid.Kind = r.kind
		}
	}
	return valid
}

// validID keeps the ids that operators are known to make, a UUID or a number, and any too short to be a
// credential. Others are only needed to tell reconciles apart, unless a rule says that this operator has such ids.
func (p *Parser) validID(id string) string {
	const tooShortForASecret = 6
	if p.rulesCaptureIDs || len(id) <= tooShortForASecret || names.IsUID(id) || consistsOf(id, digits) {
		return sanitize(id)
	}
	return names.Digest(id)
}
