package install

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/operator-profiler/operator-profiler/internal/inject"
	"github.com/operator-profiler/operator-profiler/internal/kube"
)

func parse[T any](t *testing.T, text string) *T {
	t.Helper()
	value := new(T)
	data, err := yaml.YAMLToJSON([]byte(text))
	if err := errors.Join(err, json.Unmarshal(data, value)); err != nil {
		t.Fatal(err)
	}
	return value
}

func podWith(t *testing.T, ready bool, sidecar, operator string) []*corev1.Pod {
	t.Helper()
	return []*corev1.Pod{parse[corev1.Pod](t, fmt.Sprintf(`
metadata: {name: new}
spec: {initContainers: [{name: %s}, {name: profiler, command: [/profiler, watch]}], containers: [{name: manager}]}
status:
  conditions: [{type: Initialized, status: "True"}, {type: Ready, status: %q}]
  initContainerStatuses: [{name: profiler, %s}]
  containerStatuses: [{name: manager, %s}]`, inject.LauncherName, map[bool]string{true: "True", false: "False"}[ready], sidecar, operator))}
}

func TestCheckRollout(t *testing.T) {
	const (
		complete = "{spec: {replicas: 1}, status: {replicas: 1, updatedReplicas: 1, availableReplicas: 1}}"
		stalled  = "{spec: {replicas: 1}, status: {replicas: 2, updatedReplicas: 1}}"
		refused  = `{spec: {replicas: 1}, status: {conditions: [{type: ReplicaFailure, status: "True", message: exceeded quota}]}}`

		running  = "state: {running: {}}"
		exited   = "state: {terminated: {exitCode: 1}}"
		looping  = "restartCount: 1, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {reason: OOMKilled, exitCode: 137}}"
		misspelt = "restartCount: 1, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {reason: Error, exitCode: 127}}"
		unpulled = "state: {waiting: {reason: ImagePullBackOff}}"
	)
	for _, tt := range []struct {
		name, workload string
		pods           []*corev1.Pod
		failing        bool
		want           string
	}{
		{"healthy", complete, podWith(t, true, running, running), false, "done"},
		{"the workload's status lags behind a crash", complete, podWith(t, false, running, exited), false, "waiting: pod/new is not ready"},
		{"the change breaks the operator", stalled, podWith(t, false, running, looping), false, "failed: container manager of the new pod/new keeps exiting (OOMKilled"},
		{"the operator was broken before", stalled, podWith(t, false, running, looping), true, "done"},
		{"the sidecar is broken too", stalled, podWith(t, false, unpulled, looping), true, "failed: container profiler of the new pod/new cannot pull"},
		{"the launcher cannot start a broken operator", stalled, podWith(t, false, running, misspelt), true, "failed: container manager of the new pod/new keeps exiting (Error, status 127"},
		{"a broken operator is no longer pulled", stalled, podWith(t, false, running, unpulled), true, "failed: container manager of the new pod/new cannot pull"},
		{"the old pod was kept", stalled, nil, true, "done"},
		{"no pod is admitted", refused, nil, true, "failed: the new pod was refused: exceeded quota"},
	} {
		got := "done"
		if err := checkRollout(parse[kube.Workload](t, tt.workload), tt.pods, tt.failing); errors.As(err, new(kube.NotReadyError)) {
			got = "waiting: " + err.Error()
		} else if err != nil {
			got = "failed: " + err.Error()
		}
		if !strings.HasPrefix(got, tt.want) {
			t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
		}
	}
}

func TestAnOperatorBetweenTwoCrashesWasFailing(t *testing.T) {
	c := change{pods: podWith(t, true, "", `lastState: {terminated: {finishedAt: "2026-01-01T12:00:00Z"}}`)}
	crash := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	if soon, later := c.wasFailing(crash.Add(time.Minute)), c.wasFailing(crash.Add(time.Hour)); !soon || later {
		t.Errorf("got %t after a minute and %t after an hour", soon, later)
	}
}

func TestTheRuntimesUserIsTaken(t *testing.T) {
	if got := reportedUser(podWith(t, true, "", "user: {linux: {uid: 1001, gid: 0}}")[0], "manager"); got != "1001:0" {
		t.Errorf("got %q", got)
	}
}
