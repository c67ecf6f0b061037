package attribute

import "time"

// A container's log merges stdout and stderr in the order in which the runtime read them. So where
// errors go to one and other lines to the other, an end can arrive before its start, or after the
// next. Lines with an id are matched by that. The others are put in order by their own stamps.

// stamps are those of a run's start and end lines, or zero.
type stamps struct {
	start, end time.Time
	// secondEnd is a further end line, which was taken for an echo of the first.
	secondEnd *LogEvent
}

// orderingStamp is zero for a line that has an id, or no stamp finer than a second.
func orderingStamp(ev LogEvent) time.Time {
	if ev.ReconcileID != "" || ev.Time.Nanosecond() == 0 {
		return time.Time{}
	}
	return ev.Time
}

// noteEnd is called before the run has taken in the line.
func (r *run) noteEnd(ev LogEvent) {
	if stamp := orderingStamp(ev); !r.endLogged {
		r.stamps.end = stamp
	} else if !stamp.IsZero() {
		r.stamps.secondEnd = new(ev)
	}
}

// startsBy reports whether a start line was written no later than an end with that stamp.
func startsBy(start LogEvent, end time.Time) bool {
	return !orderingStamp(start).IsZero() && !start.Time.After(end)
}

// startedAfter reports whether an end line was written before the run's start, and so is an earlier run's.
func (r *run) startedAfter(end LogEvent) bool {
	return !orderingStamp(end).IsZero() && r.stamps.start.After(end.Time)
}

// takeEarlyEnd returns the end of a run that a line starts, if that arrived first and passed for an echo.
func (rs *runs) takeEarlyEnd(start LogEvent) (end *LogEvent) {
	if start.Event != EventStart || orderingStamp(start).IsZero() {
		return nil
	}
	r := rs.newest(start.Object, func(r *run) bool {
		return r.stamps.secondEnd != nil && startsBy(start, r.stamps.secondEnd.Time) && r.isOf(start.Object, start.Controller)
	})
	if r != nil {
		end, r.stamps.secondEnd, r.echoed = r.stamps.secondEnd, nil, false
	}
	return end
}
