package profileview

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
)

// heap returns a profile with a stack of that depth for each size. Stack i ends in the function leaf(i).
func heap(t *testing.T, depth int, leaf func(i int) string, sizes ...int64) []byte {
	t.Helper()
	p := &profile.Profile{SampleType: []*profile.ValueType{{Type: "inuse_objects", Unit: "count"}, {Type: "inuse_space", Unit: "bytes"}}}
	locations := map[string]*profile.Location{}
	locate := func(name string) *profile.Location {
		if locations[name] == nil {
			id := uint64(len(locations) + 1)
			function := &profile.Function{ID: id, Name: name, Filename: name + ".go"}
			locations[name] = &profile.Location{ID: id, Line: []profile.Line{{Function: function}}}
			p.Function, p.Location = append(p.Function, function), append(p.Location, locations[name])
		}
		return locations[name]
	}
	for i, size := range sizes {
		sample := &profile.Sample{Value: []int64{1, size}, Location: []*profile.Location{locate(leaf(i)), locate(fmt.Sprint("main.caller", i))}}
		for level := range depth - 2 {
			sample.Location = append(sample.Location, locate(fmt.Sprint("main.level", level)))
		}
		p.Sample = append(p.Sample, sample)
	}
	var data bytes.Buffer
	if err := p.Write(&data); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

func tenLeaves(i int) string { return fmt.Sprint("main.leaf", i%10) }

func rising(n int) (sizes []int64) {
	for i := range n {
		sizes = append(sizes, int64(i+1))
	}
	return sizes
}

// sums returns the bytes by innermost function, and by any function.
func sums(t *testing.T, data, base []byte, query url.Values) (flat, cumulative map[string]int64) {
	t.Helper()
	p, err := prune(data, base, query)
	if err != nil {
		t.Fatal(err)
	}
	flat, cumulative, frames := map[string]int64{}, map[string]int64{}, 0
	for _, sample := range p.Sample {
		flat[sample.Location[0].Line[0].Function.Name] += sample.Value[1]
		for _, location := range sample.Location {
			cumulative[location.Line[0].Function.Name] += sample.Value[1]
			frames++
		}
	}
	if err := p.CheckValid(); err != nil || frames > maxFrames+1000 {
		t.Errorf("the pruned profile has %d frames: %v", frames, err)
	}
	return flat, cumulative
}

func TestPruningKeepsTotalsAndTheLargestStacks(t *testing.T) {
	data := heap(t, 30, tenLeaves, rising(10_000)...)
	flat, cumulative := sums(t, data, nil, nil)
	for i := range 10 {
		if want := int64(1000*(i+1) + 10*999*1000/2); flat[tenLeaves(i)] != want {
			t.Errorf("%s has %d bytes, want %d", tenLeaves(i), flat[tenLeaves(i)], want)
		}
	}
	if cumulative["main.caller9999"] != 10_000 || cumulative["main.caller0"] != 0 || cumulative[smallerStacks] == 0 {
		t.Error("want the largest stack drawn, and the smallest folded")
	}
	if _, focused := sums(t, data, nil, url.Values{"f": {`caller0$`}}); focused["main.caller0"] != 1 {
		t.Error("the stack in focus was folded")
	}
}

func TestADiffKeepsWhatChangedMost(t *testing.T) {
	sizes := rising(3000)
	base := heap(t, 30, tenLeaves, sizes...)
	sizes[0], sizes[1] = 8, 0
	_, cumulative := sums(t, heap(t, 30, tenLeaves, sizes...), base, nil)
	if cumulative["main.caller0"] != 7 || cumulative["main.caller1"] != -2 || cumulative["main.level0"] != 5 || cumulative[smallerStacks] != 0 {
		t.Errorf("got changes of %d and %d, want 7 and -2 and no others", cumulative["main.caller0"], cumulative["main.caller1"])
	}
}

func TestPagesKeepNamesAsTextAndNeedNoHome(t *testing.T) {
	const name = `main.</script><img src=x onerror=alert(1)>`
	data := heap(t, 3, func(int) string { return name }, 4096)
	for _, variable := range []string{"HOME", "XDG_CONFIG_HOME"} {
		t.Setenv(variable, "")
	}
	scratch := t.TempDir()
	t.Setenv("PPROF_TMPDIR", scratch)
	for _, page := range []string{"flamegraph", "top", "peek"} {
		for _, base := range [][]byte{nil, heap(t, 3, tenLeaves, 1024)} {
			w := httptest.NewRecorder()
			err := Serve(w, httptest.NewRequest(http.MethodGet, "/"+page+"?si=inuse_space", nil), page, data, base)
			if html := w.Body.String(); err != nil || w.Code != http.StatusOK || !strings.Contains(html, "onerror") || strings.Contains(html, "<img") {
				t.Errorf("%s: status %d, %v; want the name, escaped", page, w.Code, err)
			}
		}
	}
	if saved, err := os.ReadDir(scratch); err != nil || len(saved) > 0 {
		t.Errorf("the driver saved %v: %v", saved, err)
	}
}

func TestWhatCannotBeDrawn(t *testing.T) {
	var bomb bytes.Buffer
	zipper := gzip.NewWriter(&bomb)
	if _, err := zipper.Write(make([]byte, maxUnpacked+1)); err != nil || zipper.Close() != nil {
		t.Fatal(err)
	}
	sound := heap(t, 3, tenLeaves, 1)
	for _, c := range []struct {
		page, query string
		data        []byte
		want        string
	}{
		{"source", "", sound, "not served"},
		{"top", "si=colour", sound, "colour"},
		{"top", "", []byte("rubbish"), "cannot be read"},
		{"top", "", []byte{}, "cannot be read"},
		{"top", "", bomb.Bytes(), "larger than 16 MiB"},
	} {
		w := httptest.NewRecorder()
		err := Serve(w, httptest.NewRequest(http.MethodGet, "/?"+c.query, nil), c.page, c.data, nil)
		if err == nil || !strings.Contains(err.Error(), c.want) || w.Body.Len() > 0 {
			t.Errorf("got %v, want %q and no page", err, c.want)
		}
	}
}

// test/browser checks the figures that the amended script shows.
func TestEveryAmendmentApplies(t *testing.T) {
	w := httptest.NewRecorder()
	if err := Serve(w, httptest.NewRequest(http.MethodGet, "/", nil), "flamegraph", heap(t, 3, tenLeaves, 1), nil); err != nil {
		t.Fatal(err)
	}
	for _, a := range amendments {
		if !strings.Contains(w.Body.String(), a.new) {
			t.Errorf("pprof's flame graph no longer has %q", a.old)
		}
	}
}
