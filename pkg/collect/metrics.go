package collect

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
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
)

// ErrNoMetrics means that a page holds none of the metrics that operators export.
var ErrNoMetrics = errors.New("no metrics of controller-runtime, client-go or the Go runtime")

// ReadMetrics reads a page of at most 64 MiB in Prometheus's text format, in
// bounded memory. Controllers are sorted by name; past 200, the busiest are kept.
func ReadMetrics(r io.Reader) (*OperatorMetrics, error) { return MetricsReader{}.Read(r) }

// A MetricsReader is ReadMetrics for an operator that has metric names of its own.
type MetricsReader struct {
	Names MetricNames
	// Seen, if set, gets the name of each run of samples on the page, whether or not it is read.
	Seen func(name string)
}

// Read reads a page as ReadMetrics does.
func (m MetricsReader) Read(r io.Reader) (*OperatorMetrics, error) {
	page := metricsPage{
		total: OperatorMetrics{Time: time.Now()}, controllers: map[string]*controllerSamples{},
		reader: m, metrics: m.Names.metrics(),
	}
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
		if !long && !continued && page.wants(line) {
			chunk = append(append(chunk, line...), '\n')
		}
		continued = long
		if len(chunk) >= metricsChunkBytes {
			page.parse(chunk)
			chunk = chunk[:0]
		}
	}
	page.parse(chunk)
	switch {
	case limited.N == 0:
		return nil, fmt.Errorf("the page is larger than %d MiB", maxMetricsBytes>>20)
	case page.malformed:
		return nil, errors.New("the page is not in Prometheus's text format")
	case !page.recognised:
		return nil, ErrNoMetrics
	}
	page.total.Controllers = page.busiest()
	return &page.total, nil
}

type metricsPage struct {
	reader  MetricsReader
	metrics map[string]controllerMetric
	// name is that of the last sample.
	name string

	total                 OperatorMetrics
	controllers           map[string]*controllerSamples
	recognised, malformed bool
}

func (p *metricsPage) wants(line []byte) bool {
	end := bytes.IndexAny(line, "{ \t")
	if end <= 0 || line[0] == '#' {
		return false
	}
	if p.name != string(line[:end]) {
		p.name = string(line[:end])
		if p.reader.Seen != nil {
			p.reader.Seen(p.name)
		}
	}
	metric, ok := p.metrics[p.name]
	if !ok && operatorMetric(p.name) == nil {
		return false
	}
	p.recognised = true
	// Most samples are zero, which adds nothing to a sum.
	return !bytes.HasSuffix(line, []byte(" 0")) || metric.listsIdle || p.name == leaderMetric || p.name == webhookMetric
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
		ofController, ofOperator := p.metrics[name], operatorMetric(name)
		for _, metric := range family.GetMetric() {
			value := metric.GetUntyped().GetValue()
			// No real count is this large, and sums of such values would not fit an integer.
			if math.IsNaN(value) || value < 0 || value > 1e15 {
				continue
			}
			if ofOperator != nil {
				ofOperator(&p.total, metric, value)
			} else if c := p.controllerOf(metric, ofController.source); c != nil && ofController.add != nil {
				c.sources |= ofController.source
				ofController.add(c, metric, value)
			}
		}
	}
}

func (p *metricsPage) controllerOf(metric *dto.Metric, source metricSource) *controllerSamples {
	name := metricLabel(metric, "controller")
	if source == fromOwnCounters {
		// Here a label "name" is likely an object's.
		name = cmp.Or(name, p.reader.Names.Controller)
	} else {
		name = cmp.Or(name, metricLabel(metric, "name"))
	}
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
		all = append(all, c.summary(p.reader.Names))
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
