package collect

import (
	"cmp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
)

// A podObject is the few fields of a v1 Pod that are needed. The generated
// types would add megabytes to the sidecar, and decode the pod's environment too.
type podObject struct {
	Metadata struct {
		UID               string
		DeletionTimestamp *time.Time
		Annotations       struct {
			DefaultContainer string `json:"kubectl.kubernetes.io/default-container"`
		}
	}
	Spec struct {
		NodeName                   string
		HostNetwork                bool
		Containers, InitContainers []podContainer
		EphemeralContainers        []struct{ TargetContainerName string }
	}
	Status struct {
		ContainerStatuses, InitContainerStatuses []podContainerStatus
	}
}

type podContainer struct {
	Name, Image   string
	Command, Args []string
	Ports         []struct {
		Name, Protocol string
		ContainerPort  int
	}
	Resources struct {
		Limits struct{ CPU, Memory resource.Quantity }
	}
}

func (c *podContainer) ports() []Port {
	var ports []Port
	for _, port := range c.Ports {
		if cmp.Or(port.Protocol, "TCP") == "TCP" {
			ports = append(ports, Port{Name: port.Name, Number: port.ContainerPort})
		}
	}
	return ports
}

type podContainerStatus struct {
	Name, ContainerID string
	RestartCount      int
	State, LastState  struct {
		Running    *struct{ StartedAt time.Time }
		Terminated *struct {
			ExitCode              int
			Reason                string
			StartedAt, FinishedAt time.Time
		}
	}
}

func (c *podContainerStatus) describe(status *PodStatus) {
	status.Restarts = c.RestartCount
	_, status.ContainerID, _ = strings.Cut(c.ContainerID, "://")
	if running := c.State.Running; running != nil {
		status.Running, status.Started = true, running.StartedAt
	}
	if end := cmp.Or(c.State.Terminated, c.LastState.Terminated); end != nil {
		status.Last = &Termination{ExitCode: end.ExitCode, Reason: end.Reason, Started: end.StartedAt, Finished: end.FinishedAt}
	}
}
