package cluster

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// maxKinds bounds the kinds that are remembered. The largest Crossplane providers have about a thousand.
const maxKinds = 2048

// A groupKind names a kind, in lower case, which is all that some sources give.
type groupKind struct{ group, kind string }

// activeKinds holds the kinds that the operator has been seen to reconcile, each with when it last was.
type activeKinds struct {
	seen  map[groupKind]int
	clock int
}

// learn returns whether the batch has a kind that was not known.
func (k *activeKinds) learn(b model.Batch) bool {
	known := len(k.seen)
	k.clock++
	for i := range b.Reconciles {
		if r := &b.Reconciles[i]; r.Group != "" && r.Kind != "" {
			k.add(groupKind{r.Group, strings.ToLower(r.Kind)})
		} else {
			k.add(kindOfController(r.Controller))
		}
	}
	if b.Metrics != nil {
		// A provider has hundreds of controllers, of which few have any object.
		for _, c := range b.Metrics.Controllers {
			kind := kindOfController(c.Name)
			if _, seen := k.seen[kind]; c.ActiveWorkers+c.QueueDepth > 0 || c.Reconciles > 0 && !seen {
				k.add(kind)
			}
		}
	}
	return len(k.seen) > known
}

func (k *activeKinds) add(kind groupKind) {
	// The group comes from the operator's text, and goes into a path.
	if _, known := k.seen[kind]; known || kind.kind != "" && len(k.seen) < maxKinds && len(validation.IsDNS1123Subdomain(kind.group)) == 0 {
		k.seen[kind] = k.clock
	}
}

// latestFirst lists the kinds, starting with the likeliest to own a new UID.
func (k *activeKinds) latestFirst() []groupKind {
	return slices.SortedFunc(maps.Keys(k.seen), func(a, b groupKind) int {
		return cmp.Or(cmp.Compare(k.seen[b], k.seen[a]), cmp.Compare(a.group, b.group), cmp.Compare(a.kind, b.kind))
	})
}

// kindOfController reads Crossplane's names for the controllers of managed resources:
// "managed/s3.aws.upbound.io/v1beta1, kind=bucket" and "managed/workspace.tf.upbound.io".
func kindOfController(name string) groupKind {
	name, managed := strings.CutPrefix(name, "managed/")
	if !managed {
		return groupKind{}
	}
	name = strings.ToLower(name)
	if groupVersion, kind, ok := strings.Cut(name, ", kind="); ok {
		group, _, _ := strings.Cut(groupVersion, "/")
		return groupKind{group, kind}
	}
	kind, group, _ := strings.Cut(name, ".")
	return groupKind{group, kind}
}
