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

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

const (
	// maxMetricsBytes allows for a provider with a histogram for each of a thousand controllers.
	maxMetricsBytes = 64 << 20
	// metricsChunkBytes is how much is parsed at once, since a parsed sample is ten times its text.
	metricsChunkBytes = 32 << 10
	// Of the first maxControllersSeen, the maxControllers busiest are returned.
	maxControllersSeen = 4096
	maxControllers     = 200
	maxMetricNames     = 2000
	maxMetricNameBytes = 200
)

// ErrNoMetrics means that a page holds none of the metrics that operators export.
var ErrNoMetrics = errors.New("no metrics of a known operator, controller-runtime, client-go or the Go runtime")

// ReadMetrics reads a page of at most 64 MiB in Prometheus's text format, in
// bounded memory. Controllers are sorted by name; past 200, the busiest are kept.
func ReadMetrics(r io.Reader) (*OperatorMetrics, error) {
	metrics, _, err := ReadMetricsAndNames(r)
	return metrics, err
}

// ReadMetricsAndNames is ReadMetrics that also returns the first 2,000 names on the page, sorted, whether or not it knows them.
func ReadMetricsAndNames(r io.Reader) (*OperatorMetrics, []string, error) {
	page := metricsPage{total: OperatorMetrics{Time: time.Now()}, controllers: map[string]*controllerSamples{}, names: map[string]bool{}}
	metrics, err := page.read(r)
	return metrics, slices.Sorted(maps.Keys(page.names)), err
}

type metricsPage struct {
	total       OperatorMetrics
	controllers map[string]*controllerSamples
	names       map[string]bool
	// name is that of the last sample.
	name                  string
	recognised, malformed bool
}

func (p *metricsPage) read(r io.Reader) (*OperatorMetrics, error) {
	limited := &io.LimitedReader{R: r, N: maxMetricsBytes + 1}
	lines := bufio.NewReaderSize(limited, 16<<10)
	var chunk []byte
	for continued := false; ; {
		line, long, err := lines.ReadLine()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		if !long && !continued && p.wants(line) {
			chunk = append(append(chunk, line...), '\n')
		}
		continued = long
		if len(chunk) >= metricsChunkBytes {
			p.parse(chunk)
			chunk = chunk[:0]
		}
	}
	p.parse(chunk)
	switch {
	case limited.N == 0:
		return nil, fmt.Errorf("the page is larger than %d MiB", maxMetricsBytes>>20)
	case p.malformed:
		return nil, errors.New("the page is not in Prometheus's text format")
	case !p.recognised:
		return nil, ErrNoMetrics
	}
	p.total.Controllers = p.busiest()
	return &p.total, nil
}

func (p *metricsPage) wants(line []byte) bool {
	end := bytes.IndexAny(line, "{ \t")
	if end <= 0 || line[0] == '#' {
		return false
	}
	if p.name != string(line[:end]) {
		p.name = string(line[:end])
		if len(p.names) < maxMetricNames && end <= maxMetricNameBytes {
			p.names[p.name] = true
		}
	}
	metric, ok := controllerMetrics()[p.name]
	if !ok && operatorMetric(p.name) == nil {
		return false
	}
	p.recognised = true
	// Most samples are zero, which adds nothing to a sum.
	return !bytes.HasSuffix(line, []byte(" 0")) || metric.listsIdle() || p.name == leaderMetric || p.name == webhookMetric
}

// parse takes samples without their TYPE lines, so that a histogram's sum and count are plain values.
func (p *metricsPage) parse(chunk []byte) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(chunk))
	if err != nil {
		p.malformed = true
		return
	}
	for name, family := range families {
		ofController, ofOperator := controllerMetrics()[name], operatorMetric(name)
		for _, metric := range family.GetMetric() {
			value := metric.GetUntyped().GetValue()
			// No real count is this large, and sums of such values would not fit an integer.
			if math.IsNaN(value) || value < 0 || value > 1e15 {
				continue
			}
			if ofOperator != nil {
				ofOperator(&p.total, metric, value)
			} else if c := p.controllerOf(metric, ofController); c != nil && ofController.Measure != 0 {
				c.add(ofController, metric, value)
			}
		}
	}
}

func (p *metricsPage) controllerOf(metric *dto.Metric, of controllerMetric) *controllerSamples {
	name := cmp.Or(metricLabel(metric, cmp.Or(of.Label, "controller")), of.Controller, metricLabel(metric, "name"))
	c := p.controllers[name]
	if c == nil && name != "" && len(p.controllers) < maxControllersSeen {
		c = &controllerSamples{ControllerMetrics: ControllerMetrics{Name: name}}
		p.controllers[name] = c
	}
	return c
}

func (p *metricsPage) busiest() []ControllerMetrics {
	all := make([]ControllerMetrics, 0, len(p.controllers))
	for _, c := range p.controllers {
		all = append(all, c.summary())
	}
	byName := func(a, b ControllerMetrics) int { return cmp.Compare(a.Name, b.Name) }
	if len(all) > maxControllers {
		slices.SortFunc(all, func(a, b ControllerMetrics) int {
			return cmp.Or(cmp.Compare(b.ActiveWorkers+b.QueueDepth, a.ActiveWorkers+a.QueueDepth),
				cmp.Compare(b.Reconciles+b.Dequeued, a.Reconciles+a.Dequeued), byName(a, b))
		})
		all = slices.Clone(all[:maxControllers])
	}
	slices.SortFunc(all, byName)
	return all
}

func metricLabel(metric *dto.Metric, name string) string {
	for _, pair := range metric.GetLabel() {
		if pair.GetName() == name {
			return label(pair.GetValue())
		}
	}
	return ""
}
