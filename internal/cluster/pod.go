package cluster

import (
	"cmp"
	"context"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// Kubelet reports a start or a termination a second or so late, and later under load.
// So after one, the pod is read until it shows a new container running.
const (
	// minChase outlasts the report of a start that a termination has already overtaken.
	minChase = 3 * time.Second
	maxChase = 30 * time.Second
)

// A podReader keeps the pod's status up to date, by plain reads.
type podReader struct {
	*session
	retry *retry
	// restarted is called when the status shows another container.
	restarted func()
	// former, if set, starts a chase for a running container other than the one with this ID.
	former atomic.Pointer[string]
	latest atomic.Pointer[collect.PodStatus]
}

func newPodReader(s *session) *podReader {
	p := &podReader{session: s, retry: s.newRetry()}
	p.latest.Store(&collect.PodStatus{})
	return p
}

// expectRunning reads the pod until its container runs.
func (p *podReader) expectRunning() {
	p.former.Store(new(""))
	p.retry.wakeUp()
}

// expectRestart reads the pod until its container has been replaced.
func (p *podReader) expectRestart() {
	p.former.Store(&p.latest.Load().ContainerID)
	p.retry.wakeUp()
}

// container names the operator's container, or is empty.
func (p *podReader) container() string { return cmp.Or(p.Container(), p.latest.Load().Container) }

func (p *podReader) uid() string { return cmp.Or(p.UID, p.latest.Load().UID) }

func (p *podReader) run(ctx context.Context) {
	chaseSince, former := time.Now(), ""
	for {
		if id := p.former.Swap(nil); id != nil {
			chaseSince, former = time.Now(), *id
		}
		err := p.read(ctx)
		if ctx.Err() != nil {
			return
		}
		status, chased := p.latest.Load(), time.Since(chaseSince)
		caught := status.Running && status.ContainerID != former && (chased >= minChase || former == "")
		switch {
		case err != nil:
			if isDenial(err) || !p.retry.patient() {
				p.failed(model.AbilityPodStatus, p.retry, err, p.Account.Grant("pods", "--verb=get --resource=pods"))
			}
			p.retry.after(ctx, err)
		case caught || chased >= maxChase:
			p.retry.reset()
			p.retry.rest(ctx)
		default:
			p.retry.reset()
			p.retry.wait(ctx, time.After(max(chased/2, 700*time.Millisecond)), nil)
		}
	}
}

func (p *podReader) fetch(ctx context.Context) (collect.PodStatus, error) {
	pod, err := p.connect()
	if err != nil {
		return collect.PodStatus{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return pod.Status(ctx, p.Container())
}

func (p *podReader) read(ctx context.Context) error {
	status, err := p.fetch(ctx)
	if err != nil {
		return err
	}
	p.working(model.AbilityPodStatus, "read from the API server when the operator starts or ends")
	before := p.latest.Swap(&status)
	if reflect.DeepEqual(*before, status) {
		return nil
	}
	if before.ContainerID != status.ContainerID || before.Container != status.Container {
		p.restarted()
	}
	p.Status(PodStatus{
		Pod: model.Pod{
			Namespace: p.Namespace, Name: p.Pod, UID: status.UID, Node: status.Node,
			Container: status.Container, Image: status.Image, Restarts: status.Restarts,
			CPULimitCores: status.CPULimit, MemoryLimitBytes: status.MemoryLimit,
		},
		ContainerState: status.ContainerState,
	})
	return nil
}
