package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

const (
	// minGrowthSpan is the shortest rise that counts as a leak.
	minGrowthSpan = 45 * time.Second
	quarters      = 4
	// keptPace is how much of its pace a short rise must keep in its second half. A warm-up slows down.
	keptPace = 0.6
)

// A reading is a level at one moment.
type reading struct {
	time  time.Time
	value float64
}

// A gauge picks one level's readings out of a history.
type gauge func(history) []reading

func usageGauge(level func(model.Usage) float64) gauge {
	return func(h history) []reading {
		return each(h.usage, func(u model.Usage) reading { return reading{u.Time, level(u)} })
	}
}

// A growth is a steady rise that is still going on.
type growth struct {
	from, to reading
	// history is the part of the record that shows it.
	history history
}

func (g growth) rise() float64       { return g.to.value - g.from.value }
func (g growth) span() time.Duration { return g.to.time.Sub(g.from.time) }
func (g growth) perSecond() float64  { return ratio(g.rise(), g.span().Seconds()) }

// growth returns the shortest of growths.
func (w *window) growth(code string, read gauge, amount, share float64) (growth, bool) {
	return first(w.growths(code, read, amount, share), func(growth) bool { return true })
}

// growths looks for steady rises of at least an amount, and of a share of where they
// began. It tries ever longer spans: a fast leak shows in a minute, a slow one in hours.
func (w *window) growths(code string, read gauge, amount, share float64) (found []growth) {
	warm := w.ready()
	if code == codeMemoryGrowth {
		warm = w.warm()
	}
	for _, look := range []struct {
		history history
		span    time.Duration
	}{
		{w.detail, 65 * time.Second}, {w.detail, detailSpan}, {w.trend, trendSpan}, {w.long, time.Hour}, {w.long, longSpan},
	} {
		h := look.history.since(w.at.Add(-look.span)).since(warm)
		readings := filter(read(h), func(r reading) bool { return r.value > 0 })
		if len(readings) < quarters {
			continue
		}
		g := growth{readings[0], readings[len(readings)-1], h}
		if middle := readings[len(readings)/2]; g.span() < earlyPeriod && (growth{from: middle, to: g.to}).perSecond() < keptPace*(growth{from: g.from, to: middle}).perSecond() {
			continue
		}
		if g.span() >= w.required(minGrowthSpan)-time.Second && w.reaches(code, g.rise(), max(amount, share*g.from.value)) && steady(readings) {
			found = append(found, g)
		}
	}
	return found
}

// steady reports whether the lowest level rose from each quarter to the next,
// and on to the end. A step, a burst and a sawtooth all fail that.
func steady(readings []reading) bool {
	var floors []float64
	for q := range quarters {
		quarter := readings[q*len(readings)/quarters : (q+1)*len(readings)/quarters]
		floors = append(floors, slices.Min(each(quarter, func(r reading) float64 { return r.value })))
	}
	last := readings[len(readings)-1].value
	if len(readings) >= 2*quarters {
		floors = append(floors, last)
	}
	least := (last - readings[0].value) / quarters / 4
	for i := 1; i < len(floors); i++ {
		if floors[i]-floors[i-1] < least {
			return false
		}
	}
	return true
}

// pace is a growth's slope, by the minute or, if that would be under one unit, by the hour.
func (g growth) pace(unit float64, format func(float64) string) string {
	if perMinute := 60 * g.perSecond(); perMinute >= unit {
		return format(perMinute) + " a minute"
	}
	return format(3600*g.perSecond()) + " an hour"
}

// describeTimeToLimit projects the operator's memory over a growth to its capacity.
func describeTimeToLimit(w *window, d *draft, g growth) {
	d.linkSpan("The growth", "usage", g.from.time, g.to.time)
	readings, memory := usageGauge(w.ownMemory)(g.history), w.memoryCapacity()
	if len(readings) == 0 || memory.amount == 0 {
		return
	}
	bytes := growth{from: readings[0], to: readings[len(readings)-1]}
	if bytes.perSecond() <= 0 {
		d.evidence("Memory has not grown with them yet.")
		return
	}
	latest := w.detail.latest()
	left := max(0, memory.amount-w.usedMemory(latest)) / bytes.perSecond()
	d.Summary += fmt.Sprintf(" At this pace memory reaches %s in %s.", memory, human.Seconds(left))
	if left < (15 * time.Minute).Seconds() {
		d.Severity = model.SeverityCritical
	}
}

// excuseWarmUp makes a mere note of a rise that nothing proves to be a leak, in a newly started operator with room to spare.
func (w *window) excuseWarmUp(d *draft) {
	if d.Suspected && w.age() < earlyPeriod && w.memoryCapacity().share(w.usedMemory(w.detail.latest())) < targetFill {
		d.Severity = model.SeverityInfo
		d.evidence("The operator is only %s old, so it may still be warming up.", human.Duration(w.age()))
	}
}

// growingStack returns the group of goroutines that grew most, between the first profile and one taken during a growth.
func (w *window) growingStack(g growth) (model.Capture, model.GoroutineGroup, int64, bool) {
	profiles := takenSince(w.goroutines, w.start)
	if len(profiles) == 0 {
		return model.Capture{}, model.GoroutineGroup{}, 0, false
	}
	newest := profiles[0]
	// Beside a profile from before the start was over, every informer would seem to be new.
	before, warm := first(reversed(profiles[1:]), func(c model.Capture) bool { return !c.Time.Before(w.started()) })
	if !warm && len(profiles) > 1 {
		before = profiles[1]
	}
	suspects := filter(newest.Goroutines, func(g model.GoroutineGroup) bool { return warm || g.WaitsFor != waitWork && isOwnCode(g.Caller) })
	added := func(now model.GoroutineGroup) int64 {
		then, _ := first(before.Goroutines, func(b model.GoroutineGroup) bool { return b.Caller == now.Caller && b.WaitsFor == now.WaitsFor })
		return now.Count - then.Count
	}
	group, ok := largest(suspects, added)
	// A handful proves nothing: the profile may be from before the leak.
	return newest, group, added(group), ok && float64(added(group)) >= min(20, g.rise()/2)
}
