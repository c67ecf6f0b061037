package cluster

import (
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// test/e2e has the lookups, against a real kubelet.
func TestParseEviction(t *testing.T) {
	const low = "The node was low on resource: memory. Threshold quantity: 100Mi, available: 91Mi. "
	node := model.Eviction{Resource: model.ResourceMemory, Scope: model.ScopeNode}
	manager := node
	manager.Container, manager.UsedBytes, manager.RequestBytes = "manager", 2<<30, 64<<20
	for message, want := range map[string]model.Eviction{
		low: node,
		low + "Container profiler was using 30Mi, request is 0, has larger consumption of memory. " +
			"Container manager was using 2097152Ki, request is 64Mi, has larger consumption of memory. ": manager,
		low + "Container manager was using 2Gi, which exceeds its request of 64Mi.":       manager,
		"The node was low on resource: pids. ":                                            {Resource: model.ResourcePIDs, Scope: model.ScopeNode},
		`Usage of EmptyDir volume "tmp" exceeds the limit "4Mi". `:                        {Resource: model.ResourceStorage, Scope: model.ScopeVolume, Volume: "tmp", LimitBytes: 4 << 20},
		`Container manager exceeded its local ephemeral storage limit "1G". `:             {Resource: model.ResourceStorage, Scope: model.ScopeContainer, Container: "manager", LimitBytes: 1e9},
		"Pod ephemeral local storage usage exceeds the total limit of containers 1.5Gi. ": {Resource: model.ResourceStorage, Scope: model.ScopePod, LimitBytes: 3 << 29},
		"Words of a later kubelet, with a token: hunter2":                                 {},
	} {
		if got, ok := parseEviction(message); !ok || got != want {
			t.Errorf("%s\ngot  %+v\nwant %+v", message, got, want)
		}
	}
	if _, ok := parseEviction("Pod was rejected: The node had condition: [MemoryPressure]. "); ok {
		t.Error("a pod that never ran counts as evicted")
	}
}
