package cluster

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

const (
	maxWantedUIDs = 1000
	// maxKnownUIDs bounds the memory of past lists, which saves a list for each next UID.
	maxKnownUIDs = 4000
	// A round reads at most pagesPerRound pages, and starts roundInterval after the last.
	pagesPerRound = 20
	roundInterval = 5 * time.Second
	// A UID is given up when maxSweeps of all known kinds have not shown it. The second
	// is for an object that was created behind the first, or whose kind was learnt late.
	maxSweeps = 2

	// maxNamedResources bounds the resources in the command that grants the permission.
	maxNamedResources = 32

	howNamesWork = "looked up in the metadata of the kinds that the operator reconciles"
)

// A lookup finds the objects behind UIDs. The API server cannot select by UID, so it
// sweeps the metadata of the kinds that the operator reconciles, in bounded rounds.
type lookup struct {
	*session
	retry *retry
	work  chan struct{}

	// listers and sweep belong to run. sweep is the kinds that the present one has yet to list.
	listers map[groupKind]*lister
	sweep   []groupKind

	mu     sync.Mutex
	kinds  activeKinds
	wanted map[string]*wantedUID
	// known has an object without a name for a UID that was given up.
	known map[string]attribute.Object
}

type wantedUID struct {
	found func(attribute.Object)
	// sweeps counts those that have ended without it; covered is set if it was wanted when the present one began.
	sweeps  int
	covered bool
}

func newLookup(s *session) *lookup {
	return &lookup{
		session: s, retry: s.newRetry(), work: make(chan struct{}, 1),
		listers: map[groupKind]*lister{}, kinds: activeKinds{seen: map[groupKind]int{}},
		wanted: map[string]*wantedUID{}, known: map[string]attribute.Object{},
	}
}

func (n *lookup) observe(b model.Batch) {
	if len(b.Reconciles) == 0 && b.Metrics == nil {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.kinds.learn(b) {
		return
	}
	n.startOver()
	notify(n.work)
}

// startOver gives every UID its sweeps anew, now that there is more to list. The caller holds the lock.
func (n *lookup) startOver() {
	maps.DeleteFunc(n.known, func(_ string, object attribute.Object) bool { return object.Name == "" })
	for _, w := range n.wanted {
		w.sweeps = 0
	}
}

func (n *lookup) ask(uids []string, found func(attribute.Object)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, uid := range uids {
		switch {
		case n.wanted[uid] != nil:
		case len(n.wanted) >= maxWantedUIDs:
			n.Emit(model.Dropped("name_lookup_queue_full", 1))
		default:
			n.wanted[uid] = &wantedUID{found: found}
		}
	}
	notify(n.work)
}

func (n *lookup) run(ctx context.Context) {
	if _, err := n.connect(); err != nil {
		n.failed(model.AbilityNames, n.retry, err, "")
	} else {
		n.Emit(model.Working(model.AbilityNames, "no UID has needed a lookup"))
	}
	for ctx.Err() == nil {
		if n.answer(); !n.due() {
			n.idle(ctx)
			continue
		}
		err := n.round(ctx)
		sleep(ctx, roundInterval)
		if err == nil || ctx.Err() != nil {
			n.retry.reset()
			continue
		}
		n.failed(model.AbilityNames, n.retry, err, n.Account.GrantInCluster("discovery", "--verb=get --non-resource-url='/apis/*'"))
		n.retry.after(ctx, err)
	}
}

// answer settles the UIDs that are known.
func (n *lookup) answer() {
	var answers []func()
	n.mu.Lock()
	for uid, w := range n.wanted {
		if object, ok := n.known[uid]; ok {
			delete(n.wanted, uid)
			if object.Name != "" {
				answers = append(answers, func() { w.found(object) })
			}
		}
	}
	n.mu.Unlock()
	for _, answer := range answers {
		answer()
	}
}

// due reports whether some UID has a sweep left, and there is a kind to sweep.
func (n *lookup) due() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.wanted) > 0 && len(n.kinds.seen) == 0 {
		n.Emit(model.Missing(model.AbilityNames, "neither the operator's log nor its metrics show which kinds it reconciles",
			"make the log-level or the operator-metrics check pass"))
		return false
	}
	for _, w := range n.wanted {
		if w.sweeps < maxSweeps {
			return true
		}
	}
	return false
}

// idle waits for work. While a permission is missing, it spends its turns on seeing whether that has come.
func (n *lookup) idle(ctx context.Context) {
	denied := n.anyDenied()
	var turns <-chan struct{}
	if denied != nil {
		turns = n.turns
	}
	select {
	case <-ctx.Done():
		return
	case <-n.work:
		return
	case <-n.retry.wake:
	case <-turns:
	}
	pod, err := n.connect()
	if err != nil || denied == nil {
		return
	}
	if _, err := denied.page(ctx, pod, n.remember); err != nil {
		return
	}
	for _, l := range n.listers {
		l.denied = false
	}
	n.working(model.AbilityNames, howNamesWork)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.startOver()
}

// anyDenied returns one of the kinds that cannot be listed, or nil.
func (n *lookup) anyDenied() *lister {
	for _, l := range n.listers {
		if l.denied {
			return l
		}
	}
	return nil
}

// round carries the sweep on until nothing is due or its pages are spent. It begins at most one.
func (n *lookup) round(ctx context.Context) error {
	pod, err := n.connect()
	if err != nil {
		return err
	}
	for pages, begun := 0, false; pages < pagesPerRound && n.due(); n.answer() {
		if len(n.sweep) == 0 {
			if begun {
				break
			}
			begun = true
			n.beginSweep()
		}
		l := n.listerOf(n.sweep[0])
		done := l.denied
		if !done {
			pages++
			if done, err = n.step(ctx, pod, l); err != nil {
				return err
			}
		}
		if done {
			n.endKind()
		}
	}
	n.report()
	return nil
}

func (n *lookup) listerOf(kind groupKind) *lister {
	if n.listers[kind] == nil {
		n.listers[kind] = &lister{groupKind: kind}
	}
	return n.listers[kind]
}

// step reads one page. A kind that cannot be listed counts as done, since the UID may be of another.
func (n *lookup) step(ctx context.Context, pod collect.Pod, l *lister) (done bool, err error) {
	last, err := l.page(ctx, pod, n.remember)
	switch {
	case statusCode(err) == http.StatusForbidden && l.resource.Name != "":
		if l.namespace != "" {
			return false, nil // the pod's own namespace is yet to be tried
		}
		l.denied = true
		return true, nil
	case statusCode(err) == http.StatusNotFound, errors.Is(err, errUnknownKind):
		delete(n.listers, l.groupKind)
		return true, nil
	}
	return last, err
}

func (n *lookup) beginSweep() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.sweep = n.kinds.latestFirst()
	for _, w := range n.wanted {
		w.covered = true
	}
}

// endKind moves the sweep on. At its end UIDs are given up, unless a missing permission may be the cause.
func (n *lookup) endKind() {
	if n.sweep = n.sweep[1:]; len(n.sweep) > 0 {
		return
	}
	complete := n.anyDenied() == nil
	n.mu.Lock()
	defer n.mu.Unlock()
	for uid, w := range n.wanted {
		if _, known := n.known[uid]; known || !w.covered {
			continue
		}
		if w.sweeps++; w.sweeps >= maxSweeps && complete {
			n.keep(attribute.Object{UID: uid})
		}
	}
}

func (n *lookup) remember(object attribute.Object) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.keep(object)
}

// keep makes room by forgetting any object that is not wanted. The caller holds the lock.
func (n *lookup) keep(object attribute.Object) {
	if _, known := n.known[object.UID]; !known && len(n.known) >= maxKnownUIDs {
		for uid := range n.known {
			if n.wanted[uid] == nil {
				delete(n.known, uid)
				break
			}
		}
	}
	n.known[object.UID] = object
}

// report names a missing permission only if it has cost a name.
func (n *lookup) report() {
	n.mu.Lock()
	unnamed := len(n.wanted) > 0
	n.mu.Unlock()
	var resources []string
	for _, l := range n.listers {
		if l.denied {
			resources = append(resources, l.resource.Name+"."+l.group)
		}
	}
	if len(resources) == 0 || !unnamed {
		n.working(model.AbilityNames, howNamesWork)
		return
	}
	slices.Sort(resources)
	list := strings.Join(resources[:min(len(resources), maxNamedResources)], ",")
	denial := &collect.StatusError{Code: http.StatusForbidden, Message: "the service account may not list " + list}
	n.failed(model.AbilityNames, n.retry, denial, n.Account.GrantInCluster("list-"+resources[0], "--verb=list --resource="+list))
}
