package collect

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"time"
)

// A scope decides which processes are the operator's: those of a cgroup in a
// pod, where orphans keep theirs, and those of a process tree elsewhere.
type scope struct {
	// cgroup is what members share, or nil for a tree.
	cgroup    membership
	container string
	// cgroupDue is when to try again for a cgroup that could not be opened.
	cgroupDue time.Time
	// command is a tree's first command line, by which a restart is recognised.
	command []string
	// lastOperator is the name of the last one that was found below a wrapper.
	lastOperator string
	// stacks holds the stack addresses of members that have just gone. A daemon
	// that forked twice between two peeks is known as one of ours by that address.
	stacks map[uint64]time.Time
	// rejected holds new processes that are not of the tree, for as long as newPIDs may list them again.
	rejected map[int]time.Time
	// relist is set when a process may have been missed.
	relist   bool
	relisted time.Time
}

const (
	stackMemory     = 2 * time.Second
	rejectionMemory = 3 * time.Second
	relistInterval  = 5 * time.Second
	// startWindow is how long after a fork a container's first process may still be the runtime's.
	startWindow = 2 * time.Second
)

// self is asked for once, since each time is a system call.
var self = os.Getpid()

func (sc *scope) rememberStack(stack uint64, now time.Time) {
	if sc.cgroup != nil || stack == 0 {
		return
	}
	if len(sc.stacks) >= 256 {
		maps.DeleteFunc(sc.stacks, func(_ uint64, gone time.Time) bool { return now.Sub(gone) > stackMemory })
	}
	if len(sc.stacks) < 1024 {
		sc.stacks[stack] = now
	}
}

// discover follows the members started since the last call, and reports whether there were any.
func (s *Sampler) discover(now time.Time) bool {
	pids, forked := s.kernel.newPIDs(now)
	if forked {
		s.lastFork = now
	}
	if s.root == nil && s.target.PID == 0 && now.Sub(s.lastFork) < startWindow {
		return s.findRoot(now)
	}
	if s.root == nil && s.target.PID != 0 && !s.target.Child && s.findSuccessor(pids, now) {
		return true
	}
	if s.scope.relist && now.Sub(s.scope.relisted) > relistInterval {
		s.scope.relist, s.scope.relisted = false, now
		return s.admitAll(now)
	}
	found := false
	maps.DeleteFunc(s.scope.rejected, func(_ int, at time.Time) bool { return now.Sub(at) > rejectionMemory })
	for _, pid := range pids {
		if _, rejected := s.scope.rejected[pid]; rejected {
			continue
		}
		switch e := s.openUnfollowed(pid); {
		case e == nil:
		case s.belongs(e):
			s.follow(e, now)
			found = true
		case s.scope.rejected != nil: // not in a pod, where a process can yet join the cgroup
			s.scope.rejected[pid] = now
		}
	}
	return found || forked && s.reapedUnseen()
}

// reapedUnseen reports whether a child of the operator came and went since the last scan.
func (s *Sampler) reapedUnseen() bool {
	if s.operator == nil {
		return false
	}
	s.trial = *s.operator
	return s.kernel.read(&s.trial, false) == nil && s.trial.ChildCPU != s.operator.ChildCPU
}

// openUnfollowed opens a process that is not yet followed.
func (s *Sampler) openUnfollowed(pid int) *entry {
	if s.byPID[pid] != nil || pid == self {
		return nil
	}
	return s.open(pid)
}

// unfollowed lists the processes that are not followed, oldest first.
func (s *Sampler) unfollowed() []*entry {
	var found []*entry
	for _, pid := range s.kernel.all() {
		if e := s.openUnfollowed(pid); e != nil {
			found = append(found, e)
		}
	}
	slices.SortFunc(found, func(a, b *entry) int {
		return cmp.Or(cmp.Compare(a.StartTicks, b.StartTicks), cmp.Compare(a.PID, b.PID))
	})
	return found
}

func (s *Sampler) admitAll(now time.Time) bool {
	before := len(s.entries)
	for _, e := range s.unfollowed() {
		if s.belongs(e) {
			s.follow(e, now)
		}
	}
	return len(s.entries) > before
}

func (s *Sampler) belongs(e *entry) bool {
	switch {
	case s.byPID[e.PPID] != nil:
		return true
	case s.scope.cgroup != nil:
		return readMembership(e.PID).equal(s.scope.cgroup)
	case s.target.Child:
		return e.PPID == self
	case !e.Forked || e.stack == 0:
		return false
	}
	// A root that is itself a fork shares its stack address with other processes.
	if s.root != nil && s.root.Forked && s.root.stack == e.stack {
		return false
	}
	_, recent := s.scope.stacks[e.stack]
	return recent || slices.ContainsFunc(s.entries, func(m *entry) bool { return m.stack == e.stack })
}

// followTree makes root and its descendants the members.
func (s *Sampler) followTree(root *entry, now time.Time) {
	s.scope = scope{command: readInvocation(root.PID).Argv, stacks: map[uint64]time.Time{}, rejected: map[int]time.Time{}}
	s.followRoot(root, now)
}

func (s *Sampler) followRoot(root *entry, now time.Time) {
	s.root = root
	s.follow(root, now)
	s.setOperator(root)
	s.admitAll(now)
}

// findSuccessor looks among new processes for the tree's first command, started again.
func (s *Sampler) findSuccessor(pids []int, now time.Time) bool {
	for _, pid := range pids {
		e := s.openUnfollowed(pid)
		if e == nil || e.Forked || s.byPID[e.PPID] != nil || len(s.scope.command) == 0 {
			continue
		}
		if slices.Equal(readInvocation(pid).Argv, s.scope.command) {
			s.followTree(e, now)
			return true
		}
	}
	return false
}
