package store

import (
	"bytes"
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

func TestAnAnonymizedCopyHoldsNoName(t *testing.T) {
	f, ctx := newFixture(t, Options{}), t.Context()
	o := attribute.Object{Kind: "Cache", Namespace: "acme-prod", Name: "acme-billing", UID: "u-1"}
	expired := attribute.Object{Kind: "Cache", Namespace: "acme-old", Name: "<img acme & co>"}
	r, withdrawn := reconcileAt(0, o), reconcileAt(1, o)
	r.Tasks[0].Name, withdrawn.ReconcileID = "Create acme-billing-config", "acme, in a free page"
	var data bytes.Buffer
	check(t, (&profile.Profile{
		SampleType: []*profile.ValueType{{Type: "cpu"}}, Comments: []string{"acme"},
		Sample: []*profile.Sample{{Value: []int64{7}, Label: map[string][]string{"object": {"acme-prod/acme-unknown"}}}},
	}).WriteUncompressed(&data))
	f.write(model.Batch{Status: &model.Status{Pod: model.Pod{Namespace: "acme-system", Name: "acme-first-pod"}}})
	f.write(model.Batch{
		Usage: usageAt(100), Reconciles: []attribute.Reconcile{r, withdrawn}, Withdrawn: []string{withdrawn.ID},
		Processes: &model.ProcessTable{Time: at(1), Processes: []attribute.Process{{PID: 1, Object: o, Task: r.Tasks[0].Name}}},
		Metrics:   &collect.OperatorMetrics{Time: at(1), Lease: "acme-lease"},
		Signals:   []model.Signal{{Time: at(1), Summary: "pod acme-first-pod: acme-prod/acme-billing holds 1 GiB."}},
		Captures:  []model.Capture{{ID: "c", Time: at(1), Data: data.Bytes()}},
		Findings: []model.Finding{{ID: "hot-loop/acme-billing", Code: "hot-loop", Raised: at(1), Culprit: "Cache acme-prod/acme-billing",
			Evidence: []string{"acme-billing, again"}, Links: []model.Link{{Title: "acme-billing", Path: "reconciles?kind=Cache&name=acme-billing&namespace=acme-prod"}}}},
		Incidents: []model.Incident{{ID: "i", Time: at(1), Summary: "acme-old/<img acme & co> was running", Reconciles: []attribute.Reconcile{{Object: expired}}}},
		Status: &model.Status{Pod: model.Pod{Namespace: "acme-system", Name: "acme-pod", Node: "acme-node", Image: "registry.example.com/acme:1"},
			Operator: model.Operator{Lease: "acme-lease"}, Abilities: []model.Ability{{Remedy: "kubectl -n acme-system logs acme-pod"}}},
		State: map[string][]byte{"note": []byte("acme")},
	})

	queued := func(name string) []model.QueuedObject {
		return []model.QueuedObject{{Namespace: "acme-queued", Name: name}}
	}
	f.write(model.Batch{
		Caches: &model.CacheSample{Time: at(1), Caches: []model.Cache{{Type: "v1.Secret", Namespaces: []model.CachedNamespace{{Namespace: "acme-cached"}}}}},
		Queues: &model.QueueSample{Time: at(1), Queues: []model.Queue{{
			Controller: "cache", InWork: queued("acme-busy"), Waiting: queued("acme-waiting"), Failing: queued("acme-failing"),
			Work: []model.ObjectWork{{Namespace: "acme-queued", Name: "acme-worked", Runs: 1}},
		}}},
		LoopCauses: []model.LoopCause{{
			Time: at(1), Object: attribute.Object{Namespace: "acme-looping", Name: "acme-owner"}, Changed: attribute.Object{Name: "acme-owned"},
			Manager: "sync-acme-owner", Fields: []string{"data.acme-owned"},
		}},
		Signals: []model.Signal{
			{Time: at(1), Namespace: "acme-refused"}, {Time: at(1), Object: attribute.Object{Name: "acme-account"}},
			{Time: at(1), Summary: "acme-account in acme-refused, acme-cached and acme-looping"},
		},
		Findings: []model.Finding{{
			ID: "symptom", Code: "backlog", Raised: at(0), SymptomOf: "hot-loop/acme-billing", Object: attribute.Object{Namespace: "acme-only", Name: "acme-here"},
		}},
	})

	path := saved(t, f.r, true)
	anonymized, file := opened(t, path), must(os.ReadFile(path))(t)
	if i := bytes.Index(file, []byte("acme")); i >= 0 {
		t.Errorf("the copy holds %q", file[max(i-40, 0):i+40])
	}
	if p := must(profile.ParseData(must(anonymized.Profile(ctx, "c"))(t)))(t); strings.Contains(p.String(), "acme") || p.Sample[0].Value[0] != 7 {
		t.Errorf("the profile is:\n%s", p)
	}

	a := must(f.r.Anonymizer(ctx))(t)
	namespace, name := a.Name(o.Namespace), a.Name(o.Name)
	finding := must(anonymized.Findings(ctx, model.Query{}, false))(t).Items[0]
	diff(t, "the finding that leads", finding.ID, must(anonymized.Findings(ctx, model.Query{}, false))(t).Items[1].SymptomOf)
	diff(t, "a cached namespace", a.Name("acme-cached"), must(anonymized.Caches(ctx, at(1)))(t).Caches[0].Namespaces[0].Namespace)
	diff(t, "an object in work", a.Name("acme-busy"), must(anonymized.Queues(ctx, at(1)))(t).Queues[0].InWork[0].Name)
	diff(t, "culprit", "Cache "+namespace+"/"+name, finding.Culprit)
	diff(t, "link", "reconciles?kind=Cache&name="+name+"&namespace="+namespace, finding.Links[0].Path)
	diff(t, "reconciles", []string{r.ID}, each(all(t, anonymized.Reconciles, model.Query{Namespace: namespace, Name: name}), reconcileID))
	diff(t, "task", "Create "+name+"-config", all(t, anonymized.Tasks, model.Query{})[0].Name)
	diff(t, "pod", a.Name("acme-pod"), must(anonymized.Status(ctx))(t).Pod.Name)
	if must(anonymized.Anonymizer(ctx))(t).Name(o.Name) == name {
		t.Error("the copy holds the salt, with which a guess at a name can be checked")
	}

	// Every table but the state is copied whole.
	copied := &fixture{t: t, Writer: &Writer{db: must(openDatabase(path, "mode=rw", budget{file: 1 << 30}, ""))(t)}}
	defer copied.db.close()
	for _, table := range must(column[string](f.db.get(`SELECT name FROM sqlite_schema WHERE type = 'table' AND name != 'state'`)))(t) {
		diff(t, "rows of "+table, f.rows(table), copied.rows(table))
	}
	if i := slices.IndexFunc(f.directory.list(""), func(path string) bool { return strings.Contains(path, scratchPrefix) }); i >= 0 {
		t.Errorf("%s was left behind", f.directory.list("")[i])
	}
}

func TestEveryColumnDeclaresItsContent(t *testing.T) {
	db := newFixture(t, Options{}).db
	columns := must(column[string](db.get(`SELECT t.name || '.' || c.name FROM sqlite_schema t, pragma_table_info(t.name) c
		WHERE t.type = 'table' AND t.name != 'state' AND c.type NOT IN ('INTEGER', 'REAL') ORDER BY 1`)))(t)
	diff(t, "the keys of columnContents", columns, slices.Sorted(maps.Keys(columnContents)))
}

// plantNames fills every field below v. Each string that may hold a name gets one: its own, or in a sentence an object's.
func plantNames(v reflect.Value, role, path string) {
	switch v.Kind() {
	case reflect.String:
		own := "acme-" + strings.ToLower(path)
		texts := map[string]string{"keep": "word", "text": "of acme-name", "program": "acme-name", "link": "objects?name=" + own}
		v.SetString(cmp.Or(texts[role], own))
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		plantNames(v.Elem(), role, path)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		plantNames(v.Index(0), role, path)
	case reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		plantNames(key, role, path)
		plantNames(value, role, path)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case reflect.Float64:
		v.SetFloat(1)
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[time.Time]() {
			v.Set(reflect.ValueOf(at(1)))
			return
		}
		for field, value := range v.Fields() {
			if field.IsExported() {
				plantNames(value, field.Tag.Get("anon"), path+"-"+field.Name)
			}
		}
	default:
	}
}

// This also holds the packed layouts to the fields' roles.
func TestANameInAnyFieldIsReplaced(t *testing.T) {
	var b model.Batch
	plantNames(reflect.ValueOf(&b).Elem(), "", "in")
	b.Withdrawn, b.Reconciles[0].Name = nil, "acme-name"
	f := newFixture(t, Options{})
	f.write(b)
	f.write(model.Batch{Usage: usageAt(200)}) // so that the first minute is summed up
	for _, table := range tables {
		if f.rows(table.name) == 0 {
			t.Errorf("nothing was planted in %s", table.name)
		}
	}
	file := must(os.ReadFile(saved(t, f.r, true)))(t)
	for _, name := range regexp.MustCompile(`acme[a-z-]*`).FindAll(file, 20) {
		t.Errorf("the copy holds %s", name)
	}
}

func TestControllersNamedAfterObjectsAreReplaced(t *testing.T) {
	f, ctx := newFixture(t, Options{}), t.Context()
	r := reconcileAt(0, attribute.Object{Kind: "Widget", Namespace: "shop", Name: "w"})
	r.Controller = "shop/w"
	f.write(model.Batch{
		Reconciles: []attribute.Reconcile{r},
		Metrics:    &collect.OperatorMetrics{Time: at(1), Controllers: []collect.ControllerMetrics{{Name: "shop/w"}, {Name: "tenant-a/payroll-db"}, {Name: "widget"}}},
	})
	a, anonymized := must(f.r.Anonymizer(ctx))(t), opened(t, saved(t, f.r, true))
	controllers := must(anonymized.OperatorMetrics(ctx, model.Range{}, 10))(t)[0].Controllers
	diff(t, "in metrics", []string{a.Name("shop") + "/" + a.Name("w"), a.Name("tenant-a") + "/" + a.Name("payroll-db"), "widget"},
		each(controllers, func(c collect.ControllerMetrics) string { return c.Name }))
	diff(t, "in a reconcile", controllers[0].Name, must(anonymized.Reconcile(ctx, r.ID))(t).Controller)
}

func TestATaskKeepsItsErrorClass(t *testing.T) {
	f := newFixture(t, Options{})
	r := reconcileAt(0, attribute.Object{Kind: "Widget", Name: "w"})
	r.Tasks[0].Failed, r.Tasks[0].ErrorClass = true, attribute.ErrorForbidden
	f.write(model.Batch{Reconciles: []attribute.Reconcile{r}})
	diff(t, "the tasks", r.Tasks, must(f.r.Reconcile(t.Context(), r.ID))(t).Tasks)
}

func TestReleasedFormatsAreAnonymized(t *testing.T) {
	for _, format := range []string{"format1", "format2"} {
		original := opened(t, filepath.Join(unpacked(t, format), FileName))
		a, anonymized := must(original.Anonymizer(t.Context()))(t), opened(t, saved(t, original, true))
		want := all(t, original.Reconciles, model.Query{})
		for i := range want {
			a.Record(&want[i])
		}
		if !slices.ContainsFunc(want, func(r attribute.Reconcile) bool { return strings.HasPrefix(r.Name, "anon-") && r.Kind != "" }) {
			t.Errorf("%s has no named reconcile", format)
		}
		diff(t, "the reconciles of "+format, want, all(t, anonymized.Reconciles, model.Query{}))
	}
}
