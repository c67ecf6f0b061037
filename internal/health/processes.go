package health

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// startPatience is how long an operator may take to appear before that is worth a warning.
const startPatience = 20 * time.Second

func checkProcesses(f Facts) model.Ability {
	const name = model.AbilityProcesses
	container := "the operator's container"
	if f.Container != "" {
		container = "the container " + f.Container
	}
	switch {
	case f.Running:
		return working(name, fmt.Sprintf("watching %s, PID %d", f.Operator.Tool, f.Operator.PID))
	case f.Operator.PID != 0:
		return working(name, "the operator has exited; waiting for it to start again")
	case f.Sight.Alone:
		return missing(name, "the pod's containers do not share a process namespace, so no CPU or memory is seen",
			"add `shareProcessNamespace: true` to the pod's spec, or give `kubectl debug` a --target")
	case f.Operator.Condition == model.ConditionCrashLoop || f.Operator.Condition == model.ConditionDown:
		return missing(name, "the operator has exited each time before its process could be seen", "fix what makes the operator exit: `kubectl logs --previous` shows its last lines")
	case f.Now.Sub(f.Since) < startPatience:
		return working(name, "waiting for "+container+" to start")
	}
	return missing(name, "no process of "+container+" has been seen",
		"if the pod has finished starting, set PROFILER_CONTAINER to the name of the operator's container")
}

// alive is false for a process that has just gone, whose files say nothing of our permissions.
func (f Facts) alive() bool { return f.Running && !errors.Is(f.Sight.Details, fs.ErrNotExist) }

func checkDetails(f Facts) model.Ability {
	const name, cost = model.AbilityDetails, "so memory is RSS instead of PSS, a child's directory and environment cannot be read, and Ansible's tasks come from the logs alone"
	seen := f.Sight
	switch {
	case !f.alive():
		return model.Ability{}
	case seen.Details == nil:
		return working(name, "directories, environments, files and PSS can be read")
	case seen.SameUser:
		return missing(name, "the operator has capabilities that the profiler lacks, or is not dumpable, "+cost,
			"give the profiler's container the operator's `capabilities`, or add SYS_PTRACE to them: `profiler inject --ptrace`")
	}
	remedy := "run the profiler as the operator's user and group, %d:%d"
	if f.InPod {
		remedy = "set `runAsUser: %d` and `runAsGroup: %d` in the profiler container's securityContext: `profiler inject --run-as %[1]d:%[2]d`"
	}
	return missing(name, fmt.Sprintf("the operator runs as %d:%d and the profiler does not, %s", seen.UID, seen.GID, cost), fmt.Sprintf(remedy, seen.UID, seen.GID))
}

func checkCgroup(f Facts) model.Ability {
	const name, cost = model.AbilityCgroup, "so throttling, the OOM counter and exec probes are not seen, and limits are those in the pod's spec"
	switch {
	case !f.alive() || !f.InPod:
		return model.Ability{}
	case f.Sight.Cgroup == nil:
		return working(name, "reading the container's usage, limits and OOM counter")
	case f.Sight.Details != nil:
		return missing(name, "the cgroup is read through the operator's files, which the profiler may not open, "+cost, checkDetails(f).Remedy)
	}
	return missing(name, fmt.Sprintf("%v, %s", f.Sight.Cgroup, cost), "use a container runtime that mounts /sys/fs/cgroup, such as runc or crun")
}
