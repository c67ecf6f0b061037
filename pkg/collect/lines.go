package collect

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// maxLineBytes leaves room for the failure of an Ansible run, which is logged with its whole output.
	maxLineBytes = 2 << 20
	readBytes    = 32 << 10
)

// ReadLines calls each for every line of r, until its end. A line longer than
// 2 MiB is cut there and marked Truncated. It accepts CRLF, a byte order mark
// and UTF-16, and joins the fragments into which a container runtime's log
// file splits a long line. Such a line keeps the runtime's prefix.
func ReadLines(r io.Reader, each func(LogLine)) error {
	lines := lineSplitter{each: each}
	err := lines.readAll(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), make([]byte, readBytes))
	lines.flush()
	return err
}

// A lineSplitter turns chunks of bytes into lines, in bounded memory.
type lineSplitter struct {
	each func(LogLine)
	// joined is set where kubelet has already joined the runtime's fragments.
	joined bool
	// partial is the line whose end has yet to be read.
	partial lineBuffer
	// fragments holds a runtime's unfinished line for each of stdout and stderr.
	fragments [2]lineBuffer
}

// readAll splits all that r has at present, and keeps an unfinished line for the next call.
func (s *lineSplitter) readAll(r io.Reader, buf []byte) error {
	for {
		n, err := r.Read(buf)
		s.split(buf[:n])
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (s *lineSplitter) split(chunk []byte) {
	now := time.Now()
	for len(chunk) > 0 {
		line, rest, whole := bytes.Cut(chunk, []byte{'\n'})
		chunk = rest
		switch {
		case !whole:
			s.partial.add(line)
		case len(s.partial.text) == 0:
			s.join(now, lineBuffer{text: line})
		default:
			s.partial.add(line)
			s.join(now, s.partial.take())
		}
	}
}

// flush delivers what is unfinished, once no more of it can come.
func (s *lineSplitter) flush() {
	now := time.Now()
	if len(s.partial.text) > 0 {
		s.join(now, s.partial.take())
	}
	for i := range s.fragments {
		if len(s.fragments[i].text) > 0 {
			s.deliver(now, s.fragments[i].take())
		}
	}
}

// join delivers a line, unless it is a fragment of a longer one.
func (s *lineSplitter) join(now time.Time, line lineBuffer) {
	line.text = bytes.TrimRight(bytes.TrimPrefix(line.text, []byte("\ufeff")), "\r")
	prefix, ok := parseCRIPrefix(line.text)
	if !ok || s.joined {
		s.deliver(now, line)
		return
	}
	whole := &s.fragments[prefix.stream]
	switch {
	case len(whole.text) > 0:
		whole.add(line.text[min(prefix.tag+len("P "), len(line.text)):])
	case prefix.partial:
		whole.add(line.text)
		whole.text[prefix.tag] = 'F'
	default:
		s.deliver(prefix.time, line)
		return
	}
	if !prefix.partial {
		s.deliver(prefix.time, whole.take())
	}
}

func (s *lineSplitter) deliver(at time.Time, line lineBuffer) {
	s.each(LogLine{Time: at, Text: string(line.text), Truncated: line.truncated})
}

// A lineBuffer keeps the first maxLineBytes of a line.
type lineBuffer struct {
	text      []byte
	truncated bool
}

func (b *lineBuffer) add(more []byte) {
	if room := maxLineBytes - len(b.text); len(more) > room {
		more, b.truncated = more[:room], true
	}
	if len(more) > cap(b.text)-len(b.text) {
		// Doubling leaves less garbage than append's smaller steps.
		b.text = slices.Grow(b.text, min(len(b.text)+len(more), maxLineBytes-len(b.text)))
	}
	b.text = append(b.text, more...)
}

// take empties the buffer. The result is valid until the next add.
func (b *lineBuffer) take() lineBuffer {
	line := *b
	*b = lineBuffer{}
	if cap(line.text) <= readBytes {
		b.text = line.text[:0]
	}
	return line
}

// A criPrefix starts each line of a container runtime's log file: "<stamp> stdout F ".
type criPrefix struct {
	time    time.Time
	stream  int // 0 for stdout, 1 for stderr
	tag     int // where the letter F or P stands
	partial bool
}

func parseCRIPrefix(line []byte) (prefix criPrefix, ok bool) {
	const longestStamp = len("2006-01-02T15:04:05.999999999+07:00")
	space := bytes.IndexByte(line[:min(len(line), longestStamp+1)], ' ')
	prefix.tag = space + len(" stdout ")
	if space < 0 || len(line) <= prefix.tag || len(line) > prefix.tag+1 && line[prefix.tag+1] != ' ' {
		return prefix, false
	}
	switch string(line[space:prefix.tag]) {
	case " stdout ":
	case " stderr ":
		prefix.stream = 1
	default:
		return prefix, false
	}
	prefix.partial = line[prefix.tag] == 'P'
	ok = (prefix.partial || line[prefix.tag] == 'F') && prefix.time.UnmarshalText(line[:space]) == nil
	return prefix, ok
}
