package e2e

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/cluster"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/serviceaccount"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

// An apiRelay stands between the real API server and the sidecar's cluster package, which runs in
// the test with the pod's own service account. It sees every request, and it can go down without
// disturbing other tests.
type apiRelay struct {
	*cluster.Cluster
	server *httptest.Server

	mu        sync.Mutex
	down      bool
	requests  []*url.URL
	lines     []string
	signals   []model.Signal
	abilities map[string]model.Ability
}

func startAPIRelay(t *testing.T, ns *lab.Namespace, pod string) *apiRelay {
	t.Helper()
	r := &apiRelay{abilities: map[string]model.Ability{}}
	proxy := proxyToAPIServer(t)
	r.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		var down bool
		r.locked(func() { down, r.requests = r.down, append(r.requests, req.URL) })
		if down {
			panic(http.ErrAbortHandler)
		}
		proxy.ServeHTTP(w, req)
	}))
	r.server.EnableHTTP2 = true
	r.server.StartTLS()
	t.Cleanup(r.server.Close)

	account := serviceaccount.Mount(t.TempDir())
	for file, data := range map[string][]byte{
		account.TokenFile(): []byte(ns.Kubectl("create", "token", "operator")),
		account.CAFile():    pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.server.Certificate().Raw}),
	} {
		if err := os.WriteFile(file, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	r.Cluster = cluster.New(cluster.Options{
		Namespace: ns.Name, Pod: pod, Server: r.server.Listener.Addr().String(), Account: account, Emit: r.emit,
		Container: func() string { return "manager" },
		State:     func(string) []byte { return nil },
		Status:    func(cluster.PodStatus) {},
		Line: func(line collect.LogLine) {
			r.locked(func() { r.lines = append(r.lines, strings.Clone(line.Text[:min(len(line.Text), 400)])) })
		},
	})
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx) })
	t.Cleanup(func() { cancel(); running.Wait() })
	return r
}

// proxyToAPIServer adds no credentials of its own.
func proxyToAPIServer(t *testing.T) http.Handler {
	t.Helper()
	server, encodedCA, _ := strings.Cut(lab.Kubectl(t, "config", "view", "--minify", "--flatten",
		"-o", "jsonpath={.clusters[0].cluster.server} {.clusters[0].cluster.certificate-authority-data}"), " ")
	target, errURL := url.Parse(server)
	ca, errCA := base64.StdEncoding.DecodeString(encodedCA)
	roots := x509.NewCertPool()
	if errURL != nil || errCA != nil || !roots.AppendCertsFromPEM(ca) {
		t.Fatalf("reading the cluster's address and CA: %v, %v", errURL, errCA)
	}
	return &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}},
		ErrorLog:  log.New(io.Discard, "", 0),
	}
}

func (r *apiRelay) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

func (r *apiRelay) emit(b model.Batch) {
	r.locked(func() {
		r.signals = append(r.signals, b.Signals...)
		for _, a := range b.Abilities {
			r.abilities[a.Name] = a
		}
	})
}

func (r *apiRelay) setDown(down bool) {
	r.locked(func() { r.down = down })
	r.server.CloseClientConnections()
}

func (r *apiRelay) ability(name string) (a model.Ability) {
	r.locked(func() { a = r.abilities[name] })
	return a
}

func (r *apiRelay) seenRequests() (requests []*url.URL) {
	r.locked(func() { requests = slices.Clone(r.requests) })
	return requests
}
