package inspect

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

func TestSamplerFollowsTheOperator(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var check model.Ability
	var caches []model.Cache
	s := New(Options{Emit: func(b model.Batch) {
		mu.Lock()
		defer mu.Unlock()
		if len(b.Abilities) > 0 {
			check = b.Abilities[0]
		}
		if b.Caches != nil {
			caches = b.Caches.Caches
		}
	}})
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { s.Run(ctx) })
	defer running.Wait()
	defer cancel()
	await := func(what string, met func() bool) {
		t.Helper()
		eventually(t, func() error {
			mu.Lock()
			defer mu.Unlock()
			if !met() {
				return fmt.Errorf("waiting for %s, with %+v and %+v", what, check, caches)
			}
			return nil
		})
	}

	wrapper := startChild(t, "sh", "-c", `read line; exec "$0" filling`, program)
	s.SetOperator(wrapper.Process.Pid, time.Now())
	await("a shell to be distinguished from Go", func() bool { return check.Optional && !check.Working })

	wrapper.ask(t, "")
	await("the exec", func() bool { return check.Working && len(caches) == 4 })
	wrapper.ask(t, "stop")
	s.Peek(1 << 30)
	await("the growth", func() bool { return caches[0].Kind == "Listed" })

	wrapper.kill()
	s.SetOperator(startChild(t, program, "queues").Process.Pid, time.Now())
	await("the restart", func() bool { return len(caches) == 1 && len(s.InWork()) == 4 })
}
