// Package diagnose names the culprit and the remedy in the faults that
// operators are known to have. It reads nothing but a recording, so it works
// the same live and on a file.
//
// A window of the recording is loaded once into plain values. Each finding has
// a file, and is a pure function of that window.
package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/store"
)

// The codes of the findings.
const (
	codeCPUSaturation  = "cpu-saturation"
	codeChildMemory    = "child-memory"
	codeLeakedHelper   = "leaked-helper"
	codeStartupBacklog = "startup-backlog"
	codeExpensiveTask  = "expensive-task"
	codeHotLoop        = "hot-loop"
	codeSteadyChurn    = "steady-churn"
	codeStuckReconcile = "stuck-reconcile"
	codeInformerCache  = "informer-cache"
	codeSlowDiscovery  = "slow-discovery"
	codeAPIThrottling  = "api-throttling"
	codeGoroutineLeak  = "goroutine-leak"
	codeConnectionLeak = "connection-leak"
	codeMemoryGrowth   = "memory-growth"
	codeZombies        = "zombies"
)

// maxPerCode bounds the findings of a code that has one for each culprit.
const maxPerCode = 3

// A check looks for one kind of fault, and returns the worst first.
type check struct {
	code string
	find func(*window) []model.Finding
}

var checks = []check{
	{codeLeakedHelper, leakedHelper},
	{codeChildMemory, childMemory},
	{codeInformerCache, informerCache},
	{codeHotLoop, hotLoop},
	{codeCPUSaturation, cpuSaturation},
	{codeStartupBacklog, startupBacklog},
	{codeStuckReconcile, stuckReconcile},
	{codeSteadyChurn, steadyChurn},
	{codeExpensiveTask, expensiveTask},
	{codeSlowDiscovery, slowDiscovery},
	{codeAPIThrottling, apiThrottling},
	{codeConnectionLeak, connectionLeak},
	{codeGoroutineLeak, goroutineLeak},
	{codeMemoryGrowth, memoryGrowth},
	{codeZombies, zombies},
}

// Run diagnoses the operator as it was at a moment, or at its last moment if it
// was dead by then. The gravest finding comes first. One that the recording had
// already raised keeps its ID.
func Run(ctx context.Context, rec *store.Recording, at time.Time) ([]model.Finding, error) {
	recorded, err := rec.Findings(ctx, model.Query{Range: model.Range{To: at}, Limit: 200}, true)
	if err != nil {
		return nil, fmt.Errorf("reading findings: %w", err)
	}
	open := slices.DeleteFunc(recorded.Items, func(f model.Finding) bool {
		return f.Raised.After(at) || !f.Cleared.IsZero() && !f.Cleared.After(at)
	})
	w, err := load(ctx, rec, at, open)
	if err != nil {
		return nil, err
	}
	return w.diagnose(), nil
}

func (w *window) diagnose() []model.Finding {
	var all []model.Finding
	for _, c := range checks {
		found := c.find(w)
		for _, f := range found[:min(len(found), maxPerCode)] {
			f.Code = c.code
			f.ID, f.Raised = fmt.Sprintf("%s-%d-%08x", f.Code, w.now.Unix(), crc32.ChecksumIEEE([]byte(f.Culprit))), w.now
			if i := slices.IndexFunc(w.open, func(o model.Finding) bool { return sameFault(o, f) }); i >= 0 {
				f.ID, f.Raised = w.open[i].ID, w.open[i].Raised
			}
			all = append(all, f)
		}
	}
	slices.SortStableFunc(all, func(a, b model.Finding) int {
		return cmp.Compare(model.SeverityRank(b.Severity), model.SeverityRank(a.Severity))
	})
	return all
}

// sameFault reports whether b carries a on. Most faults belong to the whole
// operator, and stay the same while their culprit comes into sharper focus.
func sameFault(a, b model.Finding) bool {
	perCulprit := a.Code == codeHotLoop || a.Code == codeExpensiveTask
	return a.Code == b.Code && (!perCulprit || a.Culprit == b.Culprit)
}
