package inspect

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/goproc"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

const (
	// startup is how long after the process is opened new informers and queues are expected.
	startup = time.Minute
	// sampleInterval is how often what has changed is emitted; restingInterval, what has not.
	sampleInterval, restingInterval = 5 * time.Second, 30 * time.Second
	// idleInterval is how often a queue in which nothing happens is read whole, and unchanged caches are emitted.
	idleInterval = 50 * time.Second
	// wakeCost is about what waking costs, which a thread's clock cannot be asked in time to show.
	wakeCost = 60 * time.Microsecond
)

// An operator is what is known of one process. But for process, labels and asking, it belongs to the sampler's goroutine.
type operator struct {
	process *goproc.Process
	emit    model.Emit
	opened  time.Time
	rng     *rand.Rand

	// Once the operator's startup has ended, all budgets add up to less than 1% of a core. At rest only the last two run out.
	polling, growth, starting, searching, sizing budget

	discovery
	queues    []*queue
	informers []*informer
	// labels are the queues as other goroutines may read them.
	labels atomic.Pointer[[]queueLabel]
	// asking pays for their reads.
	asking   budget
	askingMu sync.Mutex

	flushed time.Time // the end of the last queue sample
	counted time.Time // when the caches were last counted
	listed  time.Time // and when they were last compared with caches
	caches  model.CacheSample
	// otherHeap is the heap outside the caches, before any LIST that is being read began.
	otherHeap int64
}

func newOperator(p *goproc.Process, emit model.Emit) *operator {
	_, _ = p.Types(cachePackage, "Reflector") // the first call indexes all types, which no budget should pay for
	now := time.Now()
	return &operator{
		process: p, emit: emit, opened: now, flushed: now,
		rng:       newRand(),
		polling:   budget{share: 0.005, burst: 20 * time.Millisecond},
		growth:    budget{share: 0.002, burst: time.Second},
		asking:    budget{share: 0.002, burst: 100 * time.Millisecond},
		starting:  budget{share: 0.001, burst: 400 * time.Millisecond},
		searching: budget{share: 0.0002, burst: 30 * time.Millisecond},
		sizing:    budget{share: 0.0001, burst: 10 * time.Millisecond},
		discovery: discovery{roles: map[uint64]role{}, unconfirmed: map[uint64]bool{}, types: map[method][]*goproc.Type{}, fruitful: map[goproc.Frame]bool{}},
	}
}

func newRand() *rand.Rand { return rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())) }

// step does what is due, and returns when more will be. It fails once the process is gone.
func (o *operator) step(hurry bool) (time.Time, error) {
	now := time.Now()
	hurry = hurry && o.growth.allows(now)
	if b := o.discoveryBudget(now, hurry); b != nil {
		var changed bool
		b.spend(func() { changed = o.discover() })
		hurry = hurry || changed && o.growth.allows(now)
	}
	if hurry || now.Sub(o.counted) >= o.countInterval() {
		o.sampleCaches(hurry)
	}
	var err error
	if o.polling.allows(now) {
		o.polling.charge(now, wakeCost)
		o.polling.spend(func() {
			if err = o.pollQueues(); err == nil && o.queueSampleDue() {
				o.sampleQueues(true)
			}
		})
	}
	return o.nextPoll(), err
}

// finish emits the work since the last sample, with the queues as they were last seen.
func (o *operator) finish() {
	if len(o.queues) > 0 {
		o.sampleQueues(false)
	}
}
