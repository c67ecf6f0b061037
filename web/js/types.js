// The API's JSON, as internal/model and pkg/attribute define it. Times are RFC 3339, and Go writes an empty list as
// null. It lists the fields that the dashboard reads. A test in internal/server compares them with the Go types.

/**
 * @template T
 * @typedef {{ items: T[], next: string, notes?: string[] }} List
 */

/**
 * @template T
 * @typedef {List<T> & { time?: string }} Snapshot Without a time, nothing was recorded at that moment.
 */

/**
 * @typedef {object} Status
 * @property {string} time
 * @property {string} version
 * @property {"pod" | "watch" | "run" | "view"} mode
 * @property {string} started
 * @property {Pod} [pod]
 * @property {{ name: string, node?: string, from?: string, to?: string }[]} [pods] Of a history from a bucket, oldest first.
 * @property {Operator} [operator]
 * @property {string} [recognized_as]
 * @property {{ cpus: number, memory_bytes: number }} node
 * @property {DataSource[] | null} abilities
 * @property {Rule[] | null} rules
 * @property {{ cpu_seconds: number, rss_bytes: number, recording_bytes: number }} cost
 * @property {number} [dashboard_port]
 * @property {Record<string, number> | null} drops
 * @property {{ from?: string, to?: string }} recorded
 * @property {string[] | null} [contains] The lists that have any record.
 */

/** @typedef {List<{ from?: string, to?: string }> & { recorded_seconds: number }} Coverage */
/** @typedef {{ code: string, state: "found" | "clear" | "unchecked" | "off", why?: string }} FindingCheck */

/**
 * @typedef {object} Vitals A figure that was not measured is null, and a limit of zero is none.
 * @property {number} sampled_seconds
 * @property {"cgroup" | "processes"} [source] What memory was measured from.
 * @property {number | null} cpu_cores
 * @property {number | null} peak_cpu_cores
 * @property {number | null} cpu_limit_cores
 * @property {number | null} throttled_fraction
 * @property {number | null} [cpu_waiting_fraction]
 * @property {number | null} memory_bytes
 * @property {number | null} peak_memory_bytes
 * @property {number | null} memory_limit_bytes
 * @property {number | null} [memory_waiting_fraction]
 */

/**
 * @typedef {object} Pod
 * @property {string} namespace
 * @property {string} name
 * @property {string} [node]
 * @property {string} container
 * @property {string} image
 * @property {number} restarts
 * @property {number} [cpu_limit_cores]
 * @property {number} [memory_limit_bytes]
 */

/**
 * @typedef {object} Operator
 * @property {number} pid
 * @property {string} tool
 * @property {string} started
 * @property {string} [language]
 * @property {boolean} [leader]
 * @property {string} [lease]
 * @property {string} [controller_runtime]
 * @property {"crash-loop" | "down" | "standby"} [condition]
 * @property {string} [condition_summary]
 */

/** @typedef {{ name: string, working: boolean, optional?: boolean, why: string, remedy: string }} DataSource */
/** @typedef {{ name: string, state: string, why: string, threshold: string, last_fired?: string, budget_left: number }} Rule */
/** @typedef {"operator" | "reconciles" | "shared" | "unattributed"} Account */
/** @typedef {{ cpu_seconds: number, memory_bytes: number }} Cost */

/**
 * @typedef {object} Usage
 * @property {string} time The end of the interval.
 * @property {number} interval_seconds
 * @property {Record<Account, number>} cpu_seconds
 * @property {Record<Account, number>} memory_bytes
 * @property {(Cost & Kind)[]} [kinds]
 * @property {(Cost & { tool: string })[]} [tools]
 * @property {number} peak_cpu_cores
 * @property {number} children
 * @property {number} zombies
 * @property {number} helpers
 * @property {number} leaked_helpers
 * @property {number} reconciles_in_flight
 * @property {number} oldest_reconcile_seconds
 * @property {number} sockets
 * @property {number} threads
 * @property {number} descriptors
 * @property {number} [received_bytes]
 * @property {Container} [container]
 */

/**
 * @typedef {object} Container
 * @property {number} cpu_limit_cores
 * @property {number} periods
 * @property {number} throttled_periods
 * @property {number} memory_bytes
 * @property {number} page_cache_bytes
 * @property {number} memory_limit_bytes
 * @property {Pressure} [pressure]
 */

/**
 * @typedef {object} Pressure
 * @property {number} cpu_waiting_seconds
 * @property {number} cpu_stalled_seconds
 * @property {number} memory_waiting_seconds
 * @property {number} memory_stalled_seconds
 */

/** @typedef {{ group: string, kind: string }} Kind */
/** @typedef {Kind & { namespace: string, name: string, uid: string }} KubeObject */
/** @typedef {{ tool: string, detail?: string, version?: string }} Program */
/** @typedef {{ start: string, end?: string, cpu_seconds: number }} Run */
/** @typedef {Run & { name: string, role?: string, module?: string, path?: string, peak_memory_bytes: number, failed?: boolean, error_class?: string }} Task */
/** @typedef {Run & Program & { pid: number, ppid: number, peak_rss_bytes: number }} ProcessRun */

/**
 * @typedef {object} ReconcileFields
 * @property {string} id
 * @property {string} reconcile_id
 * @property {string} [controller]
 * @property {"running" | "success" | "error" | "unknown"} result
 * @property {string} [error_class]
 * @property {boolean} [estimated]
 * @property {"changed" | "unchanged"} [effect]
 * @property {number} peak_memory_bytes
 * @property {"exact" | "inferred" | "none"} evidence
 * @property {number} [wait_seconds]
 * @property {Task[]} [tasks]
 * @property {ProcessRun[]} [processes]
 */
/** @typedef {KubeObject & Run & ReconcileFields} Reconcile */
/** @typedef {Reconcile & { failed_task?: string }} ListedReconcile */

/**
 * @typedef {object} ProcessFields
 * @property {number} pid
 * @property {number} ppid
 * @property {Account} account
 * @property {boolean} [operator]
 * @property {string} [reconcile]
 * @property {KubeObject} [object]
 * @property {string} [task]
 * @property {"live" | "leaked"} [helper]
 * @property {boolean} [zombie]
 * @property {string} start
 * @property {string} last_active
 * @property {string} [waiting_for]
 * @property {number} cpu_seconds
 * @property {number} cpu_cores
 * @property {number} rss_bytes
 * @property {number} pss_bytes
 * @property {number} memory_bytes
 */
/** @typedef {Program & ProcessFields} Process */

/**
 * @typedef {object} Totals
 * @property {number} runs
 * @property {number} [continued_runs]
 * @property {number} errors
 * @property {number} runs_per_minute
 * @property {number} wall_seconds
 * @property {number} cpu_seconds
 * @property {number} peak_memory_bytes
 */
/** @typedef {{ changed: number, unchanged: number }} Effects */
/** @typedef {{ worker_seconds: number, sampled_runs: number }} Sampled */
/** @typedef {KubeObject & Totals & Sampled & Effects & { error_class?: string, failed_task?: string }} ObjectTotal */
/** @typedef {Totals & Sampled & Effects & Kind & { objects: number }} KindTotal */
/** @typedef {Totals & Kind & { name: string, role: string, module: string, path: string, error_class?: string }} TaskTotal */

/** @typedef {{ name: string, value: number }} Share */
/** @typedef {{ waits_for: string, caller: string, reconciler?: string, count: number, stack: string[] | null }} GoroutineGroup */

/**
 * @typedef {object} Capture
 * @property {string} id
 * @property {string} time
 * @property {"running" | "done" | "failed"} state
 * @property {"heap" | "cpu" | "goroutine"} profile
 * @property {string} trigger
 * @property {"pprof" | "memory"} source
 * @property {boolean} [forced_gc]
 * @property {number} [age_seconds]
 * @property {string} [error]
 * @property {number} [duration_seconds]
 * @property {number} total Bytes in use, nanoseconds or goroutines, like every share's value.
 * @property {number} [pruned] The part of the total whose stacks were too small to keep.
 * @property {Share[]} [top]
 * @property {string} [baseline]
 * @property {Share[]} [growth]
 * @property {{ type: string, bytes: number }[] | null} cached_types
 * @property {number} [list_bytes]
 * @property {Share[]} [reconcilers]
 * @property {GoroutineGroup[]} [goroutines]
 */

/** @typedef {Program & { leaked?: boolean, count: number, bytes: number }} Holder */

/**
 * @typedef {object} MemorySplit
 * @property {string} time
 * @property {number} total_bytes
 * @property {number} limit_bytes
 * @property {number} operator_bytes
 * @property {number} page_cache_bytes
 * @property {number} other_bytes
 * @property {Holder[] | null} children
 * @property {Holder[] | null} helpers
 */

/**
 * @typedef {object} Incident
 * @property {string} id
 * @property {string} time
 * @property {string} reason
 * @property {boolean} probable
 * @property {string} summary
 * @property {string} culprit
 * @property {string[] | null} evidence
 * @property {number} [exit_code]
 * @property {string} [pod]
 * @property {Process} [victim]
 * @property {boolean} [victim_inferred]
 * @property {boolean} [whole_container]
 * @property {{ name: string, from_bytes: number, to_bytes: number, seconds: number }[] | null} growth
 * @property {MemorySplit} memory
 * @property {string[] | null} captures
 * @property {Usage[]} [usage]
 * @property {Process[]} [processes]
 * @property {Reconcile[]} [reconciles]
 */

/**
 * @typedef {object} Finding
 * @property {string} id
 * @property {string} code
 * @property {"info" | "warning" | "critical"} severity
 * @property {boolean} suspected
 * @property {string} culprit
 * @property {string} summary
 * @property {string[] | null} evidence
 * @property {string} remedy
 * @property {string} [first_step]
 * @property {string} [symptom_of]
 * @property {string} [unseen]
 * @property {{ title: string, path: string }[] | null} links
 * @property {string} raised
 * @property {string} [cleared]
 */

/**
 * @typedef {object} Signal
 * @property {string} time
 * @property {string} type
 * @property {number} [seconds]
 * @property {string} [group]
 * @property {string} [kind]
 * @property {string} [controller]
 * @property {boolean} [declared]
 * @property {string} [rule]
 * @property {string} [summary]
 * @property {string} [error_class]
 * @property {number} [count]
 * @property {string} [verb]
 * @property {string} [resource]
 * @property {string} [namespace]
 * @property {string} [cause]
 * @property {string} [detail]
 * @property {KubeObject} [object]
 */

/**
 * @typedef {object} OperatorLoad
 * @property {string} time The end of the interval.
 * @property {number} interval_seconds
 * @property {boolean} [count_only] Only the goroutines are known.
 * @property {ControllerLoad[] | null} controllers
 * @property {number} goroutines
 * @property {number} heap_bytes
 * @property {number} api_requests
 * @property {number} api_rejections
 * @property {number} rate_limit_seconds
 */
/** @typedef {{ name: string, queue_depth: number, active_workers: number, reconciles: number, errors: number }} ControllerLoad */

/**
 * @typedef {object} ControllerTotal
 * @property {string} name
 * @property {string} since
 * @property {string} time
 * @property {number} active_workers
 * @property {number} max_workers
 * @property {number} queue_depth
 * @property {number} longest_running_seconds
 * @property {number} reconciles
 * @property {number} errors
 * @property {number} retries
 * @property {number} reconcile_seconds
 * @property {number} dequeued
 * @property {number} queue_seconds
 * @property {boolean} [no_results]
 * @property {boolean} [no_queue]
 */

/**
 * @typedef {object} LoopCause
 * @property {string} time
 * @property {number} interval_seconds
 * @property {KubeObject} object
 * @property {string} cause
 * @property {number} writes
 * @property {string} [manager]
 * @property {string} [opponent]
 * @property {string[]} [fields]
 */

/**
 * @typedef {object} Cache
 * @property {string} type
 * @property {string} group
 * @property {string} kind
 * @property {number} count
 * @property {number} bytes
 * @property {boolean} estimated
 * @property {boolean} [filling]
 * @property {boolean} [unhandled]
 * @property {number} managed_fields_bytes
 * @property {number} last_applied_bytes
 * @property {{ namespace: string, bytes: number }[]} [namespaces]
 */
/** @typedef {{ time: string, items: Cache[] }} CacheSample */

/**
 * @typedef {object} Queue
 * @property {string} controller
 * @property {string} [group]
 * @property {string} [kind]
 * @property {number} workers
 * @property {number} depth
 * @property {number} delayed
 * @property {QueuedObject[]} in_work
 * @property {QueuedObject[]} [waiting]
 * @property {QueuedObject[]} [failing]
 */
/** @typedef {{ namespace: string, name: string, since?: string, failures?: number, worker?: GoroutineGroup }} QueuedObject */

/**
 * @typedef {object} ControllerWorkFields
 * @property {string} controller
 * @property {string} group
 * @property {string} kind
 * @property {{ namespace: string, name: string, worker_seconds: number, runs: number }[]} work
 * @property {{ waits_for: string, caller: string, worker_seconds: number }[]} waits
 */
/** @typedef {Sampled & ControllerWorkFields} ControllerWork */
/** @typedef {{ interval_seconds: number, items: ControllerWork[] }} Work */

export {};
