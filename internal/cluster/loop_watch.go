package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/survive"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

const (
	// A watch lasts longWatch, in which the slowest hot loop goes round five times,
	// or shortWatch if by then some object has had enoughWrites.
	shortWatch, longWatch = 10 * time.Second, 30 * time.Second
	enoughWrites          = 20
	streamsPerSecond      = 25
	maxStreamBytes        = 4 << 20
)

// usuallyOwned are the built-in kinds that are searched for what an object owns. An
// operator may watch those that can wake it, and the sidecar shares its account.
var usuallyOwned = []apiResource{
	{"", "v1", "configmaps", "ConfigMap", true},
	{"", "v1", "services", "Service", true},
	{"", "v1", "serviceaccounts", "ServiceAccount", true},
	{"", "v1", "pods", "Pod", true},
	{"apps", "v1", "deployments", "Deployment", true},
	{"apps", "v1", "statefulsets", "StatefulSet", true},
	{"apps", "v1", "daemonsets", "DaemonSet", true},
	{"batch", "v1", "jobs", "Job", true},
	{"networking.k8s.io", "v1", "ingresses", "Ingress", true},
}

var errWatchCut = errors.New("the watch ended early")

// ownedKinds returns the kinds to search for what the object owns, among which its own.
func (o looping) ownedKinds() []apiResource {
	kinds := []apiResource{o.resource}
	add := func(candidates []apiResource, limit int) {
		for _, r := range candidates {
			known := slices.ContainsFunc(kinds, func(k apiResource) bool { return k.group == r.group && k.Name == r.Name })
			if !known && limit > 0 && (r.Namespaced || !o.resource.Namespaced) { // an owner in a namespace owns nothing outside it
				kinds, limit = append(kinds, r), limit-1
			}
		}
	}
	add(usuallyOwned, len(usuallyOwned))
	add(o.others, maxKindsTried)
	return kinds
}

// ownerLabels returns the label selectors by which operators commonly mark what an object owns.
// The API server cannot select by owner, and a watch without a selector would read a whole kind.
func (o looping) ownerLabels() (selectors []string) {
	keys := []string{"app.kubernetes.io/instance", "app"}
	// As in trust.cert-manager.io/bundle, and cnpg.io/cluster for the group postgresql.cnpg.io.
	_, parent, _ := strings.Cut(o.Group, ".")
	for _, domain := range []string{o.Group, parent} {
		if strings.Contains(domain, ".") {
			keys = append(keys, domain+"/"+strings.ToLower(o.Kind))
		}
	}
	for _, key := range keys {
		if len(validation.IsValidLabelValue(o.Name)) == 0 {
			selectors = append(selectors, key+"="+o.Name)
		}
	}
	return selectors
}

// A loopWatch is the streams of one look at a looping object.
type loopWatch struct {
	api     collect.Endpoint
	emit    model.Emit
	owner   looping
	pace    *rate.Limiter
	streams sync.WaitGroup

	mu      sync.Mutex
	changes *changes
}

// A stream is one watch request.
type stream struct {
	resource apiResource
	body     io.ReadCloser
	opened   time.Time
	lasted   time.Duration
}

// watch follows the metadata of an object and of those that it owns, and says what wakes it.
func (l *loops) watch(ctx context.Context, api collect.Endpoint, owner looping, operator model.Operator) (model.LoopCause, error) {
	ctx, stop := context.WithTimeout(ctx, longWatch)
	defer stop()
	w := &loopWatch{api: api, emit: l.Emit, owner: owner, pace: rate.NewLimiter(streamsPerSecond, 1), changes: newChanges(owner.Object, operator)}
	byName := fields.OneTermEqualSelector("metadata.name", owner.Name).String()
	own, err := w.open(ctx, owner.resource, "fieldSelector", byName)
	if err != nil {
		return model.LoopCause{}, err
	}
	for _, r := range owner.ownedKinds() {
		if r != owner.resource {
			if _, err := w.open(ctx, r, "fieldSelector", byName); err != nil {
				continue // mostly a kind that the account may not watch
			}
		}
		for _, selector := range owner.ownerLabels() {
			_, _ = w.open(ctx, r, "labelSelector", selector) // the finding says how many owned objects were seen
		}
	}
	if sleep(ctx, shortWatch) && !w.hasEnough() {
		<-ctx.Done()
	}
	stop()
	w.streams.Wait()
	cause := w.changes.cause()
	if cause.Cause == model.LoopRequeue {
		if cause.Seconds = own.lasted.Seconds(); own.lasted < shortWatch {
			return cause, errWatchCut
		}
	}
	return cause, nil
}

func (w *loopWatch) hasEnough() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.ContainsFunc(w.changes.changing, func(h *history) bool { return h.writes >= enoughWrites })
}

// open starts a stream, which is read until ctx ends.
func (w *loopWatch) open(ctx context.Context, r apiResource, by, selector string) (*stream, error) {
	if err := w.pace.Wait(ctx); err != nil {
		return nil, err
	}
	// Version 0 starts from the API server's cache, and costs etcd nothing.
	query := url.Values{"watch": {"true"}, "resourceVersion": {"0"}, "timeoutSeconds": {"40"}, by: {selector}}
	body, err := w.api.Get(ctx, r.path(w.owner.Namespace)+"?"+query.Encode(), acceptOneMetadata)
	if err != nil {
		return nil, err
	}
	s := &stream{resource: r, body: body, opened: time.Now()}
	w.streams.Go(func() { survive.Call(w.emit, func() { w.read(s) }) })
	return s, nil
}

func (w *loopWatch) read(s *stream) {
	defer s.body.Close()
	for in := json.NewDecoder(io.LimitReader(s.body, maxStreamBytes)); ; {
		var event struct {
			Type   string
			Object struct{ Metadata metadata }
		}
		if in.Decode(&event) != nil || event.Type == "ERROR" {
			s.lasted = time.Since(s.opened)
			return
		}
		// A deletion shows as the next object of that name, and may be no more than a lost label.
		if event.Type == "ADDED" || event.Type == "MODIFIED" {
			w.record(s, event.Object.Metadata)
		}
	}
}

func (w *loopWatch) record(s *stream, m metadata) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.changes.record(s, m)
}
