package server

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/budget"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

// A lister is one of the recording's lists.
type lister[T any] func(context.Context, model.Query) (model.Page[T], error)

func list[T any](get lister[T]) handler {
	return func(w http.ResponseWriter, req *http.Request) error {
		p := paramsOf(req)
		q := p.query()
		if p.err != nil {
			return p.err
		}
		page, err := get(req.Context(), q)
		if err != nil {
			return err
		}
		return writeList(w, &page, &page)
	}
}

// overRange serves what a function gives for the request's range.
func overRange[T any](get func(context.Context, model.Range) (T, error)) handler {
	return answer(func(req *http.Request) (none T, err error) {
		p := paramsOf(req)
		within := p.timeRange()
		if p.err != nil {
			return none, p.err
		}
		return get(req.Context(), within)
	})
}

func record[T any](get func(context.Context, string) (T, error)) func(*http.Request) (T, error) {
	return func(req *http.Request) (T, error) { return get(req.Context(), pathValue(req, "id")) }
}

type statusAnswer struct {
	model.Status
	// RecognizedAs is the operator's family and version in words, with how sure that is.
	RecognizedAs string `json:"recognized_as,omitempty"`
	// Contains names the routes that have any record, among those that some operators never fill.
	Contains []string `json:"contains"`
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
	contains, _ := s.Recording.Contains(req.Context()) // the other routes report a recording that fails
	answer := statusAnswer{Status: status, Contains: append([]string{}, contains...)}
	if status.Operator.Family != "" {
		answer.RecognizedAs = status.Operator.Describe()
	}
	return answer, err
}

// A workPage has the shape of a list, and is always whole.
type workPage struct {
	model.Work
	Next string `json:"next"`
}

func (s *server) work(ctx context.Context, within model.Range) (workPage, error) {
	work, err := s.Recording.Work(ctx, within)
	return workPage{Work: work}, err
}

// copyCost is small for a plain copy, which is sent page by page. An anonymized one reads every profile.
func copyCost(req *http.Request) (int64, error) {
	if paramsOf(req).flag("anonymize") {
		return budget.Large, nil
	}
	return bufferSize, nil
}

func (s *server) downloadRecording(w http.ResponseWriter, req *http.Request) error {
	p := paramsOf(req)
	name, anonymize := "recording.db", p.flag("anonymize")
	if p.err != nil {
		return p.err
	}
	if anonymize {
		name = "recording-anonymized.db"
	}
	return sendFile(w, name, "application/vnd.sqlite3", func(d *download) error {
		return s.Recording.Copy(req.Context(), d, anonymize)
	})
}
