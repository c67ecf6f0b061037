package server

import (
	"errors"
	"net/http"

	"github.com/operator-profiler/operator-profiler/internal/report"
)

// report and period serve "profiler report" and "profiler compare", which then need no copy of the recording.
func (s *server) report(req *http.Request) (report.Report, error) {
	p := paramsOf(req)
	anonymize := p.flag("anonymize")
	if p.err != nil {
		return report.Report{}, p.err
	}
	return report.Build(req.Context(), s.Recording, anonymize)
}

func (s *server) period(req *http.Request) (report.Period, error) {
	p := paramsOf(req)
	within := p.timeRange()
	if p.err != nil {
		return report.Period{}, p.err
	}
	period, err := report.Measure(req.Context(), s.Recording, within)
	if errors.Is(err, report.ErrEmptyPeriod) {
		err = refuse(http.StatusNotFound, "%v", err)
	}
	return period, err
}
