package cluster

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

var workspaceMetrics = model.Batch{Metrics: &collect.OperatorMetrics{Controllers: []collect.ControllerMetrics{
	{Name: "managed/workspace.tf.upbound.io", Reconciles: 1},
	{Name: "managed/s3.aws.upbound.io/v1beta1, kind=bucket"}, // it has no objects
}}}

func (r *rig) addWorkspaces(n int) {
	r.api.do(func() {
		for range n {
			r.api.objects = append(r.api.objects, fmt.Sprint("w", len(r.api.objects)))
		}
	})
}

func (r *rig) lookUp(name string) <-chan attribute.Object {
	found := make(chan attribute.Object, 2)
	r.Lookup([]string{"uid-" + name}, func(o attribute.Object) { found <- o })
	return found
}

func wantFound(t *testing.T, found <-chan attribute.Object, name string, within time.Duration) {
	t.Helper()
	pass(within)
	if len(found) != 1 {
		t.Fatalf("%s was found %d times in %v", name, len(found), within)
	}
	if got, want := <-found, (attribute.Object{Group: "tf.upbound.io", Kind: "Workspace", Namespace: "ops", Name: name, UID: "uid-" + name}); got != want {
		t.Errorf("found %+v, want %+v", got, want)
	}
}

func TestLookupReadsOnlyWhatItNeeds(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		began := time.Now()
		r.addWorkspaces(1000)
		r.run()
		found := r.lookUp("w300")
		pass(time.Minute)
		r.wantAbility(model.AbilityNames, false, "make the log-level or the operator-metrics check pass")
		r.Observe(workspaceMetrics)
		wantFound(t, found, "w300", 0)
		r.wantAbility(model.AbilityNames, true, "")
		wantFound(t, r.lookUp("w7"), "w7", roundInterval)

		var paths []string
		for _, req := range r.api.requestsSince(began, "/apis") {
			paths = append(paths, req.URL.RequestURI())
			if strings.HasSuffix(req.URL.Path, "workspaces") && req.Header.Get("Accept") != acceptMetadata {
				t.Errorf("%s accepts %s", req.URL, req.Header.Get("Accept"))
			}
		}
		want := "/apis/tf.upbound.io /apis/tf.upbound.io/v2 /apis/tf.upbound.io/v1beta1 " +
			"/apis/tf.upbound.io/v1beta1/workspaces?limit=250 /apis/tf.upbound.io/v1beta1/workspaces?continue=250&limit=250"
		if got := strings.Join(paths, " "); got != want {
			t.Errorf("requests are %s\nwant %s", got, want)
		}

		r.addWorkspaces(1)
		wantFound(t, r.lookUp("w1000"), "w1000", roundInterval)
	})
}

func TestLookupIsBoundedAmongManyObjects(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		began := time.Now()
		r.addWorkspaces(12000)
		r.run()
		r.Observe(workspaceMetrics)
		found := r.lookUp("w11999")
		if pass(roundInterval / 2); len(r.api.requestsSince(began, "/workspaces")) != pagesPerRound {
			t.Errorf("a round read %d pages", len(r.api.requestsSince(began, "/workspaces")))
		}
		wantFound(t, found, "w11999", 2*roundInterval)
		for i := range maxWantedUIDs + 5 {
			r.lookUp(fmt.Sprint("gone", i))
		}
		r.stop()
		if known, dropped := len(r.lookup.known), r.seen().drops["name_lookup_queue_full"]; known > maxKnownUIDs || dropped != 5 {
			t.Errorf("%d objects are remembered, and %d UIDs were dropped", known, dropped)
		}
	})
}

func TestLookupFallsBackToItsNamespace(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.addWorkspaces(1)
		r.api.forbid("/v1beta1/workspaces")
		r.run()
		r.Observe(model.Batch{Reconciles: []attribute.Reconcile{{Object: attribute.Object{Group: "tf.upbound.io", Kind: "Workspace"}}}})
		wantFound(t, r.lookUp("w0"), "w0", 0)
	})
}

func TestLookupWaitsForItsRight(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.addWorkspaces(1)
		r.api.start()
		r.api.forbid("/workspaces")
		r.run()
		r.Observe(workspaceMetrics)
		found := r.lookUp("w0")
		pass(time.Hour)
		const role = "ops-manager-profiler-list-workspaces.tf.upbound.io"
		r.wantAbility(model.AbilityNames, false, "kubectl create clusterrole "+role+" --verb=list --resource=workspaces.tf.upbound.io && "+
			"kubectl create clusterrolebinding "+role+" --clusterrole="+role+" --serviceaccount=ops:manager")
		r.api.forbid()
		wantFound(t, found, "w0", 2*turnInterval)
		r.wantAbility(model.AbilityNames, true, "")
	})
}

func TestKindsAreLearntFromControllers(t *testing.T) {
	for name, want := range map[string][]groupKind{
		"managed/s3.aws.upbound.io/v1beta1, kind=bucket": {{"s3.aws.upbound.io", "bucket"}},
		"managed/Workspace.tf.upbound.io":                {{"tf.upbound.io", "workspace"}},
		"managed/secret.x/../../api/v1":                  nil,
		"managed/":                                       nil,
		"widget-controller":                              nil,
	} {
		kinds := activeKinds{seen: map[groupKind]int{}}
		kinds.learn(model.Batch{Reconciles: []attribute.Reconcile{{Controller: name}}})
		if got := kinds.latestFirst(); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%q gives %v, want %v", name, got, want)
		}
	}
}
