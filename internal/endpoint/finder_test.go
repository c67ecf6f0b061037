package endpoint

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/pprof"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/serviceaccount"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// A rig is a Finder among real servers. Only the list of who listens where is made up.
type rig struct {
	*Finder
	t *testing.T

	mu    sync.Mutex
	state state
	// changed is notified of each use of the state that may have changed it.
	changed chan struct{}
}

type state struct {
	server    collect.Server
	listeners []listener
	// requests holds "port path token" for each that a server has had.
	requests []string
	// logged holds what the servers have written to their logs.
	logged, metricNames []string
	pprof               *collect.Endpoint
	serving             []bool
	signals             []model.Signal
	metrics             *collect.OperatorMetrics
	checks              map[string]model.Ability
}

func newRig(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	return &rig{
		t: t, changed: make(chan struct{}, 1),
		state: state{server: collect.Server{Argv: []string{"/manager"}}, checks: map[string]model.Ability{}},
	}
}

func (r *rig) with(use func(*state)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	use(&r.state)
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

func (r *rig) run(opts Options) {
	opts.InPod, opts.Account = true, serviceaccount.Mount(r.t.TempDir())
	if err := os.WriteFile(opts.Account.TokenFile(), []byte("secret\n"), 0o600); err != nil {
		r.t.Fatal(err)
	}
	opts.Pprof = func(e *collect.Endpoint) { r.with(func(s *state) { s.pprof = e }) }
	opts.Serving = func(serving bool) { r.with(func(s *state) { s.serving = append(s.serving, serving) }) }
	opts.MetricNames = func(names []string) { r.with(func(s *state) { s.metricNames = names }) }
	opts.Emit = func(b model.Batch) {
		r.with(func(s *state) {
			s.signals = append(s.signals, b.Signals...)
			if b.Metrics != nil {
				s.metrics = b.Metrics
			}
			for _, a := range b.Abilities {
				s.checks[a.Name] = a
			}
		})
	}
	r.Finder = New(opts)
	r.listeners = func(int) ([]listener, error) { return r.snapshot().listeners, nil }
	r.readServer = func(int) (collect.Server, error) { return r.snapshot().server, nil }
	r.SetFamily(family.Detect(family.Evidence{Argv: r.snapshot().server.Argv}))
	// An operator that is past its grace has failures reported at once.
	r.SetOperator(7, time.Now().Add(-grace))
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx) })
	r.t.Cleanup(func() { cancel(); running.Wait() })
}

func (r *rig) snapshot() state {
	r.mu.Lock()
	defer r.mu.Unlock()
	snapshot := r.state
	snapshot.checks = maps.Clone(snapshot.checks)
	return snapshot
}

func (r *rig) await(what string, done func(state) bool) state {
	r.t.Helper()
	for giveUp := time.After(time.Minute); ; {
		s := r.snapshot()
		if done(s) {
			return s
		}
		select {
		case <-r.changed:
		case <-giveUp:
			r.t.Fatalf("still waiting for %s: %+v", what, s)
		}
	}
}

func (r *rig) awaitAbility(name, why string) model.Ability {
	r.t.Helper()
	return r.await(name+" to say "+why, func(s state) bool { return strings.Contains(s.checks[name].Why, why) }).checks[name]
}

type site struct {
	*httptest.Server
	addr netip.AddrPort
}

func (r *rig) Write(line []byte) (int, error) {
	r.with(func(s *state) { s.logged = append(s.logged, string(line)) })
	return len(line), nil
}

// serve starts a server, which the Finder does not see until it is opened.
func (r *rig) serve(secure bool, handler http.HandlerFunc, certificates ...tls.Certificate) site {
	server := httptest.NewUnstartedServer(nil)
	server.TLS = &tls.Config{Certificates: certificates}
	addr := netip.MustParseAddrPort(server.Listener.Addr().String())
	server.Config.ErrorLog = log.New(r, "", 0)
	server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.with(func(s *state) {
			s.requests = append(s.requests, fmt.Sprint(addr.Port(), " ", req.URL.Path, " ", req.Header.Get("Authorization")))
		})
		handler(w, req)
	})
	if secure {
		server.StartTLS()
	} else {
		server.Start()
	}
	r.t.Cleanup(server.Close)
	return site{server, addr}
}

func (r *rig) open(at site, whose ownership) site {
	r.with(func(s *state) {
		s.listeners = append(s.listeners, listener{addr: at.addr, ownership: whose})
	})
	return at
}

func (r *rig) announce(flag string, at site) site {
	r.with(func(s *state) {
		s.server.Ports = append(s.server.Ports, collect.Port{Name: flag, Number: int(at.addr.Port())})
	})
	return at
}

func (s state) requestsTo(at site) []string {
	return slices.DeleteFunc(slices.Clone(s.requests), func(r string) bool { return !strings.HasPrefix(r, fmt.Sprint(at.addr.Port(), " ")) })
}

func page(path, text string) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path != path {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, text)
	}
}

func operatorMetrics(w http.ResponseWriter, req *http.Request) {
	page("/metrics", "workqueue_depth{name=\"widget\"} 3\n")(w, req)
}

func protectedMetrics(w http.ResponseWriter, req *http.Request) {
	if req.Header.Get("Authorization") != "Bearer secret" {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	operatorMetrics(w, req)
}

func hang(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() }

func TestUnannouncedServersAreFoundAndOthersLeftAlone(t *testing.T) {
	r := newRig(t)
	r.open(r.serve(false, hang), owned)
	r.open(r.serve(false, page("/metrics", "go_goroutines 5\n")), owned)
	catchAll := r.open(r.serve(false, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "ok") }), owned)
	stranger := r.open(r.serve(false, pprof.Index), notOwned)
	proxy := r.announce("proxy-port", r.open(r.serve(false, pprof.Index), owned))
	r.run(Options{})
	r.awaitAbility(model.AbilityPprof, "no port")

	profiles := r.open(r.serve(false, pprof.Index), owned)
	metrics := r.open(r.serve(true, operatorMetrics), owned)
	r.awaitAbility(model.AbilityPprof, "at "+profiles.URL)
	r.awaitAbility(model.AbilityMetrics, "at "+metrics.URL+"/metrics")
	s := r.snapshot()
	if s.pprof.URL != profiles.URL || s.metrics.Controllers[0].QueueDepth != 3 {
		t.Errorf("pprof is %+v, and the metrics %+v", s.pprof, s.metrics)
	}
	if len(s.requestsTo(stranger))+len(s.requestsTo(proxy)) > 0 || len(s.requestsTo(catchAll)) > 2 {
		t.Errorf("requests are %q; want none to %v and %v, and two to %v", s.requests, stranger.addr, proxy.addr, catchAll.addr)
	}
	r.SetOperator(0, time.Time{})
	r.await("pprof to be lost with the operator", func(s state) bool { return s.pprof == nil })
	r.SetOperator(8, time.Now())
	r.await("pprof to be found again", func(s state) bool { return s.pprof != nil })
}

func TestAnAnnouncedPprofPortIsPassedOnBeforeItAnswers(t *testing.T) {
	r := newRig(t)
	profiles := r.announce("pprof-bind-address", r.serve(false, hang))
	r.run(Options{})
	r.awaitAbility(model.AbilityPprof, "is not seen to listen")
	r.open(profiles, maybeOwned)
	r.await("pprof", func(s state) bool { return s.pprof != nil && s.pprof.URL == profiles.URL })
	if a := r.awaitAbility(model.AbilityPprof, "does not answer in time"); a.Working {
		t.Errorf("check is %+v", a)
	}
}

func TestServing(t *testing.T) {
	r := newRig(t)
	metrics := r.announce("metrics-bind-address", r.serve(false, protectedMetrics))
	other := r.open(r.serve(false, protectedMetrics), owned)
	r.run(Options{})
	r.await("a start that does not serve", func(s state) bool { return len(s.serving) > 0 })
	r.open(metrics, owned)
	s := r.await("the signal", func(s state) bool { return len(s.signals) > 0 })
	if !slices.Equal(s.serving, []bool{false, true}) || s.signals[0].Type != model.SignalServing || s.signals[0].Seconds < grace.Seconds() {
		t.Errorf("serving was %v, and the signals %+v", s.serving, s.signals)
	}
	if requests := s.requestsTo(other); strings.Contains(fmt.Sprint(requests), "/metrics") {
		t.Errorf("a port that was not announced got %q", requests)
	}
}

func TestAnUnknownProxyToTheAPIServerIsNotTakenForTheOperator(t *testing.T) {
	r := newRig(t)
	proxy := r.open(r.serve(false, func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Audit-Id", "1")
		if req.URL.Path == "/metrics" {
			operatorMetrics(w, req)
		} else {
			pprof.Index(w, req)
		}
	}), owned)
	r.run(Options{})
	r.await("both questions", func(s state) bool { return len(s.requestsTo(proxy)) == 2 })
	metrics := r.open(r.serve(false, operatorMetrics), owned)
	r.awaitAbility(model.AbilityMetrics, "at "+metrics.URL)
	if s := r.snapshot(); s.pprof != nil || len(s.requestsTo(proxy)) > 2 {
		t.Errorf("pprof is %+v, and the requests %q", s.pprof, s.requests)
	}
}

func TestAnOperatorThatAlreadyServesGivesNoSignal(t *testing.T) {
	r := newRig(t)
	r.open(r.announce("metrics-bind-address", r.serve(false, operatorMetrics)), owned)
	r.run(Options{})
	if s := r.await("metrics", func(s state) bool { return s.checks[model.AbilityMetrics].Working }); len(s.signals) > 0 {
		t.Errorf("signals are %+v", s.signals)
	}
}

func TestWhereTheTokenGoes(t *testing.T) {
	for name, c := range map[string]struct {
		secure, given bool
		ownership     ownership
		want          bool
	}{
		"its own HTTPS port":              {secure: true, ownership: owned, want: true},
		"its own HTTPS port, another UID": {secure: true, ownership: maybeOwned, want: true},
		"its own HTTPS port, given":       {secure: true, given: true, ownership: owned, want: true},
		"its own plain port":              {ownership: owned},
		"its own plain port, given":       {given: true, ownership: owned},
		"another container's port, given": {secure: true, given: true, ownership: notOwned},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			metrics := r.open(r.announce("metrics-bind-address", r.serve(c.secure, protectedMetrics)), c.ownership)
			var opts Options
			if c.given {
				opts.MetricsURL = metrics.URL
			}
			r.run(opts)
			if c.want {
				r.awaitAbility(model.AbilityMetrics, "at "+metrics.URL)
				return
			}
			a := r.awaitAbility(model.AbilityMetrics, "answers 401")
			if requests := r.snapshot().requests; strings.Contains(fmt.Sprint(requests), "secret") || !strings.Contains(a.Remedy, "only over HTTPS") {
				t.Errorf("requests are %q, and the check %+v", requests, a)
			}
		})
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	r := newRig(t)
	elsewhere := r.serve(true, protectedMetrics)
	r.open(r.announce("metrics-addr", r.serve(true, http.RedirectHandler(elsewhere.URL+"/metrics", http.StatusFound).ServeHTTP)), owned)
	r.run(Options{})
	r.awaitAbility(model.AbilityMetrics, "answers 302")
	if requests := r.snapshot().requestsTo(elsewhere); len(requests) > 0 {
		t.Errorf("requests are %q", requests)
	}
}

func TestAGivenURLIsPassedOnThoughDead(t *testing.T) {
	r := newRig(t)
	dead := r.serve(false, hang)
	dead.Close()
	r.open(r.serve(false, pprof.Index), owned)
	r.run(Options{PprofURL: "http://me:hunter2@" + dead.addr.String() + "/debug/pprof/"})
	a := r.awaitAbility(model.AbilityPprof, dead.URL+" does not answer: connect: connection refused")
	if got := r.snapshot().pprof; a.Working || got.URL != "http://me:hunter2@"+dead.addr.String() || strings.Contains(fmt.Sprint(a), "hunter2") {
		t.Errorf("pprof is %+v, and the check %+v", got, a)
	}
}

func TestAGivenURLOfAnsiblesProxyIsRefused(t *testing.T) {
	r := newRig(t)
	proxy := r.announce("proxy-port", r.open(r.serve(false, pprof.Index), owned))
	r.run(Options{PprofURL: proxy.URL, MetricsURL: proxy.URL})
	r.awaitAbility(model.AbilityPprof, "leads to the API server")
	r.awaitAbility(model.AbilityMetrics, "leads to the API server")
	if s := r.snapshot(); s.pprof != nil || len(s.requests) > 0 {
		t.Errorf("pprof is %+v, and the requests %q", s.pprof, s.requests)
	}
}

func TestAPythonOperatorIsNotToldOfGoFlags(t *testing.T) {
	r := newRig(t)
	r.with(func(s *state) { s.server.Argv = []string{"/usr/local/bin/python3.12", "/usr/local/bin/kopf", "run"} })
	r.run(Options{})
	for _, name := range []string{model.AbilityPprof, model.AbilityMetrics} {
		if got := r.awaitAbility(name, "no port"); !strings.HasPrefix(got.Remedy, "none is needed") {
			t.Errorf("the remedy for %s is %q", name, got.Remedy)
		}
	}
}

func TestProtectedServersOnOneUnnamedTLSPort(t *testing.T) {
	r := newRig(t)
	var granted atomic.Bool
	both := r.open(r.serve(true, func(w http.ResponseWriter, req *http.Request) {
		switch {
		case req.Header.Get("Authorization") != "Bearer secret" || !granted.Load():
			w.WriteHeader(http.StatusForbidden)
		case req.URL.Path == "/metrics":
			operatorMetrics(w, req)
		default:
			pprof.Index(w, req)
		}
	}), owned)
	r.open(r.serve(false, http.NotFound), owned)
	r.run(Options{})
	for name, want := range map[string][]string{
		model.AbilityPprof:   {"--non-resource-url='/debug/pprof/*'", "profiler inject --pprof-rbac"},
		model.AbilityMetrics: {"--non-resource-url=/metrics", "profiler inject --metrics-rbac"},
	} {
		if a := r.awaitAbility(name, "answers 403"); !strings.Contains(a.Remedy, want[0]) || !strings.HasSuffix(a.Remedy, want[1]) {
			t.Errorf("the remedy for %s is %q", name, a.Remedy)
		}
	}
	granted.Store(true)
	r.awaitAbility(model.AbilityMetrics, "at "+both.URL)
	r.awaitAbility(model.AbilityPprof, "at "+both.URL)
	if s := r.snapshot(); s.pprof.URL != both.URL || len(s.logged) > 0 {
		t.Errorf("pprof is %+v, and the servers logged %q", s.pprof, s.logged)
	}
}

func TestPprofThatRefusesUntilItIsTurnedOn(t *testing.T) {
	r := newRig(t)
	r.with(func(s *state) { s.server.Argv = []string{"/usr/local/bin/argocd-application-controller"} })
	var on atomic.Bool
	both := r.announce("metrics-port", r.open(r.serve(false, func(w http.ResponseWriter, req *http.Request) {
		if !on.Load() {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		pprof.Index(w, req)
	}), owned))
	r.run(Options{})
	if a := r.awaitAbility(model.AbilityPprof, "answers 401"); !strings.Contains(a.Remedy, "controller.profile.enabled") {
		t.Errorf("the remedy is %q", a.Remedy)
	}
	on.Store(true)
	r.awaitAbility(model.AbilityPprof, "at "+both.URL)
}

func TestAWebhookOnAnUnnamedPortGetsNoRequest(t *testing.T) {
	r := newRig(t)
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{DNSNames: []string{"widget-webhook-service.widgets.svc"}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	webhook := r.serve(true, operatorMetrics, tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: private})
	for guessed, want := range map[bool]error{true: errWebhook, false: nil} {
		client := newClient(true, &guardedTransport{mayHaveToken: func() bool { return false }, guessed: guessed})
		if _, _, err := scrape(t.Context(), collect.Endpoint{URL: webhook.URL + "/metrics", Client: client}, new(collect.MetricsReader)); !errors.Is(err, want) {
			t.Errorf("where guessed is %v, got %v; want %v", guessed, err, want)
		}
	}
	if err := webhook.Config.Shutdown(t.Context()); err != nil { // waits for its side of each handshake
		t.Fatal(err)
	}
	if s := r.snapshot(); len(s.requests) != 1 || len(s.logged) > 0 {
		t.Errorf("the requests are %q, and the server logged %q", s.requests, s.logged)
	}
}

func TestMetricsWorkOnlyIfTheyShowControllersOrAStandby(t *testing.T) {
	for _, line := range []string{`workqueue_depth{name="widget"} 0`, `leader_election_master_status{name="lease"} 0`} {
		t.Run(line, func(t *testing.T) {
			r := newRig(t)
			var more atomic.Value
			more.Store("")
			metrics := r.open(r.serve(false, func(w http.ResponseWriter, req *http.Request) {
				page("/metrics", fmt.Sprint("go_goroutines 5\nwidgets 1\n", more.Load()))(w, req)
			}), owned)
			r.run(Options{})
			a := r.awaitAbility(model.AbilityMetrics, "has no metrics of reconciles or queues")
			if s := r.snapshot(); a.Working || s.metrics.Goroutines != 5 || !slices.Equal(s.metricNames, []string{"go_goroutines", "widgets"}) {
				t.Errorf("the check is %+v, the metrics %+v and their names %q", a, s.metrics, s.metricNames)
			}
			more.Store(line)
			r.awaitAbility(model.AbilityMetrics, "at "+metrics.URL)
		})
	}
}

func TestOnlyAFlagThatTheOperatorHasIsAdvised(t *testing.T) {
	for command, want := range map[string]string{
		"/manager":                                  "turn on its profiling",
		"/ko-app/trust-manager":                     "none is needed",
		"kube-controller-manager":                   "wait for the operator",
		"kube-controller-manager --profiling=false": "add `--profiling=true`",
	} {
		t.Run(command, func(t *testing.T) {
			r := newRig(t)
			r.with(func(s *state) { s.server.Argv = strings.Fields(command) })
			r.run(Options{})
			if got := r.awaitAbility(model.AbilityPprof, "no port").Remedy; !strings.HasPrefix(got, want) || strings.Contains(got, "bind-address") {
				t.Errorf("the remedy is %q, want %q", got, want)
			}
		})
	}
}
