package inspect

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/shirou/gopsutil/v3/process"

	"github.com/operator-profiler/operator-profiler/internal/goproc"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

// Check tries to read a process's memory, and returns the memory check.
func Check(pid int, inPod bool) model.Ability {
	p, err := goproc.Open(pid)
	return explain(pid, p, err, inPod)
}

func explain(pid int, p *goproc.Process, err error, inPod bool) model.Ability {
	const cost = ", so caches and queues are not seen, and profiles need a pprof port"
	check := model.Ability{Name: model.AbilityMemory}
	switch {
	case err == nil:
		check.Working = true
		check.Why = fmt.Sprintf("reading profiles, caches and queues from the operator's memory (%s): names, counts and sizes only", p.GoVersion())
	case errors.Is(err, goproc.ErrPermission):
		check.Why, check.Remedy = readAccess(pid).explain(inPod)
		check.Why += cost
	case errors.Is(err, goproc.ErrNotGo):
		check.Why, check.Optional = "the operator is not a Go program, so its memory is not read", true
	case errors.Is(err, goproc.ErrUnsupported):
		check.Why, check.Remedy = err.Error()+cost, "use a release of the profiler that supports the operator's Go version and platform"
	default:
		check.Why, check.Remedy = err.Error()+cost, "none is needed: it is tried again"
	}
	return check
}

// An access is what the kernel goes by when it lets one process read another's memory.
type access struct {
	uid, gid  int
	otherUser bool
	// scope is kernel.yama.ptrace_scope: zero without Yama.
	scope int
}

func readAccess(pid int) access {
	var a access
	if text, err := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope"); err == nil {
		a.scope, _ = strconv.Atoi(strings.TrimSpace(string(text)))
	}
	p := process.Process{Pid: int32(pid)}
	uids, _ := p.Uids() // a process that has gone leaves Yama to blame
	gids, _ := p.Gids()
	if len(uids) > 0 && len(gids) > 0 {
		a.uid, a.gid = int(uids[0]), int(gids[0])
		a.otherUser = a.uid != os.Getuid() || a.gid != os.Getgid()
	}
	return a
}

// explain says why reading was refused, and gives the ways in.
func (a access) explain(inPod bool) (why, remedy string) {
	yama := fmt.Sprintf("the node restricts reading another process's memory (Yama's ptrace_scope is %d)", a.scope)
	user := fmt.Sprintf("the operator runs as %d:%d and the profiler does not", a.uid, a.gid)
	runAs := fmt.Sprintf("--run-as %d:%d", a.uid, a.gid)
	const ptrace = "`profiler inject --ptrace`, which adds SYS_PTRACE"
	launcher := func(flags string) string {
		return "`profiler inject " + flags + "` (with `--command` if the manifest has none), which passes `restricted` Pod Security; or " + ptrace
	}
	const capability = "run the profiler with CAP_SYS_PTRACE, as root has it"
	var local string
	switch {
	case a.scope >= 3:
		return yama, "none on this node, which allows it to no process: turn on the operator's pprof port for profiles"
	case a.scope == 2:
		why, remedy, local = yama, ptrace, capability
	case a.scope == 1 && a.otherUser:
		why, remedy, local = user+", and "+yama, launcher("--launcher "+runAs), capability
	case a.scope == 1:
		why, remedy, local = yama, launcher("--launcher"), "start the operator with `profiler run`, or "+capability
	case a.otherUser:
		why, remedy = user, "`profiler inject "+runAs+"`"
		local = fmt.Sprintf("run the profiler as the operator's user and group, %d:%d", a.uid, a.gid)
	default:
		why = "the operator has capabilities that the profiler lacks or is not dumpable, or a security profile refuses the read"
		remedy, local = ptrace, capability
	}
	if !inPod {
		remedy = local
	}
	return why, remedy
}
