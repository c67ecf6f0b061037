package inspect

import (
	"fmt"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

func TestManyQueuesRememberFewNames(t *testing.T) {
	t.Parallel()
	o := &operator{emit: func(model.Batch) {}}
	for range 100 {
		q := &queue{names: confirmed{}}
		for i := range 500 {
			q.names[key{"shop", fmt.Sprint("web-", i)}] = struct{}{}
		}
		o.queues = append(o.queues, q)
	}
	o.sampleQueues(false)
	names := 0
	for _, q := range o.queues {
		names += len(q.names)
	}
	if names > maxAllConfirmed {
		t.Errorf("the queues remember %d names", names)
	}
}
