package capture

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/pprof/profile"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

func sample(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".pb.gz")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func mustSummarize(t *testing.T, kind string, data []byte) model.Capture {
	t.Helper()
	capture, err := Summarize(kind, data)
	if err != nil {
		t.Fatal(err)
	}
	return capture
}

// build makes a profile from stacks written "inner < outer", each function with an optional "|file".
func build(kind string, stacks map[string]int64) *profile.Profile {
	sampleType, _ := sampleTypeOf(kind)
	p := &profile.Profile{SampleType: []*profile.ValueType{{Type: sampleType}}}
	locations := map[string]*profile.Location{}
	for stack, value := range stacks {
		s := &profile.Sample{Value: []int64{value}}
		for frame := range strings.SplitSeq(stack, " < ") {
			if locations[frame] == nil {
				name, file, _ := strings.Cut(frame, "|")
				f := &profile.Function{ID: uint64(len(locations) + 1), Name: name, Filename: file}
				locations[frame] = &profile.Location{ID: f.ID, Line: []profile.Line{{Function: f}}}
				p.Function, p.Location = append(p.Function, f), append(p.Location, locations[frame])
			}
			s.Location = append(s.Location, locations[frame])
		}
		p.Sample = append(p.Sample, s)
	}
	return p
}

func encode(p *profile.Profile) []byte {
	var out bytes.Buffer
	if err := p.WriteUncompressed(&out); err != nil {
		panic(err)
	}
	return out.Bytes()
}

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	if _, err := w.Write(data); err != nil || w.Close() != nil {
		panic("gzip failed")
	}
	return out.Bytes()
}

// The samples' cluster held 111 MiB of ConfigMaps, 9.8 of Secrets and 19.5 of a custom kind.
func TestCachedTypes(t *testing.T) {
	for name, want := range map[string]map[string]float64{
		"heap-cm-list":                {"ConfigMap": 111},
		"heap-cm-watchlist":           {"ConfigMap": 111},
		"heap-mixed-list":             {"ConfigMap": 111, "Secret": 9.8, model.UnnamedType: 19.5},
		"heap-unstructured-list":      {model.UnnamedType: 111},
		"heap-unstructured-watchlist": {model.UnnamedType: 111},
		"heap-metadata-only":          {},
		"heap-none":                   {},
	} {
		t.Run(name, func(t *testing.T) {
			got := map[string]float64{}
			for _, cached := range mustSummarize(t, model.ProfileHeap, sample(t, name)).CachedTypes {
				if cached.Bytes > 2*mebibyte { // less is a few samples
					got[cached.Type] = float64(cached.Bytes) / mebibyte
				}
			}
			near := cmp.Comparer(func(a, b float64) bool { return math.Abs(a-b) <= max(0.1*max(a, b), 4) })
			if diff := cmp.Diff(want, got, near); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestDirectReadsAreNotCached(t *testing.T) {
	got := mustSummarize(t, model.ProfileHeap, encode(build(model.ProfileHeap, map[string]int64{
		"k8s.io/api/core/v1.(*Pod).Unmarshal < main.(*R).Reconcile < " + workerFrame:                   7,
		"k8s.io/api/core/v1.(*PodSpec).Unmarshal < k8s.io/api/apps/v1.(*DeploymentList).Unmarshal":     5,
		"sigs.k8s.io/json/internal/golang/encoding/json.unquote < sigs.k8s.io/json.Unmarshal < main.f": 3,
	})))
	if diff := cmp.Diff([]model.CachedType{{Type: "Deployment", Bytes: 5}}, got.CachedTypes); diff != "" {
		t.Error(diff)
	}
}

func TestListInProgress(t *testing.T) {
	got := mustSummarize(t, model.ProfileHeap, sample(t, "heap-cm-list-midsync"))
	if got.Total != 68830230 || got.ListBytes < got.Total*9/10 {
		t.Errorf("LIST holds %d of %d bytes, want nearly all of 68830230", got.ListBytes, got.Total)
	}
	if want := "k8s.io/client-go/rest.(*Request).transformResponse"; got.Top[0].Name != want {
		t.Errorf("top is %s, want io.ReadAll's caller %s", got.Top[0].Name, want)
	}
}

func TestGoroutineGroups(t *testing.T) {
	const reconcile = "main.(*AppReconciler).Reconcile"
	for name, want := range map[string][]groupKey{
		"goroutine-idle":              nil,
		"goroutine-implicit-informer": {{model.WaitInformerSync, reconcile, reconcile}},
		"goroutine-slow-discovery":    {{model.WaitDiscovery, "main.main", ""}},
		"goroutine-throttled":         {{model.WaitRateLimiter, reconcile, reconcile}},
	} {
		t.Run(name, func(t *testing.T) {
			var got []groupKey
			for _, g := range mustSummarize(t, model.ProfileGoroutine, sample(t, name)).Goroutines {
				if slices.Contains([]string{model.WaitInformerSync, model.WaitDiscovery, model.WaitRateLimiter}, g.WaitsFor) {
					got = append(got, groupKey{g.WaitsFor, g.Caller, g.Reconciler})
					if !slices.Contains(g.Stack, g.Caller) {
						t.Errorf("the stack lacks its caller: %q", g.Stack)
					}
				}
			}
			if !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestOneStuckReconcileOutranksLargerGroups(t *testing.T) {
	stacks := map[string]int64{"time.Sleep < example.com/op.(*R).Reconcile < " + workerFrame: 1}
	for i := range 3 * maxGroups {
		stacks[fmt.Sprintf("runtime.chanrecv < example.com/op.worker%d", i)] = int64(100 + i)
	}
	got := mustSummarize(t, model.ProfileGoroutine, encode(build(model.ProfileGoroutine, stacks))).Goroutines
	if len(got) != maxGroups || got[0].Caller != "example.com/op.worker59" || got[maxGroups-1].WaitsFor != "sleep" {
		t.Errorf("got %+v", got)
	}
}

const workerFrame = controllerRuntime + "pkg/internal/controller.(*Controller[go.shape.struct { a.b }]).Reconcile"

func TestCPUByReconciler(t *testing.T) {
	const (
		limiter = "github.com/crossplane/crossplane-runtime/pkg/ratelimiter.(*Reconciler).Reconcile|/mod/x@v1/a.go"
		managed = "github.com/crossplane/crossplane-runtime/pkg/reconciler/managed.(*Reconciler).Reconcile"
	)
	got := mustSummarize(t, model.ProfileCPU, encode(build(model.ProfileCPU, map[string]int64{
		"crypto/sha256.block < op/app.hash < op/app.(*Part).Reconcile < op/app.(*App).Reconcile < " + workerFrame: 50,
		"runtime.memmove < op/app.(*App).Reconcile < " + limiter + " < " + workerFrame:                            10,
		"op/s3.observe < " + managed + "|/mod/x@v1/b.go < " + limiter + " < " + workerFrame:                       30,
		"main.main.func1 < " + controllerRuntime + "pkg/reconcile.Func.Reconcile < " + workerFrame:                20,
		"runtime.scanobject < runtime.gcBgMarkWorker":                                                             5,
	})))
	want := []model.Share{{Name: "op/app.(*App).Reconcile", Value: 60}, {Name: managed, Value: 30}, {Name: "main.main.func1", Value: 20}}
	if diff := cmp.Diff(want, got.Reconcilers); diff != "" {
		t.Error(diff)
	}
	if got.Total != 115 || got.Top[0] != (model.Share{Name: "op/app.hash", Value: 50}) {
		t.Errorf("total %d, top %v", got.Total, got.Top)
	}
}

func TestIdleCPUProfile(t *testing.T) {
	got := mustSummarize(t, model.ProfileCPU, sample(t, "cpu-throttled"))
	if got.State != model.CaptureDone || got.Total != 0 || math.Round(got.Seconds) != 5 {
		t.Errorf("got %+v", got)
	}
}

func TestLabelsAndCommentsAreNotKept(t *testing.T) {
	p := build(model.ProfileCPU, map[string]int64{"main.work\x1b[2J": 7})
	p.Sample[0].Label = map[string][]string{"CANARY-key": {"CANARY-value"}}
	p.Sample[0].NumLabel = map[string][]int64{"CANARY-number": {1}}
	p.Comments = []string{"CANARY-comment"}
	got := mustSummarize(t, model.ProfileCPU, encode(p))

	if raw := gunzipped(t, got.Data); bytes.Contains(raw, []byte("CANARY")) {
		t.Errorf("kept %q", raw)
	}
	if kept, err := profile.ParseData(got.Data); err != nil || kept.Sample[0].Value[0] != 7 {
		t.Errorf("pprof reads %v, %v", kept, err)
	}
	if got.Top[0].Name != "main.work[2J" {
		t.Errorf("top is %q", got.Top[0].Name)
	}
}

func FuzzSummarize(f *testing.F) {
	for _, name := range []string{"heap-none", "goroutine-slow-discovery", "cpu-throttled"} {
		f.Add(gunzipped(f, sample(f, name)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, kind := range []string{model.ProfileHeap, model.ProfileCPU, model.ProfileGoroutine} {
			if first, err := Summarize(kind, data); err == nil {
				if again := mustSummarize(t, kind, first.Data); again.Total != first.Total {
					t.Errorf("the kept profile adds up to %d, the original to %d", again.Total, first.Total)
				}
			}
		}
	})
}
