package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/profileview"
	"github.com/operator-profiler/operator-profiler/internal/store"
)

const maxBody = 4 << 10

func (s *server) capture(req *http.Request) (c model.Capture, err error) {
	body, err := io.ReadAll(io.LimitReader(req.Body, maxBody+1))
	if len(body) > maxBody {
		return c, refuse(http.StatusRequestEntityTooLarge, "the body is longer than %d bytes", maxBody)
	}
	var order struct{ Profile string }
	if err == nil {
		body, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), body)
	}
	if err == nil {
		err = json.Unmarshal(body, &order)
	}
	switch {
	case err != nil:
		return c, badRequest(`the body must be JSON such as {"profile": "heap"}: %v`, err)
	case order.Profile != model.ProfileHeap && order.Profile != model.ProfileCPU && order.Profile != model.ProfileGoroutine:
		return c, badRequest("profile must be heap, cpu or goroutine, not %.100q", order.Profile)
	case s.Capture == nil:
		return c, refuse(http.StatusConflict, "this is a saved recording: there is no operator to profile")
	}
	if c, err = s.Capture(req.Context(), order.Profile); err != nil {
		return c, refusal{err, http.StatusConflict}
	}
	if c.CachedTypes == nil {
		c.CachedTypes = []model.CachedType{}
	}
	s.awaitRecorded(req.Context(), c)
	return c, nil
}

// awaitRecorded gives a capture a moment to reach the recording, since the client will ask for it next.
func (s *server) awaitRecorded(ctx context.Context, c model.Capture) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	for ctx.Err() == nil {
		recorded, err := s.Recording.Capture(ctx, c.ID)
		if err == nil && (recorded.State != model.CaptureRunning || c.State == model.CaptureRunning) {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// profile returns the data of a capture, or says why it has none.
func (s *server) profile(ctx context.Context, id string) (model.Capture, error) {
	c, err := s.Recording.Capture(ctx, id)
	if err != nil {
		return c, err
	}
	c.Data, err = s.Recording.Profile(ctx, id)
	switch {
	case !errors.Is(err, store.ErrNotFound):
		return c, err
	case c.State == model.CaptureRunning:
		return c, refuse(http.StatusConflict, "capture %q is still running", id)
	}
	return c, refuse(http.StatusNotFound, "capture %q has no profile: %s", id, c.Error)
}

func (s *server) downloadProfile(w http.ResponseWriter, req *http.Request) error {
	c, err := s.profile(req.Context(), pathValue(req, "id"))
	if err != nil {
		return err
	}
	name := fmt.Sprintf("%s-%s.pb.gz", c.Profile, c.Time.UTC().Format("20060102T150405Z"))
	return sendFile(w, name, "application/octet-stream", func(d *download) error {
		_, err := d.Write(c.Data)
		return err
	})
}

func (s *server) profilePage(w http.ResponseWriter, req *http.Request) error {
	c, err := s.profile(req.Context(), pathValue(req, "id"))
	if err != nil {
		return err
	}
	var base model.Capture
	if id := pathValue(req, "base"); id != "" {
		if base, err = s.profile(req.Context(), id); err != nil {
			return err
		}
		if base.Profile != c.Profile {
			return badRequest("a %s profile cannot be compared with a %s profile", c.Profile, base.Profile)
		}
	}
	err = profileview.Serve(w, req, pathValue(req, "page"), c.Data, base.Data)
	if err != nil {
		return refusal{err, http.StatusUnprocessableEntity}
	}
	return nil
}

// toFlameGraph redirects with a relative address, which also holds behind a proxy's prefix.
func toFlameGraph(w http.ResponseWriter, req *http.Request) {
	w.Header().Set("Location", "flamegraph?"+req.URL.Query().Encode())
	w.WriteHeader(http.StatusFound)
}
