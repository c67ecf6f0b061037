package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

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
	err := d.get(`SELECT namespace, name FROM objects UNION ALL SELECT words ->> 0, '' FROM labels WHERE sort = ?`, labelName).each(func() error {
		a.Learn(namespace, name)
		return nil
	}, &namespace, &name)
	if err != nil {
		return nil, err
	}
	return a, d.get(`SELECT body FROM statuses UNION ALL SELECT detail FROM incidents UNION ALL SELECT body FROM findings
		UNION ALL SELECT body FROM loop_causes UNION ALL SELECT body FROM signals WHERE body ->> 'namespace' != '' OR body -> 'object' IS NOT NULL`).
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
	noName content = iota
	aName
	anID
	aRecord
	aProfile
	someWords
)

// anonymize returns a value of row r, without names.
func (c content) anonymize(a *anonymize.Anonymizer, r row, value any) (any, error) {
	switch c {
	case aName:
		return a.Name(fmt.Sprint(value)), nil
	case anID:
		return a.ID(fmt.Sprint(value)), nil
	case aRecord:
		data, err := a.JSON(fmt.Append(nil, value))
		return string(data), err
	case aProfile:
		data, _ := value.([]byte)
		return a.Profile(data), nil
	case someWords:
		switch r.values[slices.Index(r.columns, "sort")] {
		case labelName:
			return replaceWords(fmt.Append(nil, value), a.Name)
		case labelTask, labelText:
			return replaceWords(fmt.Append(nil, value), a.Text)
		}
	}
	return value, nil
}

func anonymizeTables(from *dictionary, to *session) error {
	a, err := from.anonymizer()
	if err != nil {
		return err
	}
	for _, t := range tables {
		err := eachRow(from.session, t.name, "true", nil, func(r row) (err error) {
			for i, column := range r.columns {
				if r.values[i], err = t.names[column].anonymize(a, r, r.values[i]); err != nil {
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

func replaceWords(column []byte, replace func(string) string) (string, error) {
	var words []string
	if err := decode(column, &words); err != nil {
		return "", err
	}
	for i, word := range words {
		words[i] = replace(word)
	}
	column, err := json.Marshal(words)
	return string(column), err
}
