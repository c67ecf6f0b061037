package main

import (
	"bytes"
	"context"
	"fmt"
	goruntime "runtime"
	"strings"
	"sync"

	metainternal "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// A Vault is a custom kind that is shaped like a Secret. The other kinds differ from it only in name.
type (
	Vault struct {
		metav1.TypeMeta
		metav1.ObjectMeta
		Data map[string][]byte
	}
	Many     struct{ Vault }
	Legacy   struct{ Vault }
	Bare     struct{ Vault }
	Empty    struct{ Vault }
	Streamed struct{ Vault }
	Listed   struct{ Vault }
	Queued   struct{ Vault }
	Refused  struct{ Vault }
)

func (v *Vault) DeepCopyObject() runtime.Object { return v }

// vault puts three of four in one namespace.
func vault(i, size int) Vault {
	return Vault{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: strings.Clone([]string{"small", "large", "large", "large"}[i%4]), Name: fmt.Sprint("object-", i),
			Annotations: map[string]string{"kubectl.kubernetes.io/last-applied-configuration": strings.Repeat("a", size/4)},
			ManagedFields: []metav1.ManagedFieldsEntry{
				{APIVersion: "example.com/v1", FieldsV1: &metav1.FieldsV1{Raw: make([]byte, size/2)}},
			},
		},
		Data: map[string][]byte{"password": bytes.Repeat([]byte(secret+"!"), size/16)},
	}
}

func gadget(i int) runtime.Object {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "tools.example.com/v1", "kind": "Gadget",
		"metadata": map[string]any{
			"namespace": "tools", "name": fmt.Sprint("gadget-", i),
			"managedFields": []any{map[string]any{"manager": strings.Repeat("m", 2048)}},
		},
		"spec": map[string]any{"token": strings.Repeat(secret, 100), "replicas": int64(1000 + i)},
	}}
}

// listing serves n objects by LIST, and then a watch on which nothing happens.
type listing struct{ cache.ListWatch }

func (*listing) IsWatchListSemanticsUnSupported() bool { return true }

func list(n int, object func(int) runtime.Object) *listing {
	return &listing{cache.ListWatch{
		ListFunc: func(metav1.ListOptions) (runtime.Object, error) {
			all := &metainternal.List{ListMeta: metav1.ListMeta{ResourceVersion: "1"}}
			for i := range n {
				all.Items = append(all.Items, object(i))
			}
			return all, nil
		},
		WatchFunc: func(metav1.ListOptions) (watch.Interface, error) { return watch.NewFake(), nil },
	}}
}

var (
	stoppable, cancel = context.WithCancel(context.Background())
	stopping          sync.WaitGroup
)

func stop() {
	cancel()
	stopping.Wait()
}

func heap() float64 {
	var m goruntime.MemStats
	goruntime.GC()
	goruntime.GC()
	goruntime.ReadMemStats(&m)
	return float64(m.HeapAlloc)
}

// fill runs a shared informer until it has synced, and notes the heap that it added.
func fill(name string, example runtime.Object, lw cache.ListerWatcher) cache.SharedIndexInformer {
	before := heap()
	informer := cache.NewSharedIndexInformer(lw, example, 0, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})
	if name == "Gadget" {
		stopping.Go(func() { informer.RunWithContext(stoppable) })
	} else {
		go informer.Run(nil)
	}
	cache.WaitForCacheSync(nil, informer.HasSynced)
	note(name, heap()-before)
	return informer
}

func caches() {
	vaults := fill("Vault", &Vault{}, list(400, func(i int) runtime.Object { return new(vault(i, 16<<10)) }))
	_, _ = vaults.AddEventHandler(cache.ResourceEventHandlerFuncs{})
	fill("Many", &Many{}, list(12000, func(i int) runtime.Object { return &Many{vault(i, 256<<(i%5))} }))
	fill("Gadget", &unstructured.Unstructured{}, list(300, gadget))
	fill("Empty", &Empty{}, list(0, nil))
	nodes := metav1.TypeMeta{APIVersion: "v1", Kind: "Node"}
	fill("Node", &metav1.PartialObjectMetadata{TypeMeta: nodes}, list(7, func(i int) runtime.Object {
		return &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("node-", i)}}
	}))

	_, legacy := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: &Legacy{}, Handler: cache.ResourceEventHandlerFuncs{},
		ListerWatcher: list(11, func(i int) runtime.Object { return &Legacy{vault(i, 64)} }),
	})
	go legacy.Run(nil)
	store := cache.NewStore(cache.MetaNamespaceKeyFunc)
	go cache.NewReflector(list(13, func(i int) runtime.Object { return &Bare{vault(i, 64)} }), &Bare{}, store, 0).Run(nil)
	cache.WaitForCacheSync(nil, legacy.HasSynced, func() bool { return len(store.ListKeys()) == 13 })
	// So an object looks whose memory was freed and reused while it was read.
	store.List()[0].(*Bare).Namespace = strings.ToLower(secret)
}

// leak starts an informer behind more goroutines than one search reads.
func leak() {
	for range 10_000 {
		go func() { select {} }()
	}
	fill("Empty", &Empty{}, list(0, nil))
}

// filling leaves an informer standing at each stage of its first list.
func filling() {
	events := watch.NewFake()
	stream := &cache.ListWatch{WatchFunc: func(metav1.ListOptions) (watch.Interface, error) { return events, nil }}
	go cache.NewSharedInformer(stream, &Streamed{}, 0).Run(nil)
	for i := range 200 {
		events.Add(&Streamed{vault(i, 16<<10)})
	}

	queued := list(100, func(i int) runtime.Object { return &Queued{vault(i, 16<<10)} })
	fifo := cache.NewRealFIFOWithOptions(cache.RealFIFOOptions{AtomicEvents: true})
	go cache.NewReflector(queued, &Queued{}, fifo, 0).Run(nil)

	refused := list(0, nil)
	refused.ListFunc = func(metav1.ListOptions) (runtime.Object, error) { return nil, fmt.Errorf("forbidden") }
	informer := cache.NewSharedInformer(refused, &Refused{}, 0)
	_ = informer.SetWatchErrorHandler(func(*cache.Reflector, error) {})
	go informer.Run(nil)

	// This response is read when the test says so, and never ends.
	listed := list(0, nil)
	stopping.Add(1)
	listed.ListFunc = func(metav1.ListOptions) (runtime.Object, error) {
		<-stoppable.Done()
		body := make([]byte, 32<<20)
		defer goruntime.KeepAlive(body)
		stopping.Done()
		select {}
	}
	go cache.NewSharedInformer(listed, &Listed{}, 0).Run(nil)
}
