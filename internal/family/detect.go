package family

import (
	"path"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
)

// Evidence is what has been seen of an operator. Any part can be missing.
type Evidence struct {
	Build *debug.BuildInfo
	Image string
	// Argv is its command line, or the command and args in its manifest.
	Argv []string
	// Metrics and Controllers are names on its metrics page; Children are the tools that it runs.
	Metrics, Controllers, Children []string
	Dialects                       []string
}

// A Sign is a kind of evidence.
type Sign string

// The signs, strongest first.
const (
	ByModule     Sign = "module"
	ByDependency Sign = "dependency"
	ByImage      Sign = "image"
	ByCommand    Sign = "command"
	ByMetrics    Sign = "metrics"
	ByLogs       Sign = "logs"
	ByChildren   Sign = "children"
)

var signs = []Sign{ByModule, ByDependency, ByImage, ByCommand, ByMetrics, ByLogs, ByChildren}

// Detect recognises an operator: as the narrowest family that matches, and among those by the strongest sign.
func Detect(e Evidence) Identity {
	id := Identity{Family: Unknown, Language: e.language(), ControllerRuntime: release(e.dependency(controllerRuntime.Signs.Dependencies...))}
	if f, sign := e.family(); f != nil {
		id.Family, id.MatchedBy, id.Version = f.Name, sign, e.version(f, sign)
		if id.Language == "" {
			id.Language = f.Language
		}
	}
	id.Flags = id.knownFlags(e.Argv)
	return id
}

func (e Evidence) family() (*Family, Sign) {
	for _, scope := range []Scope{Program, Framework, Foundation} {
		for _, sign := range signs {
			for _, f := range families {
				if f.scopeBy(sign) == scope && e.admits(f, sign) && e.shows(f.Signs, sign) {
					return f, sign
				}
			}
		}
	}
	return nil, ""
}

// scopeBy widens a program's scope where the sign is its children, since others run the same tools.
func (f *Family) scopeBy(sign Sign) Scope {
	if sign == ByChildren {
		return max(f.Scope, Framework)
	}
	return f.Scope
}

// admits reports that nothing rules the family out.
func (e Evidence) admits(f *Family, sign Sign) bool {
	if language := e.language(); language != "" && language != f.Language {
		return false
	}
	// A binary that names another module is another program, whatever it is called.
	if e.mainModule().Path != "" && f.Scope == Program && sign != ByModule && sign != ByDependency {
		return false
	}
	programs, subcommands := e.commands()
	words := slices.Concat(programs, subcommands)
	if e.Build != nil {
		words = append(words, path.Base(e.Build.Path))
	}
	words = append(words, path.Base(e.repository()))
	return !overlap(words, f.Signs.Except) && (len(f.Signs.Only) == 0 || overlap(words, f.Signs.Only))
}

func (e Evidence) shows(s Signs, sign Sign) bool {
	switch sign {
	case ByModule:
		return e.Build != nil && overlap(s.Modules, []string{unversioned(e.mainModule().Path), e.Build.Path})
	case ByDependency:
		return e.dependency(s.Dependencies...) != "" && strings.Contains(path.Base(unversioned(e.mainModule().Path))+" "+path.Base(e.Build.Path), s.Named)
	case ByImage:
		return slices.ContainsFunc(s.Images, e.imageMatches)
	case ByCommand:
		programs, _ := e.commands()
		return overlap(programs, s.Commands)
	case ByMetrics:
		return prefixed(e.Metrics, s.Metrics) || prefixed(e.Controllers, s.Controllers)
	case ByLogs:
		return overlap(e.Dialects, s.Dialects)
	}
	return prefixed(e.Children, s.Children)
}

// version is a library's from the binary, and a program's from the binary or else the image's tag.
func (e Evidence) version(f *Family, sign Sign) string {
	if f.Scope != Program {
		return release(e.dependency(f.Signs.Dependencies...))
	}
	if version := release(e.mainModule().Version); sign == ByModule && version != "" {
		return version
	}
	if slices.ContainsFunc(f.Signs.Images, e.imageMatches) { // another image's tag is another project's version
		reference, _, _ := strings.Cut(e.Image, "@")
		return release(strings.TrimPrefix(reference, e.repository()+":"))
	}
	return ""
}

func (e Evidence) mainModule() debug.Module {
	if e.Build == nil {
		return debug.Module{}
	}
	if e.Build.Main.Path != "" && e.Build.Main.Path != "command-line-arguments" {
		return e.Build.Main
	}
	// After "go build main.go" it is listed among the dependencies.
	for _, m := range e.Build.Deps {
		if m.Version == "(devel)" && m.Replace == nil {
			return *m
		}
	}
	return debug.Module{}
}

// dependency returns the version of the first of the modules that the binary has.
func (e Evidence) dependency(modules ...string) string {
	if e.Build != nil {
		for _, m := range e.Build.Deps {
			switch {
			case !slices.Contains(modules, unversioned(m.Path)):
			case m.Replace != nil && m.Replace.Path == m.Path: // pinned; a fork's versions are its own
				return m.Replace.Version
			default:
				return m.Version
			}
		}
	}
	return ""
}

var (
	majorSuffix = regexp.MustCompile(`/v\d+$`)
	// A pseudo-version names no release.
	releasePattern = regexp.MustCompile(`^v?(\d{1,4}\.\d{1,4}\.\d{1,4})(?:$|[-+_])`)
	pseudoVersion  = regexp.MustCompile(`\d{14}-[0-9a-f]{12}`)
)

func unversioned(module string) string { return majorSuffix.ReplaceAllString(module, "") }

// release returns the "v1.2.3" in a module's version or an image's tag, or nothing.
func release(version string) string {
	if m := releasePattern.FindStringSubmatch(version); m != nil && !pseudoVersion.MatchString(version) {
		return "v" + m[1]
	}
	return ""
}

// repository is the image without its tag and digest.
func (e Evidence) repository() string {
	name, _, _ := strings.Cut(e.Image, "@")
	if i := strings.LastIndexByte(name, ':'); i > strings.LastIndexByte(name, '/') {
		return name[:i]
	}
	return name
}

func (e Evidence) imageMatches(pattern string) bool {
	parts := strings.Split(e.repository(), "/")
	tail := parts[max(0, len(parts)-1-strings.Count(pattern, "/")):]
	matched, _ := path.Match(pattern, strings.Join(tail, "/")) // a test checks the patterns
	return matched
}

// wrappers run the command that follows their own flags.
var wrappers = []string{"tini", "dumb-init", "go-runner", "env", "exec", "sh", "bash"}

// commands returns the program, with what it runs if it is a wrapper or an interpreter, and then its subcommands.
// They end at the program's first flag, since a flag's value can be any word.
func (e Evidence) commands() (programs, subcommands []string) {
	expectsProgram := true
	for word := range strings.FieldsSeq(strings.Join(e.Argv, " ")) {
		isFlag, name := strings.HasPrefix(word, "-"), path.Base(word)
		switch {
		case isFlag && (!expectsProgram || len(programs) == 0):
			return programs, subcommands
		case isFlag:
		case expectsProgram:
			programs = append(programs, name)
			expectsProgram = slices.Contains(wrappers, name) || interpreted(name) != ""
		default:
			subcommands = append(subcommands, name)
		}
	}
	return programs, subcommands
}

func (e Evidence) language() string {
	if e.Build != nil {
		return Go
	}
	programs, _ := e.commands()
	for _, program := range programs {
		if !slices.Contains(wrappers, program) {
			return interpreted(program)
		}
	}
	return ""
}

var interpreters = map[string]string{
	"python": Python, "platform-python": Python, "java": Java,
	"node": "JavaScript", "nodejs": "JavaScript", "dotnet": ".NET", "ruby": "Ruby", "perl": "Perl",
}

// interpreted returns the language that a program such as python3.12 runs.
func interpreted(program string) string {
	return interpreters[strings.TrimRight(path.Base(program), "0123456789.")]
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(s string) bool { return slices.Contains(b, s) })
}

func prefixed(names, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, prefix) })
	})
}
