package inspect

import (
	"cmp"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/operator-profiler/operator-profiler/internal/goproc"
)

const (
	lastAppliedAnnotation = "kubectl.kubernetes.io/last-applied-configuration"
	// maxBatch bounds the memory that a Sizer takes, and what is lost when the budget ends.
	maxBatch = 128
	// minSample is how many objects are measured however slow that is, since fewer could be out by any factor.
	minSample = 31
	// maxRounds is how many samples of an unchanged cache are averaged.
	maxRounds = 8
	// keptNamespaces is more than are reported, so that those near the cut can be averaged too.
	keptNamespaces = 32
)

// An effort is how much one sizing may read.
type effort struct {
	objects, units int
	// cpu ends the sizing of a cache that has more objects.
	cpu time.Duration
}

var (
	quick    = effort{objects: 48, units: 6_000, cpu: 5 * time.Millisecond}
	thorough = effort{objects: 4096, units: 60_000, cpu: 40 * time.Millisecond}
	// upkeep adds to what a thorough sizing has found.
	upkeep = effort{objects: thorough.objects, units: thorough.units, cpu: 8 * time.Millisecond}
)

// A size is what the average object of a cache takes.
type size struct {
	bytes, managedFields, lastApplied float64
	namespaces                        map[string]share

	// count and version are the cache's when it was sized.
	count   int
	version string
	time    time.Time
	// rounds counts the samples behind it, quick ones apart, and measured their objects. Exact is set if the last left none out.
	rounds, measured int
	exact            bool
}

// A share is a namespace's part of the average object.
type share struct{ objects, bytes float64 }

// add adds other, scaled by weight.
func (s *size) add(other size, weight float64) {
	s.bytes += weight * other.bytes
	s.managedFields += weight * other.managedFields
	s.lastApplied += weight * other.lastApplied
	if s.namespaces == nil {
		s.namespaces = map[string]share{}
	}
	for name, part := range other.namespaces {
		sum := s.namespaces[name]
		s.namespaces[name] = share{sum.objects + weight*part.objects, sum.bytes + weight*part.bytes}
	}
}

func (s *size) largestNamespaces(n int) []string {
	names := slices.SortedFunc(maps.Keys(s.namespaces), func(a, b string) int {
		return cmp.Or(cmp.Compare(s.namespaces[b].bytes, s.namespaces[a].bytes), cmp.Compare(a, b))
	})
	return names[:min(len(names), n)]
}

// moved reports whether a count differs from the one that was sized by more than a share of it.
func (s *size) moved(count int, by float64) bool {
	return float64(max(count-s.count, s.count-count)) > by*float64(s.count)
}

func (inf *informer) version(r *goproc.Reader) string {
	return text(inf.reflector.in(r).Field("lastSyncResourceVersion"))
}

// resize measures as many objects as the effort allows. It reads the thread's clock, so a budget must run it.
func (inf *informer) resize(p *goproc.Process, e effort, rng *rand.Rand) {
	r, began := p.Reader(e.units), threadCPU()
	fresh := size{count: inf.count, version: inf.version(r), time: time.Now()}
	overhead := inf.overhead(r)
	objects := e.objects
	if e == upkeep && inf.count > objects {
		objects /= 8 // more would not be reached
	}
	entries := inf.sample(r, objects, rng)
	if len(entries) > 0 {
		inf.identify(p, refOf(entries[0].object.Indirect()))
	}
	total, n := measure(r, entries, func() bool { return inf.count <= e.objects || threadCPU()-began < e.cpu })
	if n == 0 || r.Close() != nil {
		inf.size.time = fresh.time
		return
	}
	weight := 1.0
	fresh.exact = inf.synced && n == inf.count
	if e != quick || fresh.exact {
		fresh.rounds, fresh.measured = 1, n
		// A few large objects make one sample a poor guide.
		if !fresh.exact && !inf.size.moved(inf.count, 0.05) {
			fresh.rounds = min(inf.size.rounds+1, maxRounds)
			fresh.measured = min(inf.size.measured, (maxRounds-1)*n) + n
			weight = float64(n) / float64(fresh.measured)
			fresh.add(inf.size, 1-weight)
		}
	}
	fresh.add(total, weight/float64(n))
	fresh.bytes += weight * overhead
	kept := map[string]share{}
	for _, name := range fresh.largestNamespaces(keptNamespaces) {
		kept[name] = fresh.namespaces[name]
	}
	fresh.namespaces = kept
	inf.size = fresh
}

// overhead is the store's own table for each object, and its indexes', whose slots are half as large.
func (inf *informer) overhead(r *goproc.Reader) float64 {
	store := inf.store.in(r)
	table, _ := store.Field("items").TableBytes()
	indexes := max(length(store.Field("indices")), length(store.Field("index", "indices")))
	return float64(table) * (1 + float64(indexes)/2) / float64(max(inf.count, 1))
}

// measure adds up entries while the budget lasts and, past minSample, goOn agrees, and returns how many it took in.
func measure(r *goproc.Reader, entries []entry, goOn func() bool) (total size, n int) {
	for batch := 1; len(entries) > 0 && (n < minSample || goOn()); batch = min(2*batch, maxBatch) {
		batch = min(batch, len(entries))
		sum, err := measureBatch(r, entries[:batch])
		if errors.Is(err, goproc.ErrBudget) {
			break
		}
		if entries = entries[batch:]; err == nil {
			total.add(sum, 1)
			n += batch
		}
	}
	return total, n
}

// parts are the values to size for one namespace: each is counted without those before it.
type parts struct {
	objects                          int
	managedFields, lastApplied, rest []goproc.Value
}

func measureBatch(r *goproc.Reader, entries []entry) (size, error) {
	groups := map[string]*parts{}
	for _, e := range entries {
		meta := metadataOf(e.object)
		namespace := text(meta.field("Namespace", "namespace"))
		// An object that has been replaced since it was sampled may by now hold other text, so its key must agree.
		if groups[namespace] == nil && (len(validation.IsDNS1123Label(namespace)) > 0 || valid(e.key) && !strings.Contains(text(e.key), namespace+"/")) {
			namespace = ""
		}
		if groups[namespace] == nil {
			groups[namespace] = &parts{}
		}
		p := groups[namespace]
		p.objects++
		p.managedFields = appendValid(p.managedFields, meta.field("ManagedFields", "managedFields"))
		p.lastApplied = appendValid(p.lastApplied, meta.field("Annotations", "annotations").Indirect().Lookup(lastAppliedAnnotation))
		p.rest = appendValid(p.rest, e.key, e.object)
	}
	sum, sizer := size{namespaces: map[string]share{}}, r.Sizer()
	for namespace, p := range groups {
		managedFields, err1 := sizer.Size(p.managedFields...)
		lastApplied, err2 := sizer.Size(p.lastApplied...)
		rest, err3 := sizer.Size(p.rest...)
		if err := errors.Join(err1, err2, err3); err != nil {
			return size{}, err
		}
		bytes := float64(managedFields + lastApplied + rest)
		sum.bytes += bytes
		sum.managedFields += float64(managedFields)
		sum.lastApplied += float64(lastApplied)
		if namespace != "" {
			sum.namespaces[namespace] = share{float64(p.objects), bytes}
		}
	}
	return sum, nil
}

func appendValid(values []goproc.Value, more ...goproc.Value) []goproc.Value {
	for _, v := range more {
		if valid(v) {
			values = append(values, v)
		}
	}
	return values
}
