// Package client asks a running profiler through its API.
package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// answerTimeout allows for an anonymized recording, which is made before its first byte is sent.
const answerTimeout = 3 * time.Minute

// ErrUnreachable means that no profiler answered.
var ErrUnreachable = errors.New("no profiler answers")

// ErrToken means that the profiler refused the token.
var ErrToken = errors.New("needs its token")

// A Client talks to one profiler.
type Client struct {
	address, token string
	http           *http.Client
}

// New takes the dashboard's address, with or without "http://". The token may be empty.
func New(address, token string) *Client {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	return &Client{
		address: address,
		token:   strings.TrimSpace(token),
		http: &http.Client{Transport: &http.Transport{
			Proxy:                 http.ProxyFromEnvironment,
			DialContext:           (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
			ResponseHeaderTimeout: answerTimeout,
			DisableKeepAlives:     true,
		}},
	}
}

// NewDialing is like New, but makes its connections with dial, such as through a port-forward.
func NewDialing(address, token string, dial func(ctx context.Context, network, address string) (net.Conn, error)) *Client {
	c := New(address, token)
	c.http.Transport.(*http.Transport).DialContext = dial
	return c
}

// Open returns the body of a route below /api/v1/, such as "recording?anonymize=true".
func (c *Client) Open(ctx context.Context, route string) (io.ReadCloser, error) {
	base, err := url.Parse(c.address)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, fmt.Errorf("%q is not an address such as http://127.0.0.1:7070", c.address)
	}
	// An address copied from a browser has more than is needed.
	base.Path, base.RawQuery, base.Fragment = strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/api/v1"), "", ""
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, base.String()+"/api/v1/"+route, nil)
	if err != nil {
		return nil, err
	}
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	resp, err := c.http.Do(req)
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("%w at %s: %w", ErrUnreachable, req.URL.Host, urlErr.Err)
	} else if err != nil {
		return nil, err
	}
	if resp.StatusCode == http.StatusOK {
		return resp.Body, nil
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusUnauthorized {
		return nil, fmt.Errorf("the profiler at %s %w: give the right --token, or PROFILER_TOKEN", req.URL.Host, ErrToken)
	}
	var refusal struct{ Error string }
	if json.NewDecoder(io.LimitReader(resp.Body, 4<<10)).Decode(&refusal) != nil || refusal.Error == "" {
		return nil, fmt.Errorf("%s answered with status %d: is that the profiler's dashboard port?", req.URL.Host, resp.StatusCode)
	}
	return nil, fmt.Errorf("%s answered with status %d: %q", req.URL.Host, resp.StatusCode, refusal.Error)
}

// Get decodes the JSON of a route into value.
func (c *Client) Get(ctx context.Context, route string, value any) error {
	body, err := c.Open(ctx, route)
	if err != nil {
		return err
	}
	defer body.Close()
	if err := json.NewDecoder(body).Decode(value); err != nil {
		return fmt.Errorf("the answer for %s is not the profiler's: %w", route, err)
	}
	return nil
}
