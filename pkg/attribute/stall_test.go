package attribute

import (
	"fmt"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/google/go-cmp/cmp"

	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

func stampedLine(at time.Time, msg, name string, id int) string {
	return fmt.Sprintf(`{"ts":%q,`, at.Format(time.RFC3339Nano)) + frameworkLine(msg, name, id)[1:]
}

func TestCPUOfAStallIsUnattributed(t *testing.T) {
	for _, readLogsFirst := range []bool{true, false} {
		s := newStage(t)
		s.log(frameworkLine("Reconciling", "first", 1))
		s.pass(100 * ms)
		child := s.start(s.operator, "helm", "template")
		child.CPU = 50 * ms
		s.pass(time.Second)

		// For a minute nothing is read, while 29 more reconciles each run a child of 0.1 s. The last is still running.
		began := s.now
		s.exit(child, 50*ms)
		backlog := []string{stampedLine(s.now.Add(ms), "Reconcile successful", "first", 1)}
		for i := 2; i <= 30; i++ {
			s.now = s.now.Add(2 * time.Second)
			backlog = append(backlog, stampedLine(s.now.Add(ms), "Reconciling", "later", i), stampedLine(s.now.Add(101*ms), "Reconcile successful", "later", i))
			s.exit(s.start(s.operator, "helm", "template"), 100*ms)
		}
		straddler := s.start(s.operator, "helm", "template")
		straddler.CPU = 70 * ms
		s.now = s.now.Add(2*time.Second - 50*ms)
		if !readLogsFirst {
			s.pass(50 * ms)
		}
		s.log(backlog...)
		s.pass(time.Second)
		s.exit(straddler, 0)

		runs := s.finish()
		s.wantAccounts(Accounts[float64]{Reconciles: 0.05, Unattributed: 0.05 + 2.9 + 0.07})
		if diff := cmp.Diff([]Stall{{began.Add(time.Minute), time.Minute, StallPaused}}, s.stalls); diff != "" {
			t.Errorf("stalls (-want +got):\n%s", diff)
		}
		if len(runs) != 30 || !near(runs[0].CPUSeconds, 0.05) || runs[0].Tasks[0].End.After(began) {
			t.Fatalf("got %q", brief(runs))
		}
		for i, r := range runs[1:] {
			if want := began.Add(time.Duration(i+1)*2*time.Second + ms); !r.Start.Equal(want) || r.End.Sub(r.Start) != 100*ms || r.CPUSeconds != 0 {
				t.Errorf("a reconcile of %v is recorded as %+v", want, r)
			}
		}
	}
}

func TestAKnownOwnerKeepsItsCPUThroughAStall(t *testing.T) {
	s := newStage(t)
	runner, playbook := s.startRunner("Widget", "11")
	s.pass(time.Second)
	s.now = s.now.Add(time.Minute)
	playbook.CPU, s.operator.CPU = time.Second, time.Second
	s.exit(s.start(playbook), 2*time.Second)
	s.pass(time.Second)
	s.exit(playbook, 0)
	s.exit(runner, 0)
	s.finish()
	s.wantAccounts(Accounts[float64]{Operator: 1, Reconciles: 3})
}

func TestASlowPaceIsNoStall(t *testing.T) {
	engine := NewEngine(mustParser(), epoch)
	for _, second := range []int{0, 3, 8, 13, 18, 30, 33} {
		engine.Sample(&collect.Sample{Time: epoch.Add(time.Duration(second) * time.Second)})
	}
	if got := engine.Close(epoch.Add(time.Minute)).Stalls; len(got) != 1 || got[0].Duration != 12*time.Second {
		t.Errorf("got %+v", got)
	}
}

// withWallClockSet moves a time's wall reading and not its monotonic one, for which package time has no function.
func withWallClockSet(t time.Time, by time.Duration) time.Time {
	moved := t.Add(by)
	(*struct {
		_         uint64
		monotonic time.Duration
	})(unsafe.Pointer(&moved)).monotonic -= by
	return moved
}

func TestSettingTheWallClockIsRecordedAndChangesNoFigure(t *testing.T) {
	for cause, jump := range map[StallCause]time.Duration{StallClockForward: time.Hour, StallClockBack: -time.Hour} {
		s := newStageAt(t, time.Now())
		runner, playbook := s.startRunner("Widget", "11")
		runner.Start, playbook.Start = s.now, s.now
		s.pass(2 * time.Second)
		s.now = withWallClockSet(s.now, jump)
		s.pass(time.Second)
		s.exit(playbook, time.Second)
		s.exit(runner, 0)

		runs := s.finish()
		s.wantAccounts(Accounts[float64]{Reconciles: 1})
		if length := runs[0].End.Round(0).Sub(runs[0].Start.Round(0)); length != 3050*ms {
			t.Errorf("after a jump of %v, the reconcile lasted %v", jump, length)
		}
		if len(s.stalls) != 1 || !slices.Contains(s.stalls, Stall{s.stalls[0].Time, time.Hour, cause}) {
			t.Errorf("a jump of %v gave %+v", jump, s.stalls)
		}
	}
}
