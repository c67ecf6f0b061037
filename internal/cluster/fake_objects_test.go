package cluster

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/managedfields"
)

// fakeObjects adds objects that can be watched to a fakeAPI. Their managedFields are kept by the API server's own code.
type fakeObjects struct {
	*fakeAPI
	t *testing.T

	lock    sync.Mutex
	stored  map[string]*unstructured.Unstructured // by "resource/namespace/name"
	watches []*fakeWatch
	version int
}

type fakeWatch struct {
	selects func(key string, o *unstructured.Unstructured) bool
	events  chan []byte
}

var (
	discovery = map[string]object{
		"/apis/shop.example.com": {"versions": []object{{"version": "v1"}}},
		"/apis/shop.example.com/v1": {"resources": []object{
			{"name": "widgets", "kind": "Widget", "namespaced": true}, {"name": "widgets/status", "kind": "Widget", "namespaced": true},
			{"name": "gadgets", "kind": "Gadget", "namespaced": true}, {"name": "bundles", "kind": "Bundle"},
		}},
		"/api/v1": {"resources": []object{
			{"name": "secrets", "kind": "Secret", "namespaced": true}, {"name": "configmaps", "kind": "ConfigMap", "namespaced": true},
		}},
	}
	objectPath = regexp.MustCompile(`^/(?:api|apis/[^/]+)/v1(?:/namespaces/([^/]+))?/([a-z]+)(?:/([^/]+))?$`)
)

func (f *fakeObjects) RoundTrip(req *http.Request) (*http.Response, error) {
	response, err := f.fakeAPI.RoundTrip(req)
	if err != nil || response.StatusCode != http.StatusNotFound {
		return response, err
	}
	if described, ok := discovery[req.URL.Path]; ok {
		return answer(http.StatusOK, described), nil
	}
	parts := objectPath.FindStringSubmatch(req.URL.Path)
	if parts == nil {
		return response, nil
	}
	namespace, resource, name, query := parts[1], parts[2], parts[3], req.URL.Query()
	selected := query.Has("watch") && query.Get("fieldSelector")+query.Get("labelSelector") != ""
	if resource == "secrets" || req.Header.Get("Accept") != acceptOneMetadata || name == "" && !selected {
		f.t.Errorf("it asks for too much: %s, as %s", req.URL, req.Header.Get("Accept"))
	}
	f.lock.Lock()
	defer f.lock.Unlock()
	if name == "" {
		return f.watch(req, strings.TrimSuffix(resource+"/"+namespace, "/")+"/"), nil
	}
	if o := f.stored[resource+"/"+namespace+"/"+name]; o != nil {
		return answer(http.StatusOK, object{"metadata": o.Object["metadata"]}), nil
	}
	return response, nil
}

func (f *fakeObjects) watch(req *http.Request, prefix string) *http.Response {
	byField := fields.ParseSelectorOrDie(req.URL.Query().Get("fieldSelector"))
	byLabel, err := labels.Parse(req.URL.Query().Get("labelSelector"))
	f.check(err)
	watch := &fakeWatch{events: make(chan []byte, 1000), selects: func(key string, o *unstructured.Unstructured) bool {
		return req.Context().Err() == nil && strings.HasPrefix(key, prefix) &&
			byField.Matches(fields.Set{"metadata.name": o.GetName()}) && byLabel.Matches(labels.Set(o.GetLabels()))
	}}
	f.watches = append(f.watches, watch)
	for key := range f.stored {
		f.send("ADDED", key, watch)
	}
	r, w := io.Pipe()
	go func() {
		for {
			select {
			case event := <-watch.events:
				_, _ = w.Write(event) // fails once the reader has left
			case <-req.Context().Done():
				w.CloseWithError(req.Context().Err())
				return
			}
		}
	}()
	return &http.Response{StatusCode: http.StatusOK, Body: r}
}

func (f *fakeObjects) send(eventType, key string, watches ...*fakeWatch) {
	event, err := json.Marshal(object{"type": eventType, "object": object{"metadata": f.stored[key].Object["metadata"]}})
	f.check(err)
	for _, w := range watches {
		if w.selects(key, f.stored[key]) {
			w.events <- event
		}
	}
}

func (f *fakeObjects) check(err error) {
	if err != nil {
		f.t.Error(err)
	}
}

// create stores an object anew, with the one of the key owner as its owner.
func (f *fakeObjects) create(manager, key, owner string, labels map[string]string) {
	f.lock.Lock()
	defer f.lock.Unlock()
	if f.stored[key] != nil {
		f.send("DELETED", key, f.watches...)
	}
	blank := &unstructured.Unstructured{}
	blank.SetGroupVersionKind(anyKind)
	o, parts := blank.DeepCopy(), strings.Split(key, "/")
	o.SetNamespace(parts[1])
	o.SetName(parts[2])
	o.SetUID(types.UID(fmt.Sprint("uid-", f.version)))
	o.SetLabels(labels)
	o.Object["type"] = "any" // without one owned field, no later write is tracked
	if owner != "" {
		o.SetOwnerReferences([]metav1.OwnerReference{{UID: f.stored[owner].GetUID()}})
	}
	f.store("ADDED", key, manager, blank, o)
}

// set writes a field such as "spec.size", or with nil removes it.
func (f *fakeObjects) set(manager, key, field string, value any) {
	f.lock.Lock()
	defer f.lock.Unlock()
	o, path := f.stored[key].DeepCopy(), strings.Split(field, ".")
	if unstructured.RemoveNestedField(o.Object, path...); value != nil {
		f.check(unstructured.SetNestedField(o.Object, fmt.Sprint(value), path...))
	}
	switch path[0] {
	case "spec":
		o.SetGeneration(o.GetGeneration() + 1)
	case "status":
		manager += "/status"
	}
	f.store("MODIFIED", key, manager, f.stored[key], o)
}

func (f *fakeObjects) store(eventType, key, writer string, before, after *unstructured.Unstructured) {
	manager, subresource, _ := strings.Cut(writer, "/")
	tracker, err := managedfields.NewDefaultCRDFieldManager(managedfields.NewDeducedTypeConverter(),
		oneVersion{}, oneVersion{}, oneVersion{}, anyKind, anyKind.GroupVersion(), subresource, nil)
	f.check(err)
	tracked, err := tracker.Update(before, after, manager)
	f.check(err)
	f.version++
	f.stored[key] = tracked.(*unstructured.Unstructured)
	f.stored[key].SetResourceVersion(fmt.Sprint(f.version))
	f.watches = slices.DeleteFunc(f.watches, func(w *fakeWatch) bool { return len(w.events) == cap(w.events) })
	f.send(eventType, key, f.watches...)
}

var anyKind = schema.GroupVersionKind{Group: "shop.example.com", Version: "v1", Kind: "Any"}

// oneVersion is a scheme that has nothing to convert or default.
type oneVersion struct{ runtime.ObjectConvertor }

func (oneVersion) ConvertToVersion(o runtime.Object, _ runtime.GroupVersioner) (runtime.Object, error) {
	return o, nil
}

func (oneVersion) Default(runtime.Object) {}

func (oneVersion) New(kind schema.GroupVersionKind) (runtime.Object, error) {
	o := &unstructured.Unstructured{}
	o.SetGroupVersionKind(kind)
	return o, nil
}
