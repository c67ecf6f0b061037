package inspect

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// awaitCaches reads until the caches are as wanted, sizes apart.
func (b *bench) awaitCaches(t *testing.T, want map[string]model.Cache) {
	t.Helper()
	sizes := cmpopts.IgnoreFields(model.Cache{}, "Kind", "Bytes", "ManagedFieldsBytes", "LastAppliedBytes", "Namespaces")
	eventually(t, func() error {
		b.growth.paid = b.opened
		b.discover()
		b.sampleCaches(false)
		if diff := cmp.Diff(want, b.cache, sizes); diff != "" {
			return fmt.Errorf("(-want +got)\n%s", diff)
		}
		return nil
	})
}

func TestCaches(t *testing.T) {
	t.Parallel()
	b := newBench(t, "caches")
	want := map[string]model.Cache{
		"Vault":  {Type: "main.Vault", Group: "example.com", Count: 400},
		"Many":   {Type: "main.Many", Group: "example.com", Count: 12000, Estimated: true, Unhandled: true},
		"Gadget": {Type: "unstructured.Unstructured", Group: "tools.example.com", Count: 300, Unhandled: true},
		"Node":   {Type: "v1.PartialObjectMetadata", Count: 7, Unhandled: true},
		"Empty":  {Type: "main.Empty", Unhandled: true},
		"Legacy": {Type: "main.Legacy", Group: "example.com", Count: 11},
		"Bare":   {Type: "main.Bare", Group: "example.com", Count: 13},
	}
	b.awaitCaches(t, want)

	for _, kind := range []string{"Vault", "Many", "Gadget"} {
		got, heap := float64(b.cache[kind].Bytes), b.started[kind]
		t.Logf("%s: %.0f bytes against a heap of %.0f", kind, got, heap)
		if !near(got, heap, 0.15) {
			t.Errorf("%s is more than 15%% off", kind)
		}
	}
	vaults := b.cache["Vault"]
	if !near(float64(vaults.ManagedFieldsBytes), 400*8<<10, 0.05) || vaults.LastAppliedBytes != 400*4<<10 {
		t.Errorf("managedFields take %d bytes and last-applied annotations %d", vaults.ManagedFieldsBytes, vaults.LastAppliedBytes)
	}
	if got := b.cache["Gadget"].ManagedFieldsBytes; !near(float64(got), 300*2400, 0.1) {
		t.Errorf("unstructured managedFields take %d bytes", got)
	}
	for _, kind := range []string{"Vault", "Many"} {
		c := b.cache[kind]
		if n := c.Namespaces; len(n) != 2 || n[0].Namespace != "large" ||
			!near(float64(n[0].Count), 0.75*float64(c.Count), 0.08) || !near(float64(n[0].Bytes), 0.75*float64(c.Bytes), 0.1) {
			t.Errorf("%s: three quarters of %d bytes are in one namespace, not %+v", kind, c.Bytes, n)
		}
	}

	many := b.informers[slices.IndexFunc(b.informers, func(inf *informer) bool { return inf.count == 12000 })]
	many.size = size{}
	many.resize(b.process, effort{objects: thorough.objects, units: thorough.units}, b.rng)
	if many.size.measured < minSample {
		t.Errorf("with no CPU time to spend, the estimate rests on %d objects", many.size.measured)
	}

	b.ask(t, "stop")
	delete(want, "Gadget")
	b.awaitCaches(t, want)
}

func TestCachesThatAreFilling(t *testing.T) {
	t.Parallel()
	b := newBench(t, "filling")
	want := map[string]model.Cache{
		"Streamed": {Type: "main.Streamed", Group: "example.com", Count: 200, Filling: true, Estimated: true},
		"Queued":   {Type: "main.Queued", Group: "example.com", Count: 100, Filling: true, Estimated: true},
		"Listed":   {Type: "main.Listed", Filling: true, Estimated: true},
		"Refused":  {Type: "main.Refused", Filling: true},
	}
	b.awaitCaches(t, want)
	b.ask(t, "stop")
	b.awaitCaches(t, want)
	for kind, bytes := range map[string]float64{"Streamed": 200 * 29 << 10, "Queued": 100 * 29 << 10, "Listed": 32 << 20, "Refused": 0} {
		if got := b.cache[kind].Bytes; !near(float64(got), bytes, 0.15) {
			t.Errorf("%s has %d bytes, not %.0f", kind, got, bytes)
		}
	}
}

func TestALeakHidesNoInformer(t *testing.T) {
	t.Parallel()
	b := newBench(t, "leak")
	eventually(t, func() error {
		b.cleared = time.Time{} // as when the budget allows a search only every few minutes
		if b.discover(); len(b.informers) != 1 {
			return fmt.Errorf("%d informers were found", len(b.informers))
		}
		return nil
	})
}

func TestBuiltInGroups(t *testing.T) {
	t.Parallel()
	for pkg, want := range map[string]string{
		"core/v1": "", "apps/v1": "apps", "networking/v1": "networking.k8s.io", "rbac/v1": "rbac.authorization.k8s.io",
	} {
		if got, ok := builtInGroup("k8s.io/api/" + pkg); got != want || !ok {
			t.Errorf("%s is of the group %q", pkg, got)
		}
	}
	if _, ok := builtInGroup("example.com/api/core/v1"); ok {
		t.Error("an operator's own package counts as built in")
	}
}

func TestAFirstLookAtTheWrongInformerIsCorrected(t *testing.T) {
	t.Parallel()
	b := newBench(t, "caches")
	b.discover()
	found, wrong := len(b.informers), role{informer: b.informers[0]}
	for id, r := range b.roles {
		if r.informer != nil {
			b.roles[id] = wrong
		}
	}
	b.forgetEnded()
	eventually(t, func() error {
		if b.discover(); len(b.informers) < max(found, 2) {
			return fmt.Errorf("%d of %d informers are found again", len(b.informers), found)
		}
		return nil
	})
}
