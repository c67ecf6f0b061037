package cluster

import (
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/serviceaccount"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

var allRights = []string{"/operator-0", "/log", "/events", "/workspaces"}

func TestAtRestAtMostOneRequestAMinute(t *testing.T) {
	for _, forbidden := range [][]string{nil, {"/operator-0"}, {"/log"}, allRights} {
		t.Run(fmt.Sprint("forbidden", forbidden), func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				r.api.forbid(forbidden...)
				r.api.start()
				r.run()
				r.Refresh()
				r.Observe(workspaceMetrics)
				for range 60 {
					r.Lookup([]string{"uid-of-nothing"}, func(attribute.Object) {})
					pass(time.Minute)
				}
				requests := r.api.requestsSince(time.Now().Add(-time.Hour+15*time.Second), "")
				if len(requests) < 30 {
					t.Errorf("only %d requests in an hour: changes would go unnoticed", len(requests))
				}
				for i, req := range requests[1:] {
					if gap := req.time.Sub(requests[i].time); gap < time.Minute || req.URL.Query().Has("watch") {
						t.Fatalf("%s came %v after %s", req.URL, gap, requests[i].URL)
					}
				}
			})
		})
	}
}

func TestMissingRightsAreNamedAndNoticedOnceGranted(t *testing.T) {
	withRig(t, func(_ *testing.T, r *rig) {
		r.api.forbid(allRights...)
		r.api.start()
		r.run()
		pass(time.Hour)
		rules := map[string][2]string{
			model.AbilityLogs:      {"logs", "--verb=get --resource=pods/log"},
			model.AbilityPodStatus: {"pods", "--verb=get --resource=pods"},
			model.AbilityEvents:    {"events", "--verb=create --resource=events"},
		}
		for check, rule := range rules {
			r.wantAbility(check, false, fmt.Sprintf("kubectl -n ops create role manager-profiler-%[1]s %[2]s && "+
				"kubectl -n ops create rolebinding manager-profiler-%[1]s --role=manager-profiler-%[1]s --serviceaccount=ops:manager", rule[0], rule[1]))
		}
		r.api.forbid()
		pass(turnInterval + time.Second)
		for check := range rules {
			r.wantAbility(check, true, "")
		}
	})
}

func TestNoTokenIsNamed(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		if err := os.Remove(r.account.TokenFile()); err != nil {
			t.Fatal(err)
		}
		r.runWith(collect.Endpoint{})
		pass(time.Second)
		for _, check := range []string{model.AbilityLogs, model.AbilityPodStatus, model.AbilityEvents, model.AbilityNames} {
			r.wantAbility(check, false, serviceaccount.MountRemedy)
		}
	})
}

func TestAnExitIsKnownWithinSeconds(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.api.forbid("/log") // so that only Refresh tells
		r.api.start()
		r.run()
		r.Refresh()
		pass(time.Hour)
		latest := func() PodStatus { return r.seen().statuses[len(r.seen().statuses)-1] }
		want := model.Pod{Namespace: "ops", Name: "operator-0", UID: "pod-uid", Container: "manager", Image: "registry.example.com/operator:1"}
		if got := latest(); got.Pod != want || !got.Running || got.ContainerID != "run0" || len(r.seen().statuses) != 2 {
			t.Fatalf("statuses are %+v, want one before the start and one after", r.seen().statuses)
		}
		r.api.exit()
		r.Refresh()
		pass(2 * time.Second)
		if got := latest(); got.Running || got.Last == nil || got.Last.ExitCode != 137 || got.Last.Reason != "OOMKilled" {
			t.Errorf("2 s after the exit, status is %+v", got)
		}
		pass(5 * time.Minute)
		r.api.start()
		r.Refresh()
		pass(2 * time.Second)
		if got := latest(); !got.Running || got.Restarts != 1 {
			t.Errorf("2 s after the restart, status is %+v", got)
		}
	})
}

// This one uses client-go's real transport, and so the real clock.
func TestTokenRotation(t *testing.T) {
	r := newRig(t)
	accepted := make(chan string, 100)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		token, _ := r.account.Token()
		switch {
		case req.Header.Get("Authorization") != "Bearer "+token:
			w.WriteHeader(http.StatusUnauthorized)
		case req.URL.Query().Has("follow"):
			accepted <- token
		}
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	if err := os.WriteFile(r.account.CAFile(), ca, 0o600); err != nil {
		t.Fatal(err)
	}
	host, port, _ := net.SplitHostPort(server.Listener.Addr().String())
	t.Setenv("KUBERNETES_SERVICE_HOST", host)
	t.Setenv("KUBERNETES_SERVICE_PORT", port)
	r.runWith(collect.Endpoint{})

	// client-go would read the file again by itself only after 50 s.
	deadline := time.After(40 * time.Second)
	for token := ""; !strings.HasSuffix(token, ".second"); {
		select {
		case token = <-accepted:
			r.writeToken("second")
		case <-deadline:
			t.Fatalf("the new token was not used: %+v", r.seen().checks)
		}
	}
}

func (r *rig) eventReasons() (reasons []string) {
	r.api.do(func() {
		for _, event := range r.api.events {
			reasons = append(reasons, fmt.Sprint(event["type"], " ", event["reason"]))
		}
	})
	slices.Sort(reasons)
	return reasons
}

func TestWhatBecomesAnEvent(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.run()
		pass(time.Second)
		r.Observe(model.Batch{
			Incidents: []model.Incident{
				{Reason: model.ReasonExited},
				{Reason: model.ReasonOOMKilled, Settled: true, Summary: strings.Repeat("€", 1000)},
				{Reason: model.ReasonPodTerminated, Settled: true},
			},
			Signals:  []model.Signal{{Type: model.SignalThrottled}, {Type: model.SignalRuleFired, Urgent: true}},
			Findings: []model.Finding{{Code: "zombies"}, {Code: "hot-loop", Severity: model.SeverityWarning, New: true}},
		})
		pass(0)
		want := []string{"Normal ProfilerPodTerminated", "Warning ProfilerHotLoop", "Warning ProfilerOOMKilled", "Warning ProfilerRuleFired"}
		if got := r.eventReasons(); !slices.Equal(got, want) {
			t.Fatalf("events are %q, want %q", got, want)
		}
		for _, event := range r.api.events {
			if event["reason"] == "ProfilerOOMKilled" && event["message"] != strings.Repeat("€", maxMessageBytes/3) {
				t.Errorf("a long message became %q", event["message"])
			}
			if uid := event["involvedObject"].(object)["uid"]; uid != "pod-uid" {
				t.Errorf("the event is about UID %q", uid)
			}
		}
	})
}

func TestEventsAreBoundedAndADeathIsNotKeptWaiting(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.run()
		for range 600 {
			r.Observe(model.Batch{Findings: []model.Finding{{Code: "hot-loop", New: true}}})
			pass(time.Second)
		}
		r.Observe(model.Batch{Incidents: []model.Incident{{Reason: model.ReasonExited, Settled: true}}})
		pass(0)
		if got := r.eventReasons(); len(got) > 16 || got[0] != "Warning ProfilerExited" {
			t.Errorf("events are %q, want the exit and at most 15 findings", got)
		}
		r.stop()
		r.Flush(t.Context())
		if sent, dropped := len(r.eventReasons()), r.seen().drops["event_queue_full"]; int64(sent)+dropped != 601 {
			t.Errorf("%d events sent and %d dropped, of 601", sent, dropped)
		}
	})
}

func TestAnEventOutlastsAnOutage(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.run()
		pass(time.Second)
		r.api.setDown(true)
		r.Observe(model.Batch{Incidents: []model.Incident{{Reason: model.ReasonLeaderLost, Settled: true}}})
		pass(10 * time.Minute)
		if a := r.seen().checks[model.AbilityEvents]; a.Working || a.Why != "the API server does not answer: connection refused" {
			t.Errorf("during the outage, the check is %+v", a)
		}
		r.api.setDown(false)
		pass(10 * time.Second)
		if got := r.eventReasons(); !slices.Equal(got, []string{"Warning ProfilerLeaderLost"}) {
			t.Errorf("events are %q", got)
		}
	})
}
