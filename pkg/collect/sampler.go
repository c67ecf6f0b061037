package collect

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"
)

// A Target says where the operator is.
type Target struct {
	// PID is the root of a process tree. Zero looks for another container in this PID namespace.
	PID int
	// Container is that container's name. Empty takes the one that is not a proxy.
	Container string
	// Child is set where PID was just started by the caller, which adopts its orphans.
	Child bool
}

// maxProcesses is how many processes a Sampler follows. The CPU of any more
// still shows, in their parents' ChildCPU or in the cgroup.
const maxProcesses = 10000

// A Sampler reads an operator's processes and cgroup. It is meant to be peeked
// often and scanned seldom. Only Wake may be called from a second goroutine.
type Sampler struct {
	target Target
	kernel kernel
	waker  *waker
	began  time.Time

	entries []*entry // parents first
	byPID   map[int]*entry
	root    *entry
	// operator is root, or the process that it wraps.
	operator *entry
	reaper   *entry
	scope    scope

	cgroup    *cgroup
	cgroupErr error
	memory    *pseudoFile // the operator's statm
	pss       pssBudget

	lastFork time.Time
	youngest time.Time
	missed   int64
	sample   Sample
	reading  Cgroup
	// trial takes a reading that may not be kept, which on a busy machine most are not.
	trial entry
}

// An entry is a followed process.
type entry struct {
	Process
	// stack is where its stack begins: an address that fork keeps and exec changes.
	stack uint64
	// described is set while the Invocation last handed out is still true.
	described  bool
	program    string // the base name of its argv[0]
	firstSeen  time.Time
	lastActive time.Time
	pss        pssState
	exit       exitWatch
}

// A kernel is one way to read the process table.
type kernel interface {
	// all lists every PID.
	all() []int
	// newPIDs lists, oldest first, the PIDs that may be new, and reports whether anything forked.
	newPIDs(now time.Time) (pids []int, forked bool)
	// read updates e, or fails with errGone. Unless forced, it may skip a process that has not run.
	read(e *entry, force bool) error
	close()
}

var errGone = errors.New("no such process")

// NewSampler starts to follow a target. It fails only where Target.PID does not exist.
func NewSampler(target Target) (*Sampler, error) { return newSampler(target, newKernel()) }

func newSampler(target Target, k kernel) (*Sampler, error) {
	s := &Sampler{target: target, kernel: k, waker: newWaker(), began: time.Now(), byPID: map[int]*entry{}}
	k.newPIDs(s.began) // from here on, no new process goes unnoticed
	if target.Child {
		s.reaper = s.open(os.Getpid())
	}
	if target.PID == 0 {
		s.findRoot(s.began)
	} else if root := s.open(target.PID); root != nil {
		s.followTree(root, s.began)
	} else {
		s.Close()
		return nil, fmt.Errorf("no process has PID %d", target.PID)
	}
	s.sample.Attached = s.root != nil && !target.Child
	return s, nil
}

// A Peek is what two or three cheap reads show.
type Peek struct {
	// Forked is set where a scan would find new processes, or new programs in them.
	Forked bool
	// OperatorMemory is the operator's own anonymous memory, in bytes.
	OperatorMemory int64
	// ContainerMemory is as Cgroup.Memory, or zero.
	ContainerMemory int64
}

// execWindow is how long a new process is expected to exec, perhaps more than once.
const execWindow = 120 * time.Millisecond

// Peek reports whether a scan is worth its cost.
func (s *Sampler) Peek(now time.Time) Peek {
	p := Peek{Forked: s.discover(now) || now.Sub(s.youngest) < execWindow, OperatorMemory: anonymousMemory(s.memory)}
	if s.cgroup != nil {
		p.ContainerMemory = max(s.cgroup.peekMemory(s.reading.PageCache), p.OperatorMemory)
	}
	// RSS includes the program's file, so it could put the container above its limit.
	if p.OperatorMemory == 0 && s.operator != nil {
		p.OperatorMemory = s.operator.RSS
	}
	return p
}

// Wait sleeps for d. It returns true, early, when the operator or one of its
// children exits, so that endings seldom share a scan.
func (s *Sampler) Wait(d time.Duration) (exited bool) { return s.waker.wait(d) }

// Wake ends a Wait.
func (s *Sampler) Wake() { s.waker.wake() }

// Scan reads everything. The sample is valid until the next scan.
func (s *Sampler) Scan(now time.Time) *Sample {
	s.discover(now)
	if s.root == nil {
		s.findRoot(now)
	}
	s.findCgroup(now)
	out := &s.sample
	*out = Sample{Time: now, Attached: out.Attached && out.Time.IsZero(), Processes: out.Processes[:0]}
	if s.cgroup != nil && s.cgroup.read(&s.reading) == nil {
		out.Cgroup = &s.reading
	}
	if s.reaper != nil && s.kernel.read(s.reaper, false) == nil {
		out.Reaper, out.SharedReaper = &s.reaper.Process, !s.target.Child
	}
	s.readEntries(now)
	s.chooseOperator(now)
	s.findCgroup(now)
	s.pss.spend(s.entries, now)

	budget := invocationsPerScan
	for _, e := range s.entries {
		p := e.Process
		p.PSS = e.pss.estimate(e.RSS)
		if budget > 0 && s.needsInvocation(e) {
			budget--
			p.Invocation = readInvocation(e.PID)
			if argv := p.Invocation.Argv; len(argv) > 0 { // empty in the midst of an exec
				e.described, e.program = true, strings.Clone(path.Base(argv[0]))
			}
		}
		if e == s.operator || s.operator != nil && e.PPID == s.operator.PID {
			s.waker.watch(&e.exit, e.PID)
		}
		out.Processes = append(out.Processes, p)
	}
	if s.root != nil {
		out.Root, out.Operator = s.root.ProcessID, s.operator.ProcessID
	}
	return out
}

// longIdle is how long a process must sleep before it is asked what it waits for.
const longIdle = 10 * time.Second

func (s *Sampler) readEntries(now time.Time) {
	anyGone := false
	s.entries = slices.DeleteFunc(s.entries, func(e *entry) bool {
		cpu, comm, stack, forked := e.CPU, e.Comm, e.stack, e.Forked
		parent := s.byPID[e.PPID]
		// A sleeping process gets a new parent without running.
		orphaned := parent == nil && anyGone || parent != nil && parent.State == 'Z'
		err := s.kernel.read(e, orphaned)
		switch {
		case errors.Is(err, errGone):
			anyGone = true
			s.forget(e, now)
			return true
		case err != nil:
			s.missed++
		case e.State != 'Z' && (e.Comm != comm || e.Forked != forked || e.stack != stack && e.stack != 0):
			e.described, e.pss = false, pssState{}
			if e == s.operator { // the new program's files may be open to us
				s.scope.cgroupDue = now
			}
		}
		if e.CPU != cpu {
			e.lastActive, e.WaitChannel = now, ""
		} else if e.WaitChannel == "" && now.Sub(e.lastActive) > longIdle {
			e.WaitChannel = readWaitChannel(e.PID)
		}
		return false
	})
}

// needsInvocation leaves out a fork of a followed process, which would only show its parent's.
func (s *Sampler) needsInvocation(e *entry) bool {
	return !e.described && e.State != 'Z' && (!e.Forked || s.byPID[e.PPID] == nil)
}

// open reads a process for the first time, and returns nil where it cannot.
func (s *Sampler) open(pid int) *entry {
	s.trial = entry{Process: Process{ProcessID: ProcessID{PID: pid}}}
	if err := s.kernel.read(&s.trial, true); err != nil {
		if !errors.Is(err, errGone) {
			s.missed++
			s.scope.relist = true
		}
		return nil
	}
	return new(s.trial)
}

func (s *Sampler) follow(e *entry, now time.Time) {
	if len(s.entries) >= maxProcesses {
		s.missed++
		s.scope.relist = true
		return
	}
	e.firstSeen, e.lastActive = now, now
	s.entries = append(s.entries, e)
	s.byPID[e.PID] = e
	s.youngest = now
}

func (s *Sampler) forget(e *entry, now time.Time) {
	delete(s.byPID, e.PID)
	s.waker.unwatch(&e.exit)
	s.scope.rememberStack(e.stack, now)
	if e == s.operator {
		s.setOperator(nil)
	}
	if e == s.root {
		s.root = nil
		s.setOperator(nil)
	}
}

// A Sight is what a Sampler can and cannot read.
type Sight struct {
	// Container is the name of the operator's container, where its mounts show it.
	Container string
	// Alone is set where no other container's processes are in this PID namespace.
	Alone bool
	// UID and GID are the operator's, and SameUser is set where they are ours too.
	UID, GID int
	SameUser bool
	// Details says why its files cannot be read.
	Details error
	// Cgroup says why the cgroup of the operator's container cannot be read.
	Cgroup error
	// Missed counts reads that failed, and processes beyond the 10,000 that a Sampler follows.
	Missed int64
}

// Sight says what can be read at present.
func (s *Sampler) Sight() Sight {
	sight := Sight{Container: s.scope.container, Alone: os.Getpid() == 1, Cgroup: s.cgroupErr, Missed: s.missed}
	if s.operator != nil {
		sight.UID, sight.GID, sight.Details = readAccess(s.operator.PID)
		sight.SameUser = sight.UID == os.Geteuid() && sight.GID == os.Getegid()
	}
	return sight
}

// Close releases the sampler's descriptors.
func (s *Sampler) Close() {
	for _, e := range s.entries {
		s.waker.unwatch(&e.exit)
	}
	s.setOperator(nil)
	s.cgroup.close()
	s.waker.close()
	s.kernel.close()
}
