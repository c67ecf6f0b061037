package collect

import (
	"cmp"
	"slices"
	"time"
)

// Names are as the kernel shows them, cut to 15 bytes.
var (
	// launchers do nothing but start one program.
	launchers = []string{
		"tini", "tini-static", "dumb-init", "catatonit", "docker-init", "go-runner", "go", "dlv",
		"sudo", "su", "runuser", "timeout", "time", "nsenter", "unshare", "aws-vpc-cni",
	}
	// shells start the operator in an entrypoint script, but can also be the operator.
	shells = []string{"sh", "bash", "dash", "ash", "zsh", "busybox", "make"}
	// utilities are what a script or `go run` starts besides the operator.
	utilities = []string{
		"sleep", "tee", "cat", "tail", "grep", "sed", "awk", "curl", "wget", "cp", "ps",
		"compile", "link", "asm", "cgo", "vet", "gcc", "cc", "git", "helm", "kubectl", "kustomize",
		"ansible-runner", "ansible-playboo", "ansible-galaxy", "terraform", "tofu",
	}
)

const (
	// A script's child counts as the operator once it has outlived the script's other steps.
	scriptStep = time.Second
	// An unknown wrapper is recognised only this soon after it is first seen.
	wrapperWindow = 30 * time.Second
)

// chooseOperator walks from the root through wrappers. The choice only moves down, until that process ends.
func (s *Sampler) chooseOperator(now time.Time) {
	if s.root == nil {
		return
	}
	operator := s.operator
	if operator == nil || operator.State == 'Z' {
		operator = s.root
	}
	for next := s.wrapped(operator, now); next != nil; next = s.wrapped(operator, now) {
		operator = next
	}
	s.setOperator(operator)
}

// wrapped returns the process that e only exists to run, if any.
func (s *Sampler) wrapped(e *entry, now time.Time) *entry {
	launcher, script := slices.Contains(launchers, e.Comm), isScript(e)
	if !launcher && !script && (s.scope.cgroup == nil || now.Sub(e.firstSeen) > wrapperWindow || serves(e.PID)) {
		return nil
	}
	var first *entry
	lasting := 0
	for _, child := range s.entries {
		if child.PPID != e.PID || child.State == 'Z' || child.Forked || slices.Contains(utilities, child.Comm) {
			continue
		}
		if launcher {
			return child
		}
		age := now.Sub(child.Start)
		// An operator talks to the API server, and a wrapper that we have no name for talks to nobody.
		if (script && age > scriptStep/5 || age > scriptStep) && child.lastActive.Equal(now) && serves(child.PID) {
			return child
		}
		if age > scriptStep {
			first, lasting = cmp.Or(first, child), lasting+1
		}
	}
	// Failing that: the one thing that a script started with, or starts again.
	if script && lasting == 1 && (first.Start.Sub(e.Start) < scriptStep || first.Comm == s.scope.lastOperator) {
		return first
	}
	return nil
}

// isScript also looks at argv[0], since a "#!" line gives a shell its script's name.
func isScript(e *entry) bool {
	return slices.Contains(shells, e.Comm) || slices.Contains(shells, e.program)
}

func serves(pid int) bool { return CountSockets(pid) > 0 }

func (s *Sampler) setOperator(e *entry) {
	if e == s.operator {
		return
	}
	if e != nil && e != s.root {
		s.scope.lastOperator = e.Comm
	}
	s.memory.close()
	s.operator, s.memory = e, nil
	if e != nil {
		s.memory, _ = openPseudoFile(procPath(e.PID, "statm")) // without it, a peek uses the last scan's figure
	}
}
