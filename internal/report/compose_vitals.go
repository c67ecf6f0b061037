package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

const unknown = "unknown"

// figure writes what was measured, and "unknown" for nil.
func figure[T any](value *T, format func(T) string) string {
	if value == nil {
		return unknown
	}
	return format(*value)
}

// against writes a figure with its limit, as in "90 MiB (45% of the limit, 200 MiB)".
func against[T int64 | float64](value, limit *T, format func(T) string) string {
	text := figure(value, format)
	switch {
	case limit == nil:
		return text + " (limit unknown)"
	case *limit == 0:
		return text + " (no limit)"
	case value == nil:
		return fmt.Sprintf("%s (the limit is %s)", text, format(*limit))
	}
	return fmt.Sprintf("%s (%s of the limit, %s)", text, human.Percent(float64(*value)/float64(*limit)), format(*limit))
}

func cores(n float64) string { return human.Count(n, "core") }

func (r Report) composeVitals(p page) {
	v := r.Vitals
	p.heading(2, "Vital signs")
	p.field("Condition", r.Operator.ConditionSummary)
	cpu := against(v.CPUCores, v.CPULimitCores, cores)
	if v.Seconds > 0 {
		cpu += ", on average over " + human.Seconds(v.Seconds)
	}
	p.field("CPU", cpu)
	if v.RecentCPUCores != nil {
		p.field("CPU in the last "+human.Duration(recent), against(v.RecentCPUCores, v.CPULimitCores, cores))
	}
	throttled := figure(v.Throttled, func(part float64) string { return human.Percent(part) + " of CPU periods" })
	if v.CPULimitCores != nil && *v.CPULimitCores == 0 {
		throttled = "never, since there is no CPU limit"
	}
	p.field("Throttled", throttled)
	if v.CPUWaiting != nil && v.MemoryWaiting != nil {
		p.field("Waiting", fmt.Sprintf("for CPU %s of the time, for memory %s (pressure stall information)", human.Percent(*v.CPUWaiting), human.Percent(*v.MemoryWaiting)))
	}
	p.field("Memory", against(v.MemoryBytes, v.MemoryLimitBytes, human.Bytes))
	p.field("Peak memory", against(v.PeakMemoryBytes, v.MemoryLimitBytes, human.Bytes))
	if v.HighWaterBytes != nil {
		p.field("Peak with page cache", human.Bytes(*v.HighWaterBytes)+" since the container started, including spikes between samples")
	}
	if v.PeakMemoryBytes != nil {
		p.field("Measured from", map[string]string{
			sourceCgroup:    "the container's cgroup",
			sourceProcesses: "the processes, whose memory includes program files that a limit may not count",
		}[v.Source])
	}
	p.field("Leader", describeLeader(r.Operator))
	v.composeControllers(p)
}

func describeLeader(o model.Operator) string {
	var lease string
	if o.Lease != "" {
		lease = " (lease " + o.Lease + ")"
	}
	switch {
	case o.Condition == model.ConditionStandby, o.Leader != nil && !*o.Leader:
		return "not this replica, which is on standby" + lease
	case o.Leader == nil:
		return unknown + " (no leader election was seen)"
	}
	return "this replica" + lease
}

func (v Vitals) composeControllers(p page) {
	if len(v.Controllers) == 0 {
		p.field("Controllers", unknown+" (no metrics, queues or reconciles were seen)")
		return
	}
	var rows [][]string
	for _, l := range v.Controllers {
		rate, workers := figure(l.ReconcilesPerMinute, human.Number), figure(l.BusyWorkers, strconv.Itoa)
		if l.Estimated {
			rate = about(rate)
		}
		if l.Workers != nil {
			workers += " of " + strconv.Itoa(*l.Workers)
		}
		rows = append(rows, []string{
			cmp.Or(l.Controller, unnamed), rate, figure(l.Errors, human.Number), figure(l.Retries, human.Number), figure(l.QueueDepth, strconv.Itoa), workers,
		})
	}
	oldest := slices.MinFunc(v.Controllers, func(a, b Load) int { return a.Since.Compare(b.Since) })
	p.paragraph("Controllers since " + clock(oldest.Since) + ":")
	p.table([]string{"Controller", "Reconciles a minute", "Errors", "Retries", "Queue", "Busy workers"}, rows)
	if v.OtherControllers > 0 {
		p.paragraph(fmt.Sprintf("Not listed: %s with fewer errors or less to do.", human.Count(v.OtherControllers, "controller")))
	}
}
