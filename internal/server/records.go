package server

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// A lister is one of the recording's lists.
type lister[T any] func(context.Context, model.Query) (model.Page[T], error)

func list[T any](get lister[T]) func(*http.Request) (model.Page[T], error) {
	return func(req *http.Request) (page model.Page[T], err error) {
		p := paramsOf(req)
		q := p.query()
		if p.err != nil {
			return page, p.err
		}
		return get(req.Context(), q)
	}
}

func record[T any](get func(context.Context, string) (T, error)) func(*http.Request) (T, error) {
	return func(req *http.Request) (T, error) { return get(req.Context(), pathValue(req, "id")) }
}

type statusAnswer struct {
	model.Status
	// RecognizedAs is the operator's family and version in words, with how sure that is.
	RecognizedAs string `json:"recognized_as,omitempty"`
}

func (s *server) status(req *http.Request) (statusAnswer, error) {
	status, err := s.Recording.Status(req.Context())
	if s.Status == nil {
		status.Mode, status.Time = "view", cmp.Or(status.Recorded.To, status.Time)
	} else {
		// The live status is most needed when the recording fails.
		recorded := status.Recorded
		status, err = s.Status(), nil
		status.Recorded, status.Time = recorded, time.Now()
	}
	if status.Abilities == nil {
		status.Abilities = []model.Ability{}
	}
	if status.Rules == nil {
		status.Rules = []model.RuleState{}
	}
	if status.Drops == nil {
		status.Drops = map[string]int64{}
	}
	answer := statusAnswer{Status: status}
	if status.Operator.Family != "" {
		answer.RecognizedAs = status.Operator.Describe()
	}
	return answer, err
}

// A mark is the cursor of a list that the server pages itself.
type mark struct {
	micros int64
	offset int
}

const markFormat = "%d.%d"

func (m mark) String() string { return fmt.Sprintf(markFormat, m.micros, m.offset) }

func (p *params) mark() (m mark, found bool) {
	cursor := p.Get("cursor")
	if cursor == "" {
		return m, false
	}
	if _, err := fmt.Sscanf(cursor, markFormat, &m.micros, &m.offset); err != nil || m.offset < 0 || m.String() != cursor {
		p.refuse("cursor", `the "next" of this list`)
	}
	return m, true
}

func usageTime(u model.Usage) time.Time               { return u.Time }
func cachesTime(s model.CacheSample) time.Time        { return s.Time }
func metricsTime(m collect.OperatorMetrics) time.Time { return m.Time }

// series serves the range merged into points, newest first. A later page is the
// range up to where the last one ended, in the points that are left, so the pages together count everything once.
func series[T any](get func(context.Context, model.Range, int) ([]T, error), timeOf func(T) time.Time) func(*http.Request) (model.Page[T], error) {
	return func(req *http.Request) (page model.Page[T], err error) {
		p := paramsOf(req)
		within, points, limit := p.timeRange(), p.count("points"), cmp.Or(p.count("limit"), maxLimit)
		m, found := p.mark()
		if found {
			within.To = time.UnixMicro(m.micros)
		}
		if p.err != nil {
			return page, p.err
		}
		page.Items, err = get(req.Context(), within, max(1, cmp.Or(points, maxLimit)-m.offset))
		slices.Reverse(page.Items)
		if len(page.Items) > limit {
			page.Next = mark{timeOf(page.Items[limit]).UnixMicro(), m.offset + limit}.String()
			page.Items = page.Items[:limit]
		}
		return page, err
	}
}

// A workPage has the shape of a list, and is always whole.
type workPage struct {
	model.Work
	Next string `json:"next"`
}

func (s *server) work(req *http.Request) (page workPage, err error) {
	p := paramsOf(req)
	within := p.timeRange()
	if p.err != nil {
		return page, p.err
	}
	page.Work, err = s.Recording.Work(req.Context(), within)
	return page, err
}

func (s *server) downloadRecording(w http.ResponseWriter, req *http.Request) error {
	p := paramsOf(req)
	anonymize := p.flag("anonymize")
	if p.err != nil {
		return p.err
	}
	send := handler(func(w http.ResponseWriter, req *http.Request) error {
		return sendFile(w, "recording.db", "application/vnd.sqlite3", func(d *download) error {
			return s.Recording.Copy(req.Context(), d, anonymize)
		})
	})
	if anonymize {
		// It reads every profile.
		return s.large.take(send)(w, req)
	}
	return send(w, req)
}
