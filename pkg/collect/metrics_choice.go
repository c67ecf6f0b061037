package collect

import (
	"cmp"
	"slices"
)

const (
	// placesPerSymptom is how many of the maxControllers can go to those that stand out in one way.
	placesPerSymptom = 25
	// gainDecay is what a gain still counts at the next page. With one every 15 s it halves in
	// under nine minutes, so a controller keeps its place through the pauses of a back-off.
	gainDecay = 0.98
)

// A controllerTrend follows one controller's failures, reconciles and working time.
type controllerTrend struct{ totals, gains [3]float64 }

func (t controllerTrend) next(c *ControllerMetrics, known bool) controllerTrend {
	failures := c.Errors + c.Requeues
	if c.NoResults {
		failures = c.Retries
	}
	for i, total := range [...]float64{failures, c.Reconciles + c.Dequeued, c.ReconcileSeconds} {
		gain := total - t.totals[i]
		if !known {
			gain = min(total, 1) // it can be months old
		} else if gain < 0 {
			gain = total // the operator has restarted
		}
		t.totals[i], t.gains[i] = total, gainDecay*t.gains[i]+gain
	}
	return t
}

// choose returns at most maxControllers. Totals alone would hide a controller that has only now
// begun to fail, loop or hang, so those that stand out come first, and then the busiest.
func (r *MetricsReader) choose(all []ControllerMetrics) []ControllerMetrics {
	if len(all) <= maxControllers {
		r.trends = nil
		return all
	}
	slices.SortFunc(all, func(a, b ControllerMetrics) int {
		return cmp.Or(cmp.Compare(b.ActiveWorkers+b.QueueDepth, a.ActiveWorkers+a.QueueDepth),
			cmp.Compare(b.Reconciles+b.Dequeued, a.Reconciles+a.Dequeued), cmp.Compare(a.Name, b.Name))
	})
	trends := make(map[string]controllerTrend, len(all))
	var symptoms [4][]float64
	for i := range all {
		c := &all[i]
		t, known := r.trends[c.Name]
		t = t.next(c, known)
		trends[c.Name] = t
		for n, level := range [...]float64{t.gains[0], t.gains[1], t.gains[2], c.LongestRunningSeconds} {
			symptoms[n] = append(symptoms[n], level)
		}
	}
	r.trends = trends

	places := map[int]bool{}
	for _, levels := range symptoms {
		for _, i := range outliers(levels) {
			places[i] = true
		}
	}
	for i := 0; len(places) < maxControllers; i++ {
		places[i] = true
	}
	chosen := make([]ControllerMetrics, 0, maxControllers)
	for i := range places {
		chosen = append(chosen, all[i])
	}
	return chosen
}

// outliers returns the positions of the highest levels that are over twice the mean.
// Under an even load there are none, and so the same controllers are chosen each time.
func outliers(levels []float64) (positions []int) {
	var mean float64
	for _, level := range levels {
		mean += level / float64(len(levels))
	}
	for i, level := range levels {
		if level > 2*mean {
			positions = append(positions, i)
		}
	}
	slices.SortStableFunc(positions, func(a, b int) int { return cmp.Compare(levels[b], levels[a]) })
	return positions[:min(len(positions), placesPerSymptom)]
}
