package model

import "time"

// The resources for which kubelet evicts a pod.
const (
	ResourceMemory  = "memory"
	ResourceStorage = "ephemeral-storage"
	ResourceInodes  = "inodes"
	ResourcePIDs    = "pids"
)

// The scopes of an eviction: whose resource ran out.
const (
	ScopeNode      = "node"
	ScopePod       = "pod"
	ScopeContainer = "container"
	ScopeVolume    = "volume"
)

// An Eviction is kubelet's reason for evicting a pod. It holds fields extracted from
// kubelet's message, and a field is empty where the message does not give it.
type Eviction struct {
	// Time is when kubelet decided on it.
	Time     time.Time `json:"time"`
	Resource string    `json:"resource,omitempty" anon:"keep"`
	Scope    string    `json:"scope,omitempty" anon:"keep"`
	// Volume is the emptyDir that outgrew its sizeLimit.
	Volume string `json:"volume,omitempty" anon:"text"`
	// Container outgrew its limit or, where the node ran short, was furthest above its request.
	Container string `json:"container,omitempty" anon:"text"`
	// LimitBytes is the limit of the pod, container or volume.
	LimitBytes int64 `json:"limit_bytes,omitempty"`
	// UsedBytes and RequestBytes are the Container's, where the node ran short.
	UsedBytes    int64 `json:"used_bytes,omitempty"`
	RequestBytes int64 `json:"request_bytes,omitempty"`
}
