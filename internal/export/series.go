package export

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"
)

const (
	// other is the value of every label of the series that takes what is past a cap.
	other = "other"
	// maxLabelBytes keeps a scrape small, whatever the operator calls things.
	maxLabelBytes = 160
	// separator cannot occur in valid UTF-8.
	separator = "\xff"
)

// A key is the label values of one series, joined so that they can index a map.
type key string

// unlabelled is the key of the one series of a family without labels.
const unlabelled key = ""

func keyOf(values ...string) key {
	var joined strings.Builder
	for _, value := range values {
		joined.WriteString(clip(value, maxLabelBytes))
		joined.WriteString(separator)
	}
	return key(joined.String())
}

func (k key) values() []string {
	values := strings.Split(string(k), separator)
	return values[:len(values)-1]
}

// clip gives at most limit bytes of s, as the valid UTF-8 that labels and attributes must be.
func clip(s string, limit int) string {
	return strings.ToValidUTF8(s[:min(len(s), limit)], "")
}

// A quota admits the first so many keys, for good, so that no counter moves or falls.
type quota struct {
	limit    int
	admitted map[key]bool
}

func newQuota(limit int) *quota { return &quota{limit, map[key]bool{}} }

// admit gives the key of values, or that of the overflow series.
func (q *quota) admit(values ...string) key {
	k := keyOf(values...)
	if !q.admitted[k] && len(q.admitted) >= q.limit {
		return key(strings.Repeat(other+separator, len(values)))
	}
	q.admitted[k] = true
	return k
}

// counters is a family of counters.
type counters struct{ vec *prometheus.CounterVec }

// add ignores an amount that would make the counter fall. Zero creates the series.
func (c counters) add(k key, amount float64) {
	if amount >= 0 {
		c.vec.WithLabelValues(k.values()...).Add(amount)
	}
}

// histograms is a family of histograms.
type histograms struct{ vec *prometheus.HistogramVec }

func (h histograms) create(k key) { h.vec.WithLabelValues(k.values()...) }

func (h histograms) observe(k key, value float64) {
	if value >= 0 {
		h.vec.WithLabelValues(k.values()...).Observe(value)
	}
}

// gauges is a family of gauges. It changes series one by one, so a scrape never finds it empty in passing.
type gauges struct {
	vec   *prometheus.GaugeVec
	shown map[key]float64
}

func (g gauges) set(k key, value float64) {
	if old, ok := g.shown[k]; !ok || old != value {
		g.shown[k] = value
		g.vec.WithLabelValues(k.values()...).Set(value)
	}
}

func (g gauges) remove(k key) {
	if _, ok := g.shown[k]; ok {
		delete(g.shown, k)
		g.vec.DeleteLabelValues(k.values()...)
	}
}

// setIfPositive is for a figure, such as a limit, where zero means that there is none.
func (g gauges) setIfPositive(value float64) {
	if value > 0 {
		g.set(unlabelled, value)
	} else {
		g.remove(unlabelled)
	}
}

// replace sets the given series and removes the rest.
func (g gauges) replace(values map[key]float64) {
	for k, value := range values {
		g.set(k, value)
	}
	for k := range g.shown {
		if _, ok := values[k]; !ok {
			g.remove(k)
		}
	}
}

// level sets the given series, and the rest to zero.
func (g gauges) level(values map[key]float64) {
	for k := range g.shown {
		g.set(k, values[k])
	}
	for k, value := range values {
		g.set(k, value)
	}
}

// peaks is a family of gauges that hold the highest value of this period and the
// last. A scrape resets nothing, so every scraper sees a spike.
type peaks struct {
	gauges
	period map[key]float64
}

func (p peaks) observe(k key, value float64) {
	p.period[k] = max(p.period[k], value)
	p.set(k, max(p.shown[k], value))
}

func (p peaks) observeAll(values map[key]float64) {
	for k, value := range values {
		p.observe(k, value)
	}
}

// roll starts a new period.
func (p peaks) roll() {
	p.level(p.period)
	clear(p.period)
}

// A registry makes families, and knows them all.
type registry struct {
	*prometheus.Registry
	peakFamilies []peaks
}

const prefix = "operator_profiler_"

func (r *registry) counters(name, help string, labels ...string) counters {
	vec := prometheus.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
	r.MustRegister(vec)
	return counters{vec}
}

func (r *registry) histograms(name, help string, buckets []float64, labels ...string) histograms {
	vec := prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: prefix + name, Help: help, Buckets: buckets}, labels)
	r.MustRegister(vec)
	return histograms{vec}
}

func (r *registry) gauges(name, help string, labels ...string) gauges {
	vec := prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: prefix + name, Help: help}, labels)
	r.MustRegister(vec)
	return gauges{vec, map[key]float64{}}
}

func (r *registry) peaks(name, help string, labels ...string) peaks {
	family := peaks{r.gauges(name, help, labels...), map[key]float64{}}
	r.peakFamilies = append(r.peakFamilies, family)
	return family
}
