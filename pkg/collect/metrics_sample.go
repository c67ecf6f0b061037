package collect

import (
	"bytes"
	"strconv"
	"strings"
)

// A metricSample is one line of Prometheus's text format. Its labels point into the line.
//
// Prometheus's own parser builds a message for each sample and label, which for a page of a thousand
// controllers would cost a tenth of all the sidecar's CPU. A fuzz test checks that the two agree.
type metricSample struct {
	labels []metricLabel
	value  float64
}

// A metricLabel's value is still escaped.
type metricLabel struct{ name, value []byte }

// parse reads what follows the metric's name, as in `{code="200"} 17 1700000000000`, and reports whether it is well formed.
func (s *metricSample) parse(text []byte) bool {
	s.labels = s.labels[:0]
	text, ok := bytes.CutPrefix(skipBlanks(text), []byte("{"))
	if ok {
		if text, ok = s.parseLabels(text); !ok {
			return false
		}
	}
	text = skipBlanks(text)
	if end := bytes.IndexAny(text, " \t"); end >= 0 {
		text = text[:end]
	}
	var err error
	s.value, err = strconv.ParseFloat(string(text), 64)
	return err == nil
}

// parseLabels returns what follows the closing brace.
func (s *metricSample) parseLabels(text []byte) (rest []byte, ok bool) {
	for {
		if text, ok = bytes.CutPrefix(skipBlanks(text), []byte("}")); ok {
			return text, true
		}
		var l metricLabel
		if l.name, rest, ok = cutQuoted(text); ok {
			_, text, _ = bytes.Cut(rest, []byte("="))
		} else {
			l.name, text, _ = bytes.Cut(text, []byte("="))
			l.name = bytes.TrimRight(l.name, " \t")
		}
		if l.value, text, ok = cutQuoted(skipBlanks(text)); !ok {
			return nil, false
		}
		s.labels = append(s.labels, l)
		text = bytes.TrimPrefix(skipBlanks(text), []byte(","))
	}
}

func skipBlanks(text []byte) []byte {
	for len(text) > 0 && (text[0] == ' ' || text[0] == '\t') {
		text = text[1:]
	}
	return text
}

// cutQuoted splits text after the quoted string that it starts with.
func cutQuoted(text []byte) (inside, rest []byte, ok bool) {
	if len(text) == 0 || text[0] != '"' {
		return nil, nil, false
	}
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return text[1:i], text[i+1:], true
		}
	}
	return nil, nil, false
}

var labelEscapes = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\n`, "\n")

// label is empty where the sample has none of that name.
func (s *metricSample) label(name string) string {
	for _, l := range s.labels {
		if string(l.name) != name {
			continue
		}
		if bytes.IndexByte(l.value, '\\') >= 0 {
			return label(labelEscapes.Replace(string(l.value)))
		}
		return label(string(l.value))
	}
	return ""
}
