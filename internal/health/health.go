// Package health checks what the profiler can see, and what state the operator is in.
//
// It does no I/O and reads no clock. A part that has a check of its own, as the
// log stream and the endpoint finder do, reports it by itself.
package health

import (
	"slices"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// Facts are what the checks go by.
type Facts struct {
	// Now is the time, and Since when watching began.
	Now, Since time.Time
	InPod      bool
	// Container is the name that the user gave, if any.
	Container string
	Sight     collect.Sight
	// Operator is the last one that was seen, which may have ended.
	Operator model.Operator
	Running  bool
	// ReadsLogs is set while log lines arrive, and LoggedReconcile once one has marked a reconcile.
	ReadsLogs, LoggedReconcile bool
}

// checks each return a result without a name where they have nothing to say.
var checks = []func(Facts) model.Ability{checkProcesses, checkDetails, checkCgroup, checkLogLevel}

// Check runs the checks that apply.
func Check(f Facts) (results []model.Ability) {
	for _, check := range checks {
		if a := check(f); a.Name != "" {
			results = append(results, a)
		}
	}
	return results
}

func working(name, how string) model.Ability {
	return model.Ability{Name: name, Working: true, Why: how}
}

func missing(name, why, remedy string) model.Ability {
	return model.Ability{Name: name, Why: why, Remedy: remedy}
}

// noRemedy begins the remedy of a check that nobody needs to fix.
const noRemedy = "none is needed"

// MarkOptional marks the failed checks that are no fault, since little depends on them or nothing is to be fixed.
func MarkOptional(results []model.Ability, readsQueues bool) {
	readsMemory := Works(results, model.AbilityMemory)
	for i := range results {
		switch a := &results[i]; {
		case a.Working:
		case a.Name == model.AbilityPprof && readsMemory:
			a.Optional, a.Why = true, a.Why+"; heap and goroutine profiles come from memory, so only CPU profiles need it"
		case a.Name == model.AbilityLogLevel && readsMemory && readsQueues:
			a.Optional, a.Why = true, a.Why+"; work by object is sampled from the queues, so only exact reconciles need it"
		case strings.HasPrefix(a.Remedy, noRemedy):
			a.Optional = true
		}
	}
}

// Works reports whether the named check has passed.
func Works(results []model.Ability, name string) bool {
	return slices.ContainsFunc(results, func(a model.Ability) bool { return a.Name == name && a.Working })
}
