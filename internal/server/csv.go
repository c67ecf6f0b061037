package server

import (
	"bufio"
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// An exporter visits every item of one of the recording's lists, in order.
type exporter[T any] func(context.Context, model.Query, func(*T) error) error

// totals serves a page of totals as JSON, or the whole list as CSV.
func totals[T any](s *server, name string, need cost, get lister[T], all exporter[T]) handler {
	asJSON := s.reserving(need, list(get))
	asCSV := s.downloading(need, handler(func(w http.ResponseWriter, req *http.Request) error {
		p := paramsOf(req)
		q := p.query()
		if p.err != nil {
			return p.err
		}
		if q.Limit == 0 && q.Cursor == "" {
			return sendCSV(w, name, func(visit func(*T) error) error { return all(req.Context(), q, visit) })
		}
		return sendCSV(w, name, func(visit func(*T) error) error { return visitPages(req.Context(), get, q, visit) })
	}))
	return func(w http.ResponseWriter, req *http.Request) error {
		p, serve := paramsOf(req), asJSON
		if p.either("format", "json", "csv") {
			serve = asCSV
		}
		if p.err == nil {
			serve.ServeHTTP(w, req)
		}
		return p.err
	}
}

// visitPages visits the page that q picks, and without a limit those after it too.
func visitPages[T any](ctx context.Context, get lister[T], q model.Query, visit func(*T) error) error {
	toTheEnd := q.Limit == 0
	for q.Limit = cmp.Or(q.Limit, maxLimit); ; {
		page, err := get(ctx, q)
		if err == nil {
			err = visitAll(page.Items, visit)
		}
		if q.Cursor = page.Next; err != nil || q.Cursor == "" || !toTheEnd {
			return err
		}
	}
}

func visitAll[T any](items []T, visit func(*T) error) error {
	for i := range items {
		if err := visit(&items[i]); err != nil {
			return err
		}
	}
	return nil
}

// sendCSV has a column for each JSON field of T, and a row for each item that each visits.
func sendCSV[T any](w http.ResponseWriter, name string, each func(visit func(*T) error) error) error {
	var columns []reflect.StructField
	var row []string
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			columns, row = append(columns, field), append(row, name)
		}
	}
	return sendFile(w, name+".csv", "text/csv; charset=utf-8", func(d *download) error {
		out := csv.NewWriter(bufio.NewWriterSize(d, bufferSize))
		out.UseCRLF = true
		if err := out.Write(row); err != nil {
			return err
		}
		err := each(func(item *T) error {
			value := reflect.ValueOf(item).Elem()
			for i, column := range columns {
				row[i] = cell(value.FieldByIndex(column.Index))
			}
			return out.Write(row)
		})
		if err != nil {
			return err
		}
		out.Flush()
		return out.Error()
	})
}

// cell writes what has parts, such as a list, as JSON.
func cell(v reflect.Value) string {
	switch {
	case v.CanFloat():
		return strconv.FormatFloat(v.Float(), 'f', -1, 64)
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10)
	case v.Kind() == reflect.String:
		return asText(v.String())
	case v.Kind() == reflect.Slice && v.Len() == 0:
		return ""
	}
	if t, ok := reflect.TypeAssert[time.Time](v); ok {
		return t.Format(time.RFC3339)
	}
	text, _ := json.Marshal(v.Interface()) // the store keeps no number that is not finite
	return string(text)
}

// asText puts an apostrophe before what a spreadsheet would take for a formula.
func asText(s string) string {
	if strings.IndexAny(s, "\t\r\n") == 0 || strings.IndexAny(strings.TrimLeftFunc(s, unicode.IsSpace), "=+-@＝＋－＠") == 0 {
		return "'" + s
	}
	return s
}
