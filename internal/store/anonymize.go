package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/anonymize"
)

// saltKey is the state that makes a recording's pseudonyms its own. An anonymized copy has another.
const saltKey = "store.salt"

// Anonymizer returns one that knows every name in the recording. It gives the same
// pseudonyms as an anonymized copy does.
func (r *Recording) Anonymizer(ctx context.Context) (*anonymize.Anonymizer, error) {
	return read(ctx, r, (*dictionary).anonymizer)
}

func (d *dictionary) anonymizer() (*anonymize.Anonymizer, error) {
	var salt []byte
	if err := d.get(`SELECT value FROM state WHERE key = ?`, saltKey).into(&salt); err != nil {
		return nil, err
	}
	a := anonymize.New(salt)
	for _, t := range tables {
		columns, contents, err := contentsOf(d.session, t.name)
		if err != nil {
			return nil, err
		}
		if err := learnTable(a, d.session, t.name, columns, contents); err != nil {
			return nil, fmt.Errorf("reading the names in %s: %w", t.name, err)
		}
	}
	return a, nil
}

// contentsOf returns a table's columns, and what each holds.
func contentsOf(s *session, table string) (columns []string, contents []content, err error) {
	var name, columnType string
	err = s.get(`SELECT name, type FROM pragma_table_info(?) ORDER BY cid`, table).each(func() error {
		c, listed := columnContents[table+"."+name]
		switch {
		case listed:
		case columnType == "INTEGER" || columnType == "REAL":
			c = kept
		default:
			c = plain("")
		}
		columns, contents = append(columns, name), append(contents, c)
		return nil
	}, &name, &columnType)
	return columns, contents, err
}

// learnTable reads only the columns that can teach a name, since a report waits for it.
func learnTable(a *anonymize.Anonymizer, s *session, table string, columns []string, contents []content) error {
	var r row
	var teaching []content
	for i, c := range contents {
		// IDs and UIDs can have a name in them, but teach none.
		if columns[i] == "sort" || c != kept && c != (pprofData{}) && c != plain(anonymize.Text) {
			r.columns, teaching = append(r.columns, columns[i]), append(teaching, c)
		}
	}
	if len(teaching) == 0 {
		return nil
	}
	r.values = make([]any, len(teaching))
	targets, query := make([]any, len(teaching)), `SELECT `
	for i := range targets {
		targets[i] = &r.values[i]
	}
	if len(teaching) == 1 && teaching[0] == plain(anonymize.Term) { // a few controllers, in many rows
		query += `DISTINCT `
	}
	return s.get(query+strings.Join(r.columns, ", ")+` FROM `+table).each(func() error {
		for i, c := range teaching {
			if err := c.learn(a, r, r.values[i]); err != nil {
				return err
			}
		}
		return nil
	}, targets...)
}

// copyAnonymized builds a new file row by row, so that no page of it ever holds a real name.
func (r *Recording) copyAnonymized(ctx context.Context, w io.Writer) error {
	file, err := r.createScratch()
	if err != nil {
		return fmt.Errorf("an anonymized copy needs a temporary file: %w", err)
	}
	defer os.Remove(file.Name())
	defer file.Close()
	err = r.snapshot(ctx, true, func(d *dictionary) error {
		var pages int64
		if err := d.get(`PRAGMA page_count`).into(&pages); err != nil {
			return err
		}
		// A new file is packed more tightly, which makes up for longer names.
		to, err := openDatabase(file.Name(), "mode=rw", budget{file: (pages + pages/10 + 64) * pageSize}, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
		if err != nil {
			return err
		}
		return errors.Join(to.transact(func() error { return anonymizeTables(d, to.session) }), to.close())
	})
	if err == nil {
		_, err = io.Copy(w, file)
	}
	return err
}

func anonymizeTables(from *dictionary, to *session) error {
	a, err := from.anonymizer()
	if err != nil {
		return err
	}
	for _, t := range tables {
		_, contents, err := contentsOf(from.session, t.name)
		if err != nil {
			return err
		}
		err = eachRow(from.session, t.name, "true", nil, func(r row) (err error) {
			for i, c := range contents {
				if r.values[i], err = c.replace(a, r, r.values[i]); err != nil {
					return err
				}
			}
			return r.insert(to, t.name)
		})
		if err != nil {
			return fmt.Errorf("anonymizing %s: %w", t.name, err)
		}
	}
	return nil
}
