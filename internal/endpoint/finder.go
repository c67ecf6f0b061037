// Package endpoint finds the operator's pprof and metrics servers, and scrapes the metrics.
//
// It asks only ports that are the operator's own, and URLs that the user gave.
// What makes a port the operator's is in policy.go.
package endpoint

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/serviceaccount"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// Options say what the user has given, and where the results go.
type Options struct {
	// PprofURL and MetricsURL each replace the search for that server.
	PprofURL, MetricsURL string
	// InPod allows the service account's token to be used.
	InPod bool
	Emit  model.Emit
	// Pprof gets the pprof server when it is found, and nil when it is lost.
	// One that the user gave, or that a flag announces, is passed on before it has answered.
	Pprof func(*collect.Endpoint)
	// Serving gets false while the operator has announced a metrics port and has yet to answer on it, and then true.
	Serving func(bool)
	// MetricNames, if set, gets the sorted names on the operator's metrics page when they change, as evidence of its family.
	MetricNames func([]string)
	// Account holds the token.
	Account serviceaccount.Mount
}

// A Finder follows the operator's servers through its restarts. Its methods are safe for concurrent use.
type Finder struct {
	opts    Options
	created time.Time
	changed chan struct{}
	// listeners and readServer look at the system.
	listeners  func(pid int) ([]listener, error)
	readServer func(pid int) (collect.Server, error)

	// These are what was last passed on. They belong to Run.
	pprof       *collect.Endpoint
	metricNames []string
	serving     bool
	checks      map[string]model.Ability

	mu       sync.Mutex
	operator operator
	known    knowledge
}

// knowledge is what others have learnt of the operator.
type knowledge struct {
	declared []collect.Port
	identity family.Identity
}

type operator struct {
	pid     int
	started time.Time
}

// New returns a Finder that does nothing until it is Run.
func New(opts Options) *Finder {
	return &Finder{
		opts: opts, created: time.Now(), changed: make(chan struct{}, 1), serving: true, checks: map[string]model.Ability{},
		listeners: listListeners, readServer: collect.ReadServer,
	}
}

// SetOperator names the operator's process. A pid of zero means that there is none.
func (f *Finder) SetOperator(pid int, started time.Time) {
	f.update(func() { f.operator = operator{pid, started} })
}

// SetPorts gives the ports of the pod's manifest.
func (f *Finder) SetPorts(ports []collect.Port) {
	f.update(func() { f.known.declared = ports })
}

// SetFamily says what the operator was recognised as.
func (f *Finder) SetFamily(identity family.Identity) {
	f.update(func() { f.known.identity = identity })
}

func (f *Finder) update(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	select {
	case f.changed <- struct{}{}:
	default:
	}
}

func (f *Finder) inputs() (operator, knowledge) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.operator, f.known
}

// Run works until ctx ends.
func (f *Finder) Run(ctx context.Context) {
	for found := false; ctx.Err() == nil; {
		op, _ := f.inputs()
		if op.pid != 0 || !found {
			// An operator that has never been visible may be in a process namespace of its own.
			found = op.pid != 0
			newSearch(f, op).run(ctx)
			continue
		}
		// Between two operators, the checks stay as they were.
		if f.opts.PprofURL == "" {
			f.setPprof(nil)
		}
		f.setServing(true)
		select {
		case <-f.changed:
		case <-ctx.Done():
		}
	}
}

func (f *Finder) setPprof(e *collect.Endpoint) {
	if e == nil && f.pprof == nil || e != nil && f.pprof != nil && *e == *f.pprof {
		return
	}
	f.pprof = e
	f.opts.Pprof(e)
}

func (f *Finder) setServing(serving bool) {
	if serving != f.serving {
		f.serving = serving
		f.opts.Serving(serving)
	}
}

func (f *Finder) setMetricNames(names []string) {
	if f.opts.MetricNames != nil && len(names) > 0 && !slices.Equal(names, f.metricNames) {
		f.metricNames = names
		f.opts.MetricNames(names)
	}
}
