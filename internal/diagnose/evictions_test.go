package diagnose

import (
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/incident"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

// replacePod ends the pod, by an eviction unless that is nil, and starts another after a pause.
func (s *scenario) replacePod(e *model.Eviction, pause time.Duration) {
	s.play(30, nil)
	end := model.Incident{
		ID: s.id(), Time: s.now, Reason: model.ReasonPodTerminated, Memory: model.MemorySplit{TotalBytes: 600 * mib},
		Growth: []model.Growth{{Name: "terraform-provider", FromBytes: 100 * mib, ToBytes: 550 * mib, Seconds: 170}},
	}
	if end.Pod = "operator-" + end.ID; e != nil {
		end = incident.Evicted(end, *e)
	}
	s.emit(model.Batch{Incidents: []model.Incident{end}})
	s.now = s.now.Add(pause)
	s.startSidecar("provider")
	s.play(5, nil)
}

func TestRepeatedEviction(t *testing.T) {
	memory := &model.Eviction{Resource: model.ResourceMemory, Scope: model.ScopeNode}
	volume := &model.Eviction{Resource: model.ResourceStorage, Scope: model.ScopeVolume, Volume: "work", LimitBytes: 64 * mib}
	t.Run("for memory", func(t *testing.T) {
		s := newScenario(t, "provider")
		for range 3 {
			s.replacePod(memory, time.Minute)
		}
		s.want(want{code: codeRepeatedEviction, culprit: "terraform-provider", severity: model.SeverityCritical, mentions: []string{
			"evicted 3 times", "each time because the node was low on memory", "terraform-provider from 100 MiB to 550 MiB",
			"operator-id-1", "operator-id-3", "resources.requests.memory: 1024Mi",
		}})
		s.now = s.now.Add(time.Hour)
		s.play(5, nil)
		s.wantNone()
	})
	t.Run("mostly for a volume", func(t *testing.T) {
		s := newScenario(t, "provider")
		for _, e := range []*model.Eviction{volume, volume, memory} {
			s.replacePod(e, time.Minute)
		}
		s.want(want{code: codeRepeatedEviction, culprit: "the emptyDir volume work", severity: model.SeverityCritical, mentions: []string{
			"2 of them because the emptyDir volume work grew past its sizeLimit of 64 MiB", "Raise the sizeLimit",
		}})
	})
	t.Run("once, among rollouts", func(t *testing.T) {
		s := newScenario(t, "provider")
		if c := s.checked(codeRepeatedEviction); c.State != Unchecked {
			t.Errorf("without earlier pods: %+v", c)
		}
		for _, e := range []*model.Eviction{nil, memory, nil} {
			s.replacePod(e, time.Minute)
		}
		s.wantNone()
		if c := s.checked(codeRepeatedEviction); c.State != Clear {
			t.Errorf("got %+v", c)
		}
	})
	t.Run("too far apart", func(t *testing.T) {
		s := newScenario(t, "provider")
		s.configure("{repeated-eviction: {within: 1h}}")
		s.replacePod(memory, time.Hour)
		s.replacePod(memory, time.Minute)
		s.wantNone()
	})
}
