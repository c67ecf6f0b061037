package diagnose

import (
	"strings"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

func TestPressure(t *testing.T) {
	waiting := func(share float64) func(int, *model.Usage) {
		return func(second int, u *model.Usage) {
			playbooks(4, 0.4)(second, u)
			u.Container.Pressure = &model.Pressure{CPUWaitingSeconds: share}
		}
	}
	t.Run("a busy node starves it far below its limit", func(t *testing.T) {
		s := newScenario(t, "ansible-operator")
		s.play(40, waiting(0.9))
		found := s.findings()
		if len(found) != 1 || found[0].Code != codeCPUSaturation || !strings.Contains(text(found[0]), "waited for CPU 90% of the time") ||
			!strings.Contains(found[0].Remedy, "resources.requests.cpu") {
			t.Errorf("got %v", each(found, text))
		}
	})
	t.Run("a little waiting", func(t *testing.T) {
		s := newScenario(t, "ansible-operator")
		s.play(40, waiting(0.2))
		s.wantNone()
	})
	t.Run("at the memory limit", func(t *testing.T) {
		s := newScenario(t, "other")
		s.play(60, func(_ int, u *model.Usage) {
			u.MemoryBytes.Operator, u.Container.Pressure = 500*mib, &model.Pressure{MemoryWaitingSeconds: 0.3}
		})
		s.want(want{code: codeMemoryLimit, culprit: "the memory limit of 512 MiB", severity: model.SeverityCritical, mentions: []string{"waited for memory 30% of the time"}})
	})
}

func TestSpikeBetweenSamples(t *testing.T) {
	jump := func(pageCache int64) func(int, *model.Usage) {
		return func(second int, u *model.Usage) {
			if u.Container.HighWaterBytes = 40 * mib; second >= 30 {
				u.Container.HighWaterBytes, u.Container.PageCacheBytes = 440*mib, pageCache
			}
		}
	}
	t.Run("of memory", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.play(40, jump(0))
		s.want(want{code: codeMemorySpike, culprit: theOperator, severity: model.SeverityInfo, suspected: true, mentions: []string{"to 440 MiB", "between two samples"}})
	})
	t.Run("of the page cache", func(t *testing.T) {
		s := newScenario(t, "manager")
		s.play(40, jump(400*mib))
		s.wantNone()
	})
}

// stall freezes the sidecar. The usage that follows has all the CPU of that time, with no owner.
func (s *scenario) stall(length time.Duration, cores float64) {
	s.now = s.now.Add(length)
	s.signal(model.Signal{Type: model.SignalStall, Seconds: length.Seconds()})
	s.play(1, func(_ int, u *model.Usage) {
		u.Seconds, u.CPUSeconds.Unattributed = length.Seconds()+1, cores*length.Seconds()
	})
}

func TestGapInTheRecording(t *testing.T) {
	begin := func(t *testing.T) (*scenario, attribute.Reconcile) {
		t.Helper()
		s := newScenario(t, "manager")
		s.play(100, s.every(30, 5, attribute.Reconcile{}))
		r := attribute.Reconcile{ID: "long", Object: widget(9), Start: s.now, Result: attribute.ResultRunning, Evidence: attribute.EvidenceNone}
		s.emit(model.Batch{Reconciles: []attribute.Reconcile{r}})
		s.stall(2*time.Minute, 1)
		return s, r
	}
	t.Run("is neither a finding nor an all-clear", func(t *testing.T) {
		s, r := begin(t)
		s.play(2, nil)
		s.wantNone()
		if c := s.checked(codeStuckReconcile); c.State != Unchecked || !strings.Contains(c.Why, "gap") {
			t.Errorf("got %+v", c)
		}
		r.End, r.Result = r.Start.Add(time.Second), attribute.ResultSuccess // the log catches up
		s.emit(model.Batch{Reconciles: []attribute.Reconcile{r}})
		s.play(90, s.every(30, 5, attribute.Reconcile{}))
		if c := s.checked(codeStuckReconcile); c.State != Clear {
			t.Errorf("later: %+v", c)
		}
	})
	t.Run("hides no fault for long", func(t *testing.T) {
		s, _ := begin(t)
		s.play(90, nil)
		if c := s.checked(codeStuckReconcile); c.State != Found {
			t.Errorf("got %+v", c)
		}
	})
}
