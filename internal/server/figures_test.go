package server

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/report"
	"github.com/operator-profiler/operator-profiler/internal/store"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// The recordings that the profiler made of real programs.
const (
	ansibleTasks = "../../test/browser/testdata/ansible-tasks.db.gz"
	turboOOM     = "../../test/browser/testdata/turbo-oom.db.gz"
)

func realRecordings(t *testing.T) []string {
	ofFormats, err := filepath.Glob("../store/testdata/*.db.gz")
	if err != nil || len(ofFormats) == 0 {
		t.Fatal("the store has no recordings:", err)
	}
	return append(ofFormats, ansibleTasks, turboOOM)
}

// viewing serves a gzipped recording, as "profiler view" does.
func viewing(t *testing.T, path string) http.Handler {
	t.Helper()
	check := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	packed, err := os.ReadFile(path)
	check(err)
	unzipper, err := gzip.NewReader(bytes.NewReader(packed))
	check(err)
	data, err := io.ReadAll(unzipper)
	check(err)
	path = filepath.Join(t.TempDir(), store.FileName)
	check(os.WriteFile(path, data, 0o600))
	recording, err := store.Open(path)
	check(err)
	t.Cleanup(func() { check(recording.Close()) })
	return New(Options{Recording: recording})
}

func between(from, to time.Time) string {
	return "from=" + from.UTC().Format(time.RFC3339Nano) + "&to=" + to.UTC().Format(time.RFC3339Nano)
}

// figures are those of a row that add up.
type figures struct{ runs, errors, wall, cpu float64 }

func (f figures) plus(g figures) figures {
	return figures{f.runs + g.runs, f.errors + g.errors, f.wall + g.wall, f.cpu + g.cpu}
}

func (f figures) near(g figures, cpu float64) bool {
	return f.runs == g.runs && f.errors == g.errors && math.Abs(f.wall-g.wall) < 1e-4 && math.Abs(f.cpu-g.cpu) < cpu
}

// A table has the figures of each row, by its name.
type table map[string]figures

func (tb table) total() (sum figures) {
	for _, f := range tb {
		sum = sum.plus(f)
	}
	return sum
}

// A namedRow is any item of objects, kinds or tasks.
type namedRow struct {
	Group, Kind, Namespace, Name, Role, Module, Path string
	model.Totals
}

func tableOf(rows []namedRow) table {
	tb := table{}
	for _, r := range rows {
		name := strings.Join([]string{r.Group, strings.ToLower(r.Kind), r.Namespace, r.Name, r.Role, r.Module, r.Path}, "|")
		tb[name] = tb[name].plus(figures{float64(r.Runs), float64(r.Errors), r.WallSeconds, r.CPUSeconds})
	}
	return tb
}

func csvRows(t *testing.T, h http.Handler, route string) (rows []namedRow) {
	lines, err := csv.NewReader(ask(h, "GET /api/v1/"+route+"&format=csv", "").Body).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range lines[1:] {
		text := func(column string) string {
			if i := slices.Index(lines[0], column); i >= 0 {
				return line[i]
			}
			return ""
		}
		number := func(column string) float64 {
			n, err := strconv.ParseFloat(text(column), 64)
			if err != nil {
				t.Fatal(err)
			}
			return n
		}
		rows = append(rows, namedRow{text("group"), text("kind"), text("namespace"), text("name"), text("role"), text("module"), text("path"),
			model.Totals{Runs: int(number("runs")), Errors: int(number("errors")), WallSeconds: number("wall_seconds"), CPUSeconds: number("cpu_seconds")}})
	}
	return rows
}

func accounts(t *testing.T, h http.Handler, within string) (cpu attribute.Accounts[float64]) {
	for _, u := range pages[model.Usage](t, h, "usage?"+within) {
		cpu.Operator, cpu.Reconciles = cpu.Operator+u.CPUSeconds.Operator, cpu.Reconciles+u.CPUSeconds.Reconciles
		cpu.Shared, cpu.Unattributed = cpu.Shared+u.CPUSeconds.Shared, cpu.Unattributed+u.CPUSeconds.Unattributed
	}
	return cpu
}

const (
	// exact allows for the rounding of each row to a microsecond.
	exact = 1e-4
	// fitted allows for the estimate of how the tasks at an edge are cut, in CPU-seconds.
	fitted = 0.05
)

// views returns the clipped tables of a range by their routes, having checked that all views of it agree.
func views(t *testing.T, h http.Handler, within string) map[string]table {
	tables, cpu := map[string]table{}, accounts(t, h, within)
	for _, list := range []string{"objects", "kinds", "tasks"} {
		route := list + "?clip=true&" + within
		tables[list] = tableOf(pages[namedRow](t, h, route+"&limit=7"))
		wantSameRows(t, "the CSV of "+route, tableOf(csvRows(t, h, route)), tables[list])
		if got := tables[list].total().cpu; math.Abs(got-cpu.Reconciles) > fitted {
			t.Errorf("%s has %.3f CPU-seconds, and usage %.3f", route, got, cpu.Reconciles)
		}
	}
	if objects, kinds := tables["objects"].total(), tables["kinds"].total(); !objects.near(kinds, exact) {
		t.Errorf("%s: objects add up to %v, and kinds to %v", within, objects, kinds)
	}
	return tables
}

func wantSameRows(t *testing.T, what string, got, want table) {
	t.Helper()
	for _, tb := range []table{got, want} {
		for name := range tb {
			if !got[name].near(want[name], exact) {
				t.Errorf("%s: %s has %v, want %v", what, name, got[name], want[name])
			}
		}
	}
}

// wantReportsToAgree reads what "profiler report" and "profiler compare" print.
func wantReportsToAgree(t *testing.T, h http.Handler, within string, tables map[string]table) {
	type lists struct{ Objects, Kinds, Tasks []namedRow }
	printed := get[lists](t, h, "report?"+within)
	for list, rows := range map[string][]namedRow{"objects": printed.Objects, "tasks": printed.Tasks} {
		if len(rows) == 0 && tables[list].total().cpu > 0 {
			t.Errorf("the report of %s has no %s", within, list)
		}
		for name, got := range tableOf(rows) {
			if !got.near(tables[list][name], exact) {
				t.Errorf("the report of %s: %s has %v, want %v", within, name, got, tables[list][name])
			}
		}
	}
	compared := get[lists](t, h, "period?"+within)
	wantSameRows(t, "the compared kinds of "+within, tableOf(compared.Kinds), tables["kinds"])
	wantSameRows(t, "the compared tasks of "+within, tableOf(compared.Tasks), tables["tasks"])
	if got, want := get[report.Period](t, h, "period?"+within).CPUSeconds, accounts(t, h, within).Total(); math.Abs(got-want) > exact {
		t.Errorf("%s is compared with %.3f CPU-seconds, and usage has %.3f", within, got, want)
	}
}

func TestAllViewsOfARangeAgreeAndAdjacentRangesAddUp(t *testing.T) {
	for _, path := range realRecordings(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			h, random := viewing(t, path), rand.New(rand.NewPCG(15, 1))
			recorded := get[model.Status](t, h, "status").Recorded
			length := recorded.To.Sub(recorded.From)
			for round := range 12 {
				// From a few seconds to the whole recording, and past both of its ends.
				reach := max(length>>random.IntN(7), 3*time.Second)
				middle := recorded.From.Add(time.Duration(random.Int64N(int64(length))))
				from, to := middle.Add(-time.Duration(random.Int64N(int64(reach)))), middle.Add(time.Second+time.Duration(random.Int64N(int64(reach))))
				first, second, union := views(t, h, between(from, middle)), views(t, h, between(middle, to)), views(t, h, between(from, to))
				for list, sum := range first {
					for name, f := range second[list] {
						sum[name] = sum[name].plus(f)
					}
					wantSameRows(t, fmt.Sprintf("%s of %s, cut at %v", list, between(from, to), middle), sum, union[list])
				}
				if round%4 == 0 {
					wantReportsToAgree(t, h, between(from, to), union)
				}
			}
			for _, list := range []string{"objects", "tasks"} {
				wantSameRows(t, "all "+list+", clipped", tableOf(pages[namedRow](t, h, list+"?clip=true")), tableOf(pages[namedRow](t, h, list+"?")))
			}
		})
	}
}

func TestAShortRangeHoldsOnlyWhatRanInIt(t *testing.T) {
	h := viewing(t, ansibleTasks)
	const within = "from=2026-12-25T15:39:16Z&to=2026-12-25T15:39:19Z"
	if got := accounts(t, h, within).Reconciles; math.Abs(got-2.62) > 0.01 {
		t.Errorf("usage has %v CPU-seconds of reconciles", got)
	}
	for route, want := range map[string]string{"objects?clip=true&": "2.6", "tasks?clip=true&": "2.6", "objects?": "30.3"} {
		if got := fmt.Sprintf("%.1f", tableOf(pages[namedRow](t, h, route+within)).total().cpu); got != want {
			t.Errorf("%s has %s CPU-seconds, want %s", route, got, want)
		}
	}
	for _, task := range pages[model.TaskTotal](t, h, "tasks?clip=true&"+within) {
		if task.Name == "Create configmap" {
			t.Errorf("got %+v, which did not run then", task)
		}
	}
}

func TestNothingIsShownOfATimeThatWasNotRecorded(t *testing.T) {
	h := viewing(t, turboOOM)
	wantAnswer(t, "after the end", ask(h, "GET /api/v1/processes?at=2026-12-25T18:00:00Z", ""), http.StatusOK, `{"items":[],"next":""}`)
	wantAnswer(t, "the day before", ask(h, "GET /api/v1/recorded?to=2026-12-24T18:00:00Z", ""), http.StatusOK, `{"items":[],"next":"","recorded_seconds":0}`)
	if got := pages[attribute.Process](t, h, "processes?at=2026-12-25T14:48:04Z"); len(got) == 0 {
		t.Error("the last moment has no processes")
	}
	if got, want := get[statusAnswer](t, h, "status").Contains, []string{"reconciles", "tasks"}; !slices.Equal(got[:2], want) || slices.Contains(got, "caches") {
		t.Errorf("the recording contains %v, want %v and no caches", got, want)
	}
}
