package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/store"
)

const (
	// recent is the end of the recording that the vital signs tell of.
	recent       = 5 * time.Minute
	recentPoints = 60
)

// Where CPU and memory were measured.
const (
	sourceCgroup    = "cgroup"
	sourceProcesses = "processes"
)

// Vitals are the operator's vital signs in the last minutes. A figure that is nil was not measured, and a limit of zero is none.
type Vitals struct {
	// Seconds is how much of those minutes the operator was seen to run.
	Seconds float64 `json:"sampled_seconds"`
	// Source is the one measure of all the figures of CPU and memory: "cgroup" or "processes".
	Source        string   `json:"source,omitempty" anon:"keep"`
	CPUCores      *float64 `json:"cpu_cores"`
	CPULimitCores *float64 `json:"cpu_limit_cores"`
	// Throttled is the part of the scheduler's periods in which it met that limit.
	Throttled *float64 `json:"throttled_fraction"`
	// MemoryBytes is the latest, and PeakMemoryBytes the most in the whole recording.
	MemoryBytes      *int64 `json:"memory_bytes"`
	PeakMemoryBytes  *int64 `json:"peak_memory_bytes"`
	MemoryLimitBytes *int64 `json:"memory_limit_bytes"`
	// Controllers are the busiest. OtherControllers counts the rest.
	Controllers      []Load `json:"controllers"`
	OtherControllers int    `json:"other_controllers"`
}

func measureVitals(ctx context.Context, rec *store.Recording, status *model.Status) (v Vitals, err error) {
	within := model.Range{From: status.Recorded.To.Add(-recent)}
	usage, usageErr := rec.Usage(ctx, within, recentPoints)
	whole, wholeErr := rec.Usage(ctx, model.Range{}, 1)
	loads, loadsErr := measureLoads(ctx, rec, status, within)
	if err := errors.Join(usageErr, wholeErr, loadsErr); err != nil {
		return v, fmt.Errorf("reading the vital signs: %w", err)
	}
	v.Controllers = loads[:min(len(loads), maxControllers)]
	v.OtherControllers = len(loads) - len(v.Controllers)
	v.addPodLimits(status)
	if len(whole) > 0 {
		// A sample without memory is one in which no operator was seen.
		v.addUsage(slices.DeleteFunc(usage, func(u model.Usage) bool { return u.Memory() == 0 }), &whole[0])
	}
	return v, nil
}

func works(status *model.Status, ability string) bool {
	return slices.ContainsFunc(status.Abilities, func(a model.Ability) bool { return a.Name == ability && a.Working })
}

func (v *Vitals) addPodLimits(status *model.Status) {
	// A status without a family is from a version that did not record the pod's limits.
	read := works(status, model.AbilityPodStatus) && status.Operator.Family != ""
	if limit := status.Pod.CPULimitCores; read || limit > 0 {
		v.CPULimitCores = &limit
	}
	if limit := status.Pod.MemoryLimitBytes; read || limit > 0 {
		v.MemoryLimitBytes = &limit
	}
}

// addUsage takes the last minutes, and the whole recording as one point.
func (v *Vitals) addUsage(usage []model.Usage, whole *model.Usage) {
	inCgroup := func(u model.Usage) bool { return u.Container != nil }
	peak := whole.MemoryBytes.Total()
	v.Source = sourceProcesses
	if c := whole.Container; c != nil && (len(usage) == 0 || slices.ContainsFunc(usage, inCgroup)) {
		usage = slices.DeleteFunc(usage, func(u model.Usage) bool { return !inCgroup(u) })
		v.Source, peak = sourceCgroup, c.MemoryBytes
		v.CPULimitCores, v.MemoryLimitBytes = &c.CPULimitCores, &c.MemoryLimitBytes
	}
	if peak > 0 {
		v.PeakMemoryBytes = &peak
	}
	var cpu float64
	var periods, throttled int64
	for _, u := range usage {
		v.Seconds += u.Seconds
		v.MemoryBytes = new(u.Memory())
		if c := u.Container; c != nil {
			cpu, periods, throttled = cpu+c.CPUSeconds, periods+c.Periods, throttled+c.ThrottledPeriods
		} else {
			cpu += u.CPUSeconds.Total()
		}
	}
	if v.Seconds > 0 {
		v.CPUCores = new(cpu / v.Seconds)
		if v.Source == sourceCgroup {
			v.Throttled = new(float64(throttled) / float64(cmp.Or(periods, 1)))
		}
	}
}
