package collect

import (
	"cmp"
	"slices"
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
		NodeName                      string
		TerminationGracePeriodSeconds int
		HostNetwork                   bool
		Containers, InitContainers    []podContainer
		EphemeralContainers           []struct{ TargetContainerName string }
	}
	Status struct {
		ContainerStatuses, InitContainerStatuses []podContainerStatus
		Conditions                               []struct{ Type, Status, Reason string }
	}
}

type podContainer struct {
	Name, Image   string
	Command, Args []string
	Ports         []struct {
		Name, Protocol string
		ContainerPort  int
	}
	LivenessProbe, StartupProbe *podProbe
	Resources                   struct {
		Limits struct{ CPU, Memory resource.Quantity }
	}
}

// A podProbe leaves out what is asked, since a header or a command can hold a secret.
type podProbe struct {
	InitialDelaySeconds, PeriodSeconds, TimeoutSeconds, FailureThreshold, TerminationGracePeriodSeconds int
}

func (p *podProbe) timing(podGrace int) Probe {
	if p == nil {
		return Probe{}
	}
	seconds := func(n int) time.Duration { return time.Duration(n) * time.Second }
	return Probe{
		InitialDelay: seconds(p.InitialDelaySeconds), Period: seconds(p.PeriodSeconds), Timeout: seconds(p.TimeoutSeconds),
		FailureThreshold: p.FailureThreshold, Grace: seconds(cmp.Or(p.TerminationGracePeriodSeconds, podGrace)),
	}
}

// explain adds what the spec says that bears on a termination.
func (c *podContainer) explain(t *Termination, podGrace int) {
	t.Liveness, t.Startup = c.LivenessProbe.timing(podGrace), c.StartupProbe.timing(podGrace)
	t.Webhook = slices.ContainsFunc(c.ports(), func(p Port) bool { return strings.Contains(p.Name, "webhook") })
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
