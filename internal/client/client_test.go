package client

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestGet(t *testing.T) {
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		status, body := http.StatusOK, `{"Mode": "pod"}`
		switch {
		case req.Header.Get("Authorization") != "Bearer secret":
			status = http.StatusUnauthorized
		case req.URL.Path == "/api/v1/refused":
			status, body = http.StatusBadRequest, `{"error": "limit is wrong\u001b[2J"}`
		case req.URL.Path == "/api/v1/page":
			body = "<html>"
		case req.URL.Path != "/api/v1/status":
			status, body = http.StatusNotFound, "<html>"
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	defer s.Close()

	var status struct{ Mode string }
	for _, address := range []string{s.URL, s.URL + "/", s.URL + "/api/v1/", s.URL + "/#/overview", strings.TrimPrefix(s.URL, "http://")} {
		if err := New(address, "secret\n").Get(t.Context(), "status", &status); err != nil || status.Mode != "pod" {
			t.Errorf("%s: got %+v, %v", address, status, err)
		}
	}
	for _, c := range []struct{ address, token, route, want string }{
		{s.URL, "guess", "status", "--token"},
		{s.URL, "secret", "refused", `limit is wrong\x1b`},
		{s.URL, "secret", "page", "not the profiler's"},
		{s.URL, "secret", "missing", "status 404"},
		{"ftp://x", "", "status", "is not an address"},
		{"", "", "status", "is not an address"},
	} {
		if err := New(c.address, c.token).Get(t.Context(), c.route, &status); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
	s.Close()
	if err := New(s.URL, "").Get(t.Context(), "status", &status); !errors.Is(err, ErrUnreachable) {
		t.Errorf("got %v, want ErrUnreachable", err)
	}
}
