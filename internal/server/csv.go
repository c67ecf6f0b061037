package server

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"io"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// csvPage is how many rows of an export are held at a time.
const csvPage = 5000

// totals serves a list of totals as JSON, or the whole of it as CSV.
func totals[T any](name string, get lister[T]) handler {
	return func(w http.ResponseWriter, req *http.Request) error {
		p := paramsOf(req)
		if !p.either("format", "json", "csv") && p.err == nil {
			return answer(list(get))(w, req)
		}
		q := p.query()
		if p.err != nil {
			return p.err
		}
		return sendCSV(w, req, name, get, q)
	}
}

func sendCSV[T any](w http.ResponseWriter, req *http.Request, name string, get lister[T], q model.Query) error {
	return sendFile(w, name+".csv", "text/csv; charset=utf-8", func(d *download) error { return writeCSV(req.Context(), d, get, q) })
}

// writeCSV has a column for each JSON field of T. A limit in q bounds the rows.
func writeCSV[T any](ctx context.Context, w io.Writer, get lister[T], q model.Query) error {
	var columns []reflect.StructField
	var header []string
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			columns, header = append(columns, field), append(header, name)
		}
	}
	all := q.Limit == 0
	if all {
		q.Limit = csvPage
	}
	out := csv.NewWriter(w)
	out.UseCRLF = true
	for rows := [][]string{header}; ; rows = nil {
		page, err := get(ctx, q)
		if err != nil {
			return err
		}
		for _, item := range page.Items {
			row, value := make([]string, len(columns)), reflect.ValueOf(item)
			for i, column := range columns {
				row[i] = cell(value.FieldByIndex(column.Index).Interface())
			}
			rows = append(rows, row)
		}
		if err := out.WriteAll(rows); err != nil || page.Next == "" || !all {
			return err
		}
		q.Cursor = page.Next
	}
}

// cell writes what has parts, such as a list, as JSON.
func cell(value any) string {
	switch v := value.(type) {
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case time.Time:
		return v.Format(time.RFC3339)
	}
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.String:
		return asText(v.String())
	case v.Kind() == reflect.Slice && v.Len() == 0:
		return ""
	}
	text, _ := json.Marshal(value) // the store keeps no number that is not finite
	return string(text)
}

// asText puts an apostrophe before what a spreadsheet would take for a formula.
func asText(s string) string {
	if strings.IndexAny(s, "\t\r\n") == 0 || strings.IndexAny(strings.TrimLeftFunc(s, unicode.IsSpace), "=+-@＝＋－＠") == 0 {
		return "'" + s
	}
	return s
}
