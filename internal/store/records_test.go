package store

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// populate gives every field that JSON shows a value of its own.
func populate(v reflect.Value, n *int) {
	*n++
	switch v.Kind() {
	case reflect.String:
		v.SetString(fmt.Sprint("word", *n))
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int64:
		v.SetInt(int64(*n) << (*n % 2 * 12))
	case reflect.Float64:
		v.SetFloat(float64(*n) + 0.125)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		populate(v.Elem(), n)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		populate(v.Index(0), n)
		populate(v.Index(1), n)
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[time.Time]() {
			v.Set(reflect.ValueOf(at(float64(*n) / 8)))
			return
		}
		for field, value := range v.Fields() {
			if field.IsExported() && field.Tag.Get("json") != "-" {
				populate(value, n)
			}
		}
	}
}

func populated[T any]() (value T) {
	populate(reflect.ValueOf(&value).Elem(), new(int))
	return value
}

func diff[T any](t testing.TB, what string, want, got T, options ...cmp.Option) {
	t.Helper()
	if d := cmp.Diff(want, got, options...); d != "" {
		t.Errorf("%s (-want +got):\n%s", what, d)
	}
}

// saved returns the path of a copy of the recording.
func saved(t testing.TB, r *Recording, anonymize bool) string {
	t.Helper()
	var file bytes.Buffer
	check(t, r.Copy(t.Context(), &file, anonymize))
	path := filepath.Join(t.TempDir(), "saved #1?.db")
	check(t, os.WriteFile(path, file.Bytes(), 0o600))
	return path
}

func opened(t testing.TB, path string) *Recording {
	t.Helper()
	r := must(Open(path))(t)
	t.Cleanup(func() { check(t, r.Close()) })
	return r
}

// A field that is added to a packed record and not to layout.go fails here.
func TestEveryFieldIsKept(t *testing.T) {
	usage, metrics, table := populated[model.Usage](), populated[collect.OperatorMetrics](), populated[model.ProcessTable]()
	reconcile, signal, status := populated[attribute.Reconcile](), populated[model.Signal](), populated[model.Status]()
	capture, incident, finding := populated[model.Capture](), populated[model.Incident](), populated[model.Finding]()
	caches, queues, cause := populated[model.CacheSample](), populated[model.QueueSample](), populated[model.LoopCause]()
	caches.Caches = caches.Caches[:1]
	metrics.CountOnly = false      // which follows from the other fields
	for i := range queues.Queues { // they come back with the most time first
		slices.Reverse(queues.Queues[i].Work)
		slices.Reverse(queues.Queues[i].Waits)
	}
	withData := capture
	withData.Data = []byte("profile")
	f := newFixture(t, Options{})
	f.write(model.Batch{
		Usage: &usage, Metrics: &metrics, Processes: &table, Reconciles: []attribute.Reconcile{reconcile}, Status: &status,
		Signals: []model.Signal{signal}, Captures: []model.Capture{withData}, Incidents: []model.Incident{incident}, Findings: []model.Finding{finding},
	})
	sampled := newFixture(t, Options{})
	sampled.write(model.Batch{Caches: &caches, Queues: &queues, LoopCauses: []model.LoopCause{cause}})
	diff(t, "caches", caches, must(sampled.r.Caches(t.Context(), caches.Time))(t))
	diff(t, "queues", queues, must(sampled.r.Queues(t.Context(), queues.Time))(t))
	diff(t, "loop causes", []model.LoopCause{cause}, all(t, sampled.r.LoopCauses, model.Query{}))

	ctx, r := t.Context(), opened(t, saved(t, f.r, false))
	diff(t, "usage", []model.Usage{usage}, must(r.Usage(ctx, model.Range{}, 0))(t))
	diff(t, "metrics", []collect.OperatorMetrics{metrics}, must(r.OperatorMetrics(ctx, model.Range{}, 0))(t))
	diff(t, "processes", table, must(r.Processes(ctx, time.Time{}))(t))
	diff(t, "reconcile", reconcile, must(r.Reconcile(ctx, reconcile.ID))(t))
	diff(t, "signals", []model.Signal{signal}, must(r.Signals(ctx, model.Query{}))(t).Items)
	diff(t, "capture", capture, must(r.Capture(ctx, capture.ID))(t))
	diff(t, "captures", []model.Capture{capture}, must(r.Captures(ctx, model.Query{}))(t).Items)
	diff(t, "profile", withData.Data, must(r.Profile(ctx, capture.ID))(t))
	diff(t, "incident", incident, must(r.Incident(ctx, incident.ID))(t))
	diff(t, "findings", []model.Finding{finding}, must(r.Findings(ctx, model.Query{}, true))(t).Items)
	status.Recorded = model.Range{From: usage.Time.Add(-time.Duration(usage.Seconds * 1e9)), To: usage.Time}
	diff(t, "status", status, must(r.Status(ctx))(t))

	reconcile.Tasks, reconcile.Processes = nil, nil
	diff(t, "reconciles", []attribute.Reconcile{reconcile}, must(r.Reconciles(ctx, model.Query{}))(t).Items)
	incident.Usage, incident.Processes, incident.Reconciles = nil, nil, nil
	diff(t, "incidents", []model.Incident{incident}, must(r.Incidents(ctx, model.Query{}))(t).Items)
	diff(t, "objects", 1, len(must(r.Objects(ctx, model.Query{}))(t).Items))
	diff(t, "kinds", 1, len(must(r.Kinds(ctx, model.Query{}))(t).Items))
	diff(t, "tasks", 2, len(must(r.Tasks(ctx, model.Query{}))(t).Items))
}

// A field that is added to Usage and not to mergeUsage fails here.
func TestEveryFieldOfUsageIsMerged(t *testing.T) {
	series := usageSeries{step: wholeRange}
	series.add(model.Usage{Container: &model.Container{}, ReceivedBytes: new(int64)})
	usage := populated[model.Usage]()
	series.add(usage)
	diff(t, "usage", []model.Usage{usage}, series.finish())
}

// A table that is added to the schema and not to tables would be missing from anonymized copies.
func TestEveryTableIsDescribed(t *testing.T) {
	db := newFixture(t, Options{}).db
	described := []string{"state"}
	for _, table := range tables {
		described = append(described, table.name)
	}
	slices.Sort(described)
	diff(t, "tables", must(column[string](db.get(`SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY name`)))(t), described)
}

func TestUnknownIDs(t *testing.T) {
	ctx, r := t.Context(), newFixture(t, Options{}).r
	_, reconcile := r.Reconcile(ctx, "x")
	_, capture := r.Capture(ctx, "x")
	_, profile := r.Profile(ctx, "x")
	_, incident := r.Incident(ctx, "x")
	for _, err := range []error{reconcile, capture, profile, incident} {
		if !errors.Is(err, ErrNotFound) {
			t.Errorf("got %v, want ErrNotFound", err)
		}
	}
}

func TestAnUnfitRecordCostsOnlyItself(t *testing.T) {
	f := newFixture(t, Options{})
	bad := reconcileAt(1, object("bad"))
	bad.CPUSeconds = math.NaN()
	f.write(reconciles(bad, reconcileAt(2, object("good"))), model.Batch{Signals: []model.Signal{{Time: epoch, Seconds: math.Inf(1)}}})
	diff(t, "drops", map[string]int64{"recording_unfit_record": 2}, f.drops)
	diff(t, "reconciles", 1, len(must(f.r.Reconciles(t.Context(), model.Query{}))(t).Items))
}

func TestProcessesAtAnyMoment(t *testing.T) {
	f := newFixture(t, Options{})
	var tables []model.ProcessTable
	for s := range 200 {
		table := model.ProcessTable{Time: at(s), Processes: []attribute.Process{{PID: 1, CPUSeconds: float64(s / 3)}, {PID: 2, PPID: 1}}}
		for pid := s / 5; pid < s/5+s%3; pid++ {
			table.Processes = append(table.Processes, attribute.Process{PID: 10 + pid, PPID: 1, Object: object(fmt.Sprint(pid))})
		}
		tables = append(tables, table)
		f.Observe(model.Batch{Processes: &table})
	}
	f.write()
	for s, want := range tables {
		diff(t, fmt.Sprint("at ", s), want, must(f.r.Processes(t.Context(), at(float64(s)+0.5)))(t))
	}
	diff(t, "before the first", model.ProcessTable{Processes: []attribute.Process{}}, must(f.r.Processes(t.Context(), at(-1)))(t))
}

func FuzzUnpack(f *testing.F) {
	db := newFixture(f, Options{}).db
	usage, table := populated[model.Usage](), frame{changed: populated[[]attribute.Process]()}
	f.Add(must(pack(&db.dictionary, 0, &usage, usageLayout))(f))
	f.Add(must(pack(&db.dictionary, 0, &table, frameLayout))(f))
	f.Add(must(pack(&db.dictionary, 0, new(populated[model.QueueSample]()), queuesLayout))(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, usageErr := unpack(&db.dictionary, 0, data, usageLayout)
		_, frameErr := unpack(&db.dictionary, 0, data, frameLayout)
		_, cachesErr := unpack(&db.dictionary, 0, data, cachesLayout)
		_, queuesErr := unpack(&db.dictionary, 0, data, queuesLayout)
		for _, err := range []error{usageErr, frameErr, cachesErr, queuesErr} {
			if err != nil && !isDamage(err) {
				t.Errorf("got %v, want success or damage", err)
			}
		}
	})
}
