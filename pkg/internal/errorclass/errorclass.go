// Package errorclass reduces an error's text, which can hold a secret, to a word from a fixed list.
// The words are those of attribute.ErrorClass.
package errorclass

import (
	"bytes"
	"strconv"
	"strings"
)

// Other is the class of an error that has no known wording.
const Other = "other"

// wordings are tried in order, since an error wraps its cause: a webhook's timeout is the webhook's.
var wordings = [...]struct {
	class string
	words []string
}{
	{"panic", []string{"panic"}},
	{"webhook", []string{"failed calling webhook", "denied the request"}},
	{"quota", []string{"exceeded quota", "failed quota"}},
	{"invalid", []string{" is invalid"}}, // which can go on with "Forbidden: updates to…"
	{"forbidden", []string{"forbidden"}},
	{"unauthorized", []string{"unauthorized", "unauthenticated", "authentication fail", "access denied", "accessdenied", "permission denied"}},
	{"conflict", []string{"has been modified", "conflict", "optimistic lock"}},
	{"already-exists", []string{"already exists", "alreadyexists"}},
	{"unknown-kind", []string{"no matches for kind", "no kind is registered", "find the requested resource"}},
	{"rate-limited", []string{"too many requests", "rate limit", "rate exceeded", "throttl"}},
	{"timeout", []string{"timeout", "timed out", "deadline exceeded"}},
	{"tls", []string{"x509", "tls:", "sslhandshake", "certificate verify"}},
	{"network", []string{"connection refused", "connection reset", "no such host", "no route to host", "unreachable", "unknownhost", "broken pipe"}},
	{"not-found", []string{"not found", "notfound", "does not exist", "no such file"}},
	{"canceled", []string{"context canceled"}},
	{"decryption", []string{"decrypt"}},
	{"invalid", []string{"invalid", "immutable", "validation", "unmarshal", "failed to parse", "error parsing", "illegalargument"}},
}

// exitWordings come before a command's status, in Go, shells, Python and Java.
var exitWordings = [...]string{"exit status", "exit code", "exited with code", "exited with status", "return code"}

// Of returns the class of an error.
func Of(text string) string {
	var buf [1024]byte
	lower := appendWording(buf[:0], text[:min(len(text), len(buf))])
	for _, opening := range exitWordings {
		if _, rest, found := bytes.Cut(lower, []byte(opening)); found {
			rest = bytes.TrimLeft(rest, " :=")
			digits := len(rest) - len(bytes.TrimLeft(rest, "0123456789"))
			if status, err := strconv.ParseUint(string(rest[:min(digits, 4)]), 10, 8); err == nil {
				return exit(status)
			}
		}
	}
	for _, wording := range wordings {
		for _, words := range wording.words {
			if bytes.Contains(lower, []byte(words)) {
				return wording.class
			}
		}
	}
	return Other
}

func exit(status uint64) string { return "exit-" + strconv.FormatUint(status, 10) }

// appendWording appends text in lower case, without single words in quotes or after a slash: an object can be called "timeout".
func appendWording(dst []byte, text string) []byte {
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case c == '"' || c == '\'':
			if end := i + 1 + span(text[i+1:], nameAlphabet+"/"); end < len(text) && text[end] == c {
				i = end
			}
		case c == '/':
			i += span(text[i+1:], nameAlphabet)
		case 'A' <= c && c <= 'Z':
			c += 'a' - 'A'
		}
		dst = append(dst, c)
	}
	return dst
}

const nameAlphabet = "abcdefghijklmnopqrstuvwxyz0123456789-."

// span is the length of the longest start of s that consists of the alphabet.
func span(s, alphabet string) int { return len(s) - len(strings.TrimLeft(s, alphabet)) }
