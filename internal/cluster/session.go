package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/serviceaccount"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

var (
	errNoToken  = errors.New("the sidecar has no service account token")
	errNoServer = errors.New("KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT do not name the API server")
)

// A session is what the loops share: one connection, and one budget of requests.
type session struct {
	Options
	turns chan struct{}

	mu  sync.Mutex
	api collect.Endpoint
	// denied holds the loops that wait for a permission, by check.
	denied map[string]*retry
}

func newSession(opts Options) *session {
	return &session{Options: opts, turns: make(chan struct{}), denied: map[string]*retry{}}
}

// connect returns the way to the pod. It makes no request.
func (s *session) connect() (collect.Pod, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var err error
	if s.api.Client == nil {
		s.api, err = apiServer(cmp.Or(s.Server, serverFromEnv()), s.Account)
	}
	return collect.Pod{API: s.api, Namespace: s.Namespace, Name: s.Pod}, err
}

func (s *session) disconnect() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.api.Client != nil {
		s.api.Client.CloseIdleConnections()
	}
}

func serverFromEnv() string {
	host, port := os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")
	if host == "" || port == "" {
		return ""
	}
	return net.JoinHostPort(host, port)
}

func apiServer(server string, account serviceaccount.Mount) (collect.Endpoint, error) {
	if _, err := account.Token(); err != nil {
		return collect.Endpoint{}, fmt.Errorf("%w: %w", errNoToken, err)
	}
	if server == "" {
		return collect.Endpoint{}, errNoServer
	}
	config := &rest.Config{
		Host:               "https://" + server,
		TLSClientConfig:    rest.TLSClientConfig{CAFile: account.CAFile()},
		UserAgent:          "operator-profiler",
		DisableCompression: true,
		// Unlike BearerTokenFile, this reads the token again as soon as it is refused.
		WrapTransport: transport.ResettableTokenSourceWrapTransport(transport.NewCachedFileTokenSource(account.TokenFile())),
	}
	roundTripper, err := rest.TransportFor(config)
	if err != nil {
		return collect.Endpoint{}, fmt.Errorf("%w: %w", errNoToken, err)
	}
	return collect.Endpoint{URL: config.Host, Client: &http.Client{
		Transport:     roundTripper,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// working reports that a check works. Permissions tend to be granted together, so
// if this one was missing, the loops that wait for others try again.
func (s *session) working(check, how string) {
	s.Emit(model.Working(check, how))
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.denied[check] == nil {
		return
	}
	delete(s.denied, check)
	for _, r := range s.denied {
		r.wakeUp()
	}
}

// failed reports why a check does not work. grant is the command that gives its permission.
func (s *session) failed(check string, r *retry, err error, grant string) {
	if isDenial(err) {
		s.mu.Lock()
		s.denied[check] = r
		s.mu.Unlock()
	}
	why, remedy := s.explain(err, grant)
	s.Emit(model.Missing(check, why, remedy))
}

func (s *session) explain(err error, grant string) (why, remedy string) {
	code := statusCode(err)
	switch {
	case errors.Is(err, errNoToken):
		return err.Error(), serviceaccount.MountRemedy
	case errors.Is(err, errNoServer):
		return err.Error(), "set both on the profiler container, or leave them to kubelet"
	case code == http.StatusForbidden:
		return err.Error(), grant
	case code == http.StatusUnauthorized:
		return "the API server refuses the service account's token", "kubectl -n " + s.Namespace + " delete pod " + s.Pod + "  # its successor gets a new token"
	case code == http.StatusNotFound:
		return err.Error(), "set PROFILER_POD_NAME and PROFILER_POD_NAMESPACE from metadata.name and metadata.namespace, as `profiler inject` does"
	case code == http.StatusBadRequest, errors.Is(err, collect.ErrNoContainer):
		return err.Error(), "name the operator's container: `profiler inject --container NAME`, or PROFILER_CONTAINER=NAME on the profiler container"
	case code != 0:
		return "the API server answers: " + err.Error(), "see whether `kubectl -n " + s.Namespace + " logs " + s.Pod + "` works; the sidecar keeps trying"
	}
	// The innermost error leaves out the local port, which would make each attempt look like news.
	for inner := errors.Unwrap(err); inner != nil; inner = errors.Unwrap(err) {
		err = inner
	}
	return "the API server does not answer: " + err.Error(), "let the pod reach the API server, if a NetworkPolicy or a mesh holds it back; the sidecar keeps trying"
}

// statusCode is that of the API server's answer, or zero if there was none.
func statusCode(err error) int {
	if status, ok := errors.AsType[*collect.StatusError](err); ok {
		return status.Code
	}
	return 0
}

// isDenial recognises the failures that only a person can fix.
func isDenial(err error) bool {
	return statusCode(err) == http.StatusForbidden || statusCode(err) == http.StatusNotFound ||
		errors.Is(err, errNoToken) || errors.Is(err, errNoServer) || errors.Is(err, collect.ErrNoContainer)
}
