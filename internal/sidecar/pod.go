package sidecar

import (
	"cmp"
	"context"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/cluster"
	"github.com/operator-profiler/operator-profiler/internal/health"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

// connect adds the API server as a source of logs and pod status, and a sink for Events.
func (s *Sidecar) connect() {
	opts := cluster.Options{
		Namespace: s.opts.Pod.Namespace, Pod: s.opts.Pod.Name, UID: s.opts.Pod.UID, Container: s.status.container,
		Emit: s.bus.emit, State: s.store.State, Status: s.takePodStatus, WatchLoops: s.opts.WatchLoops,
	}
	if s.opts.LogFile == "" {
		opts.Line = s.lines.add
	}
	s.cluster = cluster.New(opts)
}

func (s *Sidecar) takePodStatus(p cluster.PodStatus) {
	s.status.update(func(status *model.Status) {
		p.Container = cmp.Or(p.Container, status.Pod.Container)
		status.Pod = p.Pod
	})
	s.status.monitor(func(m *health.Monitor) { m.SetContainer(p.Restarts, p.ContainerState) })
	s.recognizer.setImage(p.Image)
	s.endpoints.SetPorts(p.Ports)
	s.loop.podLimit.Store(p.MemoryLimit)
	s.loop.hostNetwork.Store(s.opts.HostNetwork || p.HostNetwork)
	s.bus.do(func() {
		if p.Deleting {
			s.incidents.Deleting(time.Now(), p.Disruption)
		}
		if p.Last != nil {
			s.incidents.PodStatus(*p.Last)
		}
	})
}

// readLastPodStatus learns why the pod is going. SIGTERM can come with the operator's exit, before that exit has led to a read.
func (s *Sidecar) readLastPodStatus(ctx context.Context) {
	_ = s.cluster.ReadPod(ctx) // without it, the incident only lacks its cause
}

func (s *Sidecar) refreshPod() {
	if s.cluster != nil {
		s.cluster.Refresh()
	}
}
