package model

// NotableWaiting is the share of its time from which a container's wait for CPU or memory is worth a mention.
const NotableWaiting = 0.1

// Contention is how short of CPU and memory a container was. Each figure is a fraction.
type Contention struct {
	// Throttled is the share of the CPU limit's periods in which it was used up.
	Throttled float64
	// CPUWaiting and MemoryWaiting are the shares of the time in which a thread waited for each.
	CPUWaiting, MemoryWaiting float64
	// HasPressure is set where the kernel measured those two, which takes cgroup v2.
	HasPressure bool
}

// ContentionOf adds up some intervals.
func ContentionOf(usage []Usage) (c Contention) {
	var periods, throttled int64
	var seconds float64
	var pressure *Pressure
	for i := range usage {
		if container := usage[i].Container; container != nil {
			periods, throttled = periods+container.Periods, throttled+container.ThrottledPeriods
			if container.Pressure != nil {
				seconds, pressure = seconds+usage[i].Seconds, pressure.Plus(container.Pressure)
			}
		}
	}
	c.Throttled = float64(throttled) / float64(max(periods, 1))
	if c.HasPressure = seconds > 0; c.HasPressure {
		c.CPUWaiting, c.MemoryWaiting = min(1, pressure.CPUWaitingSeconds/seconds), min(1, pressure.MemoryWaitingSeconds/seconds)
	}
	return c
}
