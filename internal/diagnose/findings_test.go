package diagnose

import (
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

func (s *scenario) listed(v View, cleared bool, limit int) (all []model.Finding) {
	s.Helper()
	s.flush()
	for q := (model.Query{Limit: limit}); ; {
		page, err := Findings(s.Context(), s.writer.Recording(), v, q, cleared)
		if err != nil || limit > 0 && len(page.Items) > limit {
			s.Fatal(page, err)
		}
		if all, q.Cursor = append(all, page.Items...), page.Next; q.Cursor == "" {
			return all
		}
	}
}

func until(t time.Time) View { return View{Range: model.Range{To: t}, Live: true} }

func TestAPastMomentShowsWhatWasKnownThen(t *testing.T) {
	s := newScenario(t, "manager")
	s.watch()
	s.play(20, nil)
	before := s.now
	s.play(90, s.every(2, 1, attribute.Reconcile{}))
	slow := s.now
	s.play(90, s.every(1, 1, attribute.Reconcile{}))
	s.play(120, nil)

	if got := s.listed(until(before), true, 0); len(got) > 0 {
		t.Errorf("before it began: %v", got)
	}
	for _, cleared := range []bool{false, true} {
		got := s.listed(until(slow), cleared, 0)
		if len(got) != 1 || !strings.Contains(got[0].Summary, "30 times a minute") || !got[0].Cleared.IsZero() || !got[0].AsOf.Equal(slow) {
			t.Errorf("while it was slow: %+v", got)
		}
	}
	if open, all := s.listed(until(s.now), false, 0), s.listed(until(s.now), true, 0); len(open) > 0 || len(all) != 1 || all[0].Cleared.IsZero() {
		t.Errorf("at the end: %v, and with the cleared %v", open, all)
	}
}

func TestPagesHoldRaisedAndUnraisedFindingsOnce(t *testing.T) {
	s := newScenario(t, "manager")
	s.emit(model.Batch{Findings: []model.Finding{{ID: "a", Code: codeZombies, Raised: s.now}, {ID: "b", Code: codeZombies, Raised: s.now}}})
	s.play(60, s.every(3, 8, failure))
	whole := s.listed(View{}, false, 0)
	if len(whole) < 5 || len(whole) != len(s.findings()) {
		t.Fatalf("the list has %d findings, and the diagnosis %d", len(whole), len(s.findings()))
	}
	for limit := 1; limit <= len(whole); limit++ {
		if diff := cmp.Diff(whole, s.listed(View{}, false, limit)); diff != "" {
			t.Errorf("in pages of %d:\n%s", limit, diff)
		}
	}
	if live := s.listed(View{Live: true}, false, 0); len(live) != 2 {
		t.Errorf("a live sidecar lists %d findings, and has raised 2", len(live))
	}
}

func TestNoDataIsNoAllClear(t *testing.T) {
	s := newScenario(t, "manager")
	began := s.now
	s.play(120, nil)
	s.now = s.now.Add(time.Hour)
	s.play(120, nil)
	s.flush()
	for name, r := range map[string]model.Range{
		"the day before": {From: began.Add(-24 * time.Hour), To: began.Add(-23 * time.Hour)},
		"in a gap":       {From: began.Add(20 * time.Minute), To: began.Add(30 * time.Minute)},
		"the day after":  {From: s.now.Add(23 * time.Hour), To: s.now.Add(24 * time.Hour)},
	} {
		d, err := Diagnose(t.Context(), s.writer.Recording(), View{Range: r})
		if err != nil || slices.ContainsFunc(d.Checks, func(c Check) bool { return c.State != Unchecked }) {
			t.Errorf("%s: %+v, %v", name, d, err)
		}
	}
}

func TestKindsOfOneNameAreToldApart(t *testing.T) {
	s := newScenario(t, "manager")
	s.play(60, func(second int, _ *model.Usage) {
		for group, period := range map[string]int{"a.example.com": 1, "b.example.com": 2} {
			if second%period == 0 {
				s.reconcile(attribute.Reconcile{Object: attribute.Object{Group: group, Kind: "Cluster", Namespace: "shop", Name: "main"}}, 0)
			}
		}
	})
	found := s.findings()
	if len(found) != 2 || found[0].ID == found[1].ID {
		t.Fatalf("got %v", each(found, text))
	}
	for i, want := range []string{"Cluster.a.example.com shop/main is reconciled 60 times", "Cluster.b.example.com shop/main is reconciled 30 times"} {
		link, err := url.Parse(found[i].Links[0].Path)
		if err != nil || !strings.HasPrefix(found[i].Summary, want) || link.Query().Get("group") != found[i].Object.Group {
			t.Errorf("got %s", text(found[i]))
		}
	}
}

func TestAFailingReconcileNamesItsStep(t *testing.T) {
	s := newScenario(t, "manager")
	s.play(90, func(second int, _ *model.Usage) {
		if second%10 == 0 {
			s.reconcile(attribute.Reconcile{Object: widget(1), Result: attribute.ResultError, ErrorClass: "exit-1", Tasks: []attribute.Task{
				{Name: "fetch"}, {Name: "sign", Failed: true, ErrorClass: "exit-1"},
			}}, time.Second)
		}
	})
	s.want(want{code: codeFailingReconcile, culprit: "Widget shop/w1", mentions: []string{`in the step "sign" (exit-1)`}})
}
