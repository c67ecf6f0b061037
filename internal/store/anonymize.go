package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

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
	var salt, body []byte
	if err := d.get(`SELECT value FROM state WHERE key = ?`, saltKey).into(&salt); err != nil {
		return nil, err
	}
	a := anonymize.New(salt)
	var namespace, name string
	err := d.get(`SELECT namespace, name FROM objects`).each(func() error {
		a.Learn(namespace, name)
		return nil
	}, &namespace, &name)
	if err != nil {
		return nil, err
	}
	return a, d.get(`SELECT body FROM statuses UNION ALL SELECT detail FROM incidents UNION ALL SELECT body FROM findings`).
		each(func() error { return a.LearnJSON(body) }, &body)
}

// copyAnonymized builds a new file row by row, so that no page of it ever holds a real name.
func (r *Recording) copyAnonymized(ctx context.Context, w io.Writer) error {
	var file *os.File
	var err error
	for _, dir := range r.scratch {
		if file, err = os.CreateTemp(dir, scratchPrefix); err == nil {
			break
		}
	}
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
	name := func(v any) (any, error) { return a.Name(fmt.Sprint(v)), nil }
	id := func(v any) (any, error) { return a.ID(fmt.Sprint(v)), nil }
	body := func(v any) (any, error) {
		data, err := a.JSON(fmt.Append(nil, v))
		return string(data), err
	}
	profile := func(v any) (any, error) {
		data, _ := v.([]byte)
		return a.Profile(data), nil
	}
	// Each table is listed with the columns to rewrite. State is private to the sidecar, and is left out.
	type rewrites map[int]func(any) (any, error)
	for table, columns := range map[string]rewrites{
		"labels": nil, "objects": {3: name, 4: name},
		"usage": nil, "metrics": nil, "processes": nil, "reconciles": nil, "minutes": nil,
		"signals": {2: body}, "findings": {0: id, 3: body}, "captures": {6: body}, "profiles": {1: profile},
		"incidents": {4: body, 5: body}, "statuses": {0: name, 2: body},
	} {
		err := eachRow(from.session, table, "true", nil, func(row []any) (err error) {
			if table == "labels" && (row[1] == labelTask || row[1] == labelText) {
				row[2], err = anonymizeWords(a, fmt.Append(nil, row[2]))
			}
			for i, rewrite := range columns {
				if err == nil {
					row[i], err = rewrite(row[i])
				}
			}
			if err != nil {
				return err
			}
			return insertRow(to, table, row)
		})
		if err != nil {
			return fmt.Errorf("anonymizing %s: %w", table, err)
		}
	}
	return nil
}

func anonymizeWords(a *anonymize.Anonymizer, column []byte) (string, error) {
	var words []string
	if err := decode(column, &words); err != nil {
		return "", err
	}
	for i, word := range words {
		words[i] = a.Text(word)
	}
	column, err := json.Marshal(words)
	return string(column), err
}
