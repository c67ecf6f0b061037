package browser

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	httppprof "net/http/pprof"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/operator-profiler/operator-profiler/test/lab"
)

const hostile = `<img src=x onerror=alert(1)>`

// hotLoop is an operator that fails, again and again, on the object named by its argument.
const hotLoop = `
log() { printf '{"level":"%s","ts":%s,"msg":"%s","controller":"widget","controllerKind":"Widget","namespace":"default","name":"%s","reconcileID":"%s"}\n' "$1" "$(date +%s)" "$2" "$name" "$id"; }
name=$1 id=0
while true; do
	id=$((id + 1))
	log info Reconciling
	sleep 0.5
	log error "Reconciler error"
done`

// renaming serves a dashboard whose API calls the object hostile. The profiler keeps only valid names,
// but a recording that was made elsewhere can hold any.
func renaming(t *testing.T, dashboard, name string) string {
	target, err := url.Parse(dashboard)
	must(t, err)
	server := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.URL.RawQuery = strings.ReplaceAll(r.In.URL.Query().Encode(), url.QueryEscape(hostile), name)
			r.Out.Header.Del("Accept-Encoding")
		},
		ModifyResponse: func(r *http.Response) error {
			defer r.Body.Close()
			body, err := io.ReadAll(r.Body)
			r.Body = io.NopCloser(strings.NewReader(strings.ReplaceAll(string(body), name, hostile)))
			r.Header.Del("Content-Length")
			return err
		},
	})
	t.Cleanup(server.Close)
	return server.URL
}

// serveHostileHeap stands in for pprof, since no Go function can have such a name.
func serveHostileHeap(w http.ResponseWriter, _ *http.Request) {
	name := "main." + hostile + "</script>" + hostile
	function := &profile.Function{ID: 1, Name: name, Filename: hostile}
	mapping := &profile.Mapping{ID: 1, File: hostile, HasFunctions: true}
	location := &profile.Location{ID: 1, Mapping: mapping, Line: []profile.Line{{Function: function}}}
	heap := &profile.Profile{
		SampleType: []*profile.ValueType{{Type: "inuse_space", Unit: "bytes"}},
		Sample:     []*profile.Sample{{Location: []*profile.Location{location}, Value: []int64{1 << 20}}},
		Mapping:    []*profile.Mapping{mapping},
		Location:   []*profile.Location{location},
		Function:   []*profile.Function{function},
		Comments:   []string{hostile},
	}
	_ = heap.Write(w) // the profiler reports a profile that is cut short
}

func TestHostileNamesStayText(t *testing.T) {
	t.Parallel()
	routes := http.NewServeMux()
	routes.HandleFunc("/debug/pprof/{$}", httppprof.Index)
	routes.HandleFunc("/debug/pprof/heap", serveHostileHeap)
	pprof := httptest.NewServer(routes)
	t.Cleanup(pprof.Close)
	const name = "soon-hostile"
	profiler := lab.StartProfiler(t, "run", "--pprof-url", pprof.URL, "--", "sh", "-c", hotLoop, "operator", name)
	awaitPprof(t, profiler)

	b := openTab(t, renaming(t, profiler.URL, name)+"/#/objects")
	b.see("td", hostile)
	noImage := func(address string) {
		if n := eval[int](b, `all("img:not(.brand img), [onerror]").length`); n > 0 {
			t.Errorf("%s: the name became %d elements", address, n)
		}
	}

	b.visit("#/profiles")
	b.click("button", "Heap")
	for _, page := range [][2]string{{"Flame graph", "#stack-chart"}, {"Top", "#toptable"}, {"Callers", "#content"}} {
		b.click(".segments a", page[0])
		b.see(page[1], hostile)
		noImage(page[0])
	}

	var shownIn []string
	b.tour(func(address string) {
		noImage(address)
		if eval[bool](b, `Boolean(find("main", %s))`, hostile) {
			shownIn = append(shownIn, shapeOf(address, false))
		}
	})
	for name := range strings.FieldsSeq("cpu timeline reconciles/ID objects object profiles") {
		if !slices.Contains(shownIn, name) {
			t.Errorf("%s does not show the name", name)
		}
	}

	b.visit("#/findings")
	b.see(".entry", hostile)
	noImage("the hot loop's finding")
}
