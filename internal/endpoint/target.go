package endpoint

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"

	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

const (
	// askTimeout is long, since an operator that is starved of CPU is one whose metrics matter.
	askTimeout = 20 * time.Second
	// handshakeTimeout leaves time to try plain HTTP, where a server waits for the rest of what it takes for a request.
	handshakeTimeout = askTimeout / 2
)

var (
	errNotAsked = errors.New("it has yet to answer")
	errNotPprof = errors.New("no index of Go's profiles at /debug/pprof/")
)

// A target is one place where a server of one purpose may be. Its fields belong to the search.
type target struct {
	use purpose
	// port is zero for a URL of another host.
	port int
	// expected is set where the user or the operator says that the server is here.
	expected bool
	// usual is set where its family says so.
	usual bool
	// endpoint is the one that last answered, or else the likeliest.
	endpoint collect.Endpoint
	err      error
	// answered is set once the port has spoken HTTP, worked once it has served its
	// purpose, and controllers once its metrics have shown any.
	answered, worked, controllers bool
	// standby is set while its metrics say that another replica leads.
	standby bool
	since   time.Time
	stop    context.CancelFunc
}

// promising reports whether a target is likely to be the server, whether or not it works at present.
func (t *target) promising() bool {
	// Any plain port can ask for a password, and that must not hide the step that turns pprof on.
	protected := needsPermission(t.err) && (t.use == forMetrics || t.usual || t.secure())
	return t.expected || t.worked || protected
}

func (t *target) secure() bool { return strings.HasPrefix(t.endpoint.URL, "https:") }

// lacksControllers reports whether metrics are read, but show no reconcile or queue where there should be some.
func (t *target) lacksControllers() bool {
	return t.use == forMetrics && t.err == nil && !t.controllers && !t.standby
}

// merit orders targets. An operator can have a second, plain server with the Go runtime's metrics alone.
func (t *target) merit() int {
	merit := 0
	for _, good := range []bool{t.controllers, t.err == nil, t.expected, t.promising(), t.usual} {
		if merit *= 2; good {
			merit++
		}
	}
	return merit
}

// An answer is the outcome of asking a target once.
type answer struct {
	target   *target
	endpoint collect.Endpoint
	metrics  *collect.OperatorMetrics
	// names are those on the metrics page.
	names []string
	err   error
}

// poll asks the target at whichever of its endpoints speaks, again and again, until ctx ends or it proves to be something else.
func (t *target) poll(ctx context.Context, endpoints []collect.Endpoint, answers chan<- answer) {
	defer endpoints[0].Client.CloseIdleConnections()
	var pages collect.MetricsReader
	for schedule := newSchedule(t.expected); ; {
		a := t.ask(ctx, endpoints[0], &pages)
		if len(endpoints) > 1 && isWrongScheme(a.err) {
			endpoints = []collect.Endpoint{endpoints[1], endpoints[0]}
			a = t.ask(ctx, endpoints[0], &pages)
		}
		if a.err == nil {
			endpoints = endpoints[:1]
		}
		select {
		case answers <- a:
		case <-ctx.Done():
			return
		}
		if errors.Is(a.err, errAPIServer) || errors.Is(a.err, errWebhook) {
			return
		}
		select {
		case <-time.After(schedule.pause(a)):
		case <-ctx.Done():
			return
		}
	}
}

func (t *target) ask(ctx context.Context, e collect.Endpoint, pages *collect.MetricsReader) answer {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	a := answer{target: t, endpoint: e}
	if t.use == forPprof {
		a.err = checkPprof(ctx, e)
	} else {
		a.metrics, a.names, a.err = scrape(ctx, e, pages)
	}
	return a
}

// checkPprof reads the index, which takes no profile.
func checkPprof(ctx context.Context, e collect.Endpoint) error {
	body, err := e.Get(ctx, "/debug/pprof/", "text/html")
	if err != nil {
		return err
	}
	defer body.Close()
	page, err := io.ReadAll(io.LimitReader(body, 64<<10))
	if err == nil && (!bytes.Contains(page, []byte("heap")) || !bytes.Contains(page, []byte("goroutine?debug"))) {
		return errNotPprof
	}
	return err
}

// scrape takes the whole URL of the page as the endpoint's.
func scrape(ctx context.Context, e collect.Endpoint, pages *collect.MetricsReader) (*collect.OperatorMetrics, []string, error) {
	body, err := e.Get(ctx, "", "text/plain;version=0.0.4")
	if err != nil {
		return nil, nil, err
	}
	defer body.Close()
	return pages.Read(body)
}

func statusCode(err error) int {
	if status, ok := errors.AsType[*collect.StatusError](err); ok {
		return status.Code
	}
	return 0
}

// isRefusal distinguishes an HTTP server that is up and says no from one that cannot be reached.
func isRefusal(err error) bool {
	return statusCode(err) != 0 || errors.Is(err, errNotPprof) || errors.Is(err, errAPIServer) || errors.Is(err, collect.ErrNoMetrics)
}

// needsPermission reports whether a port has a page that a token, a binding or a setting would open.
// controller-runtime answers 500 when it may not review the token.
func needsPermission(err error) bool {
	code := statusCode(err)
	return code == http.StatusUnauthorized || code == http.StatusForbidden || code == http.StatusInternalServerError
}

// isWrongScheme recognises how servers answer TLS on a plain port, and plain text on a TLS port.
func isWrongScheme(err error) bool {
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	return notTLS || errors.Is(err, http.ErrSchemeMismatch) || errors.Is(err, errNoHandshake) || statusCode(err) == http.StatusBadRequest ||
		errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)
}

// shown is the target's URL without a password or a query.
func (t *target) shown() string {
	u, err := url.Parse(t.endpoint.URL)
	if err != nil {
		return "the URL"
	}
	u.User, u.RawQuery = nil, ""
	return u.String()
}
