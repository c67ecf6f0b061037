package collect

import (
	"context"
	"errors"
	"io"
	"net/url"
	"strings"
	"time"
)

// A LogQuery picks the lines of a pod's log.
type LogQuery struct {
	Container string
	// Since is cut to a whole second.
	Since time.Time
	// Previous asks for the container's last ended run. Otherwise the log is followed until the container ends.
	Previous bool
}

// ErrLogUnavailable means that kubelet sent a complaint in place of a log, or of its rest.
var ErrLogUnavailable = errors.New("kubelet cannot read the container's log")

// A PodLog is an open stream of pods/log.
type PodLog struct {
	body     io.ReadCloser
	previous bool
}

// OpenLog starts a stream, which lasts no longer than ctx. The caller closes it.
func (p Pod) OpenLog(ctx context.Context, q LogQuery) (*PodLog, error) {
	query := url.Values{"timestamps": {"true"}}
	if q.Container != "" {
		query.Set("container", q.Container)
	}
	if !q.Since.IsZero() {
		query.Set("sinceTime", q.Since.UTC().Format(time.RFC3339))
	}
	if q.Previous {
		query.Set("previous", "true")
	} else {
		query.Set("follow", "true")
	}
	body, err := p.API.Get(ctx, p.path()+"/log?"+query.Encode(), "*/*")
	if err != nil {
		return nil, err
	}
	return &PodLog{body: body, previous: q.Previous}, nil
}

// ReadLines calls each for every line, with the runtime's stamp as its Time, until
// the stream ends. Lines are bounded as in the function ReadLines. A line that a
// followed stream leaves unfinished is held back, since the next one has it whole.
func (l *PodLog) ReadLines(each func(LogLine)) error {
	lines := lineSplitter{joined: true, each: func(line LogLine) {
		if line, ok := cutStamp(line); ok {
			each(line)
		}
	}}
	if err := lines.readAll(l.body, make([]byte, readBytes)); err != nil {
		return err
	}
	rest := lines.partial.take()
	if len(rest.text) == 0 {
		return nil
	}
	line, ok := cutStamp(LogLine{Text: string(rest.text), Truncated: rest.truncated})
	switch {
	case !ok:
		return ErrLogUnavailable
	case !l.previous:
		return io.ErrUnexpectedEOF
	}
	each(line)
	return nil
}

// Close ends the stream.
func (l *PodLog) Close() error { return l.body.Close() }

// cutStamp moves the stamp from the text to the time. What has none is kubelet's, not the operator's.
func cutStamp(line LogLine) (LogLine, bool) {
	stamp, text, _ := strings.Cut(line.Text, " ")
	at, err := time.Parse(time.RFC3339Nano, stamp)
	return LogLine{Time: at, Text: text, Truncated: line.Truncated}, err == nil
}
