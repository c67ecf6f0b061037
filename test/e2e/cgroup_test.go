package e2e

import (
	"fmt"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

func TestCgroupOfEachKindOfContainer(t *testing.T) {
	t.Parallel()
	const work = "reconcile -every 1s -times 10 -- burn -cpu 200ms"
	for name, test := range map[string]struct {
		security, act string
		flags         []string
		// late is set where the ledger starts before the cgroup can be read, and so may hold more.
		late bool
	}{
		"ordinary": {"{runAsUser: 65532, runAsGroup: 65532}", work, nil, false},
		// It sees the node's whole tree of cgroups, and not only its own.
		"privileged": {"{runAsUser: 65532, runAsGroup: 65532, privileged: true}", work, nil, false},
		// Its files are closed to the sidecar at first.
		"root at first": {"{runAsUser: 0}", "become -after 5s -- " + work, []string{"--run-as", "65532:65532"}, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := lab.NewNamespace(t)
			ns.Apply(ns.Inject(fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: operator, labels: {app: operator}}
spec:
  containers:
  - name: manager
    image: %s
    args: [--do, %q]
    resources: {requests: {cpu: 20m, memory: 16Mi}, limits: {cpu: 100m, memory: 96Mi}}
    securityContext: %s
`, lab.OperatorImage(t, "puppet"), test.act, test.security), test.flags...))
			s := ns.Sidecar(ns.Pod("operator"))

			got := lab.Await(s, "usage", lab.Patience, func(u model.Usage) bool {
				return u.Container != nil && u.Container.ThrottledPeriods > 0 && u.Container.ThrottledSeconds > 0
			}).Container
			if got.CPULimitCores != 0.1 || got.MemoryLimitBytes != 96<<20 || got.MemoryBytes < 1<<20 || got.MemoryBytes > 96<<20 {
				t.Errorf("the container is %+v", got)
			}
			if got.OOMGroup != lab.OOMGroup || got.HighWaterBytes < got.MemoryBytes/2 || got.HighWaterBytes > 96<<20 {
				t.Errorf("group kills or the peak are wrong in %+v", got)
			}
			if lab.OOMGroup { // which needs v2
				lab.Await(s, "usage", lab.Patience, func(u model.Usage) bool {
					c := u.Container
					// Half a second in which the quota has run out is spent waiting for CPU.
					return c != nil && c.Pressure != nil && c.ThrottledSeconds > 0.5 && c.Pressure.CPUWaitingSeconds > 0.4 && c.Pressure.CPUWaitingSeconds < 1.1*u.Seconds
				})
			}
			lab.Eventually(t, lab.Patience, func() error {
				var kernels, booked, reconciles float64
				for _, u := range lab.MustList[model.Usage](s, "usage") {
					if u.Container != nil {
						kernels += u.Container.CPUSeconds
						booked, reconciles = booked+u.CPUSeconds.Total(), reconciles+u.CPUSeconds.Reconciles
					}
				}
				least := booked
				if test.late {
					least = reconciles
				}
				if reconciles < 1 || kernels < least-0.2 || kernels > booked+0.2 {
					return fmt.Errorf("the cgroup used %.2f s, and the ledger has %.2f s, %.2f of them for reconciles", kernels, booked, reconciles)
				}
				t.Logf("the cgroup used %.2f s, and the ledger has %.2f s", kernels, booked)
				return nil
			})
			if incidents := lab.MustList[model.Incident](s, "incidents"); len(incidents) > 0 {
				t.Errorf("got the incident %q", incidents[0].Summary)
			}
		})
	}
}
