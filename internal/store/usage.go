package store

import (
	"cmp"
	"context"
	"database/sql"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

const (
	// defaultPoints is the length of a series for which none is asked.
	defaultPoints = 1000
	// maxShares bounds the kinds and the tools of a point, and maxSeriesShares those of all points
	// together, though each keeps minShares. The rest become "other".
	minShares, maxShares, maxSeriesShares = 6, 100, 16_000
)

func pointsOf(asked int) int {
	if asked <= 0 {
		return defaultPoints
	}
	return asked
}

// Usage returns the intervals that end after r.From and no later than r.To, oldest
// first, merged into at most that many points. CPU is summed and peaks are kept. A
// point's Seconds counts only the time that was sampled, so a gap stays a gap.
func (r *Recording) Usage(ctx context.Context, within model.Range, points int) ([]model.Usage, error) {
	return read(ctx, r, func(d *dictionary) ([]model.Usage, error) { return d.usage(spanOf(within), points, false) })
}

// UsageTotals is Usage without the kinds and tools, whose number then matters little.
func (r *Recording) UsageTotals(ctx context.Context, within model.Range, points int) ([]model.Usage, error) {
	return read(ctx, r, func(d *dictionary) ([]model.Usage, error) { return d.usage(spanOf(within), points, true) })
}

func (d *dictionary) usage(s span, points int, summary bool) ([]model.Usage, error) {
	step, err := d.stepFor("usage", s, points)
	if err != nil {
		return nil, err
	}
	series := usageSeries{step: step, summary: summary, points: []model.Usage{}}
	if step%usageStep != 0 {
		err = series.read(d, s)
		return series.finish(), err
	}
	var m int64
	var data sql.RawBytes
	err = d.get(`SELECT time, usage FROM minutes WHERE time > ? AND time <= ? ORDER BY time`, s.from-minute, s.to).each(func() error {
		if last := m + minute - 1; data == nil || m <= s.from || last > s.to {
			return series.read(d, span{max(s.from, m-1), min(s.to, last)})
		}
		return unpackEach(d, m, data, series.layout, series.add)
	}, &m, &data)
	return series.finish(), err
}

// stepFor returns the length of the intervals that divide a table's rows in s into at
// most that many points. Intervals are aligned, so that a live chart does not flicker.
func (d *dictionary) stepFor(table string, s span, points int) (int64, error) {
	points = pointsOf(points)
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
	var data sql.RawBytes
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
	step    int64
	summary bool
	points  []model.Usage
	// kinds and tools are those of the last point, until it is closed.
	kinds, tools shares
	// held counts the shares of the closed points, and halvings how often their limit was halved.
	held, halvings int
	// kindBuffer and toolBuffer are layout's.
	kindBuffer []attribute.KindUsage
	toolBuffer []attribute.ToolUsage
}

// layout unpacks each interval's shares over those of the one before, which add is done with.
func (s *usageSeries) layout(c *codec, u *model.Usage) {
	c.summary, u.Kinds, u.Tools = s.summary, s.kindBuffer, s.toolBuffer
	usageLayout(c, u)
	s.kindBuffer, s.toolBuffer = u.Kinds, u.Tools
}

// read adds the rows after within.from, up to within.to.
func (s *usageSeries) read(d *dictionary, within span) error {
	return eachPacked(d, "usage", within, s.layout, func(u model.Usage) error {
		s.add(u)
		return nil
	})
}

// add takes over u and what it points to.
func (s *usageSeries) add(u model.Usage) {
	peak := true
	if n := len(s.points); n > 0 && sameStep(s.points[n-1].Time.UnixMicro(), u.Time.UnixMicro(), s.step) {
		peak = mergeUsage(&s.points[n-1], &u)
	} else {
		s.points = append(s.finish(), u)
	}
	s.addShares(&u, peak)
}

func (s *usageSeries) addShares(u *model.Usage, peak bool) {
	addShares(&s.kinds, u.Kinds, kindShare, peak)
	addShares(&s.tools, u.Tools, toolShare, peak)
}

func (s *usageSeries) takeShares(u *model.Usage) {
	limit := maxShares >> s.halvings
	u.Kinds, u.Tools = takeShares(&s.kinds, limit, share.kindUsage), takeShares(&s.tools, limit, share.toolUsage)
	s.held += len(u.Kinds) + len(u.Tools)
}

// finish closes the last point, and returns all. It is called once for each point.
func (s *usageSeries) finish() []model.Usage {
	if n := len(s.points); n > 0 {
		s.takeShares(&s.points[n-1])
	}
	for s.held > maxSeriesShares && maxShares>>s.halvings > minShares {
		s.held, s.halvings = 0, s.halvings+1
		for i := range s.points {
			s.addShares(&s.points[i], true)
			s.takeShares(&s.points[i])
		}
	}
	return s.points
}

// mergeUsage extends sum by the later u, but for its shares, and reports whether u has the peak of memory.
// The split of memory is that of this one moment, so that its parts add up to something that was real.
func mergeUsage(sum, u *model.Usage) (peak bool) {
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

	if peak = u.MemoryBytes.Total() > sum.MemoryBytes.Total(); peak {
		sum.MemoryBytes = u.MemoryBytes
	}
	return peak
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
