package model

import (
	"cmp"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/human"
)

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

// Phrase gives the reason as a clause: "the node was low on memory".
func (e Eviction) Phrase() string {
	limit := ""
	if e.LimitBytes > 0 {
		limit = " of " + human.Bytes(e.LimitBytes)
	}
	switch {
	case e.Scope == ScopeVolume:
		return e.Culprit() + " grew past its sizeLimit" + limit
	case e.Scope == ScopePod, e.Scope == ScopeContainer:
		return e.Culprit() + " grew past its limit" + limit
	case e.Resource != "":
		return "the node was low on " + e.Resource
	}
	return "of something that the kubelet did not name"
}

// Culprit names what outgrew its limit or its request, as far as the kubelet says.
func (e Eviction) Culprit() string {
	switch {
	case e.Scope == ScopeVolume:
		return strings.TrimSpace("the emptyDir volume " + e.Volume)
	case e.Container != "":
		return "the " + cmp.Or(e.Resource, "usage") + " of container " + e.Container
	case e.Resource != "":
		return "the pod's " + e.Resource
	}
	return ""
}
