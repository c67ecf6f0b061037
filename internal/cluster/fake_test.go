package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// statusLag is how late the fake kubelet, like the real one, hears of a start or an end.
const statusLag = 1100 * time.Millisecond

// A fakeAPI is an API server and a kubelet in memory, so that tests can use
// synctest's clock. It copies what the real ones were seen to do; test/e2e has those.
type fakeAPI struct {
	mu       sync.Mutex
	changed  chan struct{}
	runs     []*fakeRun
	requests []fakeRequest
	events   []map[string]any
	// objects holds the names of the Workspaces; the UID of each is "uid-" and its name.
	objects []string
	// forbidden holds ends of paths that get a 403.
	forbidden []string
	down      bool
	// epoch ends the open streams when it changes. Those of an epoch before deafUntil hang instead.
	epoch, deafUntil int
}

type fakeRequest struct {
	time time.Time
	*http.Request
}

// A fakeRun is one run of the container.
type fakeRun struct {
	started, ended time.Time
	lines          []fakeLine
	// rotated counts the lines that a new request no longer sees.
	rotated int
	// removed is set once kubelet's garbage collector has taken the container, and its log.
	removed bool
}

type fakeLine struct {
	stamp time.Time
	text  string
}

func (f *fakeAPI) do(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	if f.changed != nil {
		close(f.changed)
	}
	f.changed = make(chan struct{})
}

func (f *fakeAPI) last() *fakeRun { return f.runs[len(f.runs)-1] }

func (f *fakeAPI) start()  { f.do(func() { f.runs = append(f.runs, &fakeRun{started: time.Now()}) }) }
func (f *fakeAPI) exit()   { f.do(func() { f.last().ended = time.Now() }) }
func (f *fakeAPI) rotate() { f.do(func() { f.last().rotated = len(f.last().lines) }) }
func (f *fakeAPI) cut()    { f.do(func() { f.epoch++ }) }

func (f *fakeAPI) deafen() { f.do(func() { f.epoch++; f.deafUntil = f.epoch }) }

func (f *fakeAPI) setDown(down bool)      { f.do(func() { f.down, f.epoch = down, f.epoch+1 }) }
func (f *fakeAPI) forbid(paths ...string) { f.do(func() { f.forbidden = paths }) }

func (f *fakeAPI) logAt(stamp time.Time, text string) {
	f.do(func() { f.last().lines = append(f.last().lines, fakeLine{stamp, text}) })
}

// requestsSince returns those whose URL holds the text.
func (f *fakeAPI) requestsSince(since time.Time, text string) (requests []fakeRequest) {
	f.do(func() {
		for _, r := range f.requests {
			if !r.time.Before(since) && strings.Contains(r.URL.String(), text) {
				requests = append(requests, r)
			}
		}
	})
	return requests
}

// reported returns the runs that kubelet knows of: the one to follow, and the one before.
func (f *fakeAPI) reported() (current, previous *fakeRun, running bool, restarts int) {
	for i, run := range f.runs {
		if time.Since(run.started) >= statusLag {
			current, previous, restarts = run, current, i
		}
	}
	if current == nil {
		return nil, nil, false, 0
	}
	running = current.ended.IsZero() || time.Since(current.ended) < statusLag
	if !running {
		previous = current
	} else if previous != nil && previous.removed {
		previous = nil
	}
	return current, previous, running, restarts
}

func (f *fakeAPI) RoundTrip(req *http.Request) (*http.Response, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	if f.down {
		return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
	}
	f.requests = append(f.requests, fakeRequest{time.Now(), req})
	path := req.URL.Path
	switch {
	case slices.ContainsFunc(f.forbidden, func(end string) bool { return strings.HasSuffix(path, end) }):
		return refuse(http.StatusForbidden, "forbidden"), nil
	case path == "/api/v1/namespaces/ops/pods/operator-0":
		return answer(http.StatusOK, f.pod()), nil
	case path == "/api/v1/namespaces/ops/pods/operator-0/log":
		return f.log(req), nil
	case path == "/api/v1/namespaces/ops/events":
		var event map[string]any
		if err := json.NewDecoder(req.Body).Decode(&event); err != nil {
			return refuse(http.StatusBadRequest, err.Error()), nil
		}
		if !req.URL.Query().Has("dryRun") {
			f.events = append(f.events, event)
		}
		return answer(http.StatusCreated, event), nil
	case path == "/apis/tf.upbound.io":
		return answer(http.StatusOK, object{"versions": []object{{"version": "v2"}, {"version": "v1beta1"}}}), nil
	case path == "/apis/tf.upbound.io/v2":
		return answer(http.StatusOK, object{"resources": []object{{"name": "configs", "kind": "Config"}}}), nil
	case path == "/apis/tf.upbound.io/v1beta1":
		return answer(http.StatusOK, object{"resources": []object{
			{"name": "workspaces/status", "kind": "Workspace"}, {"name": "workspaces", "kind": "Workspace", "namespaced": true},
		}}), nil
	case path == "/apis/tf.upbound.io/v1beta1/workspaces", path == "/apis/tf.upbound.io/v1beta1/namespaces/ops/workspaces":
		return answer(http.StatusOK, f.page(req)), nil
	}
	return refuse(http.StatusNotFound, "not found"), nil
}

type object = map[string]any

func answer(code int, body any) *http.Response {
	w := httptest.NewRecorder()
	w.WriteHeader(code)
	if err := json.NewEncoder(w).Encode(body); err != nil {
		panic(err)
	}
	return w.Result()
}

func refuse(code int, message string) *http.Response {
	return answer(code, object{"kind": "Status", "message": message})
}

func (f *fakeAPI) pod() object {
	current, previous, running, restarts := f.reported()
	status := object{"name": "manager", "restartCount": restarts}
	if current != nil {
		status["containerID"] = fmt.Sprint("containerd://run", restarts)
	}
	if running {
		status["state"] = object{"running": object{"startedAt": current.started.Truncate(time.Second)}}
	}
	if previous != nil {
		status["lastState"] = object{"terminated": object{"exitCode": 137, "reason": "OOMKilled", "finishedAt": previous.ended}}
	}
	return object{
		"metadata": object{"uid": "pod-uid"},
		"spec":     object{"containers": []object{{"name": "manager", "image": "registry.example.com/operator:1"}}},
		"status":   object{"containerStatuses": []object{status}},
	}
}

func (f *fakeAPI) page(req *http.Request) object {
	from, _ := strconv.Atoi(req.URL.Query().Get("continue"))
	limit, _ := strconv.Atoi(req.URL.Query().Get("limit"))
	to, next := min(from+limit, len(f.objects)), ""
	if to < len(f.objects) {
		next = strconv.Itoa(to)
	}
	var items []object
	for _, name := range f.objects[from:to] {
		items = append(items, object{"metadata": object{"namespace": "ops", "name": name, "uid": "uid-" + name}})
	}
	return object{"kind": "PartialObjectMetadataList", "items": items, "metadata": object{"continue": next}}
}

func (f *fakeAPI) log(req *http.Request) *http.Response {
	query := req.URL.Query()
	run, previous, _, _ := f.reported()
	if query.Has("previous") {
		if run = previous; run == nil {
			return refuse(http.StatusBadRequest, `previous terminated container "manager" in pod "operator-0" not found`)
		}
	}
	if run == nil {
		return refuse(http.StatusBadRequest, `container "manager" in pod "operator-0" is waiting to start: PodInitializing`)
	}
	if run.removed {
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("unable to retrieve container logs for containerd://run"))}
	}
	since, _ := time.Parse(time.RFC3339, query.Get("sinceTime"))
	r, w := io.Pipe()
	next, epoch := run.rotated, f.epoch
	go func() { w.CloseWithError(f.stream(req.Context(), w, run, next, since, epoch)) }()
	return &http.Response{StatusCode: http.StatusOK, Body: r}
}

func (f *fakeAPI) stream(ctx context.Context, w io.Writer, run *fakeRun, next int, since time.Time, epoch int) error {
	for {
		f.mu.Lock()
		lines, ended, cut, changed := run.lines[next:], !run.ended.IsZero(), f.epoch != epoch, f.changed
		deaf := epoch < f.deafUntil
		f.mu.Unlock()
		if deaf {
			<-ctx.Done()
			return ctx.Err()
		}
		if cut {
			fmt.Fprint(w, time.Now().Format(time.RFC3339Nano), " half a li")
			return io.ErrUnexpectedEOF
		}
		for _, line := range lines {
			if !line.stamp.Before(since) {
				fmt.Fprintln(w, line.stamp.Format(time.RFC3339Nano), line.text)
			}
		}
		if next += len(lines); ended {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
