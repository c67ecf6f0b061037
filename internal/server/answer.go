package server

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/store"
)

// A refusal is an error with its HTTP status.
type refusal struct {
	error
	status int
}

func refuse(status int, format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...), status}
}

func badRequest(format string, args ...any) error {
	return refuse(http.StatusBadRequest, format, args...)
}

// A handler returns an error instead of answering with it.
type handler func(http.ResponseWriter, *http.Request) error

func (h handler) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	err := h(w, req)
	if err == nil {
		return
	}
	status := http.StatusInternalServerError
	if r, ok := errors.AsType[refusal](err); ok {
		status = r.status
	} else if errors.Is(err, store.ErrNotFound) {
		status = http.StatusNotFound
	} else if errors.Is(err, store.ErrBadQuery) {
		status = http.StatusBadRequest
	}
	w.Header().Del("Content-Disposition")
	_ = writeJSON(w, status, map[string]string{"error": err.Error()}) // strings always have a JSON form
}

// answer serves what a function returns, as JSON.
func answer[T any](get func(*http.Request) (T, error)) handler {
	return func(w http.ResponseWriter, req *http.Request) error {
		value, err := get(req)
		if err != nil {
			return err
		}
		return writeJSON(w, http.StatusOK, value)
	}
}

func writeJSON(w http.ResponseWriter, status int, value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	extendDeadline(w) // the time that the query took is not the client's
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	w.Write(body)
	w.Write([]byte("\n"))
	return nil
}

const bufferSize = 32 << 10

// writeList answers with a value that holds the page. It encodes one item at a time, so that the text is never held whole.
func writeList[T any](w http.ResponseWriter, value any, page *model.Page[T]) error {
	const opening = `"items":[`
	items := page.Items
	page.Items = []T{}
	envelope, err := json.Marshal(value)
	if err != nil {
		return err
	}
	before, after, _ := bytes.Cut(envelope, []byte(opening))
	extendDeadline(w)
	w.Header().Set("Content-Type", "application/json")
	out := bufio.NewWriterSize(w, bufferSize)
	fmt.Fprintf(out, "%s%s", before, opening)
	for i := range items {
		item, err := json.Marshal(&items[i])
		if err != nil {
			panic(http.ErrAbortHandler) // the store keeps no number that is not finite
		}
		if i > 0 {
			_ = out.WriteByte(',')
		}
		_, _ = out.Write(item)
	}
	fmt.Fprintf(out, "%s\n", after)
	_ = out.Flush() // a client that has gone needs no error
	return nil
}

// A download is a response that is written as it is made.
type download struct {
	http.ResponseWriter
	started bool
}

// sendFile answers with what write gives, as a file to be saved.
func sendFile(w http.ResponseWriter, name, contentType string, write func(*download) error) error {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Disposition", fmt.Sprintf("attachment; filename=%q", name))
	d := &download{ResponseWriter: w}
	err := write(d)
	if err != nil && d.started {
		// Cutting the connection is the only way left to say that the file is not whole.
		panic(http.ErrAbortHandler)
	}
	return err
}

func (d *download) Write(p []byte) (int, error) {
	d.started = true
	extendDeadline(d.ResponseWriter)
	return d.ResponseWriter.Write(p)
}
