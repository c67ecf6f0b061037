// The API's JSON, as internal/model and pkg/attribute define it. Times are RFC 3339, and Go writes an empty list as
// null. It lists the fields that the dashboard reads. A test in internal/server compares them with the Go types.

/**
 * @template T
 * @typedef {{ items: T[], next: string }} List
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
 * @property {Operator} [operator]
 * @property {string} [recognized_as]
 * @property {{ cpus: number, memory_bytes: number }} node
 * @property {Ability[] | null} abilities
 * @property {Rule[] | null} rules
 * @property {{ cpu_seconds: number, rss_bytes: number, recording_bytes: number }} cost
 * @property {number} [dashboard_port]
 * @property {Record<string, number> | null} drops
 * @property {{ from?: string, to?: string }} recorded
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
 * @property {boolean} [leader]
 * @property {string} [lease]
 * @property {string} [controller_runtime]
 * @property {"crash-loop" | "down" | "standby"} [condition]
 * @property {string} [condition_summary]
 */

/** @typedef {{ name: string, working: boolean, optional?: boolean, why: string, remedy: string }} Ability */
/** @typedef {{ name: string, state: string, why: string, threshold: string, last_fired?: string, budget_left: number }} Rule */
/** @typedef {"operator" | "reconciles" | "shared" | "unattributed"} Account */
/** @typedef {{ cpu_seconds: number, memory_bytes: number }} Cost */

/**
 * @typedef {object} Usage
 * @property {string} time The end of the interval.
 * @property {number} interval_seconds
 * @property {Record<Account, number>} cpu_seconds
 * @property {Record<Account, number>} memory_bytes
 * @property {(Cost & { group: string, kind: string })[]} [kinds]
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
 */

/** @typedef {{ group: string, kind: string, namespace: string, name: string, uid: string }} KubeObject */
/** @typedef {{ tool: string, detail?: string, version?: string }} Program */
/** @typedef {{ start: string, end?: string, cpu_seconds: number }} Run */
/** @typedef {Run & { name: string, role?: string, module?: string, path?: string, peak_memory_bytes: number, failed?: boolean }} Task */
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
 * @property {number} errors
 * @property {number} runs_per_minute
 * @property {number} wall_seconds
 * @property {number} cpu_seconds
 * @property {number} peak_memory_bytes
 */
/** @typedef {{ changed: number, unchanged: number }} Effects */
/** @typedef {{ worker_seconds: number, sampled_runs: number }} Sampled */
/** @typedef {KubeObject & Totals & Sampled & Effects & { first: string, last: string }} ObjectTotal */
/** @typedef {Totals & Sampled & Effects & { group: string, kind: string, objects: number }} KindTotal */
/** @typedef {Totals & { kind: string, name: string, role: string, module: string, path: string }} TaskTotal */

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
 * @typedef {object} Scrape
 * @property {string} time
 * @property {Controller[] | null} controllers
 * @property {number} goroutines
 * @property {number} heap_bytes
 * @property {number} api_requests_total
 * @property {number} api_rejections_total
 * @property {number} rate_limit_seconds_total
 */

/**
 * @typedef {object} Controller
 * @property {string} name
 * @property {number} active_workers
 * @property {number} max_workers
 * @property {number} queue_depth
 * @property {number} longest_running_seconds
 * @property {number} reconciles_total
 * @property {number} errors_total
 * @property {number} retries_total
 * @property {number} reconcile_seconds_total
 * @property {number} dequeued_total
 * @property {number} queue_seconds_total
 * @property {boolean} [no_results]
 * @property {boolean} [no_queue]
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
