// Package server serves a recording over HTTP: the API, the dashboard and pprof's pages.
package server

import (
	"context"
	"io"
	"net/http"

	"github.com/gorilla/mux"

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
	// The sidecar has 64 MiB, so requests take turns: a few small ones, and one large.
	small, large turns
}

// New returns the handler for the dashboard's port.
func New(o Options) http.Handler {
	s := &server{Options: o, small: newTurns(2), large: newTurns(1)}
	r := o.Recording
	routes := newRouter()
	get := func(path string, h http.Handler) { routes.Handle(path, h).Methods(http.MethodGet, http.MethodHead) }

	get("/api/v1/status", answer(s.status))
	get("/api/v1/usage", s.light(answer(series(r.Usage, usageTime))))
	get("/api/v1/operator-metrics", s.light(answer(series(r.OperatorMetrics, metricsTime))))
	get("/api/v1/processes", s.light(snapshots("processes", s.processes)))
	get("/api/v1/caches", s.light(snapshots("caches", s.caches)))
	get("/api/v1/cache-history", s.light(answer(series(r.CacheHistory, cachesTime))))
	get("/api/v1/queues", s.light(snapshots("queues", s.queues)))
	get("/api/v1/work", s.light(answer(s.work)))
	get("/api/v1/loop-causes", s.light(answer(list(r.LoopCauses))))
	get("/api/v1/reconciles", s.light(answer(list(r.Reconciles))))
	get("/api/v1/reconciles/{id}", s.light(answer(record(r.Reconcile))))
	get("/api/v1/objects", s.light(totals("objects", r.Objects)))
	get("/api/v1/kinds", s.light(totals("kinds", r.Kinds)))
	get("/api/v1/tasks", s.light(totals("tasks", r.Tasks)))
	get("/api/v1/signals", s.light(answer(list(r.Signals))))
	get("/api/v1/findings", s.light(answer(s.findings)))
	get("/api/v1/checks", s.light(answer(s.checks)))
	get("/api/v1/vitals", s.light(answer(s.vitals)))
	get("/api/v1/incidents", s.light(answer(list(s.incidents))))
	get("/api/v1/incidents/{id}", s.light(answer(record(s.incident))))
	get("/api/v1/captures", s.light(answer(list(r.Captures))))
	get("/api/v1/captures/{id}", s.light(answer(record(r.Capture))))
	get("/api/v1/captures/{id}/pprof", s.light(handler(s.downloadProfile)))
	get("/api/v1/report", s.heavy(answer(s.report)))
	get("/api/v1/period", s.heavy(answer(s.period)))
	get("/api/v1/recording", handler(s.downloadRecording))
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
