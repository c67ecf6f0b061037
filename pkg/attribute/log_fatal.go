package attribute

import (
	"cmp"
	"strings"

	"github.com/operator-profiler/operator-profiler/pkg/attribute/internal/logline"
	"github.com/operator-profiler/operator-profiler/pkg/internal/names"
)

// readFatal reads a line that explains an exit, should one follow.
func readFatal(l *logline.Line, e *LogEvent) {
	if l.Level != logline.NoLevel && l.Level != logline.Error || e.Name != "" {
		return
	}
	if l.Level == logline.NoLevel && readCrash(l.Text, e) {
		return
	}
	// What is cut short by a shutdown is not its cause.
	if text := errorText(l); !strings.Contains(text, "context canceled") {
		_ = readStartupFailure(text, e) || readStartupFailure(l.Prose(), e)
	}
	// Without a colon it can be a Go function, in the stack that zap logs with an error.
	if name := exceptionName(l.Text); name != "" && e.Cause == "" && l.Level == logline.NoLevel && strings.Contains(l.Text, name+": ") {
		e.Cause, e.Detail = CauseException, name
	}
}

// readCrash reads what the runtimes of Go, Rust, Java and Python print when a program dies.
func readCrash(text string, e *LogEvent) bool {
	switch {
	case strings.HasPrefix(text, "panic: "), strings.HasPrefix(text, "fatal error: "):
		e.Cause = CausePanic
	case strings.HasPrefix(text, "thread '") && strings.Contains(text, " panicked at "):
		e.Cause = CausePanic
		if place := strings.TrimRight(leading(between(text, " panicked at ", "\n"), alnum+"_-./:"), ":"); strings.Contains(place, ".rs:") {
			e.Detail = place
		}
	case strings.HasPrefix(text, `Exception in thread "`):
		_, exception, _ := strings.Cut(text, `" `)
		e.Cause, e.Detail = CauseException, exceptionName(exception)
	case text == "Traceback (most recent call last):":
		e.Cause = CauseException
	default:
		e.Frame = goFrame(text)
		return e.Frame != ""
	}
	return true
}

// goFrame returns the function in a line of a Go stack trace: `pkg/path.(*T).Method(0xc000, {0x1, 0x2})`.
func goFrame(text string) string {
	i := strings.LastIndexByte(text, '(')
	if i < 0 || !strings.HasSuffix(text, ")") || !consistsOf(text[i:], "0123456789abcdefx(){}, .?_") {
		return ""
	}
	if name := text[:i]; strings.Contains(name, ".") && consistsOf(name, alnum+"_-./%(*)[]") {
		return name
	}
	return ""
}

// flagComplaints are what the usual flag libraries say before a flag's name.
var flagComplaints = [...]struct {
	opening string
	cause   Cause
}{
	{"flag provided but not defined", CauseUnknownFlag}, // Go's flag
	{"unknown flag", CauseUnknownFlag},                  // pflag and kong
	{"unknown long flag", CauseUnknownFlag},             // kingpin
	{"unknown shorthand flag", CauseUnknownFlag},
	{"unrecognized arguments", CauseUnknownFlag}, // argparse
	{"No such option", CauseUnknownFlag},         // click
	{"unexpected argument", CauseUnknownFlag},    // clap
	{"Unknown option", CauseUnknownFlag},         // picocli
	{"Unrecognized option", CauseUnknownFlag},    // the JVM
	{`" for flag `, CauseInvalidFlag},            // Go's flag: invalid value "…" for flag -name
	{`" for `, CauseInvalidFlag},                 // its booleans, and pflag: invalid argument "…" for "--name" flag
}

func readStartupFailure(text string, e *LogEvent) bool {
	for _, c := range flagComplaints {
		_, rest, found := strings.Cut(text, c.opening)
		if !found || c.cause == CauseInvalidFlag && !containsAny(text, "invalid value", "invalid argument", "invalid boolean") {
			continue
		}
		if c.opening == "unknown shorthand flag" { // 'x' in -xVALUE
			rest = "-" + between(rest, "'", "'")
		}
		// The name ends at an equals sign, so that a value is never kept.
		if name := leading(strings.TrimLeft(rest, `:'" `), alnum+"-_."); strings.HasPrefix(name, "-") && len(name) <= names.MaxLabel {
			// These print -xVALUE whole. So does Go's flag, for which one dash is usual too: there a name must be words.
			joined := c.opening == "unrecognized arguments" || c.opening == "Unknown option" ||
				c.opening == "flag provided but not defined" && !consistsOf(name, "abcdefghijklmnopqrstuvwxyz-_.")
			if joined && !strings.HasPrefix(name, "--") {
				name = name[:min(len(name), len("-x"))]
			}
			e.Cause, e.Detail = c.cause, strings.TrimRight(name, ".")
			return true
		}
	}

	var kind string
	switch {
	case strings.Contains(text, "no matches for kind"):
		e.Cause, kind = CauseUnknownKind, strings.Trim(between(text, "no matches for kind", " in "), `\" `)
	case containsAny(text, "caches to sync", "cache to sync", "Cache to sync", "cache to be synced", "to sync caches") && !strings.Contains(text, "context canceled"):
		var watched Object
		readWatchedType(cmp.Or(between(text, " for Kind ", ": "), between(text, "kind source: ", ": ")), &watched)
		e.Cause, kind = CauseCacheSync, watched.Kind
	}
	if isKind(kind) {
		e.Detail = kind
	}
	return e.Cause != ""
}

// servesWebhook reads the start of controller-runtime's webhook server.
func servesWebhook(l *logline.Line) bool {
	return hasPhrase(l.Message, "Starting webhook server", "Serving webhook server", "Registering webhook")
}
