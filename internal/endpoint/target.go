package endpoint

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"syscall"
	"time"

	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

const (
	scrapeInterval = 15 * time.Second
	// pprofInterval is how often a pprof server that works is checked again.
	pprofInterval = time.Minute
	// askTimeout is long, since an operator that is starved of CPU is one whose metrics matter.
	askTimeout = 20 * time.Second
	// A server that fails is asked again after a delay that doubles between these.
	firstRetry = 100 * time.Millisecond
	lastRetry  = 30 * time.Second
	// maxStrikes is how often a port that nothing announces can fail before it is left alone.
	maxStrikes = 8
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
	// endpoint is the one that last answered, or else the likeliest.
	endpoint collect.Endpoint
	err      error
	// answered is set once the port has spoken HTTP, worked once it has served its
	// purpose, and controllers once its metrics have shown any.
	answered, worked, controllers bool
	since                         time.Time
	stop                          context.CancelFunc
}

// promising tells a target that is likely to be the server, whether or not it works at present.
func (t *target) promising() bool {
	return t.expected || t.worked || needsRight(t.use, t.err)
}

// merit orders targets. An operator can have a second, plain server with the Go runtime's metrics alone.
func (t *target) merit() int {
	merit := 0
	for _, good := range []bool{t.controllers, t.err == nil, t.expected, t.promising()} {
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
	err      error
}

// poll asks the target at each of its endpoints in turn, again and again, until ctx ends or it proves to be something else.
func (t *target) poll(ctx context.Context, endpoints []collect.Endpoint, answers chan<- answer) {
	defer endpoints[0].Client.CloseIdleConnections()
	for expected, retry, strikes := t.expected, firstRetry, 0; ; {
		a := t.ask(ctx, endpoints[0])
		if len(endpoints) > 1 && isWrongScheme(a.err) {
			endpoints = []collect.Endpoint{endpoints[1], endpoints[0]}
			a = t.ask(ctx, endpoints[0])
		}
		select {
		case answers <- a:
		case <-ctx.Done():
			return
		}
		pause := retry
		switch {
		case a.err == nil:
			expected, retry, pause = true, scrapeInterval/8, scrapeInterval
			if t.use == forPprof {
				pause = pprofInterval
			}
		case !expected && (isRefusal(a.err) && !needsRight(t.use, a.err) || strikes >= maxStrikes):
			return
		case isRefusal(a.err):
			// Each refused token is a line in the operator's log.
			retry, pause = min(max(2*retry, time.Second), lastRetry), max(retry, time.Second)
		default:
			retry = min(2*retry, lastRetry)
			// Until a manager starts, its pprof port accepts connections and says nothing.
			if !errors.Is(a.err, context.DeadlineExceeded) {
				strikes++
			}
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

func (t *target) ask(ctx context.Context, e collect.Endpoint) answer {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	a := answer{target: t, endpoint: e}
	if t.use == forPprof {
		a.err = checkPprof(ctx, e)
	} else {
		a.metrics, a.err = scrape(ctx, e)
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
func scrape(ctx context.Context, e collect.Endpoint) (*collect.OperatorMetrics, error) {
	body, err := e.Get(ctx, "", "text/plain;version=0.0.4")
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return collect.ReadMetrics(body)
}

func statusCode(err error) int {
	if status, ok := errors.AsType[*collect.StatusError](err); ok {
		return status.Code
	}
	return 0
}

// isRefusal tells an HTTP server that is up and says no from one that cannot be reached.
func isRefusal(err error) bool {
	return statusCode(err) != 0 || errors.Is(err, errNotPprof) || errors.Is(err, errAPIServer) || errors.Is(err, collect.ErrNoMetrics)
}

// needsRight tells whether a port has metrics that a token or a binding would open.
// controller-runtime answers 500 when it may not review the token.
func needsRight(use purpose, err error) bool {
	code := statusCode(err)
	return use == forMetrics && (code == http.StatusUnauthorized || code == http.StatusForbidden || code == http.StatusInternalServerError)
}

// isWrongScheme tells how a Go server answers TLS on a plain port, and plain text on a TLS port.
func isWrongScheme(err error) bool {
	return errors.Is(err, http.ErrSchemeMismatch) || statusCode(err) == http.StatusBadRequest ||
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
