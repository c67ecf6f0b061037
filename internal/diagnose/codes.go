package diagnose

// The codes of the findings. Each comment says when that one is raised, and is copied into docs/findings.md.
// A name in backticks is a threshold that the config file can change.
const (
	// Raised when for 30 s the CPU is full, and either `reconcilesPerCore` run at once or the Go process is throttled while its queue
	// never empties. Full is `ofLimit` of the limit or `ofNode` of the node, `throttled` periods, `waiting` for a busy node, or twice
	// as many children ready to run as there are cores left. For the Go process it is info in the first 2 minutes. It is critical if
	// the leader lease was lost while a quarter of the periods were throttled.
	codeCPUSaturation = "cpu-saturation"
	// Raised for `cores` over 30 s, or `ofLimit` of a smaller limit over 2 minutes, if busy workers could explain under a quarter of that.
	// It is a warning from twice that CPU or after 2 minutes, if almost nothing is reconciled, and suspected if workers cannot be seen.
	codeBackgroundCPU = "background-cpu"
	// Raised when, within 3 minutes, memory reached `ofLimit` of the limit or `ofNode` of the node, and `children` of it was theirs.
	// Leaked helpers do not count towards either. It is critical after an OOM kill of the same description.
	codeChildMemory = "child-memory"
	// Raised from `processes` leaked helpers. It is critical when they hold half of the limit, or held a tenth of the memory at an OOM kill.
	codeLeakedHelper = "leaked-helper"
	// Raised for 2 minutes after a new object had to `wait` behind mostly old ones, which only ansible-operator shows. It is suspected
	// when a queue that dates from the start has not been empty for 40 s and needs `drain` to empty, and then info under five times that.
	// After 90 s, a queue that refills as it is worked off is a `queue-backlog` instead, except in ansible-operator.
	codeStartupBacklog = "startup-backlog"
	// Raised when a queue has not been empty for 40 s, 80% of its workers are busy, and new work would have to `wait`. In the operator's
	// first 90 s the queue must also be growing. It is a warning from twice that wait, after a minute.
	codeQueueBacklog = "queue-backlog"
	// Raised when, over three runs or more in 5 minutes, a task takes `ofCPU` of its kind's CPU, `cpu` per run (twice that for Ansible's
	// start-up) and `cores`; or `ofTime` of its kind's time and `time` per run, with CPU to spare. Terraform's commands are judged by CPU
	// alone. It is a warning from half a core or a quarter of the limit.
	codeExpensiveTask = "expensive-task"
	// Raised for an object that keeps up `runsPerMinute` at `timesPeers` the median of its kind, unless its retries are backing off; and
	// for a kind whose median is `kindRunsPerMinute`, or whose objects are all queued again at once. It is suspected for a controller whose
	// objects are unknown, from a steady `controllerRunsPerMinute` without timers. It is info where real work could look the same, such as
	// a worker with pauses, or caches that are gaining objects.
	codeHotLoop = "hot-loop"
	// Raised when kinds with three objects or more, 80% of whose runs changed nothing, together use `cores`, or `ofLimit` of a smaller limit.
	codeSteadyChurn = "steady-churn"
	// Raised when a reconcile's innermost children have used no CPU, or one without children has run, for `after` and for `timesUsual`
	// the usual time of its kind. A loop or a timer that logs no ends is never taken for one run.
	codeStuckReconcile = "stuck-reconcile"
	// Raised for a cache of `size`, or `ofLimit` of a small limit but at least 4 MiB; two thirds of that if no controller watches it. A
	// watched cache is info until it takes a quarter of the limit or 256 MiB, or the next start would not fit. It is critical after an OOM
	// kill that it explains. A heap profile cannot distinguish custom kinds. With neither that nor the operator's memory, it is suspected
	// from memory that came within 30 s and stayed.
	codeInformerCache = "informer-cache"
	// Raised in the operator's first 15 minutes if it took `start` to serve and was caught waiting for discovery, or at any time if
	// `waitingWorkers` wait there on average. Without stack traces, a start that was idle with a connection open is suspected, as info.
	codeSlowDiscovery = "slow-discovery"
	// Raised when for a minute `waitingRequests` wait in the limiter on average, or a minute has `loggedWaits`, or `rejections` with status
	// 429. It is suspected from a steady 5 or 20 requests a second, the clients' defaults. Times from the log are lower bounds.
	codeAPIThrottling = "api-throttling"
	// Raised for a steady rise by `goroutines` and by `rise`, unless leaked connections explain it.
	codeGoroutineLeak = "goroutine-leak"
	// Raised for a steady rise by `sockets` and by `rise`.
	codeConnectionLeak = "connection-leak"
	// Raised for a steady rise by `rise` and by `size`, or `ofLimit` of a smaller limit, that the caches do not explain. In Go and Java a
	// rise of under 10 minutes must double the memory or show in a heap profile, since garbage alone can do less. It is also raised
	// after an OOM kill at which the operator's own process held the memory.
	codeMemoryGrowth = "memory-growth"
	// Raised for 15 minutes after a spike of `size`, or `ofLimit` of a smaller limit, to 2.5 times the usual level or 90% of the limit.
	// It is a warning from 70% of the limit. One that only the kernel's record of the peak shows is suspected, for 3 minutes.
	codeMemorySpike = "memory-spike"
	// Raised when the operator's own process keeps memory at `ofLimit` for 30 s (info for a JVM, critical from 95%); when its last start's
	// peak, plus `startPerCachedByte` for what the caches have gained since, would not fit; or, as critical, when it is OOM-killed
	// while starting under a limit of up to 64 MiB, or at any time under 24 MiB.
	codeMemoryLimit = "memory-limit"
	// Raised for `processes` zombies that are 20 s old. It is critical from 1,000.
	codeZombies = "zombies"
	// Raised for a steady rise by `threads` and by `rise`, or at 95% of the lowest of pids.max, RLIMIT_NPROC and Go's 10,000 threads.
	// The kubelet's podPidsLimit cannot be read from inside the pod.
	codeThreadLeak = "thread-leak"
	// Raised for a steady rise by `descriptors` and by `rise`, or at 95% of RLIMIT_NOFILE. Only a sidecar with the operator's UID can count them.
	codeDescriptorLeak = "descriptor-leak"
	// Raised for a steady rise by `children` and by `rise`, in which the early children are still running.
	codeChildLeak = "child-leak"
	// Raised after `refusals` of one resource over `lasting`, while they go on, or if they led to abandoned work or a crash loop. Without the
	// log it is suspected from a rising count of 403s. Token and access reviews do not count, since the sidecar's own scrapes cause them.
	codeRBACForbidden = "rbac-forbidden"
	// Raised after `failures` in a row over `lasting`, by the log, the queues or the counters. Conflicts do not count, since healthy
	// controllers have them. An abandoned object is reported for an hour. It is suspected, and often info, for an error that was logged and not
	// returned, for errors that name no object, and for a controller whose every run sets a timer shorter than `timer`.
	codeFailingReconcile = "failing-reconcile"
	// Raised, as critical, for `exits` exits or lost leases in 20 minutes. It clears once the operator has run for twice the time between
	// the last two, which is at least a minute and at most ten.
	codeCrashLoop = "crash-loop"
	// Raised, as critical, for `evictions` by the kubelet `within` that time. A drain or a preemption does not count. It clears once
	// the operator has run for three times the usual time between them, and at least an hour.
	codeRepeatedEviction = "repeated-eviction"
)
