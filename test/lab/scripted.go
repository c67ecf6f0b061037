package lab

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path"
	"strings"
	"testing"
	"time"
)

// Planted is in every ConfigMap of a Script, and must be in no output.
const Planted = "hunter2-planted"

// A Script is the objects that test/operators/scripted finds. They come from a stand-in for
// the API server, which lists and streams them, and leaves the Get of one unanswered.
type Script struct {
	Widgets map[string]Widget
	// ConfigMaps is how many there are, each of about ConfigMapBytes. Secrets are watched by their metadata.
	ConfigMaps, ConfigMapBytes, Secrets int
	// Gate, if set, is received from before the first ConfigMap and after the last.
	Gate chan struct{}
	// List turns watch-list off in the operator.
	List bool
}

// A Widget says what its reconciles do.
type Widget struct {
	Spin, Sleep, Again time.Duration
	Do                 string
}

// Work is what the reconciles of one Widget took, by their own count.
type Work struct{ Runs, Seconds float64 }

// A Scripted is the running operator.
type Scripted struct {
	*Process
	t   testing.TB
	url string
}

// Start runs the operator at program.
func (s Script) Start(t testing.TB, program string, args ...string) *Scripted {
	t.Helper()
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	addr := FreeAddr(t)
	cmd := exec.Command(program, append([]string{"-server", server.URL, "-listen", addr}, args...)...)
	if s.List {
		cmd.Env = append(cmd.Environ(), "KUBE_FEATURE_WatchListClient=false")
	}
	o := &Scripted{Start(t, cmd), t, "http://" + addr}
	o.Work()
	return o
}

// Work is by the Widgets' names.
func (o *Scripted) Work() (work map[string]Work) {
	o.get("/work", &work)
	return work
}

// Heap is the bytes in use after a collection.
func (o *Scripted) Heap() (bytes int64) {
	o.get("/heap", &bytes)
	return bytes
}

func (o *Scripted) get(route string, value any) {
	Eventually(o.t, Patience, func() error {
		data, err := Fetch(o.url + route)
		if err != nil {
			return err
		}
		return json.Unmarshal(data, value)
	})
}

var scriptedDiscovery = map[string]string{
	"/api":  `{"versions":["v1"]}`,
	"/apis": `{"groups":[{"name":"example.com","versions":[{"groupVersion":"example.com/v1","version":"v1"}]}]}`,
	"/api/v1": `{"groupVersion":"v1","resources":[{"name":"configmaps","namespaced":true,"kind":"ConfigMap"},
		{"name":"secrets","namespaced":true,"kind":"Secret"}]}`,
	"/apis/example.com/v1": `{"groupVersion":"example.com/v1","resources":[{"name":"widgets","namespaced":true,"kind":"Widget"}]}`,
}

func (s Script) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if text, ok := scriptedDiscovery[r.URL.Path]; ok {
		fmt.Fprint(w, text)
		return
	}
	resource, query := path.Base(r.URL.Path), r.URL.Query()
	kind, ok := map[string]string{
		"widgets":    `"apiVersion":"example.com/v1","kind":"Widget`,
		"configmaps": `"apiVersion":"v1","kind":"ConfigMap`,
		"secrets":    `"apiVersion":"meta.k8s.io/v1","kind":"PartialObjectMetadata`,
	}[resource]
	out := bufio.NewWriter(w)
	defer out.Flush()
	switch {
	case ok && !query.Has("watch"):
		fmt.Fprintf(out, `{%sList","metadata":{"resourceVersion":"1"},"items":[`, kind)
		separator := ""
		s.each(r, resource, func(object string) {
			fmt.Fprintf(out, "%s{%s}", separator, object)
			separator = ","
		})
		fmt.Fprint(out, "]}")
		return
	case ok && query.Has("sendInitialEvents"):
		s.each(r, resource, func(object string) { fmt.Fprintf(out, `{"type":"ADDED","object":{%s",%s}}`, kind, object) })
		fmt.Fprintf(out, `{"type":"BOOKMARK","object":{%s","metadata":{"resourceVersion":"1","annotations":{"k8s.io/initial-events-end":"true"}}}}`, kind)
	}
	if ok {
		_ = out.Flush() // a client that has gone needs no more
		_ = http.NewResponseController(w).Flush()
	}
	<-r.Context().Done()
}

// each gives the fields of each object of a resource, until the client has gone.
func (s Script) each(r *http.Request, resource string, yield func(string)) {
	const metadata = `"metadata":{"namespace":"shop","name":%q,"resourceVersion":"1"}`
	switch resource {
	case "widgets":
		for name, widget := range s.Widgets {
			spec, _ := json.Marshal(widget)
			yield(fmt.Sprintf(metadata+`,"spec":%s`, name, spec))
		}
	case "secrets":
		for i := range s.Secrets {
			yield(fmt.Sprintf(metadata, fmt.Sprint("secret-", i)))
		}
	default:
		s.await(r)
		data := strings.Repeat(Planted, 1+s.ConfigMapBytes/len(Planted))
		for i := 0; i < s.ConfigMaps && r.Context().Err() == nil; i++ {
			yield(fmt.Sprintf(metadata+`,"data":{"password":"%s"}`, fmt.Sprint("map-", i), data))
		}
		s.await(r)
	}
}

func (s Script) await(r *http.Request) {
	if s.Gate != nil {
		select {
		case <-s.Gate:
		case <-r.Context().Done():
		}
	}
}
