package inspect

import (
	"time"

	"github.com/operator-profiler/operator-profiler/internal/goproc"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

// An operator is what is known of one process.
type operator struct {
	process *goproc.Process
	emit    model.Emit
}

func newOperator(p *goproc.Process, emit model.Emit) *operator {
	return &operator{process: p, emit: emit}
}

func (o *operator) step(bool) (time.Time, error) {
	return time.Now().Add(time.Second), o.process.Check()
}

func (o *operator) inWork() []Work { return nil }

func (o *operator) finish() {}
