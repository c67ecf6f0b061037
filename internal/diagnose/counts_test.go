package diagnose

import (
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

func TestThreadLeak(t *testing.T) {
	s := newScenario(t, "java")
	s.emit(model.Batch{Status: &model.Status{Started: s.now, Operator: model.Operator{Identity: family.Identity{Family: family.Unknown, Language: family.Java}}}})
	s.play(80, func(second int, u *model.Usage) { u.Threads, u.PIDLimit = 20+6*second, 4100 })
	s.want(want{code: codeThreadLeak, culprit: theOperator, severity: model.SeverityCritical, mentions: []string{
		"360 a minute", "limit of 4100 threads and processes in 10 min",
	}})
}

func TestThreadsOfAGoProgramMeetItsOwnLimit(t *testing.T) {
	s := newScenario(t, "manager")
	s.play(80, func(second int, u *model.Usage) { u.Threads = 3 * second })
	s.want(want{code: codeThreadLeak, culprit: theOperator, mentions: []string{"limit of 10000 threads"}})
}

func TestDescriptorLeakUpToItsLimit(t *testing.T) {
	s := newScenario(t, "manager")
	leak := func(second int, u *model.Usage) {
		u.Descriptors, u.DescriptorLimit, u.DescriptorType = min(6*second, 1024), 1024, "pipe"
	}
	s.play(80, leak)
	s.want(want{code: codeDescriptorLeak, culprit: "pipe descriptors", severity: model.SeverityCritical, mentions: []string{"360 a minute", "1024 descriptors in 91 s"}})
	s.play(400, leak)
	s.want(want{code: codeDescriptorLeak, culprit: "pipe descriptors", severity: model.SeverityCritical, mentions: []string{"used up"}})
}

func TestPoolsThatFillAreNoLeak(t *testing.T) {
	s := newScenario(t, "java")
	for range 8 {
		s.play(20, func(second int, u *model.Usage) {
			u.Threads, u.Descriptors, u.DescriptorLimit = 20+min(second, 90), 10+10*min(second, 20), 1024
		})
		s.wantNone()
	}
}

func TestChildLeakAndRisingLoad(t *testing.T) {
	for _, lifetime := range []time.Duration{time.Hour, 2 * time.Second} {
		t.Run(lifetime.String(), func(t *testing.T) {
			s := newScenario(t, "manager")
			s.play(80, func(second int, u *model.Usage) { u.Children = second / 2 })
			children := copies(40, attribute.Process{Program: attribute.Program{Tool: "ssh"}, Account: attribute.AccountUnattributed, MemoryBytes: mib / 2})
			for i := range children {
				children[i].Start = s.now.Add(-min(lifetime, time.Duration(2*i)*time.Second))
				children[i].LastActive = children[i].Start
			}
			s.processes(children...)
			if lifetime < time.Minute {
				s.wantNone()
				return
			}
			s.want(want{code: codeChildLeak, culprit: "ssh", mentions: []string{"30 a minute", "reaches the limit of 512 MiB in 32 min"}})
		})
	}
}
