package attribute

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

var epoch = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

func mustParser(rules ...Rule) *Parser {
	p, err := NewParser(rules)
	if err != nil {
		panic(err)
	}
	return p
}

func near(a, b float64) bool { return math.Abs(a-b) < 1e-6 }

func sumOf[T any](items []T, value func(T) float64) (sum float64) {
	for _, item := range items {
		sum += value(item)
	}
	return sum
}

// A stage plays a scene to an engine: PID 1 reaps, and PID 2 is the operator.
type stage struct {
	t        *testing.T
	engine   *Engine
	now      time.Time
	flushed  time.Time
	reaper   collect.Process
	procs    []*collect.Process
	operator *collect.Process
	lastPID  int
	// answer replies to a request, or returns false.
	answer func(*Answer) bool

	runs      []Reconcile
	settled   map[string]int
	counted   Accounts[float64]
	usage     Usage
	names     []Object
	requests  []Request
	abandoned int
	stalls    []Stall
}

func newStage(t *testing.T, rules ...Rule) *stage { return newStageAt(t, epoch, rules...) }

func newStageAt(t *testing.T, start time.Time, rules ...Rule) *stage {
	s := &stage{t: t, engine: NewEngine(mustParser(rules...), start), now: start, flushed: start, lastPID: 1, settled: map[string]int{}}
	s.reaper.PID = 1
	s.operator = s.start(&s.reaper, "/manager")
	s.pass(time.Second)
	return s
}

func (s *stage) start(parent *collect.Process, argv ...string) *collect.Process {
	s.lastPID++
	p := &collect.Process{ProcessID: collect.ProcessID{PID: s.lastPID}, PPID: parent.PID, Start: s.now.Truncate(10 * time.Millisecond), State: 'S', Comm: "x", RSS: 10 << 20}
	if p.Forked = len(argv) == 0; !p.Forked {
		p.Invocation = &collect.Invocation{Argv: argv}
	}
	s.procs = append(s.procs, p)
	return p
}

// exit ends a process after it has used some more CPU, which no scan sees.
func (s *stage) exit(p *collect.Process, unseen time.Duration) {
	s.procs = slices.DeleteFunc(s.procs, func(other *collect.Process) bool { return other == p })
	parent := &s.reaper
	for _, other := range s.procs {
		if other.PID == p.PPID {
			parent = other
		}
		if other.PPID == p.PID {
			other.PPID = s.reaper.PID
		}
	}
	parent.ChildCPU += p.CPU + p.ChildCPU + unseen
}

// pass lets time go by, with a scan every 50 ms and a flush every second.
func (s *stage) pass(d time.Duration) {
	for end := s.now.Add(d); s.now.Before(end); {
		s.now = earlier(s.now.Add(50*time.Millisecond), end)
		sample := collect.Sample{Time: s.now, Root: s.procs[0].ProcessID, Operator: s.operator.ProcessID, Reaper: &s.reaper}
		for _, p := range s.procs {
			sample.Processes = append(sample.Processes, *p)
			p.Invocation = nil
		}
		s.engine.Sample(&sample)
		if s.now.Sub(s.flushed) >= time.Second {
			s.flushed = s.now
			s.take(s.engine.Flush(s.now))
		}
	}
}

func (s *stage) take(r Report) {
	s.usage, s.abandoned, s.stalls = r.Usage, s.abandoned+r.Abandoned, append(s.stalls, r.Stalls...)
	s.names, s.requests = append(s.names, r.Names...), append(s.requests, r.Requests...)
	for _, account := range []Account{AccountOperator, AccountReconciles, AccountShared, AccountUnattributed} {
		*s.counted.of(account) += *r.Usage.CPUSeconds.of(account)
	}
	s.runs = slices.DeleteFunc(s.runs, func(run Reconcile) bool { return slices.Contains(r.Withdrawn, run.ID) })
	for _, run := range r.Reconciles {
		if s.settled[run.ID] > 0 {
			s.t.Errorf("%s was reported after it had settled", run.ID)
		}
		if run.Settled {
			s.settled[run.ID]++
		}
		if i := slices.IndexFunc(s.runs, func(old Reconcile) bool { return old.ID == run.ID }); i >= 0 {
			s.runs[i] = run
		} else {
			s.runs = append(s.runs, run)
		}
	}
	for _, request := range r.Requests {
		if a := (Answer{Request: request}); s.answer != nil && s.answer(&a) {
			s.engine.Answer(a)
		}
	}
}

func (s *stage) log(lines ...string) {
	for _, line := range lines {
		s.engine.Log(s.engine.parser.Log(line), s.now)
	}
}

// finish lets everything settle by itself, and returns the reconciles in the order of their starts.
func (s *stage) finish() []Reconcile {
	s.t.Helper()
	s.pass(20 * time.Second)
	for _, r := range s.runs {
		if !r.Settled {
			s.t.Errorf("never settled: %+v", r)
		}
	}
	slices.SortStableFunc(s.runs, func(a, b Reconcile) int { return a.Start.Compare(b.Start) })
	return s.runs
}

func (s *stage) row(p *collect.Process) Process {
	table := s.engine.Processes()
	return table[slices.IndexFunc(table, func(row Process) bool { return row.PID == p.PID })]
}
