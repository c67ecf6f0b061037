package browser

import (
	"net/http"
	"net/http/httptest"
	httppprof "net/http/pprof"
	"os"
	"path/filepath"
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

// anyName is a rule for those lines, since the built-in readers keep only valid names.
const anyName = `rules:
- name: any-name
  kind: Widget
  start: '"Reconciling".*"namespace":"(?P<namespace>[^"]+)","name":"(?P<name>[^"]+)","reconcileID":"(?P<id>\d+)"'
  error: '"Reconciler error".*"namespace":"(?P<namespace>[^"]+)","name":"(?P<name>[^"]+)","reconcileID":"(?P<id>\d+)"'
`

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
	config := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(config, []byte(anyName), 0o600); err != nil {
		t.Fatal(err)
	}
	profiler := lab.StartProfiler(t, "run", "--config", config, "--pprof-url", pprof.URL, "--", "sh", "-c", hotLoop, "operator", hostile)

	awaitPprof(t, profiler)

	b := openTab(t, profiler.URL+"/#/objects")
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
