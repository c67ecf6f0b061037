package logline

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"
)

// maxValue is how much of one value is decoded. A message can hold a whole playbook's output.
const maxValue = 1024

// A Field is a key and its value.
type Field struct {
	Key string
	Value
}

// A Value is a field's value, decoded on demand.
type Value struct {
	raw  string
	form form
}

type form uint8

const (
	absent form = iota
	bare
	quoted  // raw is what stood between the quotes
	nested  // an object or array, with its brackets
	tooDeep // one nested past maxDepth, at which reading stopped
)

// Fields returns the line's fields in order.
func (l *Line) Fields() []Field { return l.fields[:l.count] }

// Get returns the first field of that key: zap repeats keys, and the logger's context comes first.
func (l *Line) Get(key string) Value {
	for i := range l.count {
		if l.fields[i].Key == key {
			return l.fields[i].Value
		}
	}
	return Value{}
}

// Last returns the last field of that key.
func (l *Line) Last(key string) Value {
	for _, f := range slices.Backward(l.Fields()) {
		if f.Key == key {
			return f.Value
		}
	}
	return Value{}
}

// Has reports whether the line has a field of that key.
func (l *Line) Has(key string) bool { return l.Get(key).form != absent }

// String returns the text of the first of the keys that has any.
func (l *Line) String(keys ...string) string {
	for _, key := range keys {
		if s := l.Get(key).String(); s != "" {
			return s
		}
	}
	return ""
}

// String returns the start of a scalar's text, and nothing for an object, an array or null.
func (v Value) String() string {
	raw := v.raw[:min(len(v.raw), maxValue)]
	switch {
	case v.form == quoted:
		return unescape(raw)
	case v.form == bare && raw != "null":
		return raw
	}
	return ""
}

// IsObject reports whether v is an object.
func (v Value) IsObject() bool { return v.form == nested && v.raw[0] == '{' }

// JSON returns an object as the line has it, and nothing for any other value.
func (v Value) JSON() string {
	if !v.IsObject() {
		return ""
	}
	return v.raw
}

// Member returns an object's member, whatever the case of its key.
func (v Value) Member(key string) Value {
	if v.IsObject() {
		for k, member := range members(v.raw) {
			if strings.EqualFold(k, key) {
				return member
			}
		}
	}
	return Value{}
}

// Duration reads Go's notation, zap's seconds or slog's nanoseconds. Anything else is zero.
func (v Value) Duration() time.Duration {
	// No wait is as long as this in seconds, or as short in nanoseconds.
	const nanosFrom = 1e6
	text := v.String()
	n, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil:
		d, _ := time.ParseDuration(text)
		return max(d, 0)
	case n > 0 && n < nanosFrom:
		return time.Duration(n * float64(time.Second))
	case n >= nanosFrom && n < 1e18:
		return time.Duration(n)
	}
	return 0
}

// unescape undoes the escapes of JSON and of Go. A broken one loses only its backslash.
func unescape(s string) string {
	i := strings.IndexByte(s, '\\')
	if i < 0 {
		return s
	}
	var b strings.Builder
	b.Grow(len(s))
	for ; i >= 0; i = strings.IndexByte(s, '\\') {
		b.WriteString(s[:i])
		if r, ok := surrogatePair(s[i:]); ok {
			b.WriteRune(r)
			s = s[i+pairLength:]
		} else if r, _, rest, err := strconv.UnquoteChar(s[i:], '"'); err == nil {
			b.WriteRune(r)
			s = rest
		} else {
			s = s[i+1:]
		}
	}
	b.WriteString(s)
	return b.String()
}

const pairLength = len(`\ud83d\ude80`)

// surrogatePair reads the two escapes in which JSON writes a character beyond U+FFFF.
func surrogatePair(s string) (rune, bool) {
	if len(s) < pairLength || s[:2] != `\u` || s[6:8] != `\u` {
		return 0, false
	}
	// A half that does not parse is zero, which is no surrogate.
	high, _ := strconv.ParseUint(s[2:6], 16, 16)
	low, _ := strconv.ParseUint(s[8:12], 16, 16)
	r := utf16.DecodeRune(rune(high), rune(low))
	return r, r != utf8.RuneError
}
