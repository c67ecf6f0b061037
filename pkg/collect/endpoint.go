package collect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// An Endpoint is an HTTP server: one of the operator's, or the API server.
type Endpoint struct {
	// URL is the base, with no slash at its end: "http://127.0.0.1:8082".
	URL string
	// Client adds a token where one is due. It follows no redirect and has no
	// timeout: give each request a deadline.
	Client *http.Client
}

// A StatusError is an answer other than a success.
type StatusError struct {
	Code int
	// Message is the API server's explanation. Other servers' texts are not kept.
	Message string
}

func (e *StatusError) Error() string {
	if e.Message != "" {
		return e.Message
	}
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.Code, http.StatusText(e.Code)))
}

// Get fetches a path below the base. The caller closes the body.
func (e Endpoint) Get(ctx context.Context, path, accept string) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, e.URL+path, nil)
	if err != nil {
		return nil, withoutURL(err)
	}
	req.Header.Set("Accept", accept)
	return e.Do(req)
}

// Do returns the body of a successful answer, which the caller closes. Any other answer is a *StatusError.
func (e Endpoint) Do(req *http.Request) (io.ReadCloser, error) {
	resp, err := e.Client.Do(req)
	if err != nil {
		return nil, withoutURL(err)
	}
	if resp.StatusCode/100 == 2 {
		return resp.Body, nil
	}
	defer resp.Body.Close()
	var status struct{ Kind, Message string }
	if json.NewDecoder(io.LimitReader(resp.Body, 16<<10)).Decode(&status) != nil || status.Kind != "Status" {
		status.Message = ""
	}
	return nil, &StatusError{Code: resp.StatusCode, Message: label(status.Message)}
}

// withoutURL drops the URL from an error, since it can hold a password.
func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}
