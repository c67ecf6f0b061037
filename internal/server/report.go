package server

import (
	"context"
	"errors"
	"net/http"

	"github.com/operator-profiler/operator-profiler/internal/diagnose"
	"github.com/operator-profiler/operator-profiler/internal/incident"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/report"
)

// These routes share their code with "profiler report" and "profiler compare", and so give the same answers.

func (s *server) view(p *params) diagnose.View {
	return diagnose.View{Range: p.timeRange(), Live: s.Status != nil}
}

func (s *server) findings(req *http.Request) (page model.Page[model.Finding], err error) {
	p := paramsOf(req)
	v, q, cleared := s.view(p), p.query(), p.flag("cleared")
	if p.err != nil {
		return page, p.err
	}
	return diagnose.Findings(req.Context(), s.Recording, v, q, cleared)
}

func (s *server) checks(req *http.Request) (page model.Page[diagnose.Check], err error) {
	p := paramsOf(req)
	v := s.view(p)
	if p.err != nil {
		return page, p.err
	}
	d, err := diagnose.Diagnose(req.Context(), s.Recording, v)
	return model.Page[diagnose.Check]{Items: d.Checks}, err
}

func (s *server) incidents(ctx context.Context, q model.Query) (model.Page[model.Incident], error) {
	return incident.List(ctx, s.Recording, q)
}

func (s *server) incident(ctx context.Context, id string) (model.Incident, error) {
	return incident.Get(ctx, s.Recording, id)
}

func (s *server) vitals(req *http.Request) (report.Vitals, error) {
	p := paramsOf(req)
	within := p.timeRange()
	if p.err != nil {
		return report.Vitals{}, p.err
	}
	return report.MeasureVitals(req.Context(), s.Recording, within)
}

func (s *server) report(req *http.Request) (report.Report, error) {
	p := paramsOf(req)
	v, anonymize := s.view(p), p.flag("anonymize")
	if p.err != nil {
		return report.Report{}, p.err
	}
	return report.Build(req.Context(), s.Recording, report.Options{Range: v.Range, Live: v.Live, Anonymize: anonymize})
}

func (s *server) period(req *http.Request) (report.Period, error) {
	p := paramsOf(req)
	v := s.view(p)
	if p.err != nil {
		return report.Period{}, p.err
	}
	period, err := report.Measure(req.Context(), s.Recording, report.Options{Range: v.Range, Live: v.Live})
	if errors.Is(err, report.ErrEmptyPeriod) {
		err = refuse(http.StatusNotFound, "%v", err)
	}
	return period, err
}
