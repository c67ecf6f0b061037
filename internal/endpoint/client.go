package endpoint

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/operator-profiler/operator-profiler/internal/serviceaccount"
)

var (
	errAPIProxy    = errors.New("that is the port of the operator's proxy, which leads to the API server")
	errAPIServer   = errors.New("the API server behind it")
	errWebhook     = errors.New("the certificate of a webhook")
	errNoHandshake = errors.New("no TLS handshake")
)

// newClient returns a client for one server, which is local or else has its certificate verified.
func newClient(local bool, guard *guardedTransport) *http.Client {
	guard.Transport = &http.Transport{
		DisableCompression:     true,
		MaxIdleConnsPerHost:    1,
		IdleConnTimeout:        2 * scrapeInterval,
		TLSHandshakeTimeout:    askTimeout,
		MaxResponseHeaderBytes: 64 << 10,
		ReadBufferSize:         32 << 10, // a provider's metrics run to megabytes
	}
	if local {
		guard.DialTLSContext = guard.dialLocal
	}
	return &http.Client{
		Transport:     guard,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// A guardedTransport adds the service account's token, over TLS only, once the server has asked for one.
type guardedTransport struct {
	*http.Transport
	account serviceaccount.Mount
	// mayHaveToken is asked before each use of the token.
	mayHaveToken func() bool
	// guessed is set for a port that nothing announces, which could be a webhook, or a proxy of any kind.
	guessed bool
	asked   atomic.Bool
}

func (t *guardedTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Scheme != "https" || req.Header.Get("Authorization") != "" || !t.mayHaveToken() {
		return t.send(req)
	}
	if !t.asked.Load() {
		resp, err := t.send(req)
		if err != nil || resp.StatusCode != http.StatusUnauthorized && resp.StatusCode != http.StatusForbidden {
			return resp, err
		}
		resp.Body.Close()
		t.asked.Store(true)
	}
	// Reading it each time follows its rotation. Without one, the server's refusal explains the rest.
	if token, err := t.account.Token(); err == nil {
		req = req.Clone(req.Context())
		req.Header.Set("Authorization", "Bearer "+token)
	}
	return t.send(req)
}

// dialLocal verifies no certificate, since an operator signs its own. Inside the pod, what vouches for a port is whose socket it is.
func (t *guardedTransport) dialLocal(ctx context.Context, network, addr string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	conn, err := (&tls.Dialer{Config: &tls.Config{InsecureSkipVerify: true}}).DialContext(ctx, network, addr)
	if err != nil && ctx.Err() != nil {
		return nil, fmt.Errorf("%w: %w", errNoHandshake, ctx.Err())
	}
	if err != nil {
		return nil, err
	}
	// To hang up after the handshake, rather than during it, leaves no line in the operator's log.
	if t.guessed && slices.ContainsFunc(conn.(*tls.Conn).ConnectionState().PeerCertificates[0].DNSNames, isWebhookService) {
		conn.Close()
		return nil, errWebhook
	}
	return conn, nil
}

// isWebhookService reads the Service's name in a host name such as NAME.NAMESPACE.svc.
func isWebhookService(host string) bool {
	service, _, _ := strings.Cut(host, ".")
	return purposeOf(service) == forWebhook
}

// send refuses what a guessed port passes on from the API server, which marks all its answers.
func (t *guardedTransport) send(req *http.Request) (*http.Response, error) {
	resp, err := t.Transport.RoundTrip(req)
	if err == nil && t.guessed && resp.Header.Get("Audit-Id") != "" {
		resp.Body.Close()
		return nil, errAPIServer
	}
	return resp, err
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
