package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// errUnfit marks a record that has no JSON form, such as one with a NaN.
var errUnfit = errors.New("unfit to be stored")

// errBudget means that a part does not fit, though the disk may have room.
var errBudget = errors.New("the recording is at its size limit")

// write commits one part. It returns how many of its records were unfit.
func (db *database) write(p *pending) (unfit int64, err error) {
	attempt := func() error {
		unfit = 0
		return db.change(func() error { return db.put(p, &unfit) })
	}
	// SQLite has one error for a full disk and for a file at its bound.
	atBound := func(err error) bool {
		if slices.ContainsFunc(p.records, func(r record) bool { return r.large }) {
			return hasCode(err, sqlite3.SQLITE_FULL) && db.fullerThan(80)
		}
		return hasCode(err, sqlite3.SQLITE_FULL) && db.fullerThan(92)
	}
	if err = attempt(); !atBound(err) {
		return unfit, err
	}
	if err = db.trim(75); err == nil {
		err = attempt()
	}
	if atBound(err) {
		err = errBudget
	}
	return unfit, err
}

func (db *database) put(p *pending, unfit *int64) (err error) {
	keep := func(putErr error) bool {
		if errors.Is(putErr, errUnfit) {
			*unfit++
		} else {
			err = putErr
		}
		return err == nil
	}
	for _, r := range p.records {
		if !keep(r.put(db)) {
			return err
		}
	}
	for key, value := range p.state {
		if !keep(db.exec(`INSERT OR REPLACE INTO state VALUES (?, ?)`, key, value)) {
			return err
		}
	}
	if p.status != nil {
		keep(db.putStatus(p.status))
	}
	return err
}

// rowOverhead is roughly what a row takes beside its packed or JSON columns.
const rowOverhead = 200

// insert runs a statement whose last argument is a row's packed column.
func (db *database) insert(at int64, query string, data []byte, args ...any) error {
	db.written += int64(len(data)) + rowOverhead
	if err := db.markStale(at, at); err != nil {
		return err
	}
	return db.exec(query, append(args, data)...)
}

func (db *database) putUsage(u *model.Usage) error {
	db.now = u.Time.UnixMicro()
	data, err := pack(&db.dictionary, db.now, u, usageLayout)
	if err != nil {
		return err
	}
	return db.insert(db.now, `INSERT OR REPLACE INTO usage VALUES (?, ?)`, data, db.now)
}

func (db *database) putMetrics(m *collect.OperatorMetrics) error {
	at, queued := m.Time.UnixMicro(), 0
	for _, c := range m.Controllers {
		queued += c.QueueDepth
	}
	data, err := pack(&db.dictionary, at, m, metricsLayout)
	if err != nil {
		return err
	}
	return db.insert(at, `INSERT OR REPLACE INTO metrics (time, queued, data) VALUES (?, ?, ?)`, data, at, queued)
}

func (db *database) putReconcile(r *attribute.Reconcile) error {
	if sum := r.CPUSeconds + r.WaitSeconds; math.IsNaN(sum) || math.IsInf(sum, 0) {
		return errUnfit
	}
	start, reach := r.Start.UnixMicro(), forever
	var finish any
	switch {
	case !r.End.IsZero():
		reach = r.End.UnixMicro()
		finish = reach
	case r.Result != attribute.ResultRunning:
		reach, finish = start, start
	}
	object, err := db.objectID(r.Object, start)
	if err != nil {
		return err
	}
	tasks, err := pack(&db.dictionary, start, &r.Tasks, listOf(taskLayout))
	if err != nil {
		return err
	}
	processes, err := pack(&db.dictionary, start, &r.Processes, listOf(processRunLayout))
	if err != nil {
		return err
	}
	// A later record can move the start into another minute.
	if err := db.markReconcileStale(r.ID); err != nil {
		return err
	}
	if err := db.markStale(start, reach); err != nil {
		return err
	}
	db.written += int64(len(tasks)+len(processes)) + 2*rowOverhead
	return db.exec(`INSERT INTO reconciles VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16)
		ON CONFLICT DO UPDATE SET reconcile_id = ?2, object = ?3, controller = ?4, start = ?5, finish = ?6, result = ?7, effect = ?8,
			evidence = ?9, cpu_seconds = ?10, peak_memory_bytes = ?11, wait_seconds = ?12, tasks = ?13, processes = ?14,
			error_class = ?15, estimated = ?16`,
		r.ID, r.ReconcileID, object, r.Controller, start, finish, string(r.Result), string(r.Effect),
		string(r.Evidence), r.CPUSeconds, r.PeakMemoryBytes, r.WaitSeconds, tasks, processes, string(r.ErrorClass), r.Estimated)
}

func (db *database) withdraw(id string) error {
	if err := db.markReconcileStale(id); err != nil {
		return err
	}
	return db.exec(`DELETE FROM reconciles WHERE id = ?`, id)
}

// putJSON runs a statement whose last argument is the record as JSON.
func (db *database) putJSON(query string, record any, args ...any) error {
	body, err := db.encode(record)
	if err != nil {
		return err
	}
	return db.script(query, append(args, body)...)
}

func (db *database) encode(record any) (string, error) {
	body, err := json.Marshal(record)
	if err != nil {
		return "", errUnfit
	}
	db.written += int64(len(body)) + rowOverhead
	return string(body), nil
}

// An event is a JSON record of one moment. It is given an ID, so that writing it twice does no harm.
type event struct {
	table, id string
	time      time.Time
	body      any
}

func (db *database) putEvent(e event) error {
	at := e.time.UnixMicro()
	if err := db.markStale(at, at); err != nil {
		return err
	}
	return db.putJSON(`INSERT OR REPLACE INTO `+e.table+` VALUES (?, ?, ?)`, e.body, e.id, at)
}

func (db *database) putStatus(s *model.Status) error {
	return db.putJSON(`INSERT OR REPLACE INTO statuses VALUES (?, ?, ?)`, s, s.Pod.Name, s.Time.UnixMicro())
}

func (db *database) putFinding(f model.Finding) error {
	var cleared any
	if !f.Cleared.IsZero() {
		cleared = f.Cleared.UnixMicro()
	}
	return db.putJSON(`INSERT OR REPLACE INTO findings VALUES (?, ?, ?, ?)`, f, f.ID, f.Raised.UnixMicro(), cleared)
}

func (db *database) putCapture(c model.Capture) error {
	if size, limit := int64(len(c.Data)), db.budget.file/6; size > limit {
		c.State, c.Data = model.CaptureFailed, nil
		c.Error = fmt.Sprintf("the profile has %d KiB, and the recording has room for %d KiB in one", size>>10, limit>>10)
	}
	if len(c.Data) > 0 {
		db.written += int64(len(c.Data))
		if err := db.script(`INSERT OR REPLACE INTO profiles VALUES (?, ?)`, c.ID, c.Data); err != nil {
			return err
		}
	}
	db.captured = true
	return db.putJSON(`INSERT OR REPLACE INTO captures VALUES (?, ?, ?, ?, ?, ?, ?)`,
		c, c.ID, c.Time.UnixMicro(), c.State, c.Profile, c.Trigger, c.Baseline)
}

// incidentDetail is the part of an incident that lists leave out.
type incidentDetail struct {
	Usage      []model.Usage         `json:"usage,omitempty"`
	Processes  []attribute.Process   `json:"processes,omitempty"`
	Reconciles []attribute.Reconcile `json:"reconciles,omitempty"`
}

func (db *database) putIncident(in model.Incident) error {
	detail, err := db.encodeDetail(incidentDetail{in.Usage, in.Processes, in.Reconciles})
	if err != nil {
		return err
	}
	in.Usage, in.Processes, in.Reconciles = nil, nil, nil
	db.captured = true
	return db.putJSON(`INSERT OR REPLACE INTO incidents VALUES (?1, ?2, ?3,
		EXISTS (SELECT 1 FROM incidents WHERE id != ?1 AND reason = ?3 AND time BETWEEN ?2 - ?4 AND ?2), ?6, ?5)`,
		in, in.ID, in.Time.UnixMicro(), in.Reason, 60*minute, detail)
}

// maxDetail bounds the JSON of an incidentDetail, and so the memory that reading one takes.
const maxDetail = 2 << 20

// encodeDetail halves d until it suits the budget, so that a small recording still keeps its incidents.
func (db *database) encodeDetail(d incidentDetail) (string, error) {
	for {
		detail, err := db.encode(d)
		if err != nil || int64(len(detail)) <= min(db.budget.file/8, maxDetail) {
			return detail, err
		}
		d = incidentDetail{d.Usage[(len(d.Usage)+1)/2:], d.Processes[:len(d.Processes)/2], d.Reconciles[:len(d.Reconciles)/2]}
	}
}
