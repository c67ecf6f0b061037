package logline

import "strings"

// cutRuntimePrefix takes off what kubectl and the container runtime put before
// a line. whole is false for a CRI fragment, which means nothing until joined.
func (l *Line) cutRuntimePrefix(s string) (rest string, whole bool) {
	s = strings.TrimPrefix(s, "\ufeff")
	if strings.HasPrefix(s, "[pod/") {
		_, s, _ = strings.Cut(s, "] ")
	}
	stamp, rest, ok := cutDate(s)
	if !ok || s[len("2006-01-02")] != 'T' || rest != "" && rest[0] != ' ' {
		return s, true
	}
	word, after := cutWord(skipSpace(rest))
	if parseLevel(word) != NoLevel {
		return s, true // the stamp is the console encoder's own
	}
	l.RuntimeTime = stamp
	rest = strings.TrimPrefix(rest, " ")
	if word == "stdout" || word == "stderr" {
		// The tag is F or P, which the CRI allows to be followed by ":more".
		tags, text, _ := strings.Cut(after, " ")
		if tag, _, _ := strings.Cut(strings.TrimSpace(tags), ":"); tag == "F" || tag == "P" {
			return text, tag == "F"
		}
	}
	return rest, true
}

// uncolour removes ANSI control sequences.
func uncolour(s string) string {
	before, after, found := strings.Cut(s, "\x1b[")
	if !found {
		return s
	}
	var b strings.Builder
	b.Grow(len(s))
	for found {
		b.WriteString(before)
		after = strings.TrimLeft(after, "0123456789;?")
		before, after, found = strings.Cut(after[min(1, len(after)):], "\x1b[")
	}
	b.WriteString(before)
	return b.String()
}
