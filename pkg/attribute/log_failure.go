package attribute

import (
	"cmp"
	"strings"

	"github.com/operator-profiler/operator-profiler/pkg/attribute/internal/logline"
	"github.com/operator-profiler/operator-profiler/pkg/internal/errorclass"
)

// readFailure notes what went wrong, if a line of any dialect says that something did.
func readFailure(l *logline.Line, e *LogEvent) {
	refused := readRefusal(l.Text[:min(len(l.Text), maxSearched)], &e.Refusal)
	switch {
	case refused:
		e.ErrorClass = ErrorForbidden
		if e.Event == EventNone {
			readRefusedWatch(l, e)
		}
	case e.Event == EventError, e.Abandoned, l.Level == logline.Error && (e.Event == EventActivity || e.Event == EventNone):
		if e.ErrorClass = classify(errorText(l)); e.ErrorClass == ErrorOther {
			e.ErrorClass = classify(l.Prose())
		}
		readFailedCommand(cmp.Or(errorText(l), l.Prose()), e)
	}
	if l.Level == logline.NoLevel && exceptionName(l.Text) != "" {
		e.exceptionClass = classify(l.Text)
	}
	if e.ErrorClass == "" || e.Name == "" {
		return
	}
	// Ansible and kopf also log the errors that they go on to ignore.
	e.fails = l.Level == logline.Error && e.Dialect != dialectAnsible && e.Dialect != dialectKopf
	e.Abandoned = e.Abandoned || hasPhrase(errorText(l), "terminal error") ||
		containsAny(l.Message, "giving up", " out of the queue", "failed permanently", "Reconciliation stalled")
}

func classify(text string) ErrorClass { return ErrorClass(errorclass.Of(text)) }

// readFailedCommand notes whether an error is that of a command, and the word that it calls the command by: "sign: exit status 1".
func readFailedCommand(text string, e *LogEvent) {
	e.commandFailed = e.commandFailed || strings.HasPrefix(string(e.ErrorClass), "exit-") || containsAny(text, "signal: ",
		"Terraform encountered an error", "Terraform configuration", "init failed", "refresh failed", "plan failed", "apply failed", "destroy failed", "import failed")
	if before, _, found := strings.Cut(text, ": exit status "); found {
		before = strings.TrimSuffix(before, " failed")
		e.command = wordingOf(before[strings.LastIndexByte(before, ' ')+1:])
	}
}

// exceptionName returns the class that starts the first line of a Java stack trace or of its cause, or the last of a Python one.
func exceptionName(text string) string {
	text = strings.TrimPrefix(text, "Caused by: ")
	name := leading(text, alnum+"._$")
	builtIn := name != "Error" && isCapitalized(name) && strings.HasPrefix(text[len(name):], ": ")
	if (builtIn || strings.Contains(name, ".")) && (strings.HasSuffix(name, "Exception") || strings.HasSuffix(name, "Error")) {
		return name
	}
	return ""
}
