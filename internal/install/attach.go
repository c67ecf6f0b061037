package install

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/exec"

	"github.com/operator-profiler/operator-profiler/internal/inject"
	"github.com/operator-profiler/operator-profiler/internal/kube"
)

// Attach starts the profiler in a workload's running pod, as an ephemeral container, and returns it once it runs.
// One that is there already is kept, unless reconfigure is set and the options differ from its own.
func (in *Installer) Attach(ctx context.Context, target kube.Ref, opts inject.Options, reconfigure bool) (*kube.Profiler, error) {
	pod, err := in.choosePod(ctx, target)
	if err != nil {
		return nil, err
	}
	ref, old := kube.PodRef(pod), kube.ProfilerIn(pod)
	switch {
	case old == nil:
	case !old.Attached && reconfigure:
		return nil, fmt.Errorf("%s has the sidecar: change its options with `kubectl profiler install %s`", ref, kube.OwnerOf(pod).Args())
	case !old.Attached || old.Running() && !reconfigure && (opts.Container == "" || opts.Container == old.Operator()):
		in.logf("%s has a profiler already, in container %s.", ref, old.Container.Name)
		return old, nil
	case opts.Image == "":
		opts.Image = old.Container.Image
	}
	if err := in.completeOptions(ctx, pod, &opts); err != nil {
		return nil, err
	}
	a, err := prepare(pod, opts, inject.SidecarName)
	if err != nil {
		return nil, err
	}
	if old != nil && !old.Ended() && isSameContainer(old.Container, corev1.Container(a.container.EphemeralContainerCommon)) {
		in.logf("%s has this profiler already, in container %s.", ref, old.Container.Name)
		a.container.Name = old.Container.Name
	} else if err := in.start(ctx, pod, a, old); err != nil {
		return nil, err
	}
	if err := in.awaitEphemeral(ctx, pod, a.container.Name, func(s corev1.ContainerState) bool { return s.Running != nil }); err != nil {
		return nil, err
	}
	return kube.ProfilerIn(pod), nil
}

// choosePod returns the replica that is at work.
func (in *Installer) choosePod(ctx context.Context, target kube.Ref) (*corev1.Pod, error) {
	w, err := in.Cluster.Workload(ctx, target)
	if err != nil {
		return nil, err
	}
	pods, err := in.Cluster.Pods(ctx, w)
	switch {
	case err != nil:
		return nil, err
	case len(pods) == 0:
		return nil, w.NoPodsError()
	case in.Cluster.LeaderFirst(ctx, pods):
		in.logf("%s holds the lease, of %d replicas.", kube.PodRef(pods[0]), len(pods))
	case len(pods) > 1:
		in.logf("No lease shows a leader among %d replicas, so taking %s. For another, give pod/NAME.", len(pods), kube.PodRef(pods[0]))
	}
	return pods[0], nil
}

// completeOptions finds the operator's container, which must be running, and its user.
func (in *Installer) completeOptions(ctx context.Context, pod *corev1.Pod, opts *inject.Options) error {
	live, err := liveOf(pod)
	if err != nil {
		return err
	}
	if opts.Container, err = live.Operator(opts.Container); err != nil {
		return withoutLine(err)
	}
	if kube.StatusOf(pod, opts.Container).State.Running == nil {
		return fmt.Errorf("container %s of %s is not running, so there is nothing to attach to: to see why it is terminated, run `kubectl profiler install %s`",
			opts.Container, kube.PodRef(pod), kube.OwnerOf(pod).Args())
	}
	if err := opts.Check(); err != nil {
		return err
	}
	if uid, gid := statedUser(pod.Spec, opts.Container); opts.RunAs != "" || opts.Ptrace || uid != nil && gid != nil {
		return nil
	}
	if opts.RunAs = reportedUser(pod, opts.Container); opts.RunAs == "" {
		opts.RunAs, err = in.identify(ctx, pod, *opts)
	}
	return err
}

// start adds the profiler, in place of an old one that runs: the two would share a port and the operator's memory limit.
func (in *Installer) start(ctx context.Context, pod *corev1.Pod, a *attachment, old *kube.Profiler) error {
	if err := in.addEphemeral(ctx, pod, a.container, true); err != nil {
		return err
	}
	if old != nil && old.Running() {
		if err := in.stop(ctx, old); err != nil {
			return err
		}
	}
	in.showNotes(a.notes)
	if limit, ok := memoryLimit(pod); ok {
		in.logf("The profiler takes about 40 MiB of the pod's memory limit, which is %s.", &limit)
	}
	for _, object := range a.rbac {
		// The Role goes when the pod does.
		object.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID}})
		if _, err := in.put(ctx, object); err != nil {
			in.logf("warning: going on without the Role, and so perhaps without the operator's log: %v", err)
			break
		}
	}
	in.logf("Attaching container %s to container %s of %s, with no restart.", a.container.Name, a.container.TargetContainerName, kube.PodRef(pod))
	return in.addEphemeral(ctx, pod, a.container, false)
}

// Detach stops the profilers that are attached to a workload's pods, and deletes their RBAC.
func (in *Installer) Detach(ctx context.Context, target kube.Ref) error {
	w, err := in.Cluster.Workload(ctx, target)
	if err != nil {
		return err
	}
	pods, err := in.Cluster.Pods(ctx, w)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(pods, isAttached) {
		in.logf("No profiler is attached to %s.", target)
	}
	for _, pod := range pods {
		p := kube.ProfilerIn(pod)
		if p == nil {
			continue
		}
		if !p.Attached {
			return fmt.Errorf("%s has the sidecar: remove it with `kubectl profiler uninstall %s`", target, kube.OwnerOf(pod).Args())
		}
		live, err := liveOf(pod)
		if err == nil && p.Running() {
			err = in.stop(ctx, p)
		}
		if err == nil {
			err = in.prune(ctx, live, pod.Namespace, nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func isAttached(pod *corev1.Pod) bool {
	p := kube.ProfilerIn(pod)
	return p != nil && p.Attached && p.Running()
}

func (in *Installer) stop(ctx context.Context, p *kube.Profiler) error {
	ref, name := kube.PodRef(p.Pod), p.Container.Name
	err := in.Cluster.Exec(ctx, ref, name, "/profiler", "stop")
	// The command is killed if the container ends before it does.
	if exit, ok := errors.AsType[exec.CodeExitError](err); err != nil && (!ok || exit.Code != 137) {
		return fmt.Errorf("stopping container %s of %s: %w", name, ref, err)
	}
	if err := in.awaitEphemeral(ctx, p.Pod, name, func(s corev1.ContainerState) bool { return s.Terminated != nil }); err != nil {
		return err
	}
	in.logf("Stopped container %s of %s. Its recording is gone.", name, ref)
	return nil
}
