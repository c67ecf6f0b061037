package collect

import (
	"os"
	"time"
)

// Reading PSS walks a process's page tables, at some 30 µs a MiB, and can stall
// it meanwhile. So it runs on a budget, and RSS fills in between readings.
const (
	pssShare   = 0.004 // of one core
	pssBurst   = 10 * time.Millisecond
	pssMinAge  = 200 * time.Millisecond // most processes are gone by then
	pssMaxWait = 10 * time.Minute
	// pssRest is how many times as long as a reading took a process is then left alone.
	pssRest = 500
)

type pssState struct {
	pss, rss int64
	// It is read again at due, or after rested if its RSS has moved.
	rested, due time.Time
}

// estimate takes the pages gained or lost since the reading to be private.
func (p *pssState) estimate(rss int64) int64 {
	if p.pss == 0 {
		return 0
	}
	return min(max(p.pss+rss-p.rss, p.pss*rss/max(p.rss, 1)/2), rss)
}

func (p *pssState) wanted(rss int64, now time.Time) bool {
	moved := rss > p.rss+p.rss/4 || rss < p.rss-p.rss/4
	return now.After(p.due) || moved && now.After(p.rested)
}

type pssBudget struct {
	left   time.Duration
	topped time.Time
}

// spend measures what the budget allows, the largest first.
func (b *pssBudget) spend(entries []*entry, now time.Time) {
	b.left = min(b.left+time.Duration(float64(min(now.Sub(b.topped), time.Minute))*pssShare), pssBurst)
	b.topped = now
	for b.left > 0 {
		var pick *entry
		for _, e := range entries {
			if e.RSS > 0 && (pick == nil || e.RSS > pick.RSS) && e.pss.wanted(e.RSS, now) && now.Sub(e.Start) > pssMinAge {
				pick = e
			}
		}
		if pick == nil {
			return
		}
		began := time.Now()
		rollup, _ := os.ReadFile(procPath(pick.PID, "smaps_rollup")) // unreadable leaves PSS unknown
		// On a busy machine most of a long reading is waiting for a core.
		cost := min(time.Since(began), time.Millisecond+time.Duration(pick.RSS>>20)*50*time.Microsecond)
		b.left -= cost
		rest := max(cost*pssRest, time.Second)
		// Sharing changes soon after a start, as parents and siblings leave.
		wait := min(max(3*now.Sub(pick.Start), rest), pssMaxWait)
		pick.pss = pssState{pss: keyed(rollup, "Pss:") << 10, rss: pick.RSS, rested: now.Add(rest), due: now.Add(wait)}
	}
}
