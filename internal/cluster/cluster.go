// Package cluster is all that the sidecar has to do with the API server: the
// operator's log stream, the pod's status, Events, the names behind UIDs, and
// what wakes an object that loops.
//
// It starts no informer and runs no full discovery. At rest it holds the log stream
// open and makes less than one request a minute, whichever permissions are missing.
package cluster

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/serviceaccount"
	"github.com/operator-profiler/operator-profiler/internal/survive"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// Options say which pod to read, and where the results go.
type Options struct {
	Namespace, Pod string
	// UID is the pod's, if known. Without it, Events need the pod's status to find their pod.
	UID string
	// Container names the operator's container, or returns "" while that is unknown.
	Container func() string
	Emit      model.Emit
	// State reads back what an earlier sidecar saved through Emit.
	State func(key string) []byte
	// Line gets each line of the operator's log once, and may block. If nil, no log is streamed.
	Line func(collect.LogLine)
	// Status gets the pod's status whenever it has changed.
	Status func(PodStatus)
	// WatchLoops names the API groups in which an object that loops may be watched.
	WatchLoops []string
	// Server is the API server's host and port, by default those that kubelet puts in the environment.
	Server string
	// Account holds the credentials.
	Account serviceaccount.Mount
}

// PodStatus is the state of the operator's container.
type PodStatus struct {
	model.Pod
	collect.ContainerState
}

// A Cluster reads one pod from the API server. Its methods are safe for concurrent use.
type Cluster struct {
	session *session
	pod     *podReader
	logs    *logStream
	events  *events
	lookup  *lookup
	loops   *loops

	refreshed atomic.Bool
}

// New returns a Cluster that does nothing until it is Run. What it cannot do, it reports as checks.
func New(opts Options) *Cluster {
	s := newSession(opts)
	c := &Cluster{session: s, pod: newPodReader(s)}
	c.logs = newLogStream(s, c.pod)
	c.events = newEvents(s, c.pod)
	c.lookup = newLookup(s)
	c.loops = newLoops(s)
	c.pod.restarted = c.logs.retry.wakeUp
	return c
}

// Run works until ctx ends.
func (c *Cluster) Run(ctx context.Context) {
	var running sync.WaitGroup
	start := func(loop func(context.Context)) { running.Go(func() { survive.Run(ctx, c.session.Emit, loop) }) }
	running.Go(func() { giveTurns(ctx, c.session.turns) })
	start(c.pod.run)
	start(c.events.run)
	start(c.lookup.run)
	start(c.loops.run)
	if c.session.Line != nil {
		start(c.logs.run)
	}
	running.Wait()
	c.logs.save()
	c.session.disconnect()
}

// Refresh says that the operator has started or terminated, so that its status and log are worth a look now.
func (c *Cluster) Refresh() {
	if c.refreshed.Swap(true) {
		c.pod.expectRestart()
	} else {
		c.pod.expectRunning() // the first call is for finding the operator, which may have run for long
	}
	c.logs.retry.wakeUp()
}

// ReadPod reads the pod's status now, and passes it on if it has changed. It works after Run has ended.
func (c *Cluster) ReadPod(ctx context.Context) error { return c.pod.read(ctx) }

// Lookup finds objects by UID, and returns at once. found is called from another
// goroutine, once for each UID that is found, and not at all for the others.
func (c *Cluster) Lookup(uids []string, found func(attribute.Object)) { c.lookup.ask(uids, found) }

// Observe turns settled incidents, urgent signals and new findings into Events,
// and learns which kinds the operator reconciles and which objects loop. It never blocks.
func (c *Cluster) Observe(b model.Batch) {
	c.events.observe(b)
	c.lookup.observe(b)
	c.loops.observe(b)
	if b.Usage != nil {
		c.logs.save()
	}
}

// Flush sends the Events that are pending, whatever the rate, and saves the place in the log.
func (c *Cluster) Flush(ctx context.Context) {
	c.logs.save()
	c.events.flush(ctx)
}

// requestTimeout bounds a request, and the wait for the start of a stream.
const requestTimeout = 20 * time.Second
