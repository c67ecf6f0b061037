package endpoint

import (
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/serviceaccount"
)

// newClient returns a client for one server. mayHaveToken is asked before each use of the token.
func newClient(local bool, account serviceaccount.Mount, mayHaveToken func() bool) *http.Client {
	return &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &tokenTransport{account: account, allowed: mayHaveToken, Transport: &http.Transport{
			// An operator signs its own certificate. Inside the pod, what vouches for a port is whose socket it is.
			TLSClientConfig:        &tls.Config{InsecureSkipVerify: local}, //nolint:gosec // As above.
			DisableCompression:     true,
			MaxIdleConnsPerHost:    1,
			IdleConnTimeout:        2 * scrapeInterval,
			TLSHandshakeTimeout:    10 * time.Second,
			MaxResponseHeaderBytes: 64 << 10,
		}},
	}
}

// A tokenTransport adds the service account's token, over TLS only, once the server has asked for one.
type tokenTransport struct {
	*http.Transport
	account serviceaccount.Mount
	allowed func() bool
	asked   atomic.Bool
}

func (t *tokenTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Scheme != "https" || req.Header.Get("Authorization") != "" || !t.allowed() {
		return t.Transport.RoundTrip(req)
	}
	if !t.asked.Load() {
		resp, err := t.Transport.RoundTrip(req)
		if err != nil || resp.StatusCode != http.StatusUnauthorized && resp.StatusCode != http.StatusForbidden {
			return resp, err
		}
		resp.Body.Close()
		t.asked.Store(true)
	}
	// Reading it each time follows its rotation. Without one, the server's refusal tells the rest.
	if token, err := t.account.Token(); err == nil {
		req = req.Clone(req.Context())
		req.Header.Set("Authorization", "Bearer "+token)
	}
	return t.Transport.RoundTrip(req)
}

// parseURL reads a URL as people type it: perhaps without its scheme, or with a slash at its end.
func parseURL(text string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, ":") {
		text = "127.0.0.1" + text
	}
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("it is not an http or https URL")
	}
	u.Path, u.RawPath, u.Fragment = strings.TrimRight(u.Path, "/"), "", ""
	return u, nil
}

// localPort returns the URL's port if its host is this machine or pod, and otherwise zero.
func localPort(u *url.URL) int {
	if !isLocal(u.Hostname()) {
		return 0
	}
	if port, err := strconv.Atoi(u.Port()); err == nil {
		return port
	}
	if u.Scheme == "https" {
		return 443
	}
	return 80
}

func isLocal(host string) bool {
	addr, err := netip.ParseAddr(host)
	if err != nil {
		return strings.EqualFold(host, "localhost")
	}
	if addr.IsLoopback() || addr.IsUnspecified() {
		return true
	}
	own, _ := net.InterfaceAddrs() // without the list, only loopback is known to be local
	return slices.ContainsFunc(own, func(a net.Addr) bool {
		network, ok := a.(*net.IPNet)
		return ok && network.IP.Equal(addr.AsSlice())
	})
}
