package model

import (
	"time"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// The reasons for an incident. Their comments are copied into docs/incidents.md.
const (
	// ReasonOOMKilled means that the kernel killed the operator for lack of memory.
	ReasonOOMKilled = "oom-killed"
	// ReasonChildOOMKilled means that the kernel killed a child, and the operator kept running. Kubernetes does not report this. Kills within five minutes are one incident.
	ReasonChildOOMKilled = "child-oom-killed"
	// ReasonLeaderLost means that the operator logged the loss of its leader lease. An exit within 35 s belongs to the same incident.
	ReasonLeaderLost = "leader-lost"
	// ReasonExited means that the operator exited for any other reason, even with status 0.
	ReasonExited = "exited"
	// ReasonPodTerminated means that the pod was deleted or replaced, or evicted without the kubelet's reason being known.
	ReasonPodTerminated = "pod-terminated"
	// ReasonEvicted means that the kubelet evicted the pod, because the node was low on a resource, or the pod's ephemeral storage or an emptyDir passed its limit.
	ReasonEvicted = "evicted"
)

// The causes of an exit that the operator's output does not give. The others are attribute's.
const (
	// CauseLivenessProbe means that the kubelet probably stopped it for failing its liveness probe. The pod's status does not say, so this is inferred from the signal and the timing.
	CauseLivenessProbe = "liveness-probe"
	// CauseStartupProbe means that the kubelet probably stopped it for failing its startup probe.
	CauseStartupProbe = "startup-probe"
	// CauseError means that it exited with a failing status within 3 s of logging an error. The detail is the error's class.
	CauseError = "error"
	// CauseEvictionAPI means that the pod was evicted through the Eviction API, as by a drain, a descheduler or an autoscaler.
	CauseEvictionAPI = "eviction-api"
	// CausePreemption means that the scheduler preempted the pod for one of higher priority.
	CausePreemption = "preemption"
	// CauseTaint means that the pod was evicted because it does not tolerate a NoExecute taint of its node.
	CauseTaint = "taint"
)

// An Incident is a termination, with the minutes before it. It carries its own copy
// of them, so that retention cannot take them away.
type Incident struct {
	ID     string    `json:"id" anon:"keep"`
	Time   time.Time `json:"time"`
	Reason string    `json:"reason" anon:"keep"`
	// Probable is set where the evidence suggests the reason and does not prove it.
	Probable bool `json:"probable"`
	// Summary is the cause in one sentence; Culprit is its subject in a few words.
	Summary  string   `json:"summary" anon:"text"`
	Culprit  string   `json:"culprit" anon:"text"`
	Evidence []string `json:"evidence" anon:"text"`
	ExitCode *int     `json:"exit_code,omitempty"`
	// Cause is why an operator exited, where that is known. Detail is its subject: a flag, a function or a kind.
	Cause  string `json:"cause,omitempty" anon:"keep"`
	Detail string `json:"detail,omitempty" anon:"program"`
	// Webhook is set where the operator serves one, which is down until it runs again.
	Webhook bool `json:"webhook,omitempty"`
	// Pod is set where the recording holds the incidents of several.
	Pod      string    `json:"pod,omitempty" anon:"name"`
	Eviction *Eviction `json:"eviction,omitempty"`
	// Victim is the process that the OOM killer chose, as it was last seen. The kernel
	// does not name it to the container, so it is inferred unless only the operator can have been.
	Victim         *attribute.Process `json:"victim,omitempty"`
	VictimInferred bool               `json:"victim_inferred,omitempty"`
	// WholeContainer is set where every other process was killed with it.
	WholeContainer bool `json:"whole_container,omitempty"`
	// Growth is whose memory grew before it, most first. It is nil in the records of a release that did not work that out.
	Growth []Growth `json:"growth"`
	// Settled is set once, on the record to count and announce. Evidence that comes later can still amend it.
	Settled bool        `json:"-"`
	Memory  MemorySplit `json:"memory"`
	// Captures are the IDs of the last ones before it, which are kept as long as it is.
	Captures []string `json:"captures" anon:"keep"`

	// The rest is left out of lists.
	Usage      []Usage               `json:"usage,omitempty"`
	Processes  []attribute.Process   `json:"processes,omitempty"`
	Reconciles []attribute.Reconcile `json:"reconciles,omitempty"`
}

// A Growth is the rise in the memory of the operator's process, or of one tool's, in the Seconds before an incident.
type Growth struct {
	Name      string  `json:"name" anon:"text"`
	FromBytes int64   `json:"from_bytes"`
	ToBytes   int64   `json:"to_bytes"`
	Seconds   float64 `json:"seconds"`
}

// Phrase is "helm from 20 MiB to 300 MiB".
func (g Growth) Phrase() string {
	return g.Name + " from " + human.Bytes(g.FromBytes) + " to " + human.Bytes(g.ToBytes)
}

// A MemorySplit is who held the memory at its peak. TotalBytes is what counted against the limit.
// The parts include the programs' files, which need not, so they can add up to more.
type MemorySplit struct {
	Time           time.Time `json:"time"`
	TotalBytes     int64     `json:"total_bytes"`
	LimitBytes     int64     `json:"limit_bytes"`
	OperatorBytes  int64     `json:"operator_bytes"`
	PageCacheBytes int64     `json:"page_cache_bytes"`
	Children       []Holder  `json:"children"`
	Helpers        []Holder  `json:"helpers"`
	// OtherBytes is what no process explains: tmpfs files, the kernel's share, processes too brief to see.
	OtherBytes int64 `json:"other_bytes"`
}

// A Holder is the processes of one program, and their memory.
type Holder struct {
	attribute.Program
	Leaked bool  `json:"leaked,omitempty"`
	Count  int   `json:"count"`
	Bytes  int64 `json:"bytes"`
}

// CausePhrase puts the cause of an exit in words, with the operator as "it". It is empty where none is known.
func (i *Incident) CausePhrase() string {
	detail := func(before string) string {
		if i.Detail == "" {
			return ""
		}
		return before + i.Detail
	}
	switch attribute.Cause(i.Cause) {
	case attribute.CauseUnknownFlag:
		return "it was given the unknown flag " + i.Detail
	case attribute.CauseInvalidFlag:
		return "it rejected the value of the flag " + i.Detail
	case attribute.CausePanic:
		return "it hit a panic" + detail(" in ")
	case attribute.CauseException:
		return "it did not catch an exception" + detail(", ")
	case attribute.CauseCacheSync:
		return "its cache" + detail(" of ") + " did not sync"
	case attribute.CauseUnknownKind:
		return "the cluster lacks a kind that it watches" + detail(", ")
	case CauseLivenessProbe:
		return "the kubelet probably stopped it for failing its liveness probe"
	case CauseStartupProbe:
		return "the kubelet probably stopped it for failing its startup probe"
	case CauseEvictionAPI:
		return "it was evicted through the Eviction API, as by a drain"
	case CausePreemption:
		return "it was preempted by a pod of higher priority"
	case CauseTaint:
		return "it was evicted by a NoExecute taint of its node"
	case CauseError:
		return "the last error that it logged was of the class " + i.Detail
	}
	return ""
}
