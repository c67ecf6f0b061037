package install

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/operator-profiler/operator-profiler/internal/kube"
)

// checkPull runs the sidecar's image once, in a pod of its own, since a sidecar that cannot start holds the operator back.
func (in *Installer) checkPull(ctx context.Context, c *change) error {
	planned, err := c.planned()
	if err != nil {
		return err
	}
	pod := pullCheckPod(c.workload, planned, in.Timeout)
	container := pod.Spec.Containers[0]
	in.logf("Checking that the cluster can pull and run %s.", container.Image)
	if err := in.Cluster.Create(ctx, kube.PodRef(pod), pod, pod); err != nil {
		if refusal := explainPodSecurity(err); refusal != nil {
			return refusal
		}
		return fmt.Errorf("starting a pod to check the image, which --no-pull-check skips: %w", kube.Explain(err))
	}
	ref := kube.PodRef(pod)
	defer func() {
		if err := in.Cluster.Delete(context.WithoutCancel(ctx), ref); err != nil {
			in.logf("warning: %s is left over: %v", ref, kube.Explain(err))
		}
	}()
	return in.await(ctx, func(ctx context.Context) error {
		var now corev1.Pod
		if err := in.Cluster.Get(ctx, ref, &now); err != nil {
			return err
		}
		status := kube.StatusOf(&now, container.Name)
		switch exit := status.State.Terminated; {
		case exit != nil && exit.ExitCode == 0:
			return nil
		case exit != nil:
			return fmt.Errorf("%s does not run there (%s): is it the profiler's image, for that node's architecture?", container.Image, describeExit(exit))
		case whyStuck(status) != "":
			return fmt.Errorf("the sidecar %s: check --image, push it with `kubectl profiler push %s`, or give --pull-secret", whyStuck(status), container.Image)
		case now.Status.Phase == corev1.PodFailed:
			return fmt.Errorf("the node did not run the pod that checks the image: %s", now.Status.Message)
		case status.State.Running != nil:
			return kube.NotReadyError{Why: fmt.Sprintf("%s is running", ref)}
		}
		return kube.NotReadyError{Why: fmt.Sprintf("%s %s", ref, whyNotReady(&now))}
	})
}

// pullCheckPod is placed, admitted and given pull secrets as the operator's pod is. It has none of its labels, so no Service finds it.
func pullCheckPod(w *kube.Workload, planned *corev1.Pod, timeout time.Duration) *corev1.Pod {
	sidecar, spec := kube.ProfilerIn(planned).Container, planned.Spec
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName: "profiler-pull-check-",
			Namespace:    w.Namespace,
			// Should the plugin be killed, the pod goes with the workload.
			OwnerReferences: []metav1.OwnerReference{{APIVersion: w.APIVersion(), Kind: w.Kind, Name: w.Name, UID: w.Metadata.UID}},
		},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{{
				Name: sidecar.Name, Image: sidecar.Image, ImagePullPolicy: sidecar.ImagePullPolicy,
				Command:   []string{"/profiler", "version"},
				Resources: sidecar.Resources, SecurityContext: sidecar.SecurityContext,
				TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
			}},
			RestartPolicy:                 corev1.RestartPolicyNever,
			ActiveDeadlineSeconds:         new(int64(timeout.Seconds()) + 1),
			TerminationGracePeriodSeconds: new(int64(1)),
			AutomountServiceAccountToken:  new(false),
			ServiceAccountName:            spec.ServiceAccountName,
			ImagePullSecrets:              spec.ImagePullSecrets,
			SecurityContext:               spec.SecurityContext,
			Resources:                     spec.Resources,
			RuntimeClassName:              spec.RuntimeClassName,
			NodeName:                      spec.NodeName,
			NodeSelector:                  spec.NodeSelector,
			Tolerations:                   spec.Tolerations,
		},
	}
	if spec.Affinity != nil {
		pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: spec.Affinity.NodeAffinity}
	}
	return pod
}

// explainPodSecurity rewords a refusal by Pod Security, and returns nil for any other error.
func explainPodSecurity(err error) error {
	_, violation, ok := strings.Cut(err.Error(), "violates PodSecurity ")
	switch level, _, _ := strings.Cut(violation, ": "); {
	case !ok:
		return nil
	case strings.Contains(violation, "SYS_PTRACE"):
		return fmt.Errorf("the namespace enforces Pod Security %s, which forbids --ptrace: use `kubectl profiler install --launcher`, which passes it", level)
	}
	return errors.New("the profiler would violate Pod Security " + violation)
}
