package collect

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/pkg/internal/names"
)

const (
	// maxMetricsBytes allows for a provider with a histogram for each of a thousand controllers.
	maxMetricsBytes = 64 << 20
	// Of the first maxControllersSeen, at most maxControllers are returned.
	maxControllersSeen = 4096
	maxControllers     = 200
	maxMetricNames     = 2000
	maxMetricNameBytes = 200
)

// ErrNoMetrics means that a page holds none of the metrics that operators export.
var ErrNoMetrics = errors.New("no metrics of a known operator, controller-runtime, client-go or the Go runtime")

// ReadMetrics reads a page of at most 64 MiB in Prometheus's text format, in
// bounded memory. Controllers are sorted by name; past 200, they are chosen as by a new [MetricsReader].
func ReadMetrics(r io.Reader) (*OperatorMetrics, error) {
	metrics, _, err := ReadMetricsAndNames(r)
	return metrics, err
}

// ReadMetricsAndNames is ReadMetrics that also returns the first 2,000 names on the page, sorted, whether or not it knows them.
func ReadMetricsAndNames(r io.Reader) (*OperatorMetrics, []string, error) {
	return new(MetricsReader).Read(r)
}

// A MetricsReader reads one operator's pages in turn. Of more than 200 controllers it keeps those that have lately failed,
// run or worked far more than the others, those with the longest reconciles under way, and then the busiest.
// The zero value is ready for use, by one goroutine.
type MetricsReader struct {
	trends map[string]controllerTrend
}

// Read is [ReadMetricsAndNames] for the operator's next page.
func (r *MetricsReader) Read(text io.Reader) (*OperatorMetrics, []string, error) {
	page := metricsPage{total: OperatorMetrics{Time: time.Now()}, controllers: map[string]*controllerSamples{}, names: map[string]bool{}}
	metrics, err := page.read(text)
	if err == nil {
		metrics.Controllers = r.choose(metrics.Controllers)
		slices.SortFunc(metrics.Controllers, func(a, b ControllerMetrics) int { return cmp.Compare(a.Name, b.Name) })
	}
	return metrics, slices.Sorted(maps.Keys(page.names)), err
}

type metricsPage struct {
	total       OperatorMetrics
	controllers map[string]*controllerSamples
	names       map[string]bool
	// name is that of the last sample. If it is known, it is either ofController or ofOperator.
	name         string
	known        bool
	ofController controllerMetric
	ofOperator   func(*OperatorMetrics, *metricSample)
	sample       metricSample

	recognised, malformed bool
}

func (p *metricsPage) read(r io.Reader) (*OperatorMetrics, error) {
	limited := &io.LimitedReader{R: r, N: maxMetricsBytes + 1}
	lines := bufio.NewReaderSize(limited, 16<<10)
	for continued := false; ; {
		line, long, err := lines.ReadLine()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		if !long && !continued && p.wants(line) {
			p.add(line[len(p.name):])
		}
		continued = long
	}
	switch {
	case limited.N == 0:
		return nil, fmt.Errorf("the page is larger than %d MiB", maxMetricsBytes>>20)
	case p.malformed:
		return nil, errors.New("the page is not in Prometheus's text format")
	case !p.recognised:
		return nil, ErrNoMetrics
	}
	p.total.Controllers = p.summaries()
	return &p.total, nil
}

func (p *metricsPage) wants(line []byte) bool {
	// The samples of one metric come together, as a rule.
	if n := len(p.name); n == 0 || len(line) <= n || line[n] != '{' || string(line[:n]) != p.name {
		end := bytes.IndexAny(line, "{ \t")
		if end <= 0 || line[0] == '#' {
			return false
		}
		p.begin(string(line[:end]))
	}
	// Most samples are zero, which adds nothing to a sum.
	return p.known && (!bytes.HasSuffix(line, []byte(" 0")) || p.ofController.listsIdle() || p.name == leaderMetric || p.name == webhookMetric)
}

// begin turns to the samples of another name. A histogram's sum and count are read as plain values.
func (p *metricsPage) begin(name string) {
	if len(p.names) < maxMetricNames && len(name) <= maxMetricNameBytes {
		p.names[name] = true
	}
	p.name, p.ofOperator = name, operatorMetric(name)
	p.ofController, p.known = controllerMetrics()[name]
	p.known = p.known || p.ofOperator != nil
	p.recognised = p.recognised || p.known
}

// add takes in the labels and the value of a sample.
func (p *metricsPage) add(text []byte) {
	s := &p.sample
	switch {
	case !s.parse(text):
		p.malformed = true
	// No real count is this large, and sums of such values would not fit an integer.
	case math.IsNaN(s.value) || s.value < 0 || s.value > 1e15:
	case p.ofOperator != nil:
		p.ofOperator(&p.total, s)
	default:
		if c := p.controllerOf(s, p.ofController); c != nil && p.ofController.Measure != 0 {
			c.add(p.ofController, s)
		}
	}
}

func (p *metricsPage) controllerOf(s *metricSample, of controllerMetric) *controllerSamples {
	name := cmp.Or(s.label(cmp.Or(of.Label, "controller")), of.Controller)
	if name == "" {
		name = s.label("name")
	}
	c := p.controllers[name]
	if c == nil && name != "" && len(p.controllers) < maxControllersSeen {
		c = &controllerSamples{ControllerMetrics: ControllerMetrics{Name: names.Controller(name)}}
		p.controllers[name] = c
	}
	return c
}

func (p *metricsPage) summaries() []ControllerMetrics {
	all := make([]ControllerMetrics, 0, len(p.controllers))
	for _, c := range p.controllers {
		all = append(all, c.summary())
	}
	return all
}
