package inspect

import (
	"runtime"
	"time"
)

// A budget holds one kind of reading to a share of a core, by the CPU time that it is measured to take.
// A reading may overdraw it, and then the next one waits.
type budget struct {
	share float64
	// burst is the most that can be saved up.
	burst time.Duration
	// paid is when all that was spent will have been earned.
	paid time.Time
}

func (b *budget) earning(cost time.Duration) time.Duration {
	return time.Duration(float64(cost) / b.share)
}

// next is when a reading can be afforded.
func (b *budget) next() time.Time { return b.paid.Add(-b.earning(b.burst)) }

func (b *budget) allows(now time.Time) bool { return !now.Before(b.next()) }

// hasSpare reports whether half of the burst is left.
func (b *budget) hasSpare(now time.Time) bool { return b.allows(now.Add(-b.earning(b.burst / 2))) }

func (b *budget) charge(now time.Time, cost time.Duration) {
	if b.paid.Before(now) {
		b.paid = now
	}
	b.paid = b.paid.Add(b.earning(cost))
}

// spend runs f and charges for it.
func (b *budget) spend(f func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	before := threadCPU()
	f()
	b.charge(time.Now(), threadCPU()-before)
}
