package main

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// A failed reconcile is retried after a pause that doubles between these bounds.
const firstRetry, slowestRetry = 250 * time.Millisecond, 15 * time.Second

// A reconciler does the work for one object.
type reconciler interface {
	Reconcile(ctx context.Context, object *unstructured.Unstructured) error
}

// A controller is an informer, a work queue and one worker, as in client-go's sample controller.
type controller struct {
	name       string
	informer   cache.SharedIndexInformer
	queue      workqueue.TypedRateLimitingInterface[string]
	reconciler reconciler
}

// startController reconciles each object when it changes, and every requeueAfter.
func startController(ctx context.Context, log *slog.Logger, kind string, objects resource, r reconciler) {
	c := &controller{name: strings.ToLower(kind), informer: objects.informer(newObject(kind)), reconciler: r}
	c.queue = workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.NewTypedItemExponentialFailureRateLimiter[string](firstRetry, slowestRetry),
		workqueue.TypedRateLimitingQueueConfig[string]{Name: c.name, MetricsProvider: queueMetrics{}})
	context.AfterFunc(ctx, c.queue.ShutDown)
	// Only an informer that has stopped refuses a handler.
	_, _ = c.informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    c.enqueue,
		UpdateFunc: func(_, object any) { c.enqueue(object) },
	})

	log = controllerLogger(log, kind)
	log.Info("Starting EventSource", "source", "kind source: *v1."+kind)
	go c.informer.RunWithContext(ctx)
	log.Info("Starting workers", "worker count", 1)
	maxWorkers.WithLabelValues(c.name).Set(1)
	go c.runWorker(ctx)
}

func (c *controller) enqueue(object any) {
	c.queue.Add(cache.MetaObjectToName(object.(*unstructured.Unstructured)).String())
}

func (c *controller) runWorker(ctx context.Context) {
	for c.processNextItem(ctx) {
	}
}

func (c *controller) processNextItem(ctx context.Context) bool {
	key, shutDown := c.queue.Get()
	if shutDown {
		return false
	}
	defer c.queue.Done(key)
	object, _, _ := c.informer.GetStore().GetByKey(key) // nothing is ever deleted
	err := measure(c.name, func() error { return c.reconciler.Reconcile(ctx, object.(*unstructured.Unstructured)) })
	if err != nil {
		c.queue.AddRateLimited(key)
		return true
	}
	c.queue.Forget(key)
	c.queue.AddAfter(key, requeueAfter)
	return true
}
