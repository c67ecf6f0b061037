package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// kinds holds what a command can be pointed at, by each of kubectl's names for it.
var kinds = map[string]string{
	"deploy": "Deployment", "deployment": "Deployment", "deployments": "Deployment",
	"sts": "StatefulSet", "statefulset": "StatefulSet", "statefulsets": "StatefulSet",
	"ds": "DaemonSet", "daemonset": "DaemonSet", "daemonsets": "DaemonSet",
	"po": "Pod", "pod": "Pod", "pods": "Pod",
}

// KindOf returns the kind that kubectl means by a word such as "sts" or "deployment.apps", or "" if it holds no operator.
func KindOf(word string) string {
	word = strings.TrimSuffix(strings.ToLower(word), ".apps")
	return kinds[strings.TrimSuffix(word, ".v1")]
}

// ParseTarget reads KIND/NAME. A bare name is a Deployment's.
func ParseTarget(namespace, target string) (Ref, error) {
	kind, name, qualified := strings.Cut(target, "/")
	if !qualified {
		kind, name = "deploy", target
	}
	ref := Ref{KindOf(kind), namespace, name}
	if ref.Kind == "" || len(validation.IsDNS1123Subdomain(name)) > 0 {
		return ref, fmt.Errorf("%q names no operator: give deploy/NAME, sts/NAME, ds/NAME or pod/NAME", target)
	}
	return ref, nil
}

// PodRef names a pod.
func PodRef(pod *corev1.Pod) Ref { return Ref{"Pod", pod.Namespace, pod.Name} }

// OwnerOf returns the workload that a pod belongs to, or else the pod itself.
func OwnerOf(pod *corev1.Pod) Ref {
	owner := metav1.GetControllerOf(pod)
	if owner == nil || owner.APIVersion != "apps/v1" {
		return PodRef(pod)
	}
	if name, ok := strings.CutSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]); ok && owner.Kind == "ReplicaSet" {
		return Ref{"Deployment", pod.Namespace, name}
	}
	if KindOf(owner.Kind) == "" {
		return PodRef(pod)
	}
	return Ref{owner.Kind, pod.Namespace, owner.Name}
}

// A Workload holds what the plugin reads of a Deployment, StatefulSet or DaemonSet. Of a pod it has only the metadata.
type Workload struct {
	Ref `json:"-"`
	// JSON is the whole object.
	JSON json.RawMessage `json:"-"`

	Metadata metav1.ObjectMeta
	Spec     struct {
		Replicas       int
		Selector       *metav1.LabelSelector
		Template       corev1.PodTemplateSpec
		UpdateStrategy struct{ RollingUpdate struct{ Partition int } }
	}
	Status struct {
		ObservedGeneration                                              int64
		UpdateRevision                                                  string
		Replicas, UpdatedReplicas, AvailableReplicas                    int
		DesiredNumberScheduled, UpdatedNumberScheduled, NumberAvailable int
		Conditions                                                      []struct{ Type, Status, Message string }
	}
}

// Workload reads the object that a command is pointed at.
func (c *Cluster) Workload(ctx context.Context, ref Ref) (*Workload, error) {
	w := &Workload{Ref: ref}
	if err := c.Get(ctx, ref, &w.JSON); apierrors.IsNotFound(err) {
		return nil, notFoundError{ref, err}
	} else if err != nil {
		return nil, err
	}
	return w, json.Unmarshal(w.JSON, w)
}

type notFoundError struct {
	ref   Ref
	cause error
}

func (e notFoundError) Unwrap() error { return e.cause }

func (e notFoundError) Error() string {
	return fmt.Sprintf("namespace %s has no %s: find it with `kubectl get %s -A`, and give its namespace with -n", e.ref.Namespace, e.ref, e.ref.resource())
}

// Progress returns how many pods a rollout is to replace, and how many it has.
func (w *Workload) Progress() (updated, wanted int) {
	if w.Kind == "DaemonSet" {
		return w.Status.UpdatedNumberScheduled, w.Status.DesiredNumberScheduled
	}
	return w.Status.UpdatedReplicas, max(0, w.Spec.Replicas-w.Spec.UpdateStrategy.RollingUpdate.Partition)
}

// Observed reports whether the status is that of the present spec.
func (w *Workload) Observed() bool { return w.Status.ObservedGeneration >= w.Metadata.Generation }

// RolledOut reports whether the pods are of the present template, and available.
func (w *Workload) RolledOut() bool {
	updated, wanted := w.Progress()
	switch s := w.Status; {
	case !w.Observed() || updated < wanted:
		return false
	case w.Kind == "DaemonSet":
		return s.NumberAvailable >= wanted
	default:
		return s.Replicas == w.Spec.Replicas && s.AvailableReplicas >= w.Spec.Replicas
	}
}

// Pods returns the workload's pods, less those that have ended or are being deleted.
func (c *Cluster) Pods(ctx context.Context, w *Workload) (pods []*corev1.Pod, err error) {
	if w.Kind == "Pod" {
		pod := new(corev1.Pod)
		if err = json.Unmarshal(w.JSON, pod); err == nil && IsLive(pod) {
			pods = append(pods, pod)
		}
		return pods, err
	}
	selector, err := metav1.LabelSelectorAsSelector(w.Spec.Selector)
	if err != nil {
		return nil, err
	}
	err = Each(ctx, c, Ref{Kind: "Pod", Namespace: w.Namespace}, selector.String(), func(pod *corev1.Pod) {
		if IsLive(pod) && OwnerOf(pod) == w.Ref {
			pod.APIVersion, pod.Kind = "v1", "Pod" // the items of a list lack them
			pods = append(pods, pod)
		}
	})
	return pods, err
}

// NoPodsError is for a workload whose Pods are none.
func (w *Workload) NoPodsError() error {
	return fmt.Errorf("%s has no running pod: `kubectl describe %s` shows why", w.Ref, w.Args())
}
