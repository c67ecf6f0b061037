package store

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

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
	if i := slices.IndexFunc(f.folder.list(""), func(path string) bool { return strings.Contains(path, scratchPrefix) }); i >= 0 {
		t.Errorf("%s was left behind", f.folder.list("")[i])
	}
}
