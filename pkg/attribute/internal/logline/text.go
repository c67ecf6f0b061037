package logline

import "strings"

// Each method here reads one text encoding, and reports whether the line has it.

// klog reads `I0930 15:36:07.437293 1 file.go:339] ` and then free text,
// `"message" key="value"`, or klogr's `name "msg"="message" "key"="value"`.
func (l *Line) klog(s string) bool {
	const header = len("I0930 15:36:07.437293")
	if len(s) < header || !strings.ContainsAny(s[:1], "IWEF") || !isDigit(s[1]) || s[5] != ' ' || s[8] != ':' {
		return false
	}
	source, body, _ := strings.Cut(s[header:], "] ")
	l.File, _, _ = strings.Cut(source[strings.LastIndexByte(source, ' ')+1:], ":")
	l.Level = Info
	if s[0] == 'E' || s[0] == 'F' {
		l.Level = Error
	}

	body = skipSpace(body)
	if name, rest := cutWord(body); !strings.Contains(name, `"`) && strings.HasPrefix(rest, `"`) && startsWithPair(rest) {
		l.Logger, body = strings.TrimSuffix(name, ":"), rest
	}
	message, rest, isQuoted := cutQuoted(body)
	switch {
	case !isQuoted:
		l.Message = body
	case strings.HasPrefix(rest, "="):
		for key, value := range pairs(body) {
			l.addOrPromote(key, value)
		}
	default:
		l.Message = Value{message, quoted}.String()
		// Before it had a logger key, klog put the name in the message.
		if name, text := cutWord(l.Message); strings.HasSuffix(name, ":") && strings.ContainsAny(name, "/-") {
			l.Logger, l.Message = strings.TrimSuffix(name, ":"), text
		}
		l.addPairs(rest)
	}
	return true
}

// klogTail reads ` > key="value"`, with which klog goes on after a value of several lines.
func (l *Line) klogTail(s string) bool {
	if s, l.Tail = strings.CutPrefix(s, " > "); l.Tail {
		l.addPairs(s)
	}
	return l.Tail
}

// console reads zap's `time LEVEL logger caller message {fields}`, with tabs or
// with the spaces that a terminal makes of them, and the output of Go's log package.
func (l *Line) console(s string) bool {
	stamp, rest, dated := cutDate(s)
	if !dated {
		var word string
		word, rest = cutWord(s)
		if stamp = parseEpoch(word); stamp.IsZero() {
			rest = s // the time is optional
		}
	}
	word, body := cutWord(skipSpace(rest))
	level := parseLevel(word)
	switch {
	case level != NoLevel:
	case dated:
		body = skipSpace(rest)
	default:
		return false
	}
	l.Time, l.Level = stamp, level

	if strings.Contains(body, "\t") {
		l.tabbed(l.cutJSONFields(body, "\t{\""))
	} else if head := l.cutJSONFields(body, ` {"`); l.count > 0 {
		l.spaced(head)
	} else {
		l.spaced(l.cutPairFields(body))
	}
	return true
}

func (l *Line) tabbed(s string) {
	for {
		column, rest, more := strings.Cut(s, "\t")
		switch {
		case more && isCaller(column):
		case more && l.Logger == "":
			l.Logger = column
		default:
			l.Message = s
			return
		}
		s = rest
	}
}

// spaced has to guess whether the first word is a logger's name.
func (l *Line) spaced(s string) {
	s = strings.TrimSpace(s)
	word, rest := cutWord(s)
	if word != "" && !isCaller(word) {
		punctuated := strings.ContainsAny(word[:len(word)-1], "._/") || isLower(word[0]) && strings.Contains(word, "-")
		beforeSentence := isLower(word[0]) && rest != "" && !isLower(rest[0]) && !strings.HasSuffix(word, "ing")
		column := strings.HasPrefix(s[len(word):], "  ")
		if punctuated || beforeSentence || column {
			l.Logger, s = word, rest
			word, rest = cutWord(s)
		}
	}
	if isCaller(word) {
		s = rest
	}
	l.Message = strings.TrimSpace(s)
}

func isCaller(word string) bool {
	return strings.Contains(word, ".go:") && !strings.Contains(word, " ")
}

// python reads kopf's `[2024-01-09 16:34:02,101] logger [LEVEL   ] message`.
func (l *Line) python(s string) bool {
	if s[0] != '[' {
		return false
	}
	stamp, rest, ok := cutDate(s[1:])
	if !ok || !strings.HasPrefix(rest, "] ") {
		return false
	}
	l.Time, l.Message = stamp, rest[2:]
	logger, rest := cutWord(l.Message)
	if word, message, ok := strings.Cut(rest, "]"); ok {
		if level := parseLevel(strings.Trim(word, "[ ")); level != NoLevel {
			l.Logger, l.Level, l.Message = logger, level, skipSpace(message)
		}
	}
	return true
}

// logrusTTY reads `INFO[0001] message   key=value`.
func (l *Line) logrusTTY(s string) bool {
	word, rest, _ := strings.Cut(s, "[")
	stamp, rest, ok := strings.Cut(rest, "]")
	level := parseLevel(strings.TrimSpace(word))
	if !ok || level == NoLevel {
		return false
	}
	l.Time, l.Level = parseTime(stamp), level
	l.Message = strings.TrimSpace(l.cutPairFields(rest))
	return true
}

// cutJSONFields reads the object that opening starts, and returns what stands before it.
func (l *Line) cutJSONFields(s, opening string) string {
	i := strings.Index(s, opening)
	if i < 0 {
		return s
	}
	for key, value := range members(s[i+1:]) {
		l.add(key, value)
	}
	return s[:i]
}

// cutPairFields reads the pairs that follow an unquoted message, and returns the message.
func (l *Line) cutPairFields(s string) string {
	for rest := s; rest != ""; _, rest = cutWord(rest) {
		// "Kind=Widget" belongs to a message that prints a GroupVersionKind.
		if startsWithPair(rest) && !strings.HasPrefix(rest, "Kind=") {
			l.addPairs(rest)
			return s[:len(s)-len(rest)]
		}
	}
	return s
}

func (l *Line) addPairs(s string) {
	for key, value := range pairs(s) {
		l.add(key, value)
	}
}
