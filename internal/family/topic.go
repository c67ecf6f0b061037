package family

// A Topic is a kind of change that advice can ask for. Its words fit any operator, and
// so name no setting. In them, and in a Setting, {value} stands for the value.
type Topic struct {
	Name string
	// user and code are the change in words, for whoever runs the operator and for its maintainer.
	user, code string
	// customary are flags that many operators have. They are named only to one that is seen to use them.
	customary []Setting
}

const ifOffered = ", if its help text or chart offers that"

// The topics.
var (
	// Workers takes how many reconciles of one kind may run at once.
	Workers = &Topic{
		Name: "workers", user: "set its number of workers to {value}" + ifOffered, code: "run {value} at once for each kind",
		customary: []Setting{{Flag: "--max-concurrent-reconciles={value}"}, {Flag: "--concurrent={value}"}, {Flag: "--workers={value}"}, reconcileRate},
	}
	// LogLevel makes it log each reconcile.
	LogLevel = &Topic{
		Name: "log level", user: "raise its log level" + ifOffered, code: "log the start and end of each reconcile, with its object",
		customary: []Setting{{Flag: "--zap-log-level=5", ImpliedBy: []string{"zap-devel", "zap-encoder", "zap-stacktrace-level", "zap-time-encoding"}}},
	}
	// ServePprof and ServeMetrics turn those servers on.
	ServePprof = &Topic{
		Name: "pprof", user: "turn on its profiling" + ifOffered, code: "serve net/http/pprof on 127.0.0.1",
		customary: []Setting{{Flag: "--pprof-bind-address=127.0.0.1:8082"}},
	}
	ServeMetrics = &Topic{
		Name: "metrics", user: "turn on its metrics" + ifOffered, code: "export its work queues' metrics",
		customary: []Setting{{Flag: "--metrics-bind-address=127.0.0.1:8080"}},
	}
	// Resync takes the period of reconciles that no change starts, such as "10m".
	Resync = &Topic{Name: "resync", user: "set its resync or poll interval to {value}" + ifOffered, code: "lengthen its timers and resyncs to {value}"}
	// ClientRate takes the requests a second that its own client may send.
	ClientRate = &Topic{
		Name: "client rate", user: "raise its API client's rate and burst to {value} requests a second" + ifOffered,
		code:      "raise its client's QPS and burst to {value}, and read through the cache, which needs no request",
		customary: []Setting{{Flag: "--kube-api-qps={value} --kube-api-burst={value}"}},
	}
	// Lease lets a leader ride out a stall.
	Lease = &Topic{Name: "lease", user: "lengthen its leader lease and renew deadline" + ifOffered, code: "lengthen the leader lease and its renew deadline"}
	// StopLoop looks for what keeps an object going round without errors.
	StopLoop = &Topic{Name: "loop", code: "look for a write on every pass, such as a timestamp in its status, or a short timer or retry delay"}
	// IgnoreStatus keeps its own status writes from waking it.
	IgnoreStatus = &Topic{Name: "status writes", code: "write the status only when it has changed, and ignore updates that leave metadata.generation as it was"}
	// BackOff makes retries slow down.
	BackOff = &Topic{Name: "back-off", code: "double the pause after each failure, and keep status updates from queueing the object"}
	// Pause stops the reconciles of one object.
	Pause = &Topic{Name: "pause"}
	// Timeout bounds a reconcile that hangs, and ChildTimeout one whose child does.
	Timeout      = &Topic{Name: "timeout", code: "give every call that can block a deadline, such as a minute"}
	ChildTimeout = &Topic{Name: "child timeout", code: "give the command a deadline, such as 60 s, so that it fails and frees its worker"}
	// NewFirst puts new objects before the re-reconciles that follow a start.
	NewFirst = &Topic{Name: "new objects first"}
	// NarrowCache and BypassCache take a kind. NarrowNodeCache is for an agent that needs its own Node alone.
	NarrowCache = &Topic{
		Name: "narrower cache", user: "limit the namespaces that it watches" + ifOffered,
		code: "watch only the {value} objects that it needs, by a label selector, or only their metadata",
	}
	NarrowNodeCache = &Topic{Name: "own node", code: "if it needs its own Node alone, watch with a field selector on metadata.name"}
	BypassCache     = &Topic{Name: "no cache", code: "read {value} objects from the API server, not through a cache"}
	// TrimCache drops managedFields and last-applied annotations from cached objects.
	TrimCache = &Topic{Name: "trimmed cache", code: "strip managedFields and last-applied annotations from objects before they are cached"}
	// LazyDiscovery asks only for the API groups in use, and SharedDiscovery asks once.
	LazyDiscovery   = &Topic{Name: "lazy discovery", code: "discover only the API groups in use, or ask for all of them in one aggregated request"}
	SharedDiscovery = &Topic{Name: "shared discovery", code: "make one client at start-up, and share it and its discovery results between reconciles"}
)

// Topics lists them all.
var Topics = []*Topic{
	Workers, LogLevel, ServePprof, ServeMetrics, Resync, ClientRate, Lease, StopLoop, IgnoreStatus, BackOff, Pause,
	Timeout, ChildTimeout, NewFirst, NarrowCache, NarrowNodeCache, BypassCache, TrimCache, LazyDiscovery, SharedDiscovery,
}
