package e2e

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

// The API server itself counts the sidecar's requests, through a FlowSchema for its service
// account. That leaves out pods/log, so the same code is also counted behind a relay.
func TestAPIRequestsAtRest(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"with its rights": nil, "with none": {"--no-rbac"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns, beside := lab.NewNamespace(t), lab.NewNamespace(t)
			ns.AtEnd("delete", "flowschema", ns.Name)
			ns.Apply(fmt.Sprintf(flowSchema, ns.Name))
			idle := lab.Workload{Image: lab.OperatorImage(t, "puppet")}
			ns.Apply(ns.Inject(ns.Manifest(idle), flags...))
			beside.Apply(beside.Inject(beside.Manifest(idle), flags...))
			ns.Pod("operator")
			relay := startAPIRelay(t, beside, beside.Pod("operator"))
			relay.Refresh()

			// Rest begins when the counts have stood still for a while.
			counts := func() [2]int { return [2]int{countedRequests(t, ns.Name), len(relay.seenRequests())} }
			var before [2]int
			var began time.Time
			for now := counts(); now != before; now = counts() {
				before, began = now, time.Now()
				time.Sleep(15 * time.Second)
			}
			time.Sleep(100 * time.Second) // the measurement itself
			after := counts()
			window := time.Since(began).Round(time.Second)
			for i, counter := range []string{"the API server", "the relay"} {
				n := after[i] - before[i]
				t.Logf("%s counted %d requests at the start, and %d in %v at rest", counter, before[i], n, window)
				if before[i] == 0 || float64(n) > math.Ceil(window.Minutes()) {
					t.Errorf("%s: want some at the start, and at most one a minute at rest", counter)
				}
			}
			for _, req := range relay.seenRequests() {
				if req.Query().Has("watch") || !strings.HasPrefix(req.Path, "/api/v1/namespaces/"+beside.Name+"/") {
					t.Errorf("%s is a watch, or outside the namespace", req)
				}
			}
		})
	}
}

const flowSchema = `
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: %[1]s}
spec:
  matchingPrecedence: 8000
  priorityLevelConfiguration: {name: workload-low}
  rules:
    - subjects: [{kind: ServiceAccount, serviceAccount: {namespace: %[1]s, name: operator}}]
      resourceRules: [{verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true}]
      nonResourceRules: [{verbs: ["*"], nonResourceURLs: ["*"]}]
`

func countedRequests(t *testing.T, schema string) int {
	t.Helper()
	for line := range strings.Lines(lab.Kubectl(t, "get", "--raw", "/metrics")) {
		if strings.HasPrefix(line, `apiserver_flowcontrol_dispatched_requests_total{flow_schema="`+schema+`"`) {
			n, err := strconv.Atoi(strings.Fields(line)[1])
			if err != nil {
				t.Fatal(err)
			}
			return n
		}
	}
	return 0
}

func TestLookupByUID(t *testing.T) {
	t.Parallel()
	const objects = 260 // more than a page
	lab.InstallCRDs(t, workspaceCRD)
	ns := lab.NewNamespace(t)
	var manifest strings.Builder
	for i := range objects {
		fmt.Fprintf(&manifest, "---\napiVersion: lookup.example.com/v1beta1\nkind: Workspace\nmetadata: {name: w%03d}\n", i)
	}
	if _, err := lab.TryKubectl(manifest.String(), "-n", ns.Name, "create", "--validate=false", "-f", "-"); err != nil {
		t.Fatal(err)
	}
	want := attribute.Object{Group: "lookup.example.com", Kind: "Workspace", Namespace: ns.Name, Name: fmt.Sprint("w", objects-1)}
	want.UID = ns.Kubectl("get", "workspaces.lookup.example.com", want.Name, "-o", "jsonpath={.metadata.uid}")
	ns.Apply(ns.Inject(ns.Manifest(lab.Workload{Image: lab.OperatorImage(t, "puppet")})))

	relay := startAPIRelay(t, ns, ns.Pod("operator"))
	relay.Observe(model.Batch{Metrics: &collect.OperatorMetrics{Controllers: []collect.ControllerMetrics{
		{Name: "managed/workspace.lookup.example.com", ActiveWorkers: 1},
	}}})
	found := make(chan attribute.Object, 1)
	relay.Lookup([]string{want.UID}, func(o attribute.Object) { found <- o })
	lab.Eventually(t, lab.Patience, func() error { return checkMissing(relay.ability(model.AbilityNames), "--verb=list") })
	applyRemedy(t, ns, relay.ability(model.AbilityNames))
	select {
	case got := <-found:
		if got != want {
			t.Errorf("found %+v, want %+v", got, want)
		}
	case <-time.After(lab.Patience):
		t.Fatalf("not found; names are %+v", relay.ability(model.AbilityNames))
	}
	for _, req := range relay.seenRequests() {
		if path := req.Path; !strings.HasPrefix(path, "/api/v1/namespaces/") && !strings.HasPrefix(path, "/apis/lookup.example.com") {
			t.Errorf("%s is outside the kind's group", req)
		}
	}
}

const workspaceCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: workspaces.lookup.example.com}
spec:
  group: lookup.example.com
  scope: Namespaced
  names: {kind: Workspace, plural: workspaces}
  versions: [{name: v1beta1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`
