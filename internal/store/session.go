package store

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"path/filepath"
	"strings"
)

const pageSize = 4096

// connect returns a pool of connections to the database at path, with SQLite's URI parameters.
func connect(path, params string) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// The root filesystem is read-only, so there are no temporary files, and
	// the kernel already caches the file, so SQLite's own cache is 256 KiB.
	params += "&_pragma=temp_store(memory)&_pragma=cache_size(-256)&_pragma=trusted_schema(0)"
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: params}
	return sql.Open("sqlite", uri.String())
}

// A session is one connection, which prepares each statement once.
type session struct {
	// ctx is checked between rows. The driver never sees it, since it would
	// start a goroutine for every statement.
	ctx        context.Context
	conn       *sql.Conn
	statements map[string]*sql.Stmt
}

func newSession(ctx context.Context, db *sql.DB) (*session, error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	return &session{ctx: ctx, conn: conn, statements: map[string]*sql.Stmt{}}, nil
}

func (s *session) close() error {
	var err error
	for _, statement := range s.statements {
		err = errors.Join(err, statement.Close())
	}
	return errors.Join(err, s.conn.Close())
}

func (s *session) prepare(query string) (*sql.Stmt, error) {
	if statement, ok := s.statements[query]; ok {
		return statement, nil
	}
	statement, err := s.conn.PrepareContext(context.Background(), query)
	if err == nil {
		s.statements[query] = statement
	}
	return statement, err
}

// script runs statements that are too rare to keep prepared.
func (s *session) script(statements string, args ...any) error {
	_, err := s.conn.ExecContext(context.Background(), statements, args...)
	return err
}

func (s *session) exec(query string, args ...any) error {
	statement, err := s.prepare(query)
	if err == nil {
		_, err = statement.Exec(args...)
	}
	return err
}

// transact runs do on one snapshot, and keeps its changes only if it succeeds.
func (s *session) transact(do func() error) error {
	if err := s.exec("BEGIN"); err != nil {
		return err
	}
	err := do()
	if err == nil {
		err = s.exec("COMMIT")
	}
	if err != nil {
		_ = s.exec("ROLLBACK") // after some errors SQLite has done so itself
	}
	return err
}

// A selection is a query that is yet to run.
type selection struct {
	session *session
	query   string
	args    []any
}

func (s *session) get(query string, args ...any) selection { return selection{s, query, args} }

// into scans the first row, or returns ErrNotFound.
func (q selection) into(columns ...any) error {
	statement, err := q.session.prepare(q.query)
	if err == nil {
		err = statement.QueryRow(q.args...).Scan(columns...)
	}
	if errors.Is(err, sql.ErrNoRows) {
		return ErrNotFound
	}
	return err
}

// errEnough is for a visit to end a selection early, without a failure.
var errEnough = errors.New("enough rows")

// each scans every row into columns, and then calls visit.
func (q selection) each(visit func() error, columns ...any) error {
	statement, err := q.session.prepare(q.query)
	if err != nil {
		return err
	}
	rows, err := statement.Query(q.args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := errors.Join(q.session.ctx.Err(), rows.Scan(columns...)); err != nil {
			return err
		}
		if err := visit(); errors.Is(err, errEnough) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return rows.Err()
}

// column returns all the values of a query with one column.
func column[T any](q selection) (values []T, err error) {
	var value T
	err = q.each(func() error {
		values = append(values, value)
		return nil
	}, &value)
	return values, err
}

// optional turns ErrNotFound into success.
func optional(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// named returns the arguments for a query's :parameters.
func named(values map[string]any) []any {
	args := make([]any, 0, len(values))
	for name, value := range values {
		args = append(args, sql.Named(name, value))
	}
	return args
}
