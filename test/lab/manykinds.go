package lab

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path"
	"strings"
	"testing"
)

// StartManyKinds runs test/operators/manykinds with further flags, against a stand-in
// for the API server that has one object of each kind. Its log is the Process's.
func StartManyKinds(t testing.TB, kinds int, args ...string) *Process {
	t.Helper()
	server := httptest.NewUnstartedServer(manyKinds(kinds))
	// All the watches share one connection, as they do to a real API server.
	server.EnableHTTP2, server.Config.HTTP2 = true, &http.HTTP2Config{MaxConcurrentStreams: 2 * kinds}
	server.StartTLS()
	t.Cleanup(server.Close)
	return Start(t, exec.Command(Operator(t, "manykinds"), append([]string{
		"--server", server.URL, "--kinds", fmt.Sprint(kinds), "--zap-log-level=5",
		"--metrics-bind-address", FreeAddr(t), "--pprof-bind-address", FreeAddr(t),
	}, args...)...))
}

type manyKinds int

func (kinds manyKinds) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if r.URL.Path == "/apis/example.com/v1" {
		resources := make([]string, kinds)
		for i := range resources {
			resources[i] = fmt.Sprintf(`{"name":"kind%ds","namespaced":true,"kind":"Kind%[1]d"}`, i)
		}
		fmt.Fprintf(w, `{"groupVersion":"example.com/v1","resources":[%s]}`, strings.Join(resources, ","))
		return
	}
	if text, ok := scriptedDiscovery[r.URL.Path]; ok {
		fmt.Fprint(w, text)
		return
	}
	var kind int
	if _, err := fmt.Sscanf(path.Base(r.URL.Path), "kind%ds", &kind); err != nil || !r.URL.Query().Has("watch") {
		http.NotFound(w, r)
		return
	}
	if r.URL.Query().Has("sendInitialEvents") {
		const event = `{"type":%q,"object":{"apiVersion":"example.com/v1","kind":"Kind%d","metadata":{"resourceVersion":"1",%s}}}`
		fmt.Fprintf(w, event, "ADDED", kind, `"namespace":"shop","name":"main"`)
		fmt.Fprintf(w, event, "BOOKMARK", kind, `"annotations":{"k8s.io/initial-events-end":"true"}`)
	}
	_ = http.NewResponseController(w).Flush() // a client that has gone needs no more
	<-r.Context().Done()
}
