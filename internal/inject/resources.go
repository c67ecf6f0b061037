package inject

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/operator-profiler/operator-profiler/internal/inject/manifest"
)

const (
	cpuRequest    = "10m"
	memoryRequest = "40Mi"
	// The sidecar idles at a few millicores, but must not be throttled while it races the OOM killer.
	guaranteedCPU = "200m"
	burstableCPU  = "500m"
)

// resources returns the sidecar's, which leave the pod in its QoS class.
func (in *injection) resources() *manifest.Node {
	containers := in.w.containers()
	all := func(test func(*manifest.Node) bool) bool {
		return !slices.ContainsFunc(containers, func(c *manifest.Node) bool { return !test(c) })
	}
	limits := func(cpu string) *manifest.Node {
		return manifest.Map("cpu", canonical(cmp.Or(in.CPU, cpu)), "memory", canonical(in.Memory))
	}
	requests := manifest.Map("cpu", cpuRequest, "memory", memoryRequest)
	switch {
	case in.ephemeral:
		return nil
	case !in.w.podSpec("resources").IsEmpty():
		in.note("the pod has resources of its own, which the sidecar shares: allow it %s of memory", in.Memory)
		return manifest.Map()
	case all(isBestEffort):
		in.note("the sidecar gets no requests or limits, so that the pod stays BestEffort")
		return manifest.Map()
	case all(isGuaranteed):
		return manifest.Map("limits", limits(guaranteedCPU), "requests", limits(guaranteedCPU))
	case in.CPU != "" || all(limitsCPU): // as a ResourceQuota may demand
		return manifest.Map("limits", limits(burstableCPU), "requests", requests)
	}
	return manifest.Map("limits", manifest.Map("memory", canonical(in.Memory)), "requests", requests)
}

// canonical spells a checked quantity as the API server will.
func canonical(quantity string) string {
	q := resource.MustParse(quantity)
	return q.String()
}

// amount returns a container's request or limit in a spelling that can be compared, or "" for none.
func amount(container *manifest.Node, section, name string) string {
	text := container.Get("resources", section, name).Text()
	switch q, err := resource.ParseQuantity(text); {
	case err != nil:
		return text // a placeholder such as ${MEMORY} stands for some amount
	case q.IsZero():
		return "" // for QoS, zero is the same as none
	default:
		return fmt.Sprint(q.MilliValue())
	}
}

func limitsCPU(container *manifest.Node) bool { return amount(container, "limits", "cpu") != "" }

func isBestEffort(container *manifest.Node) bool {
	return !slices.ContainsFunc([]string{"cpu", "memory"}, func(name string) bool {
		return amount(container, "limits", name) != "" || amount(container, "requests", name) != ""
	})
}

func isGuaranteed(container *manifest.Node) bool {
	return !slices.ContainsFunc([]string{"cpu", "memory"}, func(name string) bool {
		limit := amount(container, "limits", name)
		// A missing request defaults to the limit.
		requested := container.Get("resources", "requests", name) != nil
		return limit == "" || requested && limit != amount(container, "requests", name)
	})
}
