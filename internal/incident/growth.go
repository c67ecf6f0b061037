package incident

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

const (
	maxGrowth = 4
	// minGrowth is the share of the peak by which a holder must have grown to be listed.
	minGrowth = 0.05
)

// addGrowth compares the peak of memory with the low point before it, and returns that as evidence.
func addGrowth(i *model.Incident) []string {
	low, watched, ok := lowPoint(i)
	if !ok {
		return nil
	}
	peak, span := i.Memory, i.Memory.Time.Sub(low.Time)
	from := map[string]int64{
		model.TheOperator: min(low.MemoryBytes.Operator, low.Memory()),
		model.Unseen:      max(0, low.Memory()-low.MemoryBytes.Total()),
	}
	for _, t := range low.Tools {
		from[t.Tool] = t.MemoryBytes
	}
	to := map[string]int64{model.TheOperator: peak.OperatorBytes, model.Unseen: peak.OtherBytes}
	for _, h := range slices.Concat(peak.Children, peak.Helpers) {
		to[cmp.Or(h.Tool, "child")] += h.Bytes
	}
	for name, bytes := range to {
		if bytes = min(bytes, peak.TotalBytes); float64(bytes-from[name]) > minGrowth*float64(peak.TotalBytes) {
			i.Growth = append(i.Growth, model.Growth{Name: name, FromBytes: from[name], ToBytes: bytes, Seconds: span.Seconds()})
		}
	}
	if len(i.Growth) == 0 || span <= 0 {
		i.Growth = []model.Growth{}
		return []string{fmt.Sprintf("Memory was not seen to grow in the %s before.", human.Seconds(watched))}
	}
	slices.SortFunc(i.Growth, func(a, b model.Growth) int {
		return cmp.Or(cmp.Compare(b.ToBytes-b.FromBytes, a.ToBytes-a.FromBytes), cmp.Compare(a.Name, b.Name))
	})
	i.Growth = i.Growth[:min(len(i.Growth), maxGrowth)]
	var parts []string
	for _, g := range i.Growth {
		parts = append(parts, g.Phrase())
	}
	return []string{fmt.Sprintf("In the %s before, memory grew from %s to %s: %s.",
		human.Duration(span), human.Bytes(low.Memory()), human.Bytes(peak.TotalBytes), human.List(parts, maxGrowth))}
}

// lowPoint returns the last interval before the peak in which memory was near its
// lowest, and for how many seconds before the peak the operator had been seen to run.
func lowPoint(i *model.Incident) (low model.Usage, watched float64, ok bool) {
	var running []model.Usage
	for _, u := range i.Usage {
		switch {
		case u.Time.After(i.Memory.Time):
		case u.MemoryBytes.Operator == 0: // what came before was an earlier operator's
			running, watched = nil, 0
		default:
			running, watched = append(running, u), watched+u.Seconds
		}
	}
	if len(running) == 0 {
		return low, 0, false
	}
	lowest := slices.MinFunc(running, func(a, b model.Usage) int { return cmp.Compare(a.Memory(), b.Memory()) })
	near := lowest.Memory() + max(0, i.Memory.TotalBytes-lowest.Memory())/50
	for _, u := range running {
		if u.Memory() <= near {
			low = u
		}
	}
	return low, watched, true
}
