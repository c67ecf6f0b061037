package install

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/operator-profiler/operator-profiler/internal/inject"
	"github.com/operator-profiler/operator-profiler/internal/kube"
)

// identifierName is that of the ephemeral container that runs profiler identify.
const identifierName = "profiler-identify"

// statedUser returns what a pod's spec says of a container's UID and GID. The rest is up to its image.
func statedUser(spec corev1.PodSpec, container string) (uid, gid *int64) {
	for _, c := range spec.Containers {
		if c.Name == container && c.SecurityContext != nil {
			uid, gid = c.SecurityContext.RunAsUser, c.SecurityContext.RunAsGroup
		}
	}
	if pod := spec.SecurityContext; pod != nil {
		uid, gid = cmp.Or(uid, pod.RunAsUser), cmp.Or(gid, pod.RunAsGroup)
	}
	return uid, gid
}

// runningUser returns the --run-as that the workload's pods call for, or "" where its template says enough or nobody knows.
func (in *Installer) runningUser(ctx context.Context, c *change, opts inject.Options) string {
	operator, _ := c.live.Operator(opts.Container) // the plan has found it
	uid, gid := statedUser(c.workload.Spec.Template.Spec, operator)
	i := slices.IndexFunc(c.pods, func(pod *corev1.Pod) bool { return kube.StatusOf(pod, operator).State.Running != nil })
	if opts.RunAs != "" || opts.Ptrace || uid != nil && gid != nil || len(c.pods) == 0 {
		return ""
	}
	pod := c.pods[max(i, 0)]
	if assigned, _ := statedUser(pod.Spec, operator); uid == nil && assigned != nil {
		return "none" // admission assigns the UID, as on OpenShift, and will give the sidecar the same
	}
	user := reportedUser(pod, operator)
	if user == "" && i >= 0 && !in.DryRun {
		opts.Container = operator
		var err error
		if user, err = in.identify(ctx, pod, opts); err != nil && ctx.Err() == nil {
			in.logf("warning: the operator's UID is not known: %v", kube.Explain(err))
		}
	}
	return user
}

var userPattern = regexp.MustCompile(`^\d+:\d+$`)

// reportedUser returns a container's "UID:GID" from its pod's status, or "".
func reportedUser(pod *corev1.Pod, container string) string {
	if user := kube.StatusOf(pod, container).User; user != nil && user.Linux != nil {
		return fmt.Sprintf("%d:%d", user.Linux.UID, user.Linux.GID)
	}
	for _, c := range pod.Spec.EphemeralContainers {
		exit := kube.StatusOf(pod, c.Name).State.Terminated
		if strings.HasPrefix(c.Name, identifierName) && c.TargetContainerName == container && exit != nil && userPattern.MatchString(exit.Message) {
			return exit.Message
		}
	}
	return ""
}

// identify learns the "UID:GID" of a running container from a short-lived one beside it.
// Only containerd 2 and CRI-O 1.31, or later, put it in the pod's status.
func (in *Installer) identify(ctx context.Context, pod *corev1.Pod, opts inject.Options) (string, error) {
	in.logf("Only the image knows the UID and GID of container %s, so looking at its process.", opts.Container)
	a, err := prepare(pod, inject.Options{
		Image: opts.Image, PullPolicy: opts.PullPolicy, Container: opts.Container,
		NoSeccomp: opts.NoSeccomp, NoAppArmor: true, NoRBAC: true, RunAs: "none",
	}, identifierName)
	if err != nil {
		return "", err
	}
	_, id, _ := strings.Cut(kube.StatusOf(pod, opts.Container).ContainerID, "://")
	c := &a.container
	c.Args, c.Env, c.VolumeMounts = []string{"identify", id, c.TerminationMessagePath}, nil, nil
	c.SecurityContext.Capabilities = &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}
	if err := in.addEphemeral(ctx, pod, *c, false); err != nil {
		return "", err
	}
	if err := in.awaitEphemeral(ctx, pod, c.Name, func(s corev1.ContainerState) bool { return s.Terminated != nil }); err != nil {
		return "", err
	}
	return reportedUser(pod, opts.Container), nil
}
