package health

import (
	"slices"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

// quietPatience is how long an operator may take to log a reconcile.
const quietPatience = 10 * time.Second

func checkLogLevel(f Facts) model.Ability {
	const (
		name    = model.AbilityLogLevel
		why     = "no reconcile has been logged"
		addRule = "if it logs them in a format of its own, add a rule to the config file, and test it with `profiler parse logs`"
	)
	advice := f.Operator.Advise(family.LogLevel, "")
	switch {
	case f.LoggedReconcile:
		return working(name, "the operator logs its reconciles")
	case !f.ReadsLogs || min(f.Now.Sub(f.Since), f.Now.Sub(f.Operator.Started)) < quietPatience:
		return model.Ability{} // without a log, its level is neither right nor wrong
	case f.Operator.Condition == model.ConditionStandby:
		return missing(name, why+": a standby replica runs none", noRemedy+" on this replica")
	case f.Operator.Condition == model.ConditionCrashLoop:
		return missing(name, why+": the operator keeps exiting", noRemedy+" until it stays up")
	case advice.Applied:
		return missing(name, why+", though the operator's log level is high enough", noRemedy+" if it is idle; "+addRule)
	}
	remedy := advice.Remedy()
	// Identity.Flags has the bare name of a flag that is set to another value than the advised one.
	if flag, _, _ := strings.Cut(strings.TrimLeft(advice.Flag, "-"), "="); slices.Contains(f.Operator.Flags, flag) {
		remedy = "unless the level that its arguments set is more verbose, " + remedy
	}
	if advice.Flag == "" {
		remedy += "; " + addRule
	}
	return missing(name, why+": the operator is idle, or its log level is too quiet", remedy)
}
