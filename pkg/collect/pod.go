package collect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"
)

// A Pod is the way to one pod's status and logs.
type Pod struct {
	// API is the API server. Package rest of client-go makes a client for it.
	API             Endpoint
	Namespace, Name string
}

// PodStatus is what the API server says of a pod and one of its containers.
type PodStatus struct {
	UID, Node        string
	Container, Image string
	Restarts         int
	ContainerState
}

// ContainerState is the part of a PodStatus that bears on watching the container.
type ContainerState struct {
	// ContainerID is the runtime's, without its "containerd://".
	ContainerID                    string
	Running, Deleting, HostNetwork bool
	Started                        time.Time
	// Disruption is the reason of the pod's DisruptionTarget condition, such as "EvictionByEvictionAPI".
	Disruption string
	// Last is the newest run of the container that has ended, or nil.
	Last *Termination
	// Ports are those that the pod's containers declare, and those that this one's arguments name.
	Ports []Port
	// MemoryLimit is in bytes, CPULimit in cores. Zero is no limit.
	MemoryLimit int64
	CPULimit    float64
}

// ErrNoContainer means that a pod has no container of the given name, or that none was given and it has several.
var ErrNoContainer = errors.New("cannot identify the operator's container")

// Status reads the pod. Without a container's name, it takes the only one that can be an operator.
func (p Pod) Status(ctx context.Context, container string) (PodStatus, error) {
	body, err := p.API.Get(ctx, p.path(), "application/json")
	if err != nil {
		return PodStatus{}, err
	}
	defer body.Close()
	var pod podObject
	if err := json.NewDecoder(io.LimitReader(body, maxObjectBytes)).Decode(&pod); err != nil {
		return PodStatus{}, fmt.Errorf("reading pod %s: %w", p.Name, err)
	}
	if container == "" {
		container = pod.likelyOperator()
	}
	return pod.statusOf(container)
}

func (p Pod) path() string {
	return "/api/v1/namespaces/" + url.PathEscape(p.Namespace) + "/pods/" + url.PathEscape(p.Name)
}

func (pod *podObject) likelyOperator() string {
	if debuggers := pod.Spec.EphemeralContainers; len(debuggers) > 0 {
		if target := debuggers[len(debuggers)-1].TargetContainerName; target != "" {
			return target
		}
	}
	if name := pod.Metadata.Annotations.DefaultContainer; name != "" {
		return name
	}
	candidates := slices.DeleteFunc(slices.Clone(pod.Spec.Containers), func(c podContainer) bool {
		return c.Name == "profiler" || strings.HasSuffix(c.Name, "-proxy")
	})
	if len(candidates) != 1 {
		return ""
	}
	return candidates[0].Name
}

func (pod *podObject) statusOf(container string) (PodStatus, error) {
	status := PodStatus{UID: pod.Metadata.UID, Node: pod.Spec.NodeName}
	status.Deleting, status.HostNetwork = pod.Metadata.DeletionTimestamp != nil, pod.Spec.HostNetwork
	for _, c := range pod.Status.Conditions {
		if c.Type == "DisruptionTarget" && c.Status == "True" {
			status.Disruption = label(c.Reason)
		}
	}
	var names []string
	var spec podContainer
	for _, c := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		names = append(names, c.Name)
		for _, port := range c.ports() {
			port.Foreign, port.Host = c.Name != container, status.HostNetwork
			status.Ports = append(status.Ports, port)
		}
		if c.Name != container {
			continue
		}
		spec, status.Container, status.Image = c, c.Name, c.Image
		status.MemoryLimit = c.Resources.Limits.Memory.Value()
		status.CPULimit = float64(c.Resources.Limits.CPU.MilliValue()) / 1000
		for _, port := range flagPorts(slices.Concat(c.Command, c.Args)) {
			port.Host = status.HostNetwork
			status.Ports = append(status.Ports, port)
		}
	}
	if status.Container == "" {
		return PodStatus{}, fmt.Errorf("%w among %s", ErrNoContainer, strings.Join(names, ", "))
	}
	for _, c := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses) {
		if c.Name == container {
			c.describe(&status)
		}
	}
	if status.Last != nil {
		spec.explain(status.Last, pod.Spec.TerminationGracePeriodSeconds)
	}
	return status, nil
}
