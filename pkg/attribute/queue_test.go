package attribute

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

// spawn runs a child for 0.2 s of CPU, and answers with work when the engine wants it.
func (s *stage) spawn(work ...Work) {
	child := s.start(s.operator, "/usr/bin/git", "fetch")
	s.pass(50 * time.Millisecond)
	if !s.engine.WantsWork() {
		s.t.Fatal("the engine does not ask whose the child is")
	}
	if s.engine.InWork(work); s.engine.WantsWork() {
		s.t.Error("it asks again")
	}
	child.CPU += 200 * time.Millisecond
	s.pass(600 * time.Millisecond)
	s.exit(child, 0)
	s.pass(100 * time.Millisecond)
}

func TestChildOfTheOnlyObjectInWork(t *testing.T) {
	work := func(name string, since time.Time) Work {
		return Work{Object: Object{Kind: "Repo", Namespace: "ns", Name: name}, Controller: "repo", Since: since}
	}
	for name, test := range map[string]struct {
		play func(*stage)
		want []string
	}{
		"one":                {func(s *stage) { s.spawn(work("a", s.now)) }, []string{"a 0.2"}},
		"one, with no time":  {func(s *stage) { s.spawn(work("a", time.Time{})) }, []string{"a 0.2"}},
		"none":               {func(s *stage) { s.spawn() }, nil},
		"two":                {func(s *stage) { s.spawn(work("a", s.now), work("b", s.now)) }, nil},
		"one and a nameless": {func(s *stage) { s.spawn(work("a", s.now), work("", s.now)) }, nil},
		"the other taken since": {func(s *stage) {
			s.spawn(work("a", s.now), work("b", s.now.Add(40*time.Millisecond)))
		}, []string{"a 0.2"}},
		"two children of one run, then the next run": {func(s *stage) {
			first := work("a", s.now)
			s.spawn(first)
			s.spawn(first)
			s.spawn(work("a", s.now))
		}, []string{"a 0.4", "a 0.2"}},
		"a run that the log has begun": {func(s *stage) {
			const line = `{"msg":%q,"controller":"repo","controllerKind":"Repo","namespace":"ns","name":"a","reconcileID":"5d0c1b1e-0000-4000-8000-000000000001"}`
			s.log(fmt.Sprintf(line, "Reconciling"))
			s.spawn(work("a", s.now))
			s.log(fmt.Sprintf(line, "Reconcile successful"))
		}, []string{"a 0.2"}},
	} {
		s := newStage(t)
		test.play(s)
		var got []string
		for _, r := range s.finish() {
			got = append(got, fmt.Sprintf("%s %.1f", r.Name, r.CPUSeconds))
			if r.Evidence != EvidenceInferred || r.Kind != "Repo" {
				t.Errorf("%s: got %+v", name, r)
			}
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
