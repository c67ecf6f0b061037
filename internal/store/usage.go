package store

import (
	"cmp"
	"context"
	"slices"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

const (
	// defaultPoints is the length of a series for which none is asked.
	defaultPoints = 1000
	// maxShares bounds the kinds and the tools of a merged point. The rest become "other".
	maxShares = 100
)

// Usage returns the intervals that end after r.From and no later than r.To, oldest
// first, merged into at most that many points. CPU is summed and peaks are kept. A
// point's Seconds counts only the time that was sampled, so a gap stays a gap.
func (r *Recording) Usage(ctx context.Context, within model.Range, points int) ([]model.Usage, error) {
	return read(ctx, r, func(d *dictionary) ([]model.Usage, error) {
		s := spanOf(within)
		step, err := d.stepFor("usage", s, points)
		if err != nil {
			return nil, err
		}
		series := usageSeries{step: step, points: []model.Usage{}}
		if step%usageStep != 0 {
			err = series.read(d, s)
			return series.points, err
		}
		var m int64
		var data []byte
		err = d.get(`SELECT time, usage FROM minutes WHERE time > ? AND time <= ? ORDER BY time`, s.from-minute, s.to).each(func() error {
			if last := m + minute - 1; data == nil || m <= s.from || last > s.to {
				return series.read(d, span{max(s.from, m-1), min(s.to, last)})
			}
			return unpackEach(d, m, data, usageLayout, series.add)
		}, &m, &data)
		return series.points, err
	})
}

// stepFor returns the length of the intervals that divide a table's rows in s into at
// most that many points. Intervals are aligned, so that a live chart does not flicker.
func (d *dictionary) stepFor(table string, s span, points int) (int64, error) {
	if points <= 0 {
		points = defaultPoints
	}
	const inSpan = ` WHERE time > ?1 AND time <= ?2`
	var count, first, last int64
	err := d.get(`SELECT (SELECT count(*) FROM (SELECT 1 FROM `+table+inSpan+` LIMIT ?3 + 1)),
		coalesce((SELECT min(time) FROM `+table+inSpan+`), 0), coalesce((SELECT max(time) FROM `+table+inSpan+`), 0)`,
		s.from, s.to, points).into(&count, &first, &last)
	switch {
	case err != nil || count <= int64(points):
		return 1, err
	case points == 1:
		return wholeRange, nil
	}
	step, unit := (last-first)/int64(points-1), second
	if step > usageStep/2 {
		unit = usageStep
	}
	return floor(step, unit) + unit, nil
}

// wholeRange is a step that puts all times in one interval.
const wholeRange = forever / usageStep * usageStep

func sameStep(a, b, step int64) bool { return step == wholeRange || floor(a, step) == floor(b, step) }

// eachPacked visits the rows of a table after s.from, up to s.to.
func eachPacked[T any](d *dictionary, table string, s span, layout func(*codec, *T), visit func(T) error) error {
	var at int64
	var data []byte
	return d.get(`SELECT time, data FROM `+table+` WHERE time > ? AND time <= ? ORDER BY time`, s.from, s.to).each(func() error {
		record, err := unpack(d, at, data, layout)
		if err != nil {
			return err
		}
		return visit(record)
	}, &at, &data)
}

// A usageSeries merges intervals, given in order, into one point for each step.
type usageSeries struct {
	step   int64
	points []model.Usage
}

// read adds the rows after within.from, up to within.to.
func (s *usageSeries) read(d *dictionary, within span) error {
	return eachPacked(d, "usage", within, usageLayout, func(u model.Usage) error {
		s.add(u)
		return nil
	})
}

// add takes over u and what it points to.
func (s *usageSeries) add(u model.Usage) {
	n := len(s.points)
	if n == 0 || !sameStep(s.points[n-1].Time.UnixMicro(), u.Time.UnixMicro(), s.step) {
		s.points = append(s.points, u)
		return
	}
	mergeUsage(&s.points[n-1], &u)
}

// mergeUsage extends sum by the later u. The split of memory is that of one
// moment, the peak, so that its parts add up to something that was real.
func mergeUsage(sum, u *model.Usage) {
	sum.PeakCores = max(peakCores(sum), peakCores(u))
	sum.Time = u.Time
	sum.Seconds += u.Seconds
	sum.CPUSeconds.Operator += u.CPUSeconds.Operator
	sum.CPUSeconds.Reconciles += u.CPUSeconds.Reconciles
	sum.CPUSeconds.Shared += u.CPUSeconds.Shared
	sum.CPUSeconds.Unattributed += u.CPUSeconds.Unattributed
	sum.Children = max(sum.Children, u.Children)
	sum.Zombies = max(sum.Zombies, u.Zombies)
	sum.Helpers = max(sum.Helpers, u.Helpers)
	sum.LeakedHelpers = max(sum.LeakedHelpers, u.LeakedHelpers)
	sum.InFlight = max(sum.InFlight, u.InFlight)
	sum.OldestSeconds = max(sum.OldestSeconds, u.OldestSeconds)
	sum.Sockets = max(sum.Sockets, u.Sockets)
	sum.Threads = max(sum.Threads, u.Threads)
	sum.DescriptorType = cmp.Or(u.DescriptorType, sum.DescriptorType)
	sum.Descriptors = max(sum.Descriptors, u.Descriptors)
	sum.DescriptorLimit = cmp.Or(u.DescriptorLimit, sum.DescriptorLimit)
	sum.PIDLimit = cmp.Or(u.PIDLimit, sum.PIDLimit)
	if sum.ReceivedBytes != nil && u.ReceivedBytes != nil {
		*sum.ReceivedBytes += *u.ReceivedBytes
	}
	sum.ReceivedBytes = cmp.Or(sum.ReceivedBytes, u.ReceivedBytes)
	if sum.Container != nil && u.Container != nil {
		mergeContainer(sum.Container, u.Container)
	}
	sum.Container = cmp.Or(sum.Container, u.Container)

	peak := u.MemoryBytes.Total() > sum.MemoryBytes.Total()
	if peak {
		sum.MemoryBytes = u.MemoryBytes
		for i := range sum.Kinds {
			sum.Kinds[i].MemoryBytes = 0
		}
		for i := range sum.Tools {
			sum.Tools[i].MemoryBytes = 0
		}
	}
	for _, k := range u.Kinds {
		share := shareOf(&sum.Kinds, attribute.KindUsage{Group: k.Group, Kind: k.Kind}, attribute.KindUsage{Kind: "other"},
			func(a, b *attribute.KindUsage) bool { return a.Kind == b.Kind && a.Group == b.Group })
		share.CPUSeconds += k.CPUSeconds
		share.InFlight = max(share.InFlight, k.InFlight)
		if peak {
			share.MemoryBytes += k.MemoryBytes
		}
	}
	for _, t := range u.Tools {
		share := shareOf(&sum.Tools, attribute.ToolUsage{Tool: t.Tool}, attribute.ToolUsage{Tool: "other"},
			func(a, b *attribute.ToolUsage) bool { return a.Tool == b.Tool })
		share.CPUSeconds += t.CPUSeconds
		share.Processes = max(share.Processes, t.Processes)
		if peak {
			share.MemoryBytes += t.MemoryBytes
		}
	}
}

func peakCores(u *model.Usage) float64 {
	if u.PeakCores > 0 || u.Seconds <= 0 {
		return u.PeakCores
	}
	return u.CPUSeconds.Total() / u.Seconds
}

func mergeContainer(sum, c *model.Container) {
	sum.CPUSeconds += c.CPUSeconds
	sum.Periods += c.Periods
	sum.ThrottledPeriods += c.ThrottledPeriods
	sum.ThrottledSeconds += c.ThrottledSeconds
	sum.Pressure = sum.Pressure.Plus(c.Pressure)
	sum.HighWaterBytes = max(sum.HighWaterBytes, c.HighWaterBytes)
	sum.CPULimitCores, sum.MemoryLimitBytes, sum.OOMGroup = c.CPULimitCores, c.MemoryLimitBytes, c.OOMGroup
	if c.MemoryBytes > sum.MemoryBytes {
		sum.MemoryBytes, sum.PageCacheBytes = c.MemoryBytes, c.PageCacheBytes
	}
}

// shareOf finds or adds the share that is the same as want, or other if there are too many.
func shareOf[T any](shares *[]T, want, other T, same func(a, b *T) bool) *T {
	find := func(want T) int { return slices.IndexFunc(*shares, func(s T) bool { return same(&s, &want) }) }
	i := find(want)
	if i < 0 && len(*shares) >= maxShares {
		want = other
		i = find(other)
	}
	if i < 0 {
		i, *shares = len(*shares), append(*shares, want)
	}
	return &(*shares)[i]
}

// OperatorMetrics returns at most that many of the scrapes in the range, oldest first.
// Where there are more, each interval keeps its last scrape with the deepest queues.
func (r *Recording) OperatorMetrics(ctx context.Context, within model.Range, points int) ([]collect.OperatorMetrics, error) {
	return peaks(ctx, r, "metrics", "queued", within, points, metricsLayout, func(m *collect.OperatorMetrics) { fill(&m.Controllers) })
}
