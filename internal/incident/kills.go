package incident

import (
	"fmt"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// episodeLength is how long kills of children count as one incident.
const episodeLength = 5 * time.Minute

// kills is a rise of the cgroup's OOM counter, which does not say who was killed.
type kills struct {
	count int
	last  time.Time
	// scene is that of the first.
	scene scene
}

// patience is how long the operator must outlive a kill to be cleared as its
// victim. Freeing a large heap takes a dying process seconds.
func (k *kills) patience() time.Duration {
	if k.scene.operatorIsLargest() {
		return 2 * sameMoment
	}
	return 2 * time.Second
}

// An episode is the kills that the operator has survived since the first of them.
type episode struct {
	id string
	kills
}

func newEpisode(k kills) *episode { return &episode{id: newID(), kills: k} }

// add reports whether more kills were recent enough to be added.
func (e *episode) add(k kills) bool {
	if !near(k.scene.at, e.scene.at, episodeLength) {
		return false
	}
	e.count, e.last = e.count+k.count, k.last
	return true
}

func (e *episode) incident(settled bool) model.Incident {
	incident := e.scene.incident(e.id)
	incident.Reason, incident.Settled = model.ReasonChildOOMKilled, settled
	victims := "A child was"
	if e.count > 1 {
		victims = fmt.Sprintf("%d children were", e.count)
	}
	sentence := victims + " OOM-killed" + e.scene.atKill()
	incident.Summary, incident.Culprit = e.scene.blameMemory(sentence)
	if incident.Culprit == model.TheOperator && e.scene.farFromLimit() {
		// The operator lives on at its old size, so it is not what filled the rest.
		incident.Culprit = "a child too brief to see"
		if holder := incident.Memory.LargestHolder(); holder.Count > 0 {
			incident.Culprit = holder.Phrase()
		}
		incident.Summary = fmt.Sprintf("%s: probably %s took the rest at once", sentence, incident.Culprit)
	}
	incident.Evidence = append([]string{
		fmt.Sprintf("The cgroup's OOM kill counter rose by %d, and the operator was not the victim.", e.count),
		"The kernel kills the largest single process, which need not be what filled the memory.",
	}, e.scene.memoryEvidence()...)
	return incident
}
