package upload

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/operator-profiler/operator-profiler/internal/bucket"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

const (
	// segmentLength leaves half a minute for the upload, of the minute that a hard eviction may lose.
	segmentLength = 30 * time.Second
	// urgentLength is that of a segment with a capture or an incident, after which the pod may not last.
	urgentLength = 3 * time.Second
	// segmentBytes of JSON end a segment early.
	segmentBytes = 512 << 10
	// detailRate and detailBurst bound the JSON of history, in bytes. The rate is that of about 300 reconciles a second.
	detailRate, detailBurst = 128 << 10, 2 << 20
	// tableInterval thins the process tables. An incident has its own.
	tableInterval = 10 * time.Second
	maxUnsettled  = 500
)

// The causes of drops.
const (
	dropRate     = "upload_rate_limit"
	dropBacklog  = "upload_backlog"
	dropTooLarge = "upload_too_large"
	dropUnfit    = "upload_unfit_record"
)

// A segment collects the history that goes into the next object. Each Usage is its clock.
type segment struct {
	emit model.Emit
	// run tells this sidecar's keys from those of another in the same pod.
	run      string
	count    int
	from, to time.Time
	urgent   bool
	lines    bytes.Buffer
	budget   *rate.Limiter
	dropped  int64
	// table is the latest that is yet to be written, and tabled is when one last was.
	table  *model.ProcessTable
	tabled time.Time
	// unsettled holds the reconciles that can still change, which are written once in each segment.
	unsettled map[string]attribute.Reconcile
}

func newSegment(emit model.Emit) segment {
	return segment{emit: emit, run: rand.Text()[:8], budget: rate.NewLimiter(detailRate, detailBurst), unsettled: map[string]attribute.Reconcile{}}
}

// add takes a batch's history. When the budget runs low, reconciles are the first to be left out, and then samples.
func (s *segment) add(b *model.Batch) {
	s.urgent = s.urgent || len(b.Incidents) > 0 || len(b.Captures) > 0
	if u := b.Usage; u != nil {
		if s.to = u.Time; s.from.IsZero() {
			s.from = u.Time.Add(-time.Duration(u.Seconds * float64(time.Second)))
		}
	}
	s.addReconciles(b)
	if b.Usage != nil || len(b.Signals)+len(b.Findings)+len(b.LoopCauses)+len(b.Withdrawn)+len(b.Names) > 0 {
		s.write(bucket.Record{Usage: b.Usage, Signals: b.Signals, Findings: b.Findings, LoopCauses: b.LoopCauses, Withdrawn: b.Withdrawn, Names: b.Names})
	}
	if b.Metrics != nil || b.Caches != nil || b.Queues != nil {
		s.writeDetail(bucket.Record{Metrics: b.Metrics, Caches: b.Caches, Queues: b.Queues}, 1, 0)
	}
	if b.Processes != nil {
		s.table = b.Processes
	}
	if s.to.Sub(s.tabled).Abs() >= tableInterval {
		s.writeTable()
	}
}

func (s *segment) addReconciles(b *model.Batch) {
	var settled []attribute.Reconcile
	for _, r := range b.Reconciles {
		if _, known := s.unsettled[r.ID]; r.Settled {
			delete(s.unsettled, r.ID)
			settled = append(settled, r)
		} else if known || len(s.unsettled) < maxUnsettled {
			s.unsettled[r.ID] = r
		}
	}
	for _, id := range b.Withdrawn {
		delete(s.unsettled, id)
	}
	s.writeReconciles(settled)
}

func (s *segment) writeReconciles(all []attribute.Reconcile) {
	for some := range slices.Chunk(all, 20) {
		s.writeDetail(bucket.Record{Reconciles: some}, len(some), detailBurst/2)
	}
}

func (s *segment) writeTable() {
	if s.table != nil {
		s.writeDetail(bucket.Record{Processes: s.table}, 1, 0)
		s.table, s.tabled = nil, s.to
	}
}

// writeDetail writes a record of n items, unless no more than the reserve is left of the budget.
func (s *segment) writeDetail(r bucket.Record, n int, reserve float64) {
	if s.budget.Tokens() > reserve {
		s.write(r)
	} else {
		s.dropped += int64(n)
	}
}

func (s *segment) write(r bucket.Record) {
	before := s.lines.Len()
	if json.NewEncoder(&s.lines).Encode(r) != nil {
		s.emit(model.Dropped(dropUnfit, 1))
	}
	s.budget.ReserveN(time.Now(), min(s.lines.Len()-before, detailBurst))
}

// due also ends the first segment at once, so that a wrong setting shows as soon as the sidecar starts.
func (s *segment) due() bool {
	length := s.to.Sub(s.from).Abs()
	return length >= segmentLength || length >= urgentLength && s.urgent || length > 0 && s.count == 0 || s.lines.Len() >= segmentBytes
}

// cut ends the segment, and starts the next.
func (s *segment) cut() (id string, header bucket.Header, lines []byte) {
	s.writeTable()
	s.writeReconciles(slices.Collect(maps.Values(s.unsettled)))
	if s.dropped > 0 {
		s.emit(model.Dropped(dropRate, s.dropped))
	}
	id = fmt.Sprintf("%s-%s-%06d", time.Now().UTC().Format("20060102T150405Z"), s.run, s.count)
	header, lines = bucket.Header{From: s.from, To: s.to}, s.lines.Bytes()
	s.count++
	s.from, s.urgent, s.dropped, s.lines = s.to, false, 0, bytes.Buffer{}
	return id, header, lines
}
