package incident

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

// disruptions are the reasons of a pod's DisruptionTarget condition that come with its deletion.
var disruptions = map[string]string{
	"EvictionByEvictionAPI":  model.CauseEvictionAPI,
	"PreemptionByScheduler":  model.CausePreemption,
	"DeletionByTaintManager": model.CauseTaint,
}

// explainDisruption says who had a terminated pod deleted. That is no fault of the operator's, so its reason stays.
func explainDisruption(end *model.Incident, reason string) {
	if end.Cause = disruptions[reason]; end.Cause != "" {
		end.Summary += "; " + end.CausePhrase()
		end.Evidence = append(end.Evidence, "Its DisruptionTarget condition has the reason "+reason+".")
	}
}

// Evicted returns the incident of a pod's termination, rewritten as the eviction that it proved to be.
func Evicted(end model.Incident, e model.Eviction) model.Incident {
	end.Reason, end.Probable, end.Eviction = model.ReasonEvicted, false, &e
	end.Summary, end.Culprit = "The pod was evicted because "+e.Phrase(), cmp.Or(e.Culprit(), "unknown")
	holder, held := end.Memory.Culprit()
	switch {
	case e.Resource != model.ResourceMemory:
	case len(end.Growth) > 0:
		end.Culprit = end.Growth[0].Name
		end.Summary += fmt.Sprintf(": memory grew in %s, within %s", end.Growth[0].Phrase(), human.Seconds(end.Growth[0].Seconds))
	case holder != "":
		end.Culprit = holder
		end.Summary += fmt.Sprintf(": %s held %s", holder, human.Bytes(held))
	}
	end.Evidence = slices.DeleteFunc(slices.Clone(end.Evidence), func(line string) bool { return line == podWasTerminating })
	if e.UsedBytes > 0 {
		end.Evidence = slices.Insert(end.Evidence, 0, fmt.Sprintf("By the kubelet's measure, container %s used %s, with a request of %s.",
			e.Container, human.Bytes(e.UsedBytes), human.Bytes(e.RequestBytes)))
	}
	return end
}

// Vanished returns the incident of a pod's termination, rewritten for a pod whose uploads only stopped.
func Vanished(end model.Incident) model.Incident {
	end.Probable, end.Summary = true, "The pod's uploads stopped without a shutdown"
	if holder, held := end.Memory.Culprit(); holder != "" {
		end.Summary += fmt.Sprintf(", when %s held %s", holder, human.Bytes(held))
	}
	end.Evidence = slices.DeleteFunc(slices.Clone(end.Evidence), func(line string) bool { return line == podWasTerminating })
	end.Evidence = slices.Insert(end.Evidence, 0, "It was killed without notice, its node was lost, or it could no longer reach the bucket. No eviction is known.")
	return end
}
