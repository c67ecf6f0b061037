package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

// A check looks for one kind of fault, and returns the worst first.
type check struct {
	code string
	find func(*window) []model.Finding
	// To rule the fault out, it needs one of these sources, and to watch for so long.
	needs []source
	watch time.Duration
}

// checks has causes before their symptoms, so that a check can ask what earlier ones found.
var checks = []check{
	{codeLeakedHelper, leakedHelper, []source{fromProcesses}, 0},
	{codeChildMemory, childMemory, []source{fromProcesses}, 0},
	{codeInformerCache, informerCache, []source{fromCaches, fromHeap}, 0},
	{codeHotLoop, hotLoop, []source{fromReconciles, fromQueues, fromControllers}, workSpan},
	{codeSteadyChurn, steadyChurn, []source{fromReconciles}, time.Minute},
	{codeBackgroundCPU, backgroundCPU, []source{fromProcesses}, backgroundSpan + warmUp},
	{codeCPUSaturation, cpuSaturation, []source{fromProcesses}, saturationSpan},
	{codeStuckReconcile, stuckReconcile, []source{fromReconciles, fromQueues, fromQueueMetrics}, 80 * time.Second},
	{codeExpensiveTask, expensiveTask, []source{fromTasks}, 0},
	{codeSlowDiscovery, slowDiscovery, []source{fromGoroutines, fromControllers}, 0},
	{codeAPIThrottling, apiThrottling, []source{fromLog, fromQueues, fromControllers}, time.Minute},
	{codeStartupBacklog, startupBacklog, []source{fromQueueMetrics}, queueSpan},
	{codeQueueBacklog, queueBacklog, []source{fromQueues, fromQueueMetrics}, backlogAge},
	{codeConnectionLeak, connectionLeak, []source{fromSockets}, time.Minute},
	{codeGoroutineLeak, goroutineLeak, []source{fromGoroutineCounts}, time.Minute},
	{codeMemoryGrowth, memoryGrowth, []source{fromProcesses}, time.Minute},
	{codeMemorySpike, memorySpike, []source{fromProcesses}, 0},
	{codeMemoryLimit, memoryLimit, []source{fromProcesses}, tightSpan},
	{codeZombies, zombies, []source{fromProcesses}, zombieAge},
	{codeThreadLeak, threadLeak, []source{fromThreads}, time.Minute},
	{codeDescriptorLeak, descriptorLeak, []source{fromDescriptors}, time.Minute},
	{codeChildLeak, childLeak, []source{fromProcesses}, time.Minute},
	{codeRBACForbidden, rbacForbidden, []source{fromLog, fromControllers}, 30 * time.Second},
	{codeFailingReconcile, failingReconcile, []source{fromLog, fromQueues, fromControllers}, time.Minute},
	{codeCrashLoop, crashLoop, []source{fromProcesses}, 0},
	{codeRepeatedEviction, repeatedEviction, []source{fromEarlierPods}, 0},
}

// A source is a kind of evidence that a window may lack.
type source struct {
	name string
	has  func(*window) bool
}

var (
	fromProcesses = source{"the operator's processes", func(w *window) bool {
		return slices.ContainsFunc(w.detail.usage, func(u model.Usage) bool { return u.MemoryBytes.Operator > 0 })
	}}
	fromSockets = source{"a count of its sockets", func(w *window) bool {
		return slices.ContainsFunc(w.detail.usage, func(u model.Usage) bool { return u.Sockets+u.Descriptors > 0 })
	}}
	fromThreads         = source{"a count of its threads", func(w *window) bool { return w.detail.latest().Threads > 0 }}
	fromDescriptors     = source{"a count of its descriptors", func(w *window) bool { return w.detail.latest().Descriptors > 0 }}
	fromLog             = source{"its log", func(w *window) bool { return w.works(model.AbilityLogs) }}
	fromReconciles      = source{"reconciles in its log", func(w *window) bool { return len(w.kinds) > 0 || w.works(model.AbilityLogLevel) }}
	fromTasks           = source{"reconciles that run child processes", func(w *window) bool { return len(w.tasks) > 0 }}
	fromQueues          = source{"its work queues, read from its memory", func(w *window) bool { return len(w.queues.Queues) > 0 }}
	fromCaches          = source{"its caches, read from its memory", func(w *window) bool { return !w.caches.Time.IsZero() }}
	fromHeap            = source{"a heap profile", func(w *window) bool { return len(takenSince(w.heaps, w.start)) > 0 }}
	fromGoroutines      = source{"a goroutine profile", func(w *window) bool { return len(takenSince(w.goroutines, w.start)) > 0 }}
	fromControllers     = source{"its controllers' metrics", func(w *window) bool { return len(w.detail.controllers()) > 0 }}
	fromGoroutineCounts = source{"a count of its goroutines", func(w *window) bool {
		return slices.ContainsFunc(w.detail.goroutines, func(r reading) bool { return r.value > 0 })
	}}
	fromEarlierPods  = source{"the incidents of earlier pods, from a bucket or a volume", func(w *window) bool { return w.earlierPods }}
	fromQueueMetrics = source{"its queues' metrics", func(w *window) bool {
		return slices.ContainsFunc(w.detail.controllers(), func(c controller) bool { return !c.NoQueue })
	}}
)

// works reports that the sidecar's check of that name passed.
func (w *window) works(name string) bool {
	return slices.ContainsFunc(w.status.Abilities, func(a model.Ability) bool { return a.Name == name && a.Working })
}

// A State is the outcome of looking for one kind of fault.
type State string

// The states. Only Clear says that the fault is absent.
const (
	Found     State = "found"
	Clear     State = "clear"
	Unchecked State = "unchecked"
	Off       State = "off"
)

// A Check is the outcome of looking for the findings of one code.
type Check struct {
	Code  string `json:"code" anon:"keep"`
	State State  `json:"state" anon:"keep"`
	// Why is a clause that says why it could not be checked, or what the config file hides.
	Why string `json:"why,omitempty" anon:"text"`
}

// maxSampleAge is how long after its last sample a recording still speaks for the operator.
const maxSampleAge = time.Minute

// outcome says whether a check ruled its fault out at the end of a range, given the findings that were open then.
func (w *window) outcome(c check, findings []model.Finding, within model.Range) Check {
	settings, watched, sampled := w.status.FindingSettings[c.code], w.watched(longSpan), w.detail.latest().Time
	unsampled := sampled.IsZero() || within.From.After(sampled) || !w.within(maxSampleAge, sampled)
	unchecked := func(format string, args ...any) Check { return Check{c.code, Unchecked, fmt.Sprintf(format, args...)} }
	switch {
	case slices.ContainsFunc(findings, func(f model.Finding) bool { return f.Code == c.code }):
		return Check{Code: c.code, State: Found}
	case settings.Off:
		return Check{c.code, Off, "the config file turns it off"}
	case unsampled && w.ended:
		return unchecked("the operator had exited by the end of the range")
	case unsampled:
		return unchecked("nothing was recorded at the end of the range")
	case !slices.ContainsFunc(c.needs, func(s source) bool { return s.has(w) }):
		return unchecked("it needs %s", strings.Join(each(c.needs, func(s source) string { return s.name }), ", or "))
	case watched < w.required(c.watch) && !w.resumed.IsZero():
		return unchecked("it needs %s of recording, and a gap ended %s before", human.Duration(c.watch), human.Duration(watched.Truncate(time.Second)))
	case watched < w.required(c.watch):
		return unchecked("it needs %s of recording, and has had %s", human.Duration(c.watch), human.Duration(watched.Truncate(time.Second)))
	case slices.ContainsFunc(w.found[c.code], func(f model.Finding) bool { return !w.silenced(c.code, f.Object, f.Controller) }):
		return unchecked("it had signs of the fault that the sidecar had not yet confirmed")
	case c.code == codeCrashLoop && slices.ContainsFunc(w.incidents, func(i model.Incident) bool { return i.Reason == model.ReasonOOMKilled }):
		return unchecked("it leaves OOM kills to the findings about memory")
	case len(settings.Silences) > 0:
		return Check{c.code, Clear, "except where the config file silences it"}
	}
	return Check{Code: c.code, State: Clear}
}
