package capture

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"syscall"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

const (
	// fetchTimeout is on top of the time that a CPU profile samples for.
	fetchTimeout  = 10 * time.Second
	prefetchBytes = 256 << 10
)

var errStopped = errors.New("the profiler stopped")

// SetEndpoint says where pprof is served: nil for nowhere.
func (c *Capturer) SetEndpoint(e *collect.Endpoint) {
	var source Source
	if e != nil {
		source = pprofSource{e}
	}
	c.SetSource(model.SourcePprof, source)
}

// A pprofSource asks the operator's net/http/pprof server.
type pprofSource struct{ endpoint *collect.Endpoint }

func (pprofSource) Offers(string) bool { return true }

func (pprofSource) Intrusive() bool { return true }

// Fetch gives the cause of an error in our own words: an answer's text could hold anything.
func (p pprofSource) Fetch(ctx context.Context, capture *model.Capture) (io.ReadCloser, error) {
	path := capture.Profile
	switch {
	case capture.Profile == model.ProfileCPU:
		path = fmt.Sprintf("profile?seconds=%.0f", capture.Seconds)
	case capture.ForcedGC:
		path += "?gc=1"
	}
	timeout := fetchTimeout + time.Duration(capture.Seconds)*time.Second
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the endpoint did not answer within %s", timeout))
	body, err := get(ctx, p.endpoint, path)
	if err != nil {
		cancel()
		return nil, err
	}
	// Most profiles are read whole here, so that an operator that is slow to send one holds up no other.
	stream := &profileStream{ctx, cancel, body}
	start, err := io.ReadAll(io.LimitReader(stream, prefetchBytes))
	if err != nil || len(start) < prefetchBytes {
		_ = stream.Close()
		return io.NopCloser(bytes.NewReader(start)), err
	}
	return struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), stream), stream}, nil
}

// A profileStream is the body of an answer, whose errors it explains.
type profileStream struct {
	ctx    context.Context
	cancel context.CancelFunc
	body   io.ReadCloser
}

func (s *profileStream) Read(p []byte) (int, error) {
	n, err := s.body.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fetchError{explain(s.ctx, err)}
	}
	return n, err
}

func (s *profileStream) Close() error {
	defer s.cancel()
	return s.body.Close()
}

// Count reads pprof's index, which unlike a profile costs the operator the same for any count.
func (p pprofSource) Count(ctx context.Context) (Counts, bool) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	body, err := get(ctx, p.endpoint, "")
	if err != nil {
		return Counts{}, false
	}
	defer body.Close()
	// The row is <td>45</td><td><a href='goroutine?debug=1'>, with quotes that depend on Go's version.
	page := head(body)
	before, _, found := bytes.Cut(page, []byte("goroutine?debug=1"))
	before = before[:max(bytes.LastIndex(before, []byte("</td>")), 0)]
	n, err := strconv.Atoi(string(before[bytes.LastIndexByte(before, '>')+1:]))
	return Counts{Goroutines: n}, found && err == nil && n > 0
}

// head returns as much of the start of a page as can be read.
func head(r io.Reader) []byte {
	data, _ := io.ReadAll(io.LimitReader(r, 16<<10))
	return data
}

func get(ctx context.Context, e *collect.Endpoint, path string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, e.URL+"/debug/pprof/"+path, nil)
	if err != nil {
		return nil, errors.New("the pprof URL is not valid")
	}
	response, err := e.Client.Do(request)
	if err != nil {
		return nil, explain(ctx, err)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	status := fmt.Sprintf("%d %s", response.StatusCode, http.StatusText(response.StatusCode))
	switch {
	case response.StatusCode/100 == 3:
		return nil, fmt.Errorf("the endpoint redirects (%s), and redirects are not followed", status)
	case bytes.Contains(head(response.Body), []byte("profiling already in use")):
		return nil, errors.New("the operator is already being profiled by someone else")
	}
	return nil, fmt.Errorf("the endpoint answered %s", status)
}

func explain(ctx context.Context, err error) error {
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	network, isNetwork := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return context.Cause(ctx)
	case ctx.Err() != nil:
		return errStopped
	case errors.Is(err, syscall.ECONNREFUSED):
		return errors.New("the endpoint refused the connection")
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return errors.New("the connection closed before the profile was complete, as it does when the operator terminates")
	case badCertificate:
		return errors.New("the endpoint's certificate is not trusted")
	case isNetwork:
		return fmt.Errorf("the endpoint cannot be reached: %w", network.Err)
	}
	return errors.New("the endpoint's answer is not valid HTTP")
}
