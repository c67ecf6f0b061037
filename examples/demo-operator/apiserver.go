package main

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

const (
	group = "demo.example.com"
	// writeLatency is how long an update takes, and so what paces the hot loop.
	writeLatency = 80 * time.Millisecond
	// The cluster's Secrets are Helm's release history, which no controller needs.
	releaseSecrets, releaseBytes = 2000, 24 << 10
)

// A resource stands in for the API server's endpoint for one kind. It serves one informer.
type resource struct {
	list   func() (runtime.Object, error)
	events chan watch.Event
}

func (r resource) List(metav1.ListOptions) (runtime.Object, error) { return r.list() }

func (r resource) Watch(metav1.ListOptions) (watch.Interface, error) {
	return watch.NewProxyWatcher(r.events), nil
}

// IsWatchListSemanticsUnSupported tells the reflector to begin with a LIST.
func (resource) IsWatchListSemanticsUnSupported() bool { return true }

func (r resource) informer(example runtime.Object) cache.SharedIndexInformer {
	return cache.NewSharedIndexInformer(r, example, 0, cache.Indexers{})
}

// update sends the changed object to its watcher.
func (r resource) update(ctx context.Context, object runtime.Object) {
	sleep(ctx, writeLatency)
	select {
	case r.events <- watch.Event{Type: watch.Modified, Object: object}:
	case <-ctx.Done():
	}
}

// customResource has an object for each key, which is namespace/name.
func customResource(kind string, keys []string) resource {
	return resource{events: make(chan watch.Event), list: func() (runtime.Object, error) {
		list := &unstructured.UnstructuredList{}
		for _, key := range keys {
			namespace, name, _ := strings.Cut(key, "/")
			object := newObject(kind)
			object.SetNamespace(namespace)
			object.SetName(name)
			list.Items = append(list.Items, *object)
		}
		return list, nil
	}}
}

func newObject(kind string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": group + "/v1", "kind": kind}}
}

// listSecrets decodes each Secret from protobuf, as a client does, so that the heap looks as it would beside a cluster.
func listSecrets() (runtime.Object, error) {
	namespaces := []string{"ci", "ci", "ci", "ci", "shop", "blog"}
	release := bytes.Repeat([]byte("r"), releaseBytes)
	list := &corev1.SecretList{Items: make([]corev1.Secret, releaseSecrets)}
	for i := range list.Items {
		stored := corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespaces[i%len(namespaces)], Name: fmt.Sprint("sh.helm.release.v1.app.v", i)},
			Data:       map[string][]byte{"release": release},
		}
		wire, err := stored.Marshal()
		if err != nil {
			return nil, err
		}
		if err := list.Items[i].Unmarshal(wire); err != nil {
			return nil, err
		}
	}
	return list, nil
}
