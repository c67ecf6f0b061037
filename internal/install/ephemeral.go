package install

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/operator-profiler/operator-profiler/internal/inject"
	"github.com/operator-profiler/operator-profiler/internal/kube"
)

// An attachment is an ephemeral container that is yet to be added.
type attachment struct {
	container corev1.EphemeralContainer
	rbac      []*unstructured.Unstructured
	notes     []string
}

func liveOf(pod *corev1.Pod) (inject.Live, error) {
	data, err := json.Marshal(pod)
	if err != nil {
		return inject.Live{}, err
	}
	return inject.ParseLive(data)
}

// prepare numbers the container's name if need be, since an ephemeral container keeps its name for good.
func prepare(pod *corev1.Pod, opts inject.Options, name string) (*attachment, error) {
	live, err := liveOf(pod)
	if err != nil {
		return nil, err
	}
	result, err := live.Ephemeral(opts)
	if err != nil {
		return nil, withoutLine(err)
	}
	a := &attachment{notes: result.Notes}
	if err := yaml.Unmarshal(result.Manifests, &a.container); err != nil {
		return nil, err
	}
	a.container.Name = name
	for n := 2; hasContainer(pod, a.container.Name); n++ {
		a.container.Name = fmt.Sprint(name, "-", n)
	}
	for documents := yaml.NewYAMLToJSONDecoder(bytes.NewReader(result.Resources)); ; {
		object := new(unstructured.Unstructured)
		if err := documents.Decode(object); errors.Is(err, io.EOF) {
			return a, nil
		} else if err != nil {
			return nil, err
		}
		a.rbac = append(a.rbac, object)
	}
}

func hasContainer(pod *corev1.Pod, name string) bool {
	return slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(c corev1.Container) bool { return c.Name == name }) ||
		slices.ContainsFunc(pod.Spec.EphemeralContainers, func(c corev1.EphemeralContainer) bool { return c.Name == name })
}

func isSameContainer(a, b corev1.Container) bool {
	a.Name = b.Name
	return equality.Semantic.DeepEqual(a, b)
}

// memoryLimit returns the pod's, if it has one. An ephemeral container adds nothing to it.
func memoryLimit(pod *corev1.Pod) (limit resource.Quantity, ok bool) {
	if own := pod.Spec.Resources; own != nil && !own.Limits.Memory().IsZero() {
		return *own.Limits.Memory(), true
	}
	for _, c := range pod.Spec.Containers {
		if c.Resources.Limits.Memory().IsZero() {
			return limit, false
		}
		limit.Add(*c.Resources.Limits.Memory())
	}
	return limit, true
}

func (in *Installer) addEphemeral(ctx context.Context, pod *corev1.Pod, c corev1.EphemeralContainer, dryRun bool) error {
	err := in.Cluster.Patch(ctx, kube.PodRef(pod), kube.Patch{
		Type: types.StrategicMergePatchType, Subresource: "ephemeralcontainers", DryRun: dryRun,
		Body: map[string]any{"spec": map[string]any{"ephemeralContainers": []any{c}}},
	}, nil)
	if err == nil {
		return nil
	}
	return cmp.Or(explainPodSecurity(err), err)
}

// awaitEphemeral waits for a container to reach a state, and brings the pod up to date.
func (in *Installer) awaitEphemeral(ctx context.Context, pod *corev1.Pod, name string, reached func(corev1.ContainerState) bool) error {
	ref := kube.PodRef(pod)
	// An image may have been pushed since an earlier attempt, whose back-off the kubelet keeps for the whole pod.
	unpulled := map[string]bool{}
	for _, s := range pod.Status.EphemeralContainerStatuses {
		if waiting := s.State.Waiting; waiting != nil && (waiting.Reason == "ErrImagePull" || waiting.Reason == "ImagePullBackOff") {
			unpulled[s.Image] = true
		}
	}
	return in.await(ctx, func(ctx context.Context) error {
		var now corev1.Pod
		if err := in.Cluster.Get(ctx, ref, &now); err != nil {
			return err
		}
		*pod = now
		switch status := kube.StatusOf(pod, name); {
		case reached(status.State):
			return nil
		case status.State.Terminated != nil:
			return fmt.Errorf("container %s has ended (%s): `kubectl logs %s -c %[1]s` shows why", name, describeExit(status.State.Terminated), ref.Args())
		case whyStuck(status) != "" && unpulled[status.Image]:
			return kube.NotReadyError{Why: fmt.Sprintf("%s could not be pulled before, and the kubelet waits up to five minutes between attempts", status.Image)}
		case whyStuck(status) != "":
			return fmt.Errorf("container %s %s: check --image, or push it with `kubectl profiler push` to where the pod's own pull secrets reach; the operator is not affected", name, whyStuck(status))
		}
		return kube.NotReadyError{Why: "waiting for container " + name}
	})
}
