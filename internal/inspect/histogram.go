package inspect

import (
	"math"

	"github.com/operator-profiler/operator-profiler/internal/goproc"
)

// A histogram is a queue's Prometheus histogram of work durations. It is there whether or not
// the operator serves metrics, and gives the queue's name and exact totals.
type histogram struct {
	ref
	name string
}

// totals are the runs of a queue, and the seconds that they took.
type totals struct{ runs, seconds float64 }

func findHistogram(metric goproc.Value) histogram {
	v, ok := search(metric, "countAndHotIdx", 3)
	if !ok {
		return histogram{}
	}
	h := histogram{ref: refOf(v)}
	labels := v.Field("labelPairs")
	for i := range min(length(labels), maxListed) {
		if name := text(labels.Index(i).Field("Name")); name == "name" || name == "queue_name" {
			h.name = text(labels.Index(i).Field("Value"))
		}
	}
	return h
}

// read adds up the histogram's two halves. A scrape moves one into the other, and meanwhile they exceed the count.
func (h histogram) read(r *goproc.Reader) (t totals, ok bool) {
	v := h.in(r)
	for i := range 2 {
		half := v.Field("counts").Index(i).Indirect()
		count, err1 := half.Field("count").Int()
		sum, err2 := half.Field("sumBits").Int()
		if err1 != nil || err2 != nil {
			return totals{}, false
		}
		t.runs += float64(count)
		t.seconds += math.Float64frombits(uint64(sum))
	}
	started, err := v.Field("countAndHotIdx").Int()
	return t, err == nil && t.runs <= float64(started&math.MaxInt64) && t.seconds >= 0
}
