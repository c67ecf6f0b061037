package incident

import (
	"fmt"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

const (
	// episodeLength is how long kills of children count as one incident.
	episodeLength = 5 * time.Minute
	// exitTime is how long a killed process of ordinary size takes to disappear. Its reconciles can be seen to end meanwhile.
	exitTime = 2 * time.Second
)

// kills is a rise of the cgroup's OOM counter, which does not say who was killed.
type kills struct {
	count int
	last  time.Time
	// snapshot is that of the first.
	snapshot snapshot
}

// waitTime is how long the operator must outlive a kill to be cleared as its
// victim. Freeing a large heap takes an exiting process seconds.
func (k *kills) waitTime() time.Duration {
	if k.snapshot.operatorIsLargest() || k.snapshot.killsGroup() {
		return 2 * sameMoment
	}
	return exitTime
}

// An episode is the kills that the operator has survived since the first of them.
type episode struct {
	id string
	kills
	// after is the process table from just after the first.
	after model.ProcessTable
}

func newEpisode(k kills, after model.ProcessTable) *episode {
	return &episode{id: newID(), kills: k, after: after}
}

// add reports whether more kills were recent enough to be added.
func (e *episode) add(k kills) bool {
	if !near(k.snapshot.at, e.snapshot.at, episodeLength) {
		return false
	}
	e.count, e.last = e.count+k.count, k.last
	return true
}

func killedProcesses(count int) string {
	if count == 1 {
		return "One process in the container was OOM-killed"
	}
	return fmt.Sprintf("%d processes in the container were OOM-killed", count)
}

func (e *episode) incident(settled bool) model.Incident {
	incident := e.snapshot.incident(e.id)
	incident.Reason, incident.Settled = model.ReasonChildOOMKilled, settled
	victims := "A child was"
	if e.count > 1 {
		victims = fmt.Sprintf("%d children were", e.count)
	}
	sentence := victims + " OOM-killed" + e.snapshot.atKill()
	incident.Summary, incident.Culprit = e.snapshot.blameMemory(sentence)
	if incident.Culprit == model.TheOperator && e.snapshot.farFromLimit() {
		// The operator keeps running at its old size, so it is not what filled the rest.
		incident.Culprit = "a child too brief to see"
		if holder := incident.Memory.LargestHolder(); holder.Count > 0 {
			incident.Culprit = holder.Phrase()
		}
		incident.Summary = fmt.Sprintf("%s: probably %s took the rest at once", sentence, incident.Culprit)
	}
	incident.Evidence = append([]string{
		killedProcesses(e.count) + ", and the operator kept running.",
		"The kernel kills the largest single process, which need not be what filled the memory.",
	}, e.snapshot.memoryEvidence()...)
	addPostMortem(&incident, e.after)
	return incident
}
