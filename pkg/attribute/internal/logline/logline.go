// Package logline splits a log line of any common encoding into a time, a
// level, a logger, a message and fields. It knows encodings, not operators.
//
// It takes time linear in the line, does not recurse, and allocates only to
// undo escapes and colours: the strings of a Line point into the input.
package logline

import (
	"strings"
	"time"
)

// A Level is a line's severity, as coarsely as attribution needs it.
type Level uint8

// The levels. A warning counts as Info, and anything worse as Error.
const (
	NoLevel Level = iota
	Trace         // more verbose than debug
	Debug
	Info
	Error
)

// maxFields is how many fields of one line are kept. Context comes before detail.
const maxFields = 40

// A Line is one log line, taken apart.
type Line struct {
	// Text is the line without its prefixes and colours. It is empty for a CRI fragment.
	Text string
	// Time is the line's own stamp if that has a year. RuntimeTime is its prefix's.
	Time, RuntimeTime time.Time
	Level             Level
	Logger, Message   string
	// File is the source file that a klog header names.
	File string
	// TooDeep is set where reading stopped at a value nested past the limit.
	TooDeep bool
	// Tail is set on the last line of an entry that klog spread over several.
	Tail bool

	fields [maxFields]Field
	count  int
	// loose is set where the encoding does not mark the message's ends, so that they were guessed.
	loose bool
}

// Prose is the start of the message, with what surrounds it where the encoding does not set it apart.
func (l *Line) Prose() string {
	text := l.Message
	if l.loose {
		text = l.Text
	}
	return text[:min(len(text), 2*maxValue)]
}

// Split fills an empty Line from text. What fits no encoding is all message.
func (l *Line) Split(text string) {
	text, whole := l.cutRuntimePrefix(uncolour(text))
	if !whole {
		return
	}
	l.decode(text)
	if l.Level == NoLevel && l.Has("stream") && l.Has("log") {
		// Docker's json-file driver wraps each line in an object.
		inner := unescape(l.Get("log").raw)
		*l = Line{RuntimeTime: l.Time}
		l.decode(uncolour(inner))
	}
}

func (l *Line) decode(text string) {
	for text != "" && text[len(text)-1] <= ' ' {
		text = text[:len(text)-1]
	}
	l.Text = text
	switch {
	case text == "":
	case text[0] == '{':
		for key, value := range members(text) {
			l.addOrPromote(key, value)
		}
	case l.klog(text), l.klogTail(text):
	case l.console(text), l.python(text), l.logrusTTY(text):
		if l.loose = true; l.Level == NoLevel {
			l.Level = findLevel(text)
		}
	case startsWithPair(text):
		for key, value := range pairs(text) {
			l.addOrPromote(key, value)
		}
	default:
		if text[0] == '[' {
			array, _, _ := cutNested(text)
			l.TooDeep = array.form == tooDeep
		}
		// The last line of a console entry whose message has several ends in its fields.
		l.Message = l.cutJSONFields(text, "\t{\"")
	}
	if l.Logger == "" {
		l.Logger = l.String("logger", "component")
	}
}

func (l *Line) add(key string, value Value) {
	l.TooDeep = value.form == tooDeep
	if l.count < maxFields {
		l.fields[l.count] = Field{key, value}
		l.count++
	}
}

// addOrPromote is add for the encodings in which time, level and message are fields too.
func (l *Line) addOrPromote(key string, value Value) {
	l.TooDeep = value.form == tooDeep
	switch key {
	case "ts", "time", "timestamp", "@timestamp":
		if l.Time.IsZero() {
			l.Time = parseTime(value.String())
		}
	case "level", "severity", "log.level", "levelname":
		if l.Level == NoLevel {
			l.Level = parseLevel(value.String())
		}
	case "v":
		if l.Level == NoLevel {
			l.Level = verbosity(value.raw)
		}
	case "msg":
		l.Message = value.String()
	case "message":
		if l.Message == "" {
			l.Message = value.String()
		}
	case "log.logger":
		l.Logger = value.String()
	default:
		l.add(key, value)
	}
}

func parseLevel(word string) Level {
	var buf [len("information")]byte
	if len(word) > len(buf) {
		return NoLevel
	}
	for i := range len(word) {
		buf[i] = word[i]
		if 'A' <= word[i] && word[i] <= 'Z' {
			buf[i] += 'a' - 'A'
		}
	}
	switch lower := string(buf[:len(word)]); lower {
	case "trace", "trac":
		return Trace
	case "debug", "debu":
		return Debug
	case "info", "information", "warn", "warning":
		return Info
	case "error", "erro", "fatal", "fata", "panic", "pani", "dpanic", "critical", "severe":
		return Error
	default:
		// logr's V(5) is "Level(-5)" in zap and "DEBUG-1" in slog.
		switch {
		case strings.HasPrefix(lower, "level(-"), strings.HasPrefix(lower, "debug-"):
			return Trace
		case strings.HasPrefix(lower, "debug+"):
			return Debug
		}
		return NoLevel
	}
}

// findLevel looks for a level in capitals among the first words, where a Java layout can put it anywhere.
func findLevel(s string) Level {
	for range 5 {
		var word string
		word, s = cutWord(s)
		word, _, _ = strings.Cut(strings.TrimPrefix(word, "["), "]")
		if level := parseLevel(word); level != NoLevel && !isLower(word[len(word)-1]) {
			return level
		}
	}
	return NoLevel
}

func verbosity(v string) Level {
	switch v {
	case "0":
		return Info
	case "1":
		return Debug
	}
	return Trace
}
