package install

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/operator-profiler/operator-profiler/internal/inject"
	"github.com/operator-profiler/operator-profiler/internal/kube"
)

const (
	// settleTime is how long a finished rollout must hold. Without a probe a pod is ready before each crash,
	// and a busy kubelet takes several seconds to report that crash.
	settleTime = 15 * time.Second
	// recentCrash is how long ago a container may have been terminated, for its workload to count as failing already.
	recentCrash = 10 * time.Minute
)

// rollOut makes the change and waits for it. It passes onFailure a way to undo each step.
func (in *Installer) rollOut(ctx context.Context, c *change, onFailure func(undo func(context.Context) error)) error {
	// An interrupt waits for a write to be answered, or nobody would know whether there is something to undo.
	writing, cancel := context.WithTimeout(context.WithoutCancel(ctx), in.Timeout+time.Minute)
	defer cancel()
	for _, object := range c.companions {
		undo, err := in.put(writing, object)
		if err != nil {
			return err
		}
		onFailure(undo)
	}
	ref := c.workload.Ref
	if reflect.DeepEqual(c.before, c.after) {
		in.logf("%s has this sidecar already.", ref)
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	applied, err := in.swapTemplate(writing, ref, c.before, c.after, false)
	if err != nil {
		if !wasRefused(err) {
			onFailure(func(ctx context.Context) error { return in.rollBack(ctx, c, c.after) })
		}
		return err
	}
	onFailure(func(ctx context.Context) error { return in.rollBack(ctx, c, applied) })
	if _, wanted := c.workload.Progress(); wanted == 0 || !c.live.RollsOut() {
		in.logf("Changed %s. It replaces no pod by itself, so there is no rollout to wait for.", ref)
		return nil
	}
	in.logf("Changed %s. Waiting for the rollout; Ctrl-C undoes it.", ref)
	failing := c.wasFailing(time.Now())
	if err := in.awaitRollout(ctx, c, applied, failing); err != nil {
		return err
	}
	if failing {
		in.logf("The new pod has started. The operator was failing before, so the pod may not become ready, and old ones may stay until it does.")
	} else {
		in.logf("Rolled out %s.", ref)
	}
	return nil
}

func (in *Installer) awaitRollout(ctx context.Context, c *change, applied template, failing bool) error {
	var doneSince time.Time
	return in.await(ctx, func(ctx context.Context) error {
		w, pods, err := in.newPods(ctx, c)
		if err != nil {
			return err
		}
		if err := checkRollout(w, pods, failing); err != nil {
			doneSince = time.Time{}
			return err
		}
		if doneSince.IsZero() {
			doneSince = time.Now()
		}
		if time.Since(doneSince) < min(settleTime, in.Timeout/4) {
			return kube.NotReadyError{Why: "checking that the pods stay up"}
		}
		var now templated
		if err := in.Cluster.Get(ctx, w.Ref, &now); err != nil || reflect.DeepEqual(now.Spec.Template, applied) {
			return err
		}
		return errors.New("something has replaced the edit")
	})
}

// newPods returns the workload as it is now, and the pods that it has gained.
func (in *Installer) newPods(ctx context.Context, c *change) (*kube.Workload, []*corev1.Pod, error) {
	w, err := in.Cluster.Workload(ctx, c.workload.Ref)
	if err != nil {
		return nil, nil, err
	}
	pods, err := in.Cluster.Pods(ctx, w)
	return w, slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(c.pods, func(old *corev1.Pod) bool { return old.UID == pod.UID })
	}), err
}

// wasFailing reports whether the operator had trouble before the change, which is often why it is being profiled.
func (c *change) wasFailing(now time.Time) bool {
	return slices.ContainsFunc(c.pods, func(pod *corev1.Pod) bool {
		return !kube.HasCondition(pod, corev1.PodReady) || slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool {
			last := s.LastTerminationState.Terminated
			return last != nil && now.Sub(last.FinishedAt.Time) < recentCrash
		})
	})
}

// checkRollout returns nil for one that is complete, a NotReadyError for one under way, and else why it cannot succeed.
// Beside an operator that was failing, only the profiler's own containers can fail it, or the operator's not starting at all.
func checkRollout(w *kube.Workload, pods []*corev1.Pod, failing bool) error {
	for _, condition := range w.Status.Conditions {
		if condition.Type == "ReplicaFailure" && condition.Status == "True" && w.Observed() {
			return fmt.Errorf("the new pod was refused: %s", condition.Message)
		}
	}
	for _, pod := range pods {
		for _, s := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			ours := s.Name == inject.SidecarName || s.Name == inject.LauncherName
			if why := whyStuck(s); why != "" && (ours || !failing || neverStarts(pod, s)) {
				return fmt.Errorf("container %s of the new %s %s", s.Name, kube.PodRef(pod), why)
			}
		}
	}
	// A rollout that has stalled may have kept a pod of the template that is now restored.
	updated, wanted := w.Progress()
	kept := len(pods) == 0 && updated > 0 && w.Observed()
	if failing && (kept || slices.ContainsFunc(pods, hasStarted)) {
		return nil
	}
	for _, pod := range pods {
		if !kube.HasCondition(pod, corev1.PodReady) {
			return kube.NotReadyError{Why: fmt.Sprintf("%s %s", kube.PodRef(pod), whyNotReady(pod))}
		}
	}
	if w.RolledOut() {
		return nil
	}
	return kube.NotReadyError{Why: fmt.Sprintf("%d of %d pods are replaced", min(updated, len(pods)), wanted)}
}

// neverStarts reports whether a stuck container is the operator's, beside the sidecar, and does not get as far as its program.
// The change may be why: a wrong --command for the launcher, or a --pull-secret that displaces the service account's.
func neverStarts(pod *corev1.Pod, s corev1.ContainerStatus) bool {
	if p := kube.ProfilerIn(pod); p == nil || p.Operator() != s.Name {
		return false
	}
	last := s.LastTerminationState.Terminated
	// The launcher exits as a shell does when it cannot run a command.
	return last == nil || hasContainer(pod, inject.LauncherName) && (last.ExitCode == 126 || last.ExitCode == 127)
}

// hasStarted reports whether a pod has come as far as its ordinary containers, with the sidecar running if it has one.
func hasStarted(pod *corev1.Pod) bool {
	p := kube.ProfilerIn(pod)
	return kube.HasCondition(pod, corev1.PodInitialized) && len(pod.Status.ContainerStatuses) > 0 && (p == nil || p.Running())
}

// whyStuck completes a sentence about a container that waiting will not help, or returns "".
func whyStuck(s corev1.ContainerStatus) string {
	waiting, last := s.State.Waiting, s.LastTerminationState.Terminated
	switch {
	case last != nil && (s.RestartCount > 1 || waiting != nil && waiting.Reason == "CrashLoopBackOff"):
		return fmt.Sprintf("keeps exiting (%s)", describeExit(last))
	case waiting == nil:
		return ""
	case strings.Contains(waiting.Reason, "Image") || waiting.Reason == "RegistryUnavailable":
		return fmt.Sprintf("cannot pull its image (%s: %s)", waiting.Reason, waiting.Message)
	case strings.HasSuffix(waiting.Reason, "Error"):
		return fmt.Sprintf("cannot start (%s: %s)", waiting.Reason, waiting.Message)
	}
	return ""
}

func describeExit(t *corev1.ContainerStateTerminated) string {
	return strings.TrimSuffix(fmt.Sprintf("%s, status %d: %s", t.Reason, t.ExitCode, strings.TrimSpace(t.Message)), ": ")
}

func whyNotReady(pod *corev1.Pod) string {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			return "cannot be scheduled: " + c.Message
		}
	}
	if pod.Status.Phase == corev1.PodPending {
		return "is starting"
	}
	return "is not ready"
}

// restoreTemplate outlasts an outage of the API server, which may be why the change failed.
func (in *Installer) restoreTemplate(ctx context.Context, c *change, applied template) error {
	ref := c.workload.Ref
	return in.await(ctx, func(ctx context.Context) error {
		var now templated
		err := in.Cluster.Get(ctx, ref, &now)
		if err == nil && !reflect.DeepEqual(now.Spec.Template, c.before) {
			_, err = in.swapTemplate(ctx, ref, applied, c.before, false)
		}
		if err != nil && !wasRefused(err) {
			return kube.NotReadyError{Why: fmt.Sprintf("the pod template is not restored yet: %v", kube.Explain(err))}
		}
		return err
	})
}

// rollBack restores the template, and waits until the operator runs as it did.
func (in *Installer) rollBack(ctx context.Context, c *change, applied template) error {
	if err := in.restoreTemplate(ctx, c, applied); err != nil {
		return err
	}
	ref := c.workload.Ref
	wasRunning := c.workload.RolledOut() && !c.wasFailing(time.Now())
	return in.await(ctx, func(ctx context.Context) error {
		w, pods, err := in.newPods(ctx, c)
		if err != nil {
			return err
		}
		if !w.Observed() {
			return kube.NotReadyError{Why: "restoring the old pods"}
		}
		// A StatefulSet replaces no pod that is not ready, even one of a template that it no longer has.
		for _, pod := range pods {
			stale := ref.Kind == "StatefulSet" && pod.Labels[appsv1.StatefulSetRevisionLabel] != w.Status.UpdateRevision
			if stale && !kube.HasCondition(pod, corev1.PodReady) {
				if err := in.Cluster.Delete(ctx, kube.PodRef(pod)); err != nil && !apierrors.IsNotFound(err) {
					return err
				}
			}
		}
		if wasRunning && !w.RolledOut() {
			return kube.NotReadyError{Why: "restoring the old pods"}
		}
		return nil
	})
}
