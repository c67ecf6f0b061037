package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/survive"
)

const (
	maxPendingEvents = 16
	maxMessageBytes  = 1024
)

// An event is what goes into a Kubernetes Event about the pod.
type event struct {
	// id ends its name, so that sending it twice creates it once.
	id              uint64
	time            time.Time
	warning         bool
	reason, message string
}

// events sends Events in two lanes, so that findings never use up the rate that a termination needs.
type events struct {
	*session
	pod              *podReader
	urgent, findings *lane
}

func newEvents(s *session, pod *podReader) *events {
	return &events{session: s, pod: pod, urgent: newLane(30*time.Second, 10), findings: newLane(2*time.Minute, 10)}
}

func (e *events) observe(b model.Batch) {
	for _, incident := range b.Incidents {
		if incident.Settled {
			e.add(e.urgent, incident.Time, incident.Reason != model.ReasonPodTerminated, incident.Reason, incident.Summary)
		}
	}
	for _, signal := range b.Signals {
		if signal.Urgent {
			e.add(e.urgent, signal.Time, true, string(signal.Type), signal.Summary)
		}
	}
	for _, finding := range b.Findings {
		if finding.New {
			e.add(e.findings, time.Now(), finding.Severity != model.SeverityInfo, finding.Code, finding.Summary+" How to fix: "+finding.Remedy)
		}
	}
}

func (e *events) add(to *lane, at time.Time, warning bool, code, message string) {
	message = strings.ToValidUTF8(message[:min(len(message), maxMessageBytes)], "")
	if !to.add(event{rand.Uint64(), at, warning, eventReason(code), message}) {
		e.Emit(model.Dropped("event_queue_full", 1))
	}
}

// eventReason spells "oom-killed" as Kubernetes would, and marks it as ours: "ProfilerOOMKilled".
func eventReason(code string) string {
	words := strings.Split(code, "-")
	for i, word := range words {
		capitals := min(1, len(word))
		if word == "oom" || word == "cpu" || word == "api" {
			capitals = len(word)
		}
		words[i] = strings.ToUpper(word[:capitals]) + word[capitals:]
	}
	return "Profiler" + strings.Join(words, "")
}

func (e *events) run(ctx context.Context) {
	// A dry run shows whether the permission is there, before a termination needs it.
	e.insist(ctx, e.newRetry(), event{time: time.Now(), reason: "ProfilerCheck"}, "?dryRun=All")
	var lanes sync.WaitGroup
	for _, l := range []*lane{e.urgent, e.findings} {
		lanes.Go(func() { survive.Run(ctx, e.Emit, func(ctx context.Context) { e.serve(ctx, l) }) })
	}
	lanes.Wait()
}

func (e *events) serve(ctx context.Context, l *lane) {
	retry := e.newRetry()
	for l.wait(ctx) {
		if next, ok := l.first(); ok && e.insist(ctx, retry, next, "") {
			l.remove(next)
		}
	}
}

// insist sends an event until the API server has taken it or called it invalid. It returns false if ctx ends first.
func (e *events) insist(ctx context.Context, retry *retry, ev event, query string) bool {
	for retry.reset(); ; {
		err := e.send(ctx, ev, query)
		switch code := statusCode(err); {
		case err == nil:
			e.working(model.AbilityEvents, "incidents and findings become Events of the pod")
			return true
		case ctx.Err() != nil:
			return false
		case code == http.StatusBadRequest, code == http.StatusUnprocessableEntity:
			e.Emit(model.Missing(model.AbilityEvents, "the API server refuses an Event: "+err.Error(), "exempt Events from operator-profiler in the admission policy that refuses them"))
			e.Emit(model.Dropped("event_refused", 1))
			return true
		case isDenial(err) || !retry.patient():
			e.failed(model.AbilityEvents, retry, err, e.Account.Grant("events", "--verb=create --resource=events"))
		}
		if !retry.after(ctx, err) {
			return false
		}
	}
}

func (e *events) flush(ctx context.Context) {
	for _, l := range []*lane{e.urgent, e.findings} {
		for next, ok := l.first(); ok; next, ok = l.first() {
			if e.send(ctx, next, "") != nil {
				return
			}
			l.remove(next)
		}
	}
}

func (e *events) send(ctx context.Context, ev event, query string) error {
	pod, err := e.connect()
	if err != nil {
		return err
	}
	body, err := json.Marshal(e.object(ev))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	target := pod.API.URL + "/api/v1/namespaces/" + url.PathEscape(e.Namespace) + "/events" + query
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, target, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	answer, err := pod.API.Do(req)
	if statusCode(err) == http.StatusConflict {
		return nil
	}
	if err != nil {
		return err
	}
	defer answer.Close()
	_, err = io.Copy(io.Discard, answer)
	return err
}

// object returns a v1 Event.
func (e *events) object(ev event) map[string]any {
	kind, stamp := "Normal", ev.time.UTC().Format(time.RFC3339)
	if ev.warning {
		kind = "Warning"
	}
	// A name has at most 253 characters, and so can the pod's.
	prefix := strings.TrimRight(e.Pod[:min(len(e.Pod), 200)], ".-")
	return map[string]any{
		"apiVersion": "v1", "kind": "Event",
		"metadata":       map[string]string{"name": fmt.Sprintf("%s.%016x", prefix, ev.id)},
		"involvedObject": map[string]string{"apiVersion": "v1", "kind": "Pod", "namespace": e.Namespace, "name": e.Pod, "uid": e.pod.uid()},
		"source":         map[string]string{"component": "operator-profiler"},
		"type":           kind, "reason": ev.reason, "message": ev.message,
		"firstTimestamp": stamp, "lastTimestamp": stamp, "count": 1,
	}
}

// A lane is a bounded queue of events that leave at a bounded rate. An event stays in it until it has been sent.
type lane struct {
	limiter *rate.Limiter
	added   chan struct{}

	mu      sync.Mutex
	pending []event
}

func newLane(every time.Duration, burst int) *lane {
	return &lane{limiter: rate.NewLimiter(rate.Every(every), burst), added: make(chan struct{}, 1)}
}

// add returns false if it had to drop the oldest event.
func (l *lane) add(ev event) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	room := len(l.pending) < maxPendingEvents
	if !room {
		l.pending = slices.Delete(l.pending, 0, 1)
	}
	l.pending = append(l.pending, ev)
	notify(l.added)
	return room
}

// wait returns once an event is due, or false when ctx has ended.
func (l *lane) wait(ctx context.Context) bool {
	for _, ok := l.first(); !ok; _, ok = l.first() {
		select {
		case <-l.added:
		case <-ctx.Done():
			return false
		}
	}
	return l.limiter.Wait(ctx) == nil
}

func (l *lane) first() (event, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.pending) == 0 {
		return event{}, false
	}
	return l.pending[0], true
}

func (l *lane) remove(ev event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pending = slices.DeleteFunc(l.pending, func(other event) bool { return other.id == ev.id })
}
