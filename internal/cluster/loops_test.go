package cluster

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

const (
	gear     = "widgets/shop/gear"
	settings = "configmaps/shop/gear-settings"
	workers  = "deployments/shop/gear"
)

var gearLoops = model.Finding{ID: "f", Code: "hot-loop", Object: attribute.Object{Kind: "Widget", Namespace: "shop", Name: "gear"}}

// runShop starts a sidecar beside an operator called manager, whose Widget gear owns a ConfigMap and a Deployment.
func (r *rig) runShop(groups ...string) *fakeObjects {
	f := &fakeObjects{fakeAPI: r.api, t: r.t, stored: map[string]*unstructured.Unstructured{}}
	f.create("kubectl", gear, "", nil)
	f.create("manager", settings, gear, map[string]string{"example.com/widget": "gear"})
	f.create("manager", workers, gear, map[string]string{"app": "gear"})
	f.create("kubectl", "configmaps/shop/gear", "", nil) // a namesake that it does not own
	r.watchLoops = groups
	r.api.start()
	r.runWith(collect.Endpoint{URL: "https://api", Client: &http.Client{Transport: f}})
	r.Observe(model.Batch{Status: &model.Status{Operator: model.Operator{Tool: "manager"}}})
	return f
}

// loopUntilExplained raises a finding, and goes round until there is a cause.
func (r *rig) loopUntilExplained(f model.Finding, period time.Duration, round func(n int)) model.LoopCause {
	r.t.Helper()
	known := len(r.seen().causes)
	r.Observe(model.Batch{Findings: []model.Finding{f}})
	for n, start := 0, time.Now(); len(r.seen().causes) == known; n++ {
		if time.Since(start) > longWatch+period {
			r.t.Fatal("the watch does not end")
		}
		round(n)
		pass(period)
	}
	return r.seen().causes[known]
}

func describe(c model.LoopCause) string {
	return fmt.Sprintf("%s %s by %q against %q %v", c.Cause, c.Changed.Kind, c.Manager, c.Opponent, c.Fields)
}

func TestWhatWakesALoop(t *testing.T) {
	for want, round := range map[string]func(f *fakeObjects, n int){
		`requeue  by "" against "" []`: func(f *fakeObjects, n int) {
			if f.set("script", "configmaps/shop/gear", "data.n", n); n == 2 {
				f.set("kubectl", gear, "spec.size", 1)
			}
		},
		`own-write Widget by "manager" against "" [status.seen]`: func(f *fakeObjects, n int) { f.set("manager", gear, "status.seen", n) },
		`own-write Widget by "widget-controller" against "" [status.seen]`: func(f *fakeObjects, n int) {
			f.set("widget-controller", gear, "status.seen", n)
		},
		`own-write Deployment by "manager" against "" [metadata.labels.app metadata.ownerReferences spec.stamp type]`: func(f *fakeObjects, n int) {
			f.set("manager", workers, "spec.stamp", n)
			f.set("kube-controller-manager", workers, "status.observedGeneration", n)
			f.set("manager", gear, "status.seen", n)
		},
		`fight Widget by "scaler" against "manager" [spec.size]`: func(f *fakeObjects, _ int) {
			f.set("scaler", gear, "spec.size", "hunter2")
			f.set("manager", gear, "spec.size", 1)
		},
		`fight ConfigMap by "script" against "manager" [data.* data.color]`: func(f *fakeObjects, n int) {
			for _, manager := range []string{"script", "manager"} {
				f.set(manager, settings, "data.color", manager)
				f.set(manager, settings, "data.hunter2", manager)
			}
			f.set("manager", gear, "status.seen", n)
		},
		`fight ConfigMap by "script" against "" [data.extra]`: func(f *fakeObjects, _ int) {
			f.set("script", settings, "data.extra", 1)
			f.set("manager", settings, "data.extra", nil)
		},
		`other-write Widget by "backup" against "" [metadata.annotations.saved]`: func(f *fakeObjects, n int) {
			f.set("backup", gear, "metadata.annotations.saved", n)
			f.set("manager", gear, "status.seen", n)
		},
		`recreated ConfigMap by "" against "" []`: func(f *fakeObjects, _ int) {
			f.create("manager", settings, gear, map[string]string{"example.com/widget": "gear"})
		},
	} {
		// In a fast loop most writes fall within the second of the last. The slow one is as slow as is called hot.
		for _, period := range []time.Duration{300 * time.Millisecond, 6 * time.Second} {
			withRig(t, func(t *testing.T, r *rig) {
				f := r.runShop("shop.example.com")
				c := r.loopUntilExplained(gearLoops, period, func(n int) { round(f, n) })
				if got := describe(c); got != want || c.Owned != 2 || c.Operator != "manager" || c.Finding != "f" || c.Seconds < 10 {
					t.Errorf("every %s: got %s, want %s\n%+v", period, got, want, c)
				}
				if text, _ := json.Marshal(c); strings.Contains(string(text), "hunter2") {
					t.Errorf("it keeps a value: %s", text)
				}
			})
		}
	}
}

func TestAFightOverOneOfManyTargets(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		f := r.runShop("shop.example.com")
		f.create("kubectl", "bundles//roots", "", nil)
		for i := range 3 * maxChanging {
			f.create("manager", fmt.Sprintf("configmaps/tenant-%d/roots", i), "bundles//roots", nil)
		}
		finding := model.Finding{ID: "f", Code: "hot-loop", Controller: "bundles", Object: attribute.Object{Name: "roots"}}
		c := r.loopUntilExplained(finding, time.Second, func(int) {
			f.set("kubectl-patch", "configmaps/tenant-40/roots", "data.pem", 0)
			f.set("manager", "configmaps/tenant-40/roots", "data.pem", 1)
		})
		if describe(c) != `fight ConfigMap by "kubectl-patch" against "manager" [data.pem]` || c.Changed.Namespace != "tenant-40" || c.Owned != 3*maxChanging {
			t.Errorf("got %+v", c)
		}
	})
}

func TestFindingTheObjectThatLoops(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		f := r.runShop("absent.example.com", "shop.example.com", "core")
		f.create("kubectl", "gadgets/shop/gear", "", nil)
		f.create("kubectl", "gadgets/shop/cog", "", nil)
		f.create("kubectl", "secrets/shop/key", "", nil)
		for i, tt := range []struct{ group, kind, controller, name, want string }{
			{"shop.example.com", "Widget", "", "gear", "requeue Widget"},
			{"", "gadget", "widget", "gear", "requeue Gadget"},
			{"", "", "widget-v1-controller", "gear", "requeue Widget"},
			{"", "", "config_map", "gear", "requeue ConfigMap"},
			{"", "", "managed/gadget.shop.example.com", "gear", "requeue Gadget"},
			{"", "", "main", "cog", "requeue Gadget"},
			{"", "", "main", "gear", "not-found "},
			{"other.example.com", "Widget", "", "gear", "not-found Widget"},
			{"", "Sprocket", "", "cog", "not-found Sprocket"},
			{"", "Secret", "", "key", "not-found Secret"},
			{"", "", "secret", "key", "not-found "},
			{"", "ConfigMap", "", "../secrets/key", "not-found ConfigMap"},
		} {
			finding := model.Finding{
				ID: fmt.Sprint(i), Code: "hot-loop", Controller: tt.controller,
				Object: attribute.Object{Group: tt.group, Kind: tt.kind, Namespace: "shop", Name: tt.name},
			}
			c := r.loopUntilExplained(finding, time.Second, func(int) {})
			if got := c.Cause + " " + c.Object.Kind; got != tt.want {
				t.Errorf("%+v: got %s", tt, got)
			}
			finding.Cleared = time.Now()
			r.Observe(model.Batch{Findings: []model.Finding{finding}})
		}
	})
}

func TestNoLoopIsWatchedUnlessGranted(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		start := time.Now()
		r.runShop()
		r.Observe(model.Batch{Findings: []model.Finding{gearLoops}})
		pass(time.Hour)
		if requests := r.api.requestsSince(start, "shop"); len(requests) > 0 || len(r.seen().causes) > 0 {
			t.Errorf("it made %d requests, and found %+v", len(requests), r.seen().causes)
		}
	})
}

func TestALoopIsWatchedSeldomAndOnlyWhileItLasts(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.runShop("shop.example.com")
		r.api.forbid("/widgets", "/pods")
		for minute := range 20 {
			if minute == 3 {
				r.api.forbid("/pods")
			}
			r.Observe(model.Batch{Findings: []model.Finding{gearLoops}})
			pass(time.Minute)
		}
		cleared := gearLoops
		cleared.Cleared = time.Now()
		r.Observe(model.Batch{Findings: []model.Finding{cleared}})
		pass(time.Hour)
		var causes []string
		for _, c := range r.seen().causes {
			causes = append(causes, c.Cause)
		}
		if want := []string{"forbidden", "forbidden", "requeue", "requeue"}; !slices.Equal(causes, want) {
			t.Errorf("got %v, want %v", causes, want)
		}
		if asked := len(r.api.requestsSince(time.Time{}, "/pods?")); asked != 2 {
			t.Errorf("a forbidden kind was asked for %d times in two watches", asked)
		}
	})
}

func TestPathsShowNoValues(t *testing.T) {
	var m metadata
	if err := json.Unmarshal([]byte(`{"managedFields": [{"manager": "a\u001b[2J<b>", "fieldsV1": {
		"f:metadata": {"f:finalizers": {".": {}, "v:\"secret\"": {}}, "f:annotations": {"f:cluster.x-k8s.io/paused": {}}},
		"f:data": {"f:ca.crt": {}, "f:ann@example.com": {}, "f:ghp_a1B2c3": {}},
		"f:spec": {"f:env": {"k:{\"name\":\"secret\"}": {".": {}, "f:value": {}}}, "f:args": {"i:0": {}}, "f:ipv4": {}}}}]}`), &m); err != nil {
		t.Fatal(err)
	}
	got := ownersOf(m)[writer{manager: "a__2J_b_"}].without(ownership{})
	got = slices.DeleteFunc(got, func(path string) bool { return path == "" })
	slices.Sort(got)
	want := []string{
		"data.*", "data.*", "data.ca.crt", "metadata.annotations.cluster.x-k8s.io/paused", "metadata.finalizers[*]",
		"spec.args[*]", "spec.env[*].value", "spec.ipv4",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
