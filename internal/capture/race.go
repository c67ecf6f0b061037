package capture

import (
	"cmp"
	"fmt"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

// The race's proportions, as shares of the limit.
const (
	widestStep    = 0.10
	narrowestStep = 0.02
	// danger is the level from which every step is taken, however slow the climb or recent the last profile.
	danger = 0.80
	// retreat is the fall after which a climb counts as a new one.
	retreat = 0.15
)

const (
	// imminent is how near the limit must be, in time, for a step below danger to be worth taking.
	imminent = 10 * time.Second
	// crashMemory is how long the race starts lower after an OOM kill.
	crashMemory = time.Hour
	// paceSpan is the least time over which the speed of a climb is measured.
	paceSpan = 500 * time.Millisecond
)

// Memory is one peek at the memory, in bytes.
type Memory struct {
	Time time.Time
	// Used counts against Limit, which is zero if there is none. Operator is its own process's part.
	Used, Operator, Limit int64
}

// A race takes heap profiles in steps as memory climbs, since no single
// threshold is both late enough to show the cause and early enough to finish.
type race struct {
	// mark is where the last step was, or the foot of the climb.
	mark Memory
	// highest is the highest level at which the operator, since its start, was profiled.
	highest int64
	// announced is set once the climb has had its signal.
	announced bool
	// older and newer are peeks at least paceSpan apart.
	older, newer Memory
	// room is the memory left at the last peek.
	room int64
}

// Peek follows the memory between readings. It allocates only when it takes a step.
func (c *Capturer) Peek(m Memory) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.view.peekLimit = m.Limit
	m.Limit = cmp.Or(m.Limit, c.view.node.MemoryBytes)
	if m.Limit == 0 || m.Used == 0 {
		return
	}
	c.race.follow(m)

	r := c.raceRule
	first := r.level(float64(m.Limit))
	if m.Time.Sub(c.crashed) < crashMemory {
		first /= 2
	}
	// A step that cannot be taken yet stays due: pprof may open its port a moment later.
	if r.off || !r.track(m.Time, c.race.due(m, first)) || len(c.offering(model.ProfileHeap)) == 0 {
		return
	}
	if c.race.byChildren(m) {
		c.race.mark = m
		return
	}
	if !c.race.affords(m, &r.gate) || len(c.usable(model.ProfileHeap)) == 0 {
		return
	}
	r.fire(m.Time)
	r.track(m.Time, false)
	c.order(r.name, r.plan)

	batch := model.Batch{State: c.save()}
	if !c.race.announced {
		summary := fmt.Sprintf("Memory is climbing, and is at %s of %s: %s held %s", human.Bytes(m.Used),
			human.Bytes(m.Limit), model.TheOperator, human.Bytes(min(m.Operator, m.Used)))
		batch.Signals = []model.Signal{r.signal(m.Time, summary)}
	}
	c.race.mark, c.race.highest, c.race.announced = m, max(c.race.highest, m.Used), true
	c.emit(batch)
}

func (r *race) follow(m Memory) {
	r.room = m.Limit - m.Used
	if r.mark.Time.IsZero() || float64(r.mark.Used-m.Used) > retreat*float64(m.Limit) {
		r.mark, r.older, r.newer, r.announced = m, m, m, false
	}
	if m.Time.Sub(r.newer.Time) >= paceSpan {
		r.older, r.newer = r.newer, m
	}
}

// due reports whether memory has reached the next step. Steps narrow towards the limit.
func (r *race) due(m Memory, first float64) bool {
	used, limit, mark := float64(m.Used), float64(m.Limit), float64(r.mark.Used)
	step := max(min(widestStep*limit, (limit-mark)/2), narrowestStep*limit)
	if used < max(first, mark+step) {
		return false
	}
	gained := float64(m.Used - r.older.Used)
	return used >= danger*limit || gained*imminent.Seconds() > (limit-used)*m.Time.Sub(r.older.Time).Seconds()
}

func (r *race) byChildren(m Memory) bool {
	return m.Operator-r.mark.Operator < (m.Used-r.mark.Used)/3
}

// affords keeps half of the budget, and every step near the limit, from the
// cooldown: memory that swings must not use up the profile before an OOM kill.
func (r *race) affords(m Memory, g *gate) bool {
	left := g.left(m.Time)
	if float64(m.Used-r.highest) >= narrowestStep*float64(m.Limit) {
		return left > 0
	}
	return left > g.budget/2 && (float64(m.Used) >= danger*float64(m.Limit) || !g.cooling(m.Time))
}
