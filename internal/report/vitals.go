package report

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/store"
)

// recent is the end of a range, which shows the operator's present state.
const recent = 5 * time.Minute

// Where memory was measured.
const (
	sourceCgroup    = "cgroup"
	sourceProcesses = "processes"
)

// Vitals are the operator's use of CPU and memory in a range. A figure that is nil was not measured, and a limit of zero is none.
type Vitals struct {
	// Seconds is how much of the range was sampled.
	Seconds float64 `json:"sampled_seconds"`
	// Source is the one measure of all the figures of memory: "cgroup" or "processes".
	Source string `json:"source,omitempty" anon:"keep"`
	// CPUCores is the average, and PeakCPUCores the busiest second. RecentCPUCores covers the last five minutes of a longer range.
	CPUCores       *float64 `json:"cpu_cores"`
	PeakCPUCores   *float64 `json:"peak_cpu_cores"`
	RecentCPUCores *float64 `json:"recent_cpu_cores"`
	CPULimitCores  *float64 `json:"cpu_limit_cores"`
	// Throttled is the share of the CPU limit's periods in which it was used up.
	Throttled *float64 `json:"throttled_fraction"`
	// CPUWaiting and MemoryWaiting are the shares of the time in which a thread waited for each, by the kernel's pressure stall information.
	CPUWaiting    *float64 `json:"cpu_waiting_fraction"`
	MemoryWaiting *float64 `json:"memory_waiting_fraction"`
	// MemoryBytes is the last sample's, and PeakMemoryBytes the highest's.
	MemoryBytes      *int64 `json:"memory_bytes"`
	PeakMemoryBytes  *int64 `json:"peak_memory_bytes"`
	MemoryLimitBytes *int64 `json:"memory_limit_bytes"`
	// HighWaterBytes is the kernel's own record since the container started, which misses no spike and includes the page cache.
	HighWaterBytes *int64 `json:"high_water_bytes"`
	// Controllers are the busiest in the last five minutes, and only in a report. OtherControllers counts the rest.
	Controllers      []Load `json:"controllers"`
	OtherControllers int    `json:"other_controllers"`
}

// MeasureVitals returns those of a range, without the controllers.
func MeasureVitals(ctx context.Context, rec *store.Recording, within model.Range) (Vitals, error) {
	status, err := rec.Status(ctx)
	if err != nil {
		return Vitals{}, fmt.Errorf("reading the status: %w", err)
	}
	return measureVitals(ctx, rec, &status, within)
}

func measureVitals(ctx context.Context, rec *store.Recording, status *model.Status, within model.Range) (Vitals, error) {
	whole, wholeErr := rec.UsageTotals(ctx, within, 1)
	last, lastErr := rec.UsageTotals(ctx, recentPart(within, status.Recorded), 2*int(recent.Seconds()))
	if err := errors.Join(wholeErr, lastErr); err != nil {
		return Vitals{}, fmt.Errorf("reading the vital signs: %w", err)
	}
	v := Vitals{Controllers: []Load{}}
	v.addPodLimits(status)
	// Without memory, no operator was seen.
	if len(whole) > 0 && whole[0].Memory() > 0 {
		v.addRange(whole[0])
		v.addRecent(last)
	}
	return v, nil
}

// recentPart is the last minutes of a range, or of the recording if that ends first.
func recentPart(within, recorded model.Range) model.Range {
	end := recorded.To
	if !within.To.IsZero() && within.To.Before(end) {
		end = within.To
	}
	if from := end.Add(-recent); from.After(within.From) {
		within.From = from
	}
	return within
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

// addRange takes the whole range as one interval.
func (v *Vitals) addRange(u model.Usage) {
	v.Seconds, v.Source, v.PeakMemoryBytes = u.Seconds, sourceProcesses, new(u.Memory())
	if u.Seconds > 0 {
		v.CPUCores = new(u.CPUSeconds.Total() / u.Seconds)
		v.PeakCPUCores = new(max(u.PeakCores, *v.CPUCores))
	}
	container := u.Container
	if container == nil {
		return
	}
	c := model.ContentionOf([]model.Usage{u})
	v.Source, v.CPULimitCores, v.MemoryLimitBytes, v.Throttled = sourceCgroup, &container.CPULimitCores, &container.MemoryLimitBytes, &c.Throttled
	if c.HasPressure {
		v.CPUWaiting, v.MemoryWaiting = &c.CPUWaiting, &c.MemoryWaiting
	}
	if container.HighWaterBytes > 0 {
		v.HighWaterBytes = &container.HighWaterBytes
	}
}

func (v *Vitals) addRecent(usage []model.Usage) {
	var cpu, seconds float64
	for _, u := range usage {
		cpu, seconds = cpu+u.CPUSeconds.Total(), seconds+u.Seconds
		if u.Memory() > 0 && (u.Container != nil) == (v.Source == sourceCgroup) {
			v.MemoryBytes = new(u.Memory())
		}
	}
	if seconds > 0 && v.Seconds > 1.5*seconds {
		v.RecentCPUCores = new(cpu / seconds)
	}
}
