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

// A content is the way in which a column can hold names.
type content int

const (
	aName content = iota
	anID
	aRecord
	aProfile
	someWords
)

// namesIn lists each table to copy, with the columns to rewrite. State is private to the sidecar, and is left out.
var namesIn = map[string]map[int]content{
	"labels": {2: someWords}, "objects": {3: aName, 4: aName},
	"usage": nil, "metrics": nil, "processes": nil, "reconciles": nil, "minutes": nil,
	"signals": {2: aRecord}, "findings": {0: anID, 3: aRecord}, "captures": {6: aRecord}, "profiles": {1: aProfile},
	"incidents": {4: aRecord, 5: aRecord}, "statuses": {0: aName, 2: aRecord},
}

// anonymize returns column i of a row, without names.
func (c content) anonymize(a *anonymize.Anonymizer, row []any, i int) (any, error) {
	switch c {
	case aName:
		return a.Name(fmt.Sprint(row[i])), nil
	case anID:
		return a.ID(fmt.Sprint(row[i])), nil
	case aRecord:
		data, err := a.JSON(fmt.Append(nil, row[i]))
		return string(data), err
	case aProfile:
		data, _ := row[i].([]byte)
		return a.Profile(data), nil
	case someWords:
		if sort := row[1]; sort == labelTask || sort == labelText {
			return anonymizeWords(a, fmt.Append(nil, row[i]))
		}
	}
	return row[i], nil
}

func anonymizeTables(from *dictionary, to *session) error {
	a, err := from.anonymizer()
	if err != nil {
		return err
	}
	for table, columns := range namesIn {
		err := eachRow(from.session, table, "true", nil, func(row []any) error {
			for i, holds := range columns {
				var err error
				if row[i], err = holds.anonymize(a, row, i); err != nil {
					return err
				}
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
