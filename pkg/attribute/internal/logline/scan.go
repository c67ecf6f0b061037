package logline

import (
	"iter"
	"strings"
)

// maxDepth is the deepest nesting that a value may have. Reading stops at a deeper one.
const maxDepth = 64

// members yields the members of the JSON object that s starts with, up to the
// first that is broken, so that a truncated line still gives its first fields.
func members(s string) iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for s := s; s != "" && (s[0] == '{' || s[0] == ','); s = skipSpace(s) {
			key, rest, ok := cutQuoted(skipSpace(s[1:]))
			if rest = skipSpace(rest); !ok || !strings.HasPrefix(rest, ":") {
				return
			}
			var value Value
			if value, s, ok = cutValue(skipSpace(rest[1:]), ",} "); !ok || !yield(key, value) {
				return
			}
		}
	}
}

// pairs yields the key=value pairs of logfmt, slog, klog and klogr. Keys may be
// quoted, and klog leaves spaces in them.
func pairs(s string) iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for s := skipSpace(s); s != ""; s = skipSpace(s) {
			key, rest, ok := cutKey(s)
			if !ok {
				return
			}
			var value Value
			if value, s, ok = cutValue(rest, " \t"); !ok || !yield(key, value) {
				return
			}
		}
	}
}

func cutKey(s string) (key, rest string, ok bool) {
	if key, rest, ok = cutQuoted(s); !ok {
		return strings.Cut(s, "=")
	}
	rest, ok = strings.CutPrefix(rest, "=")
	return key, rest, ok
}

// startsWithPair reports whether s starts with a one-word key and an equals sign.
func startsWithPair(s string) bool {
	s = strings.TrimPrefix(s, `"`)
	for i := range len(s) {
		if c := s[i]; !isLetter(c) && (i == 0 || !isDigit(c) && c != '_' && c != '.' && c != '-') {
			return i > 0 && (c == '=' || strings.HasPrefix(s[i:], `"=`))
		}
	}
	return false
}

// cutValue takes a value off s. A bare one ends before any byte of stops.
func cutValue(s, stops string) (v Value, rest string, ok bool) {
	switch {
	case s == "":
		return Value{form: bare}, "", true
	case s[0] == '"':
		v.raw, rest, ok = cutQuoted(s)
		v.form = quoted
	case s[0] == '{' || s[0] == '[':
		return cutNested(s)
	default:
		end := strings.IndexAny(s, stops)
		if end < 0 {
			end = len(s)
		}
		return Value{s[:end], bare}, s[end:], true
	}
	return v, rest, ok
}

func cutQuoted(s string) (inside, rest string, ok bool) {
	if s == "" || s[0] != '"' {
		return "", s, false
	}
	for end := 1; ; end++ {
		i := strings.IndexByte(s[end:], '"')
		if i < 0 {
			return "", s, false
		}
		end += i
		escaped := false
		for j := end - 1; s[j] == '\\'; j-- {
			escaped = !escaped
		}
		if !escaped {
			return s[1:end], s[end+1:], true
		}
	}
}

func cutNested(s string) (v Value, rest string, ok bool) {
	depth := 0
	for i := 0; i < len(s); i++ {
		switch s[i] {
		case '{', '[':
			if depth++; depth > maxDepth {
				return Value{form: tooDeep}, "", true
			}
		case '}', ']':
			if depth--; depth == 0 {
				return Value{s[:i+1], nested}, s[i+1:], true
			}
		case '"':
			inside, _, ok := cutQuoted(s[i:])
			if !ok {
				return Value{}, s, false
			}
			i += len(inside) + 1
		}
	}
	return Value{}, s, false
}

// cutWord takes s's first word off it, and the blanks that follow.
func cutWord(s string) (word, rest string) {
	for i := range len(s) {
		if s[i] == ' ' || s[i] == '\t' {
			return s[:i], skipSpace(s[i:])
		}
	}
	return s, ""
}

func skipSpace(s string) string {
	for s != "" && (s[0] == ' ' || s[0] == '\t') {
		s = s[1:]
	}
	return s
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLower(c byte) bool  { return 'a' <= c && c <= 'z' }
func isLetter(c byte) bool { return isLower(c) || 'A' <= c && c <= 'Z' }
