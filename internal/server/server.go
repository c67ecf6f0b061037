// Package server serves a recording over HTTP: the API, the dashboard and pprof's pages.
package server

import (
	"context"
	"io"
	"net/http"

	"github.com/gorilla/mux"

	"github.com/operator-profiler/operator-profiler/internal/budget"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/store"
)

// Options says what to serve, and to whom.
type Options struct {
	Recording *store.Recording
	// Status gives the live status. If nil, the recording's last one is shown, in the mode "view".
	Status func() model.Status
	// Capture takes a profile on request. If nil, such requests are refused.
	Capture func(ctx context.Context, profile string) (model.Capture, error)
	// Metrics, if set, is served at /metrics.
	Metrics http.Handler
	// Token, if set, is needed for every request. It lets in any Host, as does AllowRemote.
	Token       string
	AllowRemote bool
}

type server struct {
	Options
	// waiting holds a token for each request that is admitted, and download one for the file that is being sent.
	waiting, download chan struct{}
}

// New returns the handler for the dashboard's port.
func New(o Options) http.Handler {
	s := &server{Options: o, waiting: make(chan struct{}, maxWaiting), download: make(chan struct{}, 1)}
	r := o.Recording
	routes := newRouter()
	get := func(path string, h http.Handler) { routes.Handle(path, h).Methods(http.MethodGet, http.MethodHead) }

	get("/api/v1/status", answer(s.status))
	get("/api/v1/usage", s.light(series(withoutNotes(r.Usage), usageTime)))
	get("/api/v1/recorded", s.light(overRange(r.Recorded)))
	get("/api/v1/operator-metrics", s.light(series(r.Scrapes, metricsTime)))
	get("/api/v1/operator-load", s.light(series(withoutNotes(r.OperatorLoad), loadTime)))
	get("/api/v1/controllers", totals(s, "controllers", fixed(budget.Small), r.Controllers, r.AllControllers))
	get("/api/v1/processes", s.light(snapshots("processes", s.processes)))
	get("/api/v1/caches", s.light(snapshots("caches", s.caches)))
	get("/api/v1/cache-history", s.reserving(fixed(cacheHistoryMemory), series(withoutNotes(r.CacheHistory), cachesTime)))
	get("/api/v1/queues", s.light(snapshots("queues", s.queues)))
	get("/api/v1/work", s.reserving(s.totalsCost, overRange(s.work)))
	get("/api/v1/loop-causes", s.light(list(r.LoopCauses)))
	get("/api/v1/reconciles", s.light(list(r.ListedReconciles)))
	get("/api/v1/reconciles/{id}", s.light(answer(record(r.Reconcile))))
	get("/api/v1/objects", totals(s, "objects", s.totalsCost, r.Objects, r.AllObjects))
	get("/api/v1/kinds", totals(s, "kinds", s.totalsCost, r.Kinds, r.AllKinds))
	get("/api/v1/tasks", totals(s, "tasks", fixed(budget.Small), r.Tasks, r.AllTasks))
	get("/api/v1/signals", s.light(list(r.Signals)))
	get("/api/v1/findings", s.reserving(s.findingsCost, answer(s.findings)))
	get("/api/v1/checks", s.reserving(fixed(diagnosisMemory), answer(s.checks)))
	get("/api/v1/vitals", s.light(answer(s.vitals)))
	get("/api/v1/incidents", s.light(list(s.incidents)))
	get("/api/v1/incidents/{id}", s.reserving(fixed(incidentMemory), answer(record(s.incident))))
	get("/api/v1/captures", s.light(list(r.Captures)))
	get("/api/v1/captures/{id}", s.light(answer(record(r.Capture))))
	get("/api/v1/captures/{id}/pprof", s.light(handler(s.downloadProfile)))
	get("/api/v1/report", s.heavy(answer(s.report)))
	get("/api/v1/period", s.heavy(answer(s.period)))
	get("/api/v1/recording", s.downloading(copyCost, handler(s.downloadRecording)))
	routes.Handle("/api/v1/captures", answer(s.capture)).Methods(http.MethodPost)

	for _, base := range []string{"/pprof/{id}", "/pprof/{id}/diff/{base}"} {
		get(base+"/", http.HandlerFunc(toFlameGraph))
		get(base+"/{page:flamegraph|top|peek}", s.heavy(handler(s.profilePage)))
		get(base+"/download", s.light(handler(s.downloadProfile)))
	}
	get("/healthz", http.HandlerFunc(healthz))
	if o.Metrics != nil {
		get("/metrics", o.Metrics)
	}
	for path, file := range dashboardFiles() {
		get(path, file)
	}
	return guard(routes, o.Token, o.AllowRemote)
}

// Metrics returns the handler for the metrics port, which other pods can reach: it serves no API.
func Metrics(metrics http.Handler) http.Handler {
	routes := newRouter()
	routes.Handle("/metrics", metrics).Methods(http.MethodGet, http.MethodHead)
	routes.HandleFunc("/healthz", healthz).Methods(http.MethodGet, http.MethodHead)
	return routes
}

func newRouter() *mux.Router {
	// An ID can hold an escaped slash.
	routes := mux.NewRouter().UseEncodedPath()
	routes.NotFoundHandler = handler(func(_ http.ResponseWriter, req *http.Request) error {
		return refuse(http.StatusNotFound, "there is no route %s", req.URL.Path)
	})
	routes.MethodNotAllowedHandler = handler(func(w http.ResponseWriter, req *http.Request) error {
		w.Header().Set("Allow", "GET, HEAD")
		if req.URL.Path == "/api/v1/captures" {
			w.Header().Set("Allow", "GET, HEAD, POST")
		}
		return refuse(http.StatusMethodNotAllowed, "%s does not take %s", req.URL.Path, req.Method)
	})
	return routes
}

func healthz(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") }
