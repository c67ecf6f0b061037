package server

import (
	"bytes"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/store"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

var epoch = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func at(second int) time.Time { return epoch.Add(time.Duration(second) * time.Second) }

// recorded returns a writer that holds the batches.
func recorded(t *testing.T, batches ...model.Batch) *store.Writer {
	t.Helper()
	w, err := store.NewWriter(store.Options{Dir: t.TempDir()})
	for _, b := range batches {
		w.Observe(b)
	}
	if err = errors.Join(err, w.Flush(t.Context())); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = w.Close() })
	return w
}

func serving(t *testing.T, batches ...model.Batch) http.Handler {
	t.Helper()
	return New(Options{Recording: recorded(t, batches...).Recording()})
}

// ask sends a request such as "GET /healthz". Headers come as name and value.
func ask(h http.Handler, request, body string, headers ...string) *httptest.ResponseRecorder {
	method, target, _ := strings.Cut(request, " ")
	req := httptest.NewRequest(method, target, strings.NewReader(body))
	req.Host = "127.0.0.1:7070"
	for i := 0; i < len(headers); i += 2 {
		if req.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			req.Host = headers[i+1]
		}
	}
	w := httptest.NewRecorder()
	h.ServeHTTP(w, req)
	return w
}

func get[T any](t *testing.T, h http.Handler, route string) (value T) {
	t.Helper()
	w := ask(h, "GET /api/v1/"+route, "")
	if err := json.Unmarshal(w.Body.Bytes(), &value); err != nil || w.Code != http.StatusOK {
		t.Fatalf("%s: status %d, %v: %s", route, w.Code, err, w.Body)
	}
	return value
}

func pages[T any](t *testing.T, h http.Handler, route string) (items []T) {
	t.Helper()
	for cursor := ""; ; {
		page := get[model.Page[T]](t, h, route+"&cursor="+cursor)
		if items, cursor = append(items, page.Items...), page.Next; cursor == "" {
			return items
		}
	}
}

func wantAnswer(t *testing.T, request string, w *httptest.ResponseRecorder, status int, words string) {
	t.Helper()
	if w.Code != status || !strings.Contains(w.Body.String(), words) {
		t.Errorf("%s: got %d %.200s, want %d with %q", request, w.Code, w.Body, status, words)
	}
}

func run(id, name string, second int) attribute.Reconcile {
	return attribute.Reconcile{
		ID: id, Object: attribute.Object{Kind: "Cache", Namespace: "shop", Name: name}, Start: at(second), End: at(second + 1),
		Result: attribute.ResultSuccess, CPUSeconds: float64(second), Tasks: []attribute.Task{{Name: name}},
	}
}

func TestEmptyListsAreEmptyArrays(t *testing.T) {
	h := serving(t)
	for _, route := range []string{"usage", "operator-metrics", "processes", "reconciles", "objects", "kinds", "tasks", "signals", "findings", "incidents", "captures"} {
		wantAnswer(t, route, ask(h, "GET /api/v1/"+route, ""), http.StatusOK, `{"items":[],"next":""}`)
	}
	wantAnswer(t, "status", ask(h, "GET /api/v1/status", ""), http.StatusOK, `"abilities":[],"rules":[]`)
}

func TestBadRequestsNameTheirFault(t *testing.T) {
	h := serving(t)
	for request, want := range map[string]struct {
		status int
		words  string
	}{
		"GET /api/v1/reconciles?limit=1001":                                   {400, "limit must be a whole number from 1 to 1000"},
		"GET /api/v1/reconciles?limit=-1":                                     {400, "limit"},
		"GET /api/v1/findings?limit=many":                                     {400, "limit"},
		"GET /api/v1/usage?points=0":                                          {400, "points"},
		"GET /api/v1/usage?from=yesterday":                                    {400, "from must be an RFC 3339 time"},
		"GET /api/v1/tasks?from=2026-01-02T00:00:00Z&to=2026-01-01T00:00:00Z": {400, "to must be no earlier than from"},
		"GET /api/v1/processes?at=1":                                          {400, "at must be"},
		"GET /api/v1/processes?cursor=1.-1":                                   {400, "cursor"},
		"GET /api/v1/usage?cursor=x":                                          {400, "cursor"},
		"GET /api/v1/captures?cursor=x":                                       {400, "cursor"},
		"GET /api/v1/objects?sort=colour":                                     {400, "cpu_seconds"},
		"GET /api/v1/objects?sort=colour&format=csv":                          {400, "cpu_seconds"},
		"GET /api/v1/objects?order=up":                                        {400, "desc or asc"},
		"GET /api/v1/objects?format=xml":                                      {400, "json or csv"},
		"GET /api/v1/objects?name=%zz":                                        {400, "malformed"},
		"GET /api/v1/recording?anonymize=please":                              {400, "true or false"},
		"GET /api/v1/reconciles/x":                                            {404, "not found"},
		"GET /api/v1/incidents/x":                                             {404, "not found"},
		"GET /api/v1/captures/x/pprof":                                        {404, "not found"},
		"GET /api/v1/nothing":                                                 {404, "no route"},
		"GET /pprof/x/source":                                                 {404, "no route"},
		"GET /debug/pprof/":                                                   {404, "no route"},
		"DELETE /api/v1/captures":                                             {405, "DELETE"},
		"POST /api/v1/status":                                                 {405, "POST"},
	} {
		w := ask(h, request, "")
		wantAnswer(t, request, w, want.status, want.words)
		if !strings.HasPrefix(w.Body.String(), `{"error":`) || w.Header().Get("Content-Disposition") != "" {
			t.Errorf("%s: got %s, want a JSON error", request, w.Body)
		}
	}
}

func TestUsageAddsUpAcrossPages(t *testing.T) {
	var batches []model.Batch
	for s := range 1500 {
		batches = append(batches, model.Batch{Usage: &model.Usage{Usage: attribute.Usage{
			Time: at(s), Seconds: 1, CPUSeconds: attribute.Accounts[float64]{Operator: 0.25},
		}}})
	}
	h := serving(t, batches...)
	recordedFrom := get[model.Status](t, h, "status").Recorded.From.Format(time.RFC3339Nano)
	for query, want := range map[string]float64{
		"": 375, "limit=100": 375, "points=7&limit=3": 375, "points=1": 375, "from=" + recordedFrom: 375,
		"from=2026-03-01T13:00:00+01:00&to=2026-03-01T12:01:40Z": 25,
	} {
		sum, last := 0.0, at(1500)
		for _, u := range pages[model.Usage](t, h, "usage?"+query) {
			if sum += u.CPUSeconds.Total(); !u.Time.Before(last) {
				t.Fatalf("%s: %v follows %v, want newest first", query, u.Time, last)
			}
			last = u.Time
		}
		if sum != want {
			t.Errorf("%s: the sum is %v, want %v", query, sum, want)
		}
	}
	if got := pages[model.Usage](t, h, "usage?points=7&limit=2"); len(got) > 7 {
		t.Errorf("the pages have %d points, want at most 7", len(got))
	}
}

func TestRecordsByFilterAndID(t *testing.T) {
	h := serving(t, model.Batch{Reconciles: []attribute.Reconcile{run("a/b c", "web", 1), run("2", "db", 2)}})
	if got := pages[attribute.Reconcile](t, h, "reconciles?kind=cache&namespace=shop&name=web&limit=1"); len(got) != 1 || got[0].ID != "a/b c" {
		t.Errorf("got %+v, want the one of web", got)
	}
	if got := get[attribute.Reconcile](t, h, "reconciles/"+url.PathEscape("a/b c")); len(got.Tasks) != 1 {
		t.Errorf("got %+v, want its task", got)
	}
	if got := pages[model.ObjectTotal](t, h, "objects?sort=cpu_seconds&order=asc&limit=1"); len(got) != 2 || got[0].Name != "web" {
		t.Errorf("got %+v, want the cheaper one first", got)
	}
}

func TestProcessesNowAndThen(t *testing.T) {
	table := func(second int, pids ...int) model.Batch {
		b := model.Batch{Processes: &model.ProcessTable{Time: at(second)}}
		for _, pid := range pids {
			b.Processes.Processes = append(b.Processes.Processes, attribute.Process{PID: pid})
		}
		return b
	}
	h := serving(t, table(0, 1, 9, 5), table(10, 1, 2))
	for query, want := range map[string][]int{"": {1, 2}, "at=2026-03-01T12:00:05Z&limit=2": {1, 5, 9}} {
		var got []int
		for _, p := range pages[attribute.Process](t, h, "processes?"+query) {
			got = append(got, p.PID)
		}
		if !cmp.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", query, got, want)
		}
	}
}

func TestCSVHasEveryRowAndNoFormula(t *testing.T) {
	cells := map[string]string{"=1+1": "'=1+1", "+x": "'+x", "-x": "'-x", "@x": "'@x", "\tx": "'\tx", "\u00a0=x": "'\u00a0=x", `a,"b"`: `a,"b"`, "a=b": "a=b"}
	var b model.Batch
	for name := range cells {
		b.Reconciles = append(b.Reconciles, run(name, name, 1))
	}
	const many = 6000 // which the store sorts on disk
	for i := range many {
		b.Reconciles = append(b.Reconciles, attribute.Reconcile{ID: fmt.Sprint(i), Object: attribute.Object{Name: fmt.Sprint(i)}, Start: epoch})
	}
	h := serving(t, b)
	for route, want := range map[string]struct{ column, rows int }{"objects": {3, many + len(cells)}, "tasks": {2, len(cells)}} {
		rows, err := csv.NewReader(ask(h, "GET /api/v1/"+route+"?format=csv", "").Body).ReadAll()
		if err != nil || len(rows) != want.rows+1 || rows[0][want.column] != "name" {
			t.Fatalf("%s: got %d rows, want a header and %d: %v", route, len(rows), want.rows, err)
		}
		names := map[string]bool{}
		for _, row := range rows {
			names[row[want.column]] = true
		}
		for name, cell := range cells {
			if !names[cell] {
				t.Errorf("%s: %q is not there as %q", route, name, cell)
			}
		}
	}
}

func TestCaptureOnRequest(t *testing.T) {
	w := recorded(t)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go w.Run(ctx)
	h := New(Options{Recording: w.Recording(), Capture: func(_ context.Context, profile string) (model.Capture, error) {
		c := model.Capture{ID: profile, Profile: profile, State: model.CaptureRunning, Time: epoch}
		if profile == model.ProfileHeap {
			return c, errors.New("no pprof")
		}
		w.Observe(model.Batch{Captures: []model.Capture{c}})
		return c, nil
	}})
	const post = "POST /api/v1/captures"
	wantAnswer(t, "cpu", ask(h, post, "\uFEFF{\"profile\": \"cpu\"}\r\n"), http.StatusOK, `"state":"running"`)
	wantAnswer(t, "its profile", ask(h, "GET /api/v1/captures/cpu/pprof", ""), http.StatusConflict, "still running")
	wantAnswer(t, "heap", ask(h, post, `{"profile": "heap"}`), http.StatusConflict, "no pprof")
	wantAnswer(t, "unknown", ask(h, post, `{"profile": "../cmdline"}`), http.StatusBadRequest, "heap, cpu or goroutine")
	wantAnswer(t, "no body", ask(h, post, ""), http.StatusBadRequest, "must be JSON")
	wantAnswer(t, "long", ask(h, post, strings.Repeat(" ", 1<<20)), http.StatusRequestEntityTooLarge, "longer than")
	wantAnswer(t, "saved", ask(serving(t), post, `{"profile": "cpu"}`), http.StatusConflict, "saved recording")
}

func TestProfilePages(t *testing.T) {
	var data bytes.Buffer
	if err := pprof.Lookup("goroutine").WriteTo(&data, 0); err != nil {
		t.Fatal(err)
	}
	h := serving(t, model.Batch{Captures: []model.Capture{
		{ID: "a", Time: epoch, Profile: model.ProfileGoroutine, Data: data.Bytes()},
		{ID: "h", Time: epoch, Profile: model.ProfileHeap, Data: []byte("rubbish")},
		{ID: "f", Time: epoch, State: model.CaptureFailed, Error: "it hung"},
	}})
	for route, want := range map[string]struct {
		status int
		words  string
	}{
		"/pprof/a/flamegraph":            {200, "TestProfilePages"},
		"/pprof/a/top?f=TestProfile":     {200, "TestProfilePages"},
		"/pprof/a/peek?f=TestProfile":    {200, "TestProfilePages"},
		"/pprof/a/diff/a/flamegraph":     {200, "stackViewer("},
		"/pprof/a/download":              {200, data.String()},
		"/api/v1/captures/a/pprof":       {200, data.String()},
		"/pprof/a/":                      {302, ""},
		"/pprof/a/top?f=(":               {400, "regexp"},
		"/pprof/a/diff/h/top":            {400, "cannot be compared"},
		"/pprof/a/diff/missing/top":      {404, "missing"},
		"/pprof/f/top":                   {404, "it hung"},
		"/pprof/h/top":                   {422, "cannot be read"},
		"/pprof/a/diff/a/disasm?f=.":     {404, "no route"},
		"/pprof/a/saveconfig?config=any": {404, "no route"},
	} {
		w := ask(h, "GET "+route, "")
		wantAnswer(t, route, w, want.status, want.words)
		if policy := w.Header().Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'self'") {
			t.Errorf("%s has the policy %q", route, policy)
		}
	}
}

func TestRecordingDownload(t *testing.T) {
	h := serving(t, model.Batch{Reconciles: []attribute.Reconcile{run("1", "payroll", 1)}})
	for query, named := range map[string]bool{"": true, "anonymize=false": true, "anonymize=true": false, "anonymize": false} {
		w := ask(h, "GET /api/v1/recording?"+query, "")
		wantAnswer(t, query, w, http.StatusOK, "SQLite format 3")
		if strings.Contains(w.Body.String(), "payroll") != named {
			t.Errorf("%q: want the name there: %v", query, named)
		}
		if file := w.Header().Get("Content-Disposition"); strings.Contains(file, "recording-anonymized.db") == named {
			t.Errorf("%q is saved as %s", query, file)
		}
	}
}

func TestStatusLiveAndSaved(t *testing.T) {
	r := recorded(t, model.Batch{Usage: &model.Usage{Usage: attribute.Usage{Time: epoch, Seconds: 1}}, Status: &model.Status{Mode: "pod", Version: "old"}}).Recording()
	saved := get[model.Status](t, New(Options{Recording: r}), "status")
	if saved.Mode != "view" || saved.Version != "old" || !saved.Time.Equal(epoch) {
		t.Errorf("got %+v, want the recorded one as a view", saved)
	}
	live := get[model.Status](t, New(Options{Recording: r, Status: func() model.Status { return model.Status{Mode: "pod"} }}), "status")
	if live.Mode != "pod" || live.Version != "" || !cmp.Equal(live.Recorded, model.Range{From: at(-1), To: epoch}) {
		t.Errorf("got %+v, want the live one with the recorded range", live)
	}
}

func TestDashboardFiles(t *testing.T) {
	h := serving(t)
	wantAnswer(t, "/", ask(h, "GET /", ""), http.StatusOK, "<html")
	script := ask(h, "GET /js/main.js", "").Header()
	if got := script.Get("Content-Type"); got != "text/javascript; charset=utf-8" {
		t.Errorf("a script is %q", got)
	}
	wantAnswer(t, "again", ask(h, "GET /js/main.js", "", "If-None-Match", script.Get("ETag")), http.StatusNotModified, "")
}
