package sidecar

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// A sight is what the loop needs to say which of its own abilities work.
type sight struct {
	since, due time.Time
	missed     int64
	// toldOfReconciles is set once a log line has marked a reconcile's start, task or end.
	toldOfReconciles bool
}

const (
	sightInterval = 5 * time.Second
	// startPatience is how long an operator may take to appear before that is worth a warning.
	startPatience = 20 * time.Second
	// quietPatience is how long it may then take to log a reconcile.
	quietPatience = 10 * time.Second
)

func (l *loop) reportSight(now time.Time) {
	if now.Before(l.sight.due) {
		return
	}
	l.sight.due = now.Add(sightInterval)
	seen := l.sampler.Load().Sight()
	if seen.Missed > l.sight.missed {
		l.bus.emit(model.Dropped("process_unread", seen.Missed-l.sight.missed))
	}
	l.sight.missed = seen.Missed
	batch := l.processesAbility(seen, now)
	// A process that has just gone says nothing of our rights.
	if l.life.operator.PID != 0 && !errors.Is(seen.Details, fs.ErrNotExist) {
		batch.Abilities = append(batch.Abilities, l.detailsAbility(seen).Abilities...)
		if l.inPod() {
			batch.Abilities = append(batch.Abilities, l.cgroupAbility(seen).Abilities...)
		}
	}
	// Without a log, its level is neither right nor wrong.
	if l.sight.toldOfReconciles || l.status.works(model.AbilityLogs) && min(now.Sub(l.sight.since), now.Sub(l.life.started)) >= quietPatience {
		batch.Abilities = append(batch.Abilities, l.logLevelAbility().Abilities...)
	}
	l.bus.emit(batch)
}

func (l *loop) processesAbility(seen collect.Sight, now time.Time) model.Batch {
	const name = model.AbilityProcesses
	container := cmp.Or(l.target.Container, "of the operator")
	switch {
	case l.life.operator.PID != 0:
		return model.Working(name, fmt.Sprintf("watching %s, PID %d", l.life.tool, l.life.operator.PID))
	case l.life.root.PID != 0:
		return model.Working(name, "the operator has exited; waiting for it to start again")
	case seen.Alone:
		return model.Missing(name, "the pod's containers do not share a process namespace, so no CPU or memory is seen",
			"add `shareProcessNamespace: true` to the pod's spec, or give `kubectl debug` a --target")
	case now.Sub(l.sight.since) < startPatience:
		return model.Working(name, fmt.Sprintf("waiting for the container %s to start", container))
	}
	return model.Missing(name, fmt.Sprintf("no process of the container %s has been seen", container),
		"if the pod is past its start, set PROFILER_CONTAINER to the name of the operator's container")
}

func (l *loop) identityRemedy(seen collect.Sight) string {
	if !l.inPod() {
		return fmt.Sprintf("run the profiler as the operator's user and group, %d:%d", seen.UID, seen.GID)
	}
	return fmt.Sprintf("set `runAsUser: %d` and `runAsGroup: %d` in the profiler container's securityContext: `profiler inject --run-as %[1]d:%[2]d`", seen.UID, seen.GID)
}

func (l *loop) detailsAbility(seen collect.Sight) model.Batch {
	const name, cost = model.AbilityDetails, "so there is no PSS, no owner from a folder or an environment, and Ansible's tasks come from the logs alone"
	switch {
	case seen.Details == nil:
		return model.Working(name, "folders, environments, files and PSS can be read")
	case seen.SameUser:
		return model.Missing(name, "the operator has capabilities that the profiler lacks, or is not dumpable, "+cost,
			"give the profiler's container the operator's `capabilities`, or add SYS_PTRACE to them: `profiler inject --ptrace`")
	}
	return model.Missing(name, fmt.Sprintf("the operator runs as %d:%d and the profiler does not, %s", seen.UID, seen.GID, cost), l.identityRemedy(seen))
}

func (l *loop) cgroupAbility(seen collect.Sight) model.Batch {
	const name, cost = model.AbilityCgroup, "so throttling, the OOM counter and exec probes are not seen"
	switch {
	case seen.Cgroup == nil:
		return model.Working(name, "reading the container's usage, limits and OOM counter")
	case seen.Details != nil:
		return model.Missing(name, "the cgroup is read through the operator's files, which are closed to the profiler, "+cost, l.detailsAbility(seen).Abilities[0].Remedy)
	}
	return model.Missing(name, fmt.Sprintf("%v, %s", seen.Cgroup, cost), "use a container runtime that mounts /sys/fs/cgroup, such as runc or crun")
}

func (l *loop) logLevelAbility() model.Batch {
	const name = model.AbilityLogLevel
	if l.sight.toldOfReconciles {
		return model.Working(name, "the logs tell of reconciles")
	}
	remedy := "add `--zap-log-level=5` to the operator's args (`-v=5` for klog, `--debug` for a Crossplane provider)"
	switch tool := l.life.tool; {
	case tool == "ansible-operator":
		remedy = "none is needed if it is idle: ansible-operator logs each run at its default level, `--zap-log-level=info`"
	case tool == "kopf":
		remedy = "add `--verbose` to the args of `kopf run`"
	case model.IsOtherRuntime(tool):
		remedy = "raise the operator's log level, and add a rule for its lines to the config file; `profiler parse logs` tries one"
	case strings.Contains(tool, "provider"):
		remedy = "add `--debug` to the provider's args"
	}
	return model.Missing(name, "no log line has told of a reconcile: the operator is idle, or its log level is too quiet", remedy)
}
