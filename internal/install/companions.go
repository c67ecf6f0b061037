package install

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/operator-profiler/operator-profiler/internal/inject"
	"github.com/operator-profiler/operator-profiler/internal/kube"
)

func refOf(object *unstructured.Unstructured) kube.Ref {
	return kube.Ref{Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName()}
}

// isCompanion reports whether inject made an object, to go with a sidecar.
func isCompanion(object *unstructured.Unstructured) bool {
	return object.GetAnnotations()[inject.OwnerAnnotation] != ""
}

// put creates or replaces a companion, and returns how to undo that.
func (in *Installer) put(ctx context.Context, object *unstructured.Unstructured) (undo func(context.Context) error, err error) {
	ref, old := refOf(object), new(unstructured.Unstructured)
	undo = func(ctx context.Context) error { return in.Cluster.Delete(ctx, ref) }
	if err = in.Cluster.Create(ctx, ref, object, nil); apierrors.IsAlreadyExists(err) {
		switch err = in.Cluster.Get(ctx, ref, old); {
		case err != nil:
		case ref.Kind == "PersistentVolumeClaim": // it may hold a recording
			undo = func(context.Context) error { return nil }
		case !isCompanion(old):
			err = fmt.Errorf("%s is in the way of the sidecar's own: rename or delete it", ref)
		default:
			old.SetResourceVersion("")
			undo = func(ctx context.Context) error { return in.Cluster.Replace(ctx, ref, old) }
			err = in.Cluster.Replace(ctx, ref, object)
		}
	}
	if apierrors.IsForbidden(err) && strings.Contains(ref.Kind, "Role") {
		if strings.Contains(err.Error(), "permissions not currently held") {
			err = fmt.Errorf("you may not create %s, which grants permissions that you lack: ask an administrator", ref)
		}
		err = fmt.Errorf("%w; or give --no-rbac", kube.Explain(err))
	}
	return undo, err
}

// prune deletes a workload's companions, except those to keep and the claim that holds its recording.
func (in *Installer) prune(ctx context.Context, live inject.Live, namespace string, keep []*unstructured.Unstructured) error {
	name, clusterName := live.CompanionNames()
	for _, ref := range []kube.Ref{
		{Kind: "RoleBinding", Namespace: namespace, Name: name},
		{Kind: "Role", Namespace: namespace, Name: name},
		{Kind: "ConfigMap", Namespace: namespace, Name: name},
		{Kind: "ClusterRoleBinding", Name: clusterName},
		{Kind: "ClusterRole", Name: clusterName},
	} {
		if slices.ContainsFunc(keep, func(object *unstructured.Unstructured) bool { return refOf(object) == ref }) {
			continue
		}
		// A user who may not read a kind has not made one either.
		var object unstructured.Unstructured
		switch err := in.Cluster.Get(ctx, ref, &object); {
		case apierrors.IsNotFound(err) || apierrors.IsForbidden(err) || err == nil && !isCompanion(&object):
		case err != nil:
			return err
		case in.DryRun:
			in.logf("It would delete %s.", ref)
		default:
			if err := in.Cluster.Delete(ctx, ref); err != nil {
				return fmt.Errorf("%s is left over: %w", ref, kube.Explain(err))
			}
			in.logf("Deleted %s.", ref)
		}
	}
	return nil
}

// neighbours returns the objects from which inject learns the pod's ports, pull secrets and token.
// It does without those that the user may not read, as it does with a manifest that lacks them.
func (in *Installer) neighbours(ctx context.Context, w *kube.Workload) (objects []any) {
	add := func(ref kube.Ref, object map[string]any) {
		object["apiVersion"], object["kind"] = ref.APIVersion(), ref.Kind // the items of a list lack them
		if !isCompanion(&unstructured.Unstructured{Object: object}) {
			objects = append(objects, object)
		}
	}
	spec := w.Spec.Template.Spec
	named := []kube.Ref{{Kind: "ServiceAccount", Namespace: w.Namespace, Name: cmp.Or(spec.ServiceAccountName, "default")}}
	for _, name := range configMapsOf(spec) {
		named = append(named, kube.Ref{Kind: "ConfigMap", Namespace: w.Namespace, Name: name})
	}
	for _, ref := range named {
		var object map[string]any
		if in.Cluster.Get(ctx, ref, &object) == nil {
			add(ref, object)
		}
	}
	for _, kind := range []string{"Service", "NetworkPolicy"} {
		all := kube.Ref{Kind: kind, Namespace: w.Namespace}
		_ = kube.Each(ctx, in.Cluster, all, "", func(object *map[string]any) { add(all, *object) })
	}
	return objects
}

func configMapsOf(spec corev1.PodSpec) (names []string) {
	for _, volume := range spec.Volumes {
		if volume.ConfigMap != nil {
			names = append(names, volume.ConfigMap.Name)
		}
	}
	for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
		for _, source := range c.EnvFrom {
			if source.ConfigMapRef != nil {
				names = append(names, source.ConfigMapRef.Name)
			}
		}
		for _, env := range c.Env {
			if env.ValueFrom != nil && env.ValueFrom.ConfigMapKeyRef != nil {
				names = append(names, env.ValueFrom.ConfigMapKeyRef.Name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
