package family

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

// A Setting is how one family makes a topic's change. The zero value says that its users cannot.
type Setting struct {
	// Flag is one or more arguments. ImpliedBy are flags that only come together with it.
	Flag      string
	ImpliedBy []string
	// Step is another change that its user can make, and Code one that needs its maintainer.
	Step, Code string
	// Default is set where the operator behaves so without the Flag.
	Default bool
	// Since is the first release that has it.
	Since string
	// Optional is set for a Flag that some members lack. It is named only to one that is seen to use it.
	Optional bool
	// Universal is set for a Step that works for every member, however it was recognised.
	Universal bool
	// Note is what else it does.
	Note string
	// Total is set where a count of workers is for all kinds together.
	Total bool
	// CapsRate is set where that count also limits the reconciles a second.
	CapsRate bool
}

// Advice is a change, as clauses in the imperative. Either can be empty.
type Advice struct {
	// User is for whoever runs the operator, and Maintainer for whoever can change its code.
	User, Maintainer string
	// Flag is the arguments that User names, if any. Applied is set if the operator runs so already.
	Flag    string
	Applied bool
	// Note, Total and CapsRate are the setting's.
	Note            string
	Total, CapsRate bool
}

// Advise says how to make a change to this operator. It names a setting only if the
// operator is sure to have it, since a flag that it lacks would stop it from starting.
func (id Identity) Advise(t *Topic, value string) Advice {
	fill := strings.NewReplacer("{value}", value).Replace
	f := id.Facts()
	own, stated := f.Settings[t]
	advice := Advice{User: fill(t.user), Maintainer: fill(id.code(t))}
	for _, s := range id.candidates(t) {
		switch {
		case s.Flag != "" && (id.uses(s) || stated && id.has(s)):
			advice = Advice{User: "set " + fill(s.Flag), Flag: fill(s.Flag)}
			missing := func(flag string) bool { return !slices.Contains(id.Flags, flag) }
			advice.Applied = !slices.ContainsFunc(strings.Fields(advice.Flag), missing) || s.Default && !id.uses(s)
		case s.Step != "" && (s.Universal || id.has(s)):
			advice = Advice{User: fill(s.Step), Maintainer: fill(s.Code)}
		default:
			continue
		}
		advice.Note, advice.Total, advice.CapsRate = s.Note, s.Total, s.CapsRate
		return advice
	}
	if stated && id.Certain() && own.Flag+own.Step == "" {
		advice.User, advice.Note = "", own.Note
	}
	return advice
}

// Remedy words advice for a check: the user's step, else the maintainer's.
func (a Advice) Remedy() string {
	var parts []string
	switch {
	case a.Flag != "":
		parts = append(parts, "add `"+a.Flag+"` to the operator's arguments")
	case a.User != "":
		parts = append(parts, a.User)
	default:
		parts = append(parts, "it has no setting for this")
	}
	if a.Note != "" {
		parts[0] += " (" + a.Note + ")"
	}
	if a.Maintainer != "" {
		parts = append(parts, "its maintainer can "+a.Maintainer)
	}
	return strings.Join(parts, "; ")
}

// candidates are the settings that might make the change. What a program is known to lack, or to ignore, is not among them.
func (id Identity) candidates(t *Topic) []Setting {
	own, stated := id.Facts().Settings[t]
	if stated && (id.Facts().Scope == Program || own.Flag+own.Step != "") {
		return []Setting{own}
	}
	if id.Facts().Scope == Program && id.Certain() {
		return nil
	}
	return t.customary
}

func (id Identity) code(t *Topic) string {
	for f := id.Facts(); f != nil; f = f.Library {
		s := f.Settings[t]
		if older := f == controllerRuntime && s.Since != "" && id.ControllerRuntime != "" && !atLeast(id.ControllerRuntime, s.Since); !older && s.Code != "" {
			return s.Code
		}
	}
	return t.code
}

// has reports that this release of the program has the setting.
func (id Identity) has(s Setting) bool {
	return id.Certain() && !s.Optional && (s.Since == "" || atLeast(id.Version, s.Since))
}

func atLeast(have, want string) bool {
	v, err := version.ParseGeneric(have)
	return err == nil && v.AtLeast(version.MustParseGeneric(want))
}

// uses reports that the operator's command line proves the setting.
func (id Identity) uses(s Setting) bool {
	var seen []string
	for _, flag := range id.Flags {
		seen = append(seen, flagName(flag))
	}
	unseen := func(flag string) bool { return !slices.Contains(seen, flagName(flag)) }
	// Until controller-runtime 0.7, Operator SDK had zap flags of its own, with --zap-level for the level.
	early := id.ControllerRuntime != "" && !atLeast(id.ControllerRuntime, "0.7")
	return overlap(seen, s.ImpliedBy) && !early || !slices.ContainsFunc(strings.Fields(s.Flag), unseen)
}

// knownFlags picks from a command line the flags that advice can name. All that it returns is from this package.
func (id Identity) knownFlags(argv []string) (flags []string) {
	given := map[string]string{}
	words := strings.Fields(strings.Join(argv, " "))
	for i, word := range words {
		if strings.HasPrefix(word, "-") {
			_, value, joined := strings.Cut(word, "=")
			if !joined && i+1 < len(words) && !strings.HasPrefix(words[i+1], "-") {
				value = words[i+1]
			}
			given[flagName(word)] = cmp.Or(value, "true")
		}
	}
	for _, t := range Topics {
		for _, s := range id.candidates(t) {
			for _, flag := range slices.Concat(strings.Fields(s.Flag), s.ImpliedBy) {
				_, advised, _ := strings.Cut(flag, "=")
				switch value, ok := given[flagName(flag)]; {
				case advised == "" && strings.HasPrefix(flag, "-") && slices.Contains(words, flag): // a switch, whatever word follows it
					flags = append(flags, flag)
				case ok && strings.EqualFold(value, cmp.Or(advised, "true")) && strings.HasPrefix(flag, "-"):
					flags = append(flags, flag)
				case strings.Contains(advised, "{value}") && (value == "true" || value == "false"):
					// This operator's flag of that name is a switch, and would refuse a number.
				case ok:
					flags = append(flags, flagName(flag))
				}
			}
		}
	}
	slices.Sort(flags)
	return slices.Compact(flags)
}

// flagName is "v" for "--v=4" and "-v".
func flagName(flag string) string {
	name, _, _ := strings.Cut(strings.TrimLeft(flag, "-"), "=")
	return name
}
