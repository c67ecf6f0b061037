package kube

import (
	"cmp"
	"context"
	"net"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// IsLive reports whether a pod has neither ended nor been deleted.
func IsLive(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodFailed && pod.Status.Phase != corev1.PodSucceeded
}

// HasCondition reports whether one of a pod's conditions is true.
func HasCondition(pod *corev1.Pod, condition corev1.PodConditionType) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == condition && c.Status == corev1.ConditionTrue
	})
}

// StatusOf returns the status of a container of any kind, which is empty until the kubelet has reported one.
func StatusOf(pod *corev1.Pod, container string) corev1.ContainerStatus {
	for _, status := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses, pod.Status.EphemeralContainerStatuses) {
		if status.Name == container {
			return status
		}
	}
	return corev1.ContainerStatus{Name: container}
}

// LeaderFirst sorts replicas by how likely they are to be at work: the holder of a lease, then those that are ready,
// then the newest. It reports whether a lease decided.
func (c *Cluster) LeaderFirst(ctx context.Context, pods []*corev1.Pod) bool {
	var leader *corev1.Pod
	if len(pods) > 1 {
		// Some operators, such as cert-manager, keep their lease in kube-system.
		if leader = c.leaseHolder(ctx, pods[0].Namespace, pods); leader == nil {
			leader = c.leaseHolder(ctx, metav1.NamespaceSystem, pods)
		}
	}
	rank := func(pod *corev1.Pod) int {
		return slices.Index([]bool{pod == leader, HasCondition(pod, corev1.PodReady), true}, true)
	}
	slices.SortFunc(pods, func(a, b *corev1.Pod) int {
		return cmp.Or(rank(a)-rank(b), b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return leader != nil
}

// leaseHolder returns the pod that last renewed a lease in a namespace, or nil. Leases that cannot be listed count as none.
func (c *Cluster) leaseHolder(ctx context.Context, namespace string, pods []*corev1.Pod) (holder *corev1.Pod) {
	var latest time.Time
	_ = Each(ctx, c, Ref{Kind: "Lease", Namespace: namespace}, "", func(lease *coordinationv1.Lease) {
		if lease.Spec.HolderIdentity == nil || lease.Spec.RenewTime == nil || !lease.Spec.RenewTime.After(latest) {
			return
		}
		if i := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return isIdentityOf(*lease.Spec.HolderIdentity, pod) }); i >= 0 {
			holder, latest = pods[i], lease.Spec.RenewTime.Time
		}
	})
	return holder
}

// isIdentityOf goes by the custom that an identity is the host's name, with any suffix.
func isIdentityOf(identity string, pod *corev1.Pod) bool {
	suffix, ok := strings.CutPrefix(identity, pod.Name)
	return ok && (suffix == "" || suffix[0] == '_' || suffix[0] == '-')
}

// A Profiler is the container that runs profiler watch in a pod.
type Profiler struct {
	Pod       *corev1.Pod
	Container corev1.Container
	// Attached is set for an ephemeral container.
	Attached bool
}

// ProfilerIn returns a pod's sidecar, else the last attached profiler that runs, else the last that was attached, else nil.
func ProfilerIn(pod *corev1.Pod) (found *Profiler) {
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if isProfiler(c) {
			return &Profiler{Pod: pod, Container: c}
		}
	}
	for _, ephemeral := range pod.Spec.EphemeralContainers {
		p := &Profiler{Pod: pod, Container: corev1.Container(ephemeral.EphemeralContainerCommon), Attached: true}
		if isProfiler(p.Container) && (found == nil || p.Running() || !found.Running()) {
			found = p
		}
	}
	return found
}

func isProfiler(c corev1.Container) bool {
	argv := slices.Concat(c.Command, c.Args)
	return len(argv) > 1 && argv[0] == "/profiler" && argv[1] == "watch"
}

// State is the container's.
func (p *Profiler) State() corev1.ContainerState { return StatusOf(p.Pod, p.Container.Name).State }

// Running reports whether the container runs.
func (p *Profiler) Running() bool { return p.State().Running != nil }

// Ended reports whether it will never run again.
func (p *Profiler) Ended() bool { return p.Attached && p.State().Terminated != nil }

// Operator returns the name of the container that it watches.
func (p *Profiler) Operator() string {
	return cmp.Or(p.setting("container", "PROFILER_CONTAINER"), p.Pod.Spec.Containers[0].Name)
}

func (p *Profiler) port() string {
	_, port, _ := net.SplitHostPort(p.setting("listen", "PROFILER_LISTEN")) // the profiler ignores a bad address too
	return cmp.Or(port, "7070")
}

// setting returns the value of a flag of profiler watch, which the environment can also give.
func (p *Profiler) setting(flag, variable string) string {
	argv := slices.Concat(p.Container.Command, p.Container.Args)
	for i, arg := range argv {
		if value, ok := strings.CutPrefix(arg, "--"+flag+"="); ok {
			return value
		} else if arg == "--"+flag && i+1 < len(argv) {
			return argv[i+1]
		}
	}
	for _, env := range p.Container.Env {
		if env.Name == variable {
			return env.Value
		}
	}
	return ""
}
