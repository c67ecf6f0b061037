package main

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
)

// provider gives queues Prometheus metrics, as operators do.
type provider struct{}

func gauge() prometheus.Gauge { return prometheus.NewGauge(prometheus.GaugeOpts{Name: "g"}) }

func histogram(name string) workqueue.HistogramMetric {
	return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: "h"}, []string{"name"}).WithLabelValues(name)
}

func (provider) NewDepthMetric(string) workqueue.GaugeMetric                 { return gauge() }
func (provider) NewAddsMetric(string) workqueue.CounterMetric                { return gauge() }
func (provider) NewRetriesMetric(string) workqueue.CounterMetric             { return gauge() }
func (provider) NewLatencyMetric(name string) workqueue.HistogramMetric      { return histogram(name) }
func (provider) NewWorkDurationMetric(name string) workqueue.HistogramMetric { return histogram(name) }
func (provider) NewUnfinishedWorkSecondsMetric(string) workqueue.SettableGaugeMetric {
	return gauge()
}

func (provider) NewLongestRunningProcessorSecondsMetric(string) workqueue.SettableGaugeMetric {
	return gauge()
}

// newQueue gives a queue without a name no metrics, and so no times.
func newQueue[T comparable](name string) workqueue.TypedRateLimitingInterface[T] {
	limiter := workqueue.NewTypedMaxOfRateLimiter(workqueue.NewTypedItemExponentialFailureRateLimiter[T](time.Hour, time.Hour))
	return workqueue.NewTypedRateLimitingQueueWithConfig(limiter, workqueue.TypedRateLimitingQueueConfig[T]{Name: name, MetricsProvider: provider{}})
}

// A controller is as in client-go's sample.
type controller[T comparable] struct {
	queue workqueue.TypedRateLimitingInterface[T]
	sync  func(T)
}

func start[T comparable](name string, workers int, sync func(T)) workqueue.TypedRateLimitingInterface[T] {
	c := &controller[T]{newQueue[T](name), sync}
	for range workers {
		go wait.Until(c.runWorker, time.Second, nil)
	}
	return c.queue
}

func (c *controller[T]) runWorker() {
	for c.processNextItem() {
	}
}

func (c *controller[T]) processNextItem() bool {
	key, _ := c.queue.Get()
	defer c.queue.Done(key)
	c.sync(key)
	return true
}

// An issuer is as cert-manager's controller: it has a name, and its queue has none.
type issuer struct {
	name  string
	queue workqueue.TypedRateLimitingInterface[any]
}

func (c *issuer) worker() {
	for {
		key, _ := c.queue.Get()
		c.queue.AddRateLimited(key)
		c.queue.Done(key)
	}
}

var (
	taken  sync.WaitGroup
	locked sync.Mutex
	kept   any
)

func waitForLock() {
	taken.Done()
	locked.Lock()
}

func waitForever() {
	taken.Done()
	select {}
}

func queues() {
	locked.Lock()
	taken.Add(4)
	fill("Vault", &Vault{}, list(0, nil))

	// Both workers are stuck, each in its own function.
	vaults := start("vault-controller", 2, func(key types.NamespacedName) {
		if key.Name == "locked" {
			waitForLock()
		}
		waitForever()
	})
	named := func(name string) types.NamespacedName {
		return types.NamespacedName{Namespace: "shop", Name: strings.Clone(name)}
	}
	vaults.Add(named("locked"))
	vaults.Add(named("forever"))
	for i := range 30 {
		vaults.Add(named(fmt.Sprint("waiting-", i)))
	}
	for i := range 15 {
		for range i + 1 {
			vaults.AddRateLimited(named(fmt.Sprint("failing-", i)))
		}
	}

	tokens := start("tokens", 3, func(string) { waitForever() })
	tokens.Add("admin:" + secret)

	anonymous := start("", 1, func(any) { waitForever() })
	anonymous.Add(strings.Clone("shop/untimed"))

	c := &issuer{name: "issuers", queue: newQueue[any]("")}
	kept = c
	go c.worker()
	c.queue.Add("cluster-wide")
	taken.Wait()
}

// loops has one object in each of three queues come back at once or after a millisecond, for runs of 100 µs.
func loops() {
	for _, name := range []string{"at-once", "timer", ""} {
		var queue workqueue.TypedRateLimitingInterface[string]
		queue = start(name, 1, func(key string) {
			for began := time.Now(); time.Since(began) < 100*time.Microsecond; {
			}
			note(name, 1)
			if name == "at-once" {
				queue.Add(key)
				time.Sleep(time.Microsecond)
			} else {
				queue.AddAfter(key, time.Millisecond)
			}
		})
		queue.Add("shop/hot")
	}
}
