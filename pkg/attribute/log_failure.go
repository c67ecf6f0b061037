package attribute

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/operator-profiler/operator-profiler/pkg/attribute/internal/logline"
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

// errorWordings are tried in order, since an error wraps its cause: a webhook's timeout is the webhook's.
var errorWordings = [...]struct {
	class ErrorClass
	words []string
}{
	{ErrorPanic, []string{"panic"}},
	{ErrorWebhook, []string{"failed calling webhook", "denied the request"}},
	{ErrorQuota, []string{"exceeded quota", "failed quota"}},
	{ErrorInvalid, []string{" is invalid"}}, // which can go on with "Forbidden: updates to…"
	{ErrorForbidden, []string{"forbidden"}},
	{ErrorUnauthorized, []string{"unauthorized", "unauthenticated", "authentication fail", "access denied", "accessdenied", "permission denied"}},
	{ErrorConflict, []string{"has been modified", "conflict", "optimistic lock"}},
	{ErrorAlreadyExists, []string{"already exists", "alreadyexists"}},
	{ErrorUnknownKind, []string{"no matches for kind", "no kind is registered", "find the requested resource"}},
	{ErrorRateLimited, []string{"too many requests", "rate limit", "rate exceeded", "throttl"}},
	{ErrorTimeout, []string{"timeout", "timed out", "deadline exceeded"}},
	{ErrorTLS, []string{"x509", "tls:", "sslhandshake", "certificate verify"}},
	{ErrorNetwork, []string{"connection refused", "connection reset", "no such host", "no route to host", "unreachable", "unknownhost", "broken pipe"}},
	{ErrorNotFound, []string{"not found", "notfound", "does not exist", "no such file"}},
	{ErrorCanceled, []string{"context canceled"}},
	{ErrorDecryption, []string{"decrypt"}},
	{ErrorInvalid, []string{"invalid", "immutable", "validation", "unmarshal", "failed to parse", "error parsing", "illegalargument"}},
}

// classify reduces an error's text to its class.
func classify(text string) ErrorClass {
	var buf [1024]byte
	lower := appendWording(buf[:0], text[:min(len(text), len(buf))])
	for _, opening := range [...]string{"exit status ", "exit code "} {
		if _, rest, found := bytes.Cut(lower, []byte(opening)); found {
			if status, err := strconv.ParseUint(leading(string(rest[:min(len(rest), 4)]), digits), 10, 8); err == nil {
				return ErrorClass("exit-" + strconv.FormatUint(status, 10))
			}
		}
	}
	for _, wording := range errorWordings {
		for _, words := range wording.words {
			if bytes.Contains(lower, []byte(words)) {
				return wording.class
			}
		}
	}
	return ErrorOther
}

// appendWording appends text in lower case, without single words in quotes or after a slash: an object can be called "timeout".
func appendWording(dst []byte, text string) []byte {
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case c == '"' || c == '\'':
			if end := i + 1 + len(leading(text[i+1:], lowerAlnum+"-./")); end < len(text) && text[end] == c {
				i = end
			}
		case c == '/':
			i += len(leading(text[i+1:], lowerAlnum+"-."))
		case 'A' <= c && c <= 'Z':
			c += 'a' - 'A'
		}
		dst = append(dst, c)
	}
	return dst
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
