package collect

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func podAnswering(t *testing.T, code int, body string) Pod {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(code)
		fmt.Fprint(w, body)
	}))
	t.Cleanup(server.Close)
	return Pod{API: Endpoint{URL: server.URL, Client: server.Client()}, Namespace: "ops", Name: "operator-0"}
}

func TestPodStatus(t *testing.T) {
	pod := podAnswering(t, http.StatusOK, `{
		"metadata": {"uid": "u", "deletionTimestamp": "2026-01-02T03:05:00Z"},
		"spec": {"nodeName": "n", "initContainers": [{"name": "profiler", "ports": [{"name": "profiler", "containerPort": 7071}]}],
			"containers": [
				{"name": "kube-rbac-proxy", "args": ["--secure-listen-address=:8443"], "ports": [{"name": "https", "containerPort": 8443}]},
				{"name": "manager", "image": "i", "args": ["--pprof-bind-address", ":8082"], "resources": {"limits": {"cpu": "500m", "memory": "128Mi"}},
					"ports": [{"name": "metrics", "containerPort": 8080, "protocol": "TCP"}, {"containerPort": 53, "protocol": "UDP"}]}]},
		"status": {"containerStatuses": [{"name": "manager", "containerID": "containerd://abc", "restartCount": 2,
			"state": {"running": {"startedAt": "2026-01-02T03:04:05Z"}},
			"lastState": {"terminated": {"exitCode": 137, "reason": "OOMKilled", "startedAt": null, "finishedAt": "2026-01-02T03:04:03Z"}}}]}}`)
	started := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	want := PodStatus{UID: "u", Node: "n", Container: "manager", Image: "i", Restarts: 2, ContainerState: ContainerState{
		ContainerID: "abc", Running: true, Deleting: true, Started: started, MemoryLimit: 128 << 20, CPULimit: 0.5,
		Last: &Termination{ExitCode: 137, Reason: "OOMKilled", Finished: started.Add(-2 * time.Second)},
		Ports: []Port{
			{Name: "https", Number: 8443, Foreign: true}, {Name: "metrics", Number: 8080},
			{Name: "pprof-bind-address", Number: 8082}, {Name: "profiler", Number: 7071, Foreign: true},
		},
	}}
	for _, container := range []string{"manager", ""} {
		got, err := pod.Status(t.Context(), container)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("container %q: %v\n%s", container, err, diff)
		}
	}
	if _, err := pod.Status(t.Context(), "typo"); !errors.Is(err, ErrNoContainer) {
		t.Errorf("a wrong name gives %v", err)
	}
}

func TestOnlyTheAPIServersMessagesAreKept(t *testing.T) {
	for body, want := range map[string]string{
		`{"kind": "Status", "message": "pods is forbidden"}`: "pods is forbidden",
		`{"message": "hunter2"}`:                             "HTTP 403 Forbidden",
		`hunter2`:                                            "HTTP 403 Forbidden",
	} {
		if _, err := podAnswering(t, http.StatusForbidden, body).Status(t.Context(), ""); fmt.Sprint(err) != want {
			t.Errorf("%s gives %v, want %s", body, err, want)
		}
	}
}

func TestPodLog(t *testing.T) {
	const stamp = "2026-01-02T03:04:05.000000001Z "
	for _, c := range []struct {
		body     string
		previous bool
		want     []string
		err      error
	}{
		{body: stamp + "a\r\n" + stamp + "\n" + stamp + "stdout P b\n", want: []string{"a", "", "stdout P b"}},
		{body: stamp + "a\n" + stamp + "unfinis", want: []string{"a"}, err: io.ErrUnexpectedEOF},
		{body: stamp + "last words", previous: true, want: []string{"last words"}},
		{body: "unable to retrieve container logs for containerd://abc", previous: true, err: ErrLogUnavailable},
	} {
		log, err := podAnswering(t, http.StatusOK, c.body).OpenLog(t.Context(), LogQuery{Previous: c.previous})
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		err = log.ReadLines(func(line LogLine) {
			if got = append(got, line.Text); line.Time.Nanosecond() != 1 {
				t.Errorf("%q has time %v", line.Text, line.Time)
			}
		})
		log.Close()
		if !slices.Equal(got, c.want) || !errors.Is(err, c.err) {
			t.Errorf("%q gives %q, %v; want %q, %v", c.body, got, err, c.want, c.err)
		}
	}
}
