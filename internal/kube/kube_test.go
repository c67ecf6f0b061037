package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func parsePod(t *testing.T, text string) *corev1.Pod {
	t.Helper()
	pod := new(corev1.Pod)
	if err := yaml.UnmarshalStrict([]byte(text), pod); err != nil {
		t.Fatal(err)
	}
	return pod
}

func TestOwnerOf(t *testing.T) {
	for owner, want := range map[string]string{
		"apiVersion: apps/v1, kind: ReplicaSet, name: my-op-5d8f":           "deployment/my-op",
		"apiVersion: apps/v1, kind: ReplicaSet, name: bare":                 "pod/p",
		"apiVersion: apps/v1, kind: StatefulSet, name: my-op-5d8f":          "statefulset/my-op-5d8f",
		"apiVersion: apps.kruise.io/v1beta1, kind: StatefulSet, name: some": "pod/p",
	} {
		pod := parsePod(t, "metadata: {name: p, labels: {pod-template-hash: 5d8f}, ownerReferences: [{controller: true, "+owner+"}]}")
		if got := OwnerOf(pod).String(); got != want {
			t.Errorf("%s gives %s, want %s", owner, got, want)
		}
	}
}

func TestLeaseIdentities(t *testing.T) {
	pod := parsePod(t, "metadata: {name: op-1}")
	for identity, want := range map[string]bool{"op-1": true, "op-1_0c5e": true, "op-1-external-cert-manager-controller": true, "op-10_0c5e": false, "": false} {
		if isIdentityOf(identity, pod) != want {
			t.Errorf("%q: want %t", identity, want)
		}
	}
}

func TestTheProfilerThatRunsIsFound(t *testing.T) {
	p := ProfilerIn(parsePod(t, `
spec:
  containers: [{name: profiler, command: [/someone-elses]}, {name: manager}]
  ephemeralContainers:
  - {name: ended, command: [/profiler], args: [watch]}
  - {name: scripted, command: [/profiler, watch, --container, manager], env: [{name: PROFILER_LISTEN, value: "127.0.0.1:7072"}]}
  - {name: unpulled, command: [/profiler], args: [watch]}
  - {name: identifier, command: [/profiler], args: [identify]}
status:
  ephemeralContainerStatuses: [{name: ended, state: {terminated: {}}}, {name: scripted, state: {running: {}}}, {name: identifier, state: {running: {}}}]`))
	if p.Container.Name != "scripted" || p.Operator() != "manager" || p.port() != "7072" || !p.Attached {
		t.Errorf("found %s, which watches %s on port %s", p.Container.Name, p.Operator(), p.port())
	}
}

func TestRolledOut(t *testing.T) {
	for _, tt := range []struct {
		kind, object string
		want         bool
	}{
		{"Deployment", "{spec: {replicas: 1}, status: {replicas: 1, updatedReplicas: 1, availableReplicas: 1}}", true},
		{"Deployment", "{spec: {replicas: 1}, status: {replicas: 2, updatedReplicas: 1, availableReplicas: 1}}", false},
		{"Deployment", "{metadata: {generation: 1}, spec: {replicas: 1}, status: {replicas: 1, updatedReplicas: 1, availableReplicas: 1}}", false},
		{"StatefulSet", "{spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}, status: {replicas: 3, updatedReplicas: 1, availableReplicas: 3}}", true},
		{"DaemonSet", "status: {desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 1}", false},
	} {
		w := &Workload{Ref: Ref{Kind: tt.kind}}
		data, err := yaml.YAMLToJSON([]byte(tt.object))
		if err := errors.Join(err, json.Unmarshal(data, w)); err != nil || w.RolledOut() != tt.want {
			t.Errorf("%s %s: want %t (%v)", tt.kind, tt.object, tt.want, err)
		}
	}
}

func TestAwait(t *testing.T) {
	waiting, outage := NotReadyError{"starting"}, &url.Error{Op: "Get", Err: errors.New("refused")}
	for _, tt := range []struct {
		answers []error
		want    string
	}{
		{[]error{waiting, outage, waiting, nil}, "<nil>"},
		{[]error{outage, nil}, "refused"},
		{[]error{waiting, errors.New("forbidden"), nil}, "forbidden"},
		{[]error{waiting}, "gave up after 60 s: starting"},
	} {
		synctest.Test(t, func(t *testing.T) {
			calls, shown := 0, 0
			err := Await(t.Context(), time.Minute, func(string) { shown++ }, func(context.Context) error {
				calls++
				return tt.answers[min(calls, len(tt.answers))-1]
			})
			if !strings.Contains(fmt.Sprint(err), tt.want) || shown > 1 {
				t.Errorf("%v gives %v, and %d lines of progress", tt.answers, err, shown)
			}
		})
	}
}
