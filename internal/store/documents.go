package store

import (
	"context"
	"fmt"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// documents lists the rows of a table of JSON records, newest first. The
// condition can use :from and :type. complete fills the lists of a record.
func documents[T any](ctx context.Context, r *Recording, q model.Query, table, condition string, complete func(*T)) (model.Page[T], error) {
	return read(ctx, r, func(d *dictionary) (model.Page[T], error) {
		p := newPager[T](q)
		after, err := parseCursor(q.Cursor, table)
		if err != nil {
			return p.page, err
		}
		s, at := spanOf(q.Range), position{List: table}
		var body []byte
		err = d.get(`SELECT time, id, body FROM `+table+` WHERE `+condition+` AND time <= :to AND (time < :time OR id < :id)
			ORDER BY time DESC, id DESC LIMIT :limit + 1`,
			named(map[string]any{"from": s.from, "to": min(s.to, after.Time), "time": after.Time, "id": after.ID, "limit": p.limit, "type": q.Type})...,
		).each(func() error {
			var record T
			if p.full() {
				p.add(record, at)
				return errEnough
			}
			err := decode(body, &record)
			complete(&record)
			p.add(record, at)
			p.bytes += len(body)
			return err
		}, &at.Time, &at.ID, &body)
		return p.page, err
	})
}

// Signals lists those in the range, newest first.
func (r *Recording) Signals(ctx context.Context, q model.Query) (model.Page[model.Signal], error) {
	condition := "time >= :from"
	if q.Type != "" {
		condition += " AND body ->> 'type' = :type"
	}
	return documents(ctx, r, q, "signals", condition, func(*model.Signal) {})
}

// LoopCauses lists those in the range, newest first.
func (r *Recording) LoopCauses(ctx context.Context, q model.Query) (model.Page[model.LoopCause], error) {
	return documents(ctx, r, q, "loop_causes", "time >= :from", func(*model.LoopCause) {})
}

// Findings lists those that are open, and if asked also the cleared ones that overlap the range.
func (r *Recording) Findings(ctx context.Context, q model.Query, cleared bool) (model.Page[model.Finding], error) {
	condition := "cleared IS NULL"
	if cleared {
		condition = "(cleared IS NULL OR cleared >= :from)"
	}
	return documents(ctx, r, q, "findings", condition, func(f *model.Finding) {
		fill(&f.Evidence)
		fill(&f.Links)
	})
}

func completeCapture(c *model.Capture) { fill(&c.CachedTypes) }

// Captures lists those in the range, newest first.
func (r *Recording) Captures(ctx context.Context, q model.Query) (model.Page[model.Capture], error) {
	return documents(ctx, r, q, "captures", "time >= :from AND :type IN ('', profile)", completeCapture)
}

// Capture returns one, without its Data.
func (r *Recording) Capture(ctx context.Context, id string) (model.Capture, error) {
	return read(ctx, r, func(d *dictionary) (c model.Capture, err error) {
		var body []byte
		if err := d.get(`SELECT body FROM captures WHERE id = ?`, id).into(&body); err != nil {
			return c, fmt.Errorf("capture %q: %w", id, err)
		}
		err = decode(body, &c)
		completeCapture(&c)
		return c, err
	})
}

// Profile returns the gzipped profile of a capture that is done.
func (r *Recording) Profile(ctx context.Context, id string) ([]byte, error) {
	return read(ctx, r, func(d *dictionary) (data []byte, err error) {
		if err := d.get(`SELECT data FROM profiles WHERE id = ?`, id).into(&data); err != nil {
			return nil, fmt.Errorf("profile of capture %q: %w", id, err)
		}
		return data, nil
	})
}

func completeIncident(in *model.Incident) {
	fill(&in.Evidence)
	fill(&in.Captures)
	fill(&in.Memory.Children)
	fill(&in.Memory.Helpers)
}

// Incidents lists those in the range, newest first, without the minutes before them.
func (r *Recording) Incidents(ctx context.Context, q model.Query) (model.Page[model.Incident], error) {
	return documents(ctx, r, q, "incidents", "time >= :from", completeIncident)
}

// Incident returns one, whole.
func (r *Recording) Incident(ctx context.Context, id string) (model.Incident, error) {
	return read(ctx, r, func(d *dictionary) (in model.Incident, err error) {
		var body, detail []byte
		if err := d.get(`SELECT body, detail FROM incidents WHERE id = ?`, id).into(&body, &detail); err != nil {
			return in, fmt.Errorf("incident %q: %w", id, err)
		}
		if err = decode(body, &in); err == nil {
			err = decode(detail, &in)
		}
		completeIncident(&in)
		return in, err
	})
}
