package kube

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"
)

// needsSPDY is when kubectl, too, gives up on WebSockets.
func needsSPDY(err error) bool {
	return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
}

// Exec runs a command in a container. An error includes what the command wrote to standard error.
func (c *Cluster) Exec(ctx context.Context, pod Ref, container string, command ...string) error {
	address := pod.locate(c.rest.Post()).SubResource("exec").URL()
	address.RawQuery = url.Values{"container": {container}, "command": command, "stderr": {"true"}}.Encode()
	primary, err := remotecommand.NewWebSocketExecutor(c.config, http.MethodGet, address.String())
	if err != nil {
		return err
	}
	secondary, err := remotecommand.NewSPDYExecutor(c.config, http.MethodPost, address)
	if err != nil {
		return err
	}
	executor, err := remotecommand.NewFallbackExecutor(primary, secondary, needsSPDY)
	if err != nil {
		return err
	}
	var stderr strings.Builder
	if err = executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stderr: &stderr}); err != nil && stderr.Len() > 0 {
		err = fmt.Errorf("%w: %s", err, strings.TrimSpace(stderr.String()))
	}
	return err
}

// A tunnel is a port-forward without a local port. client-go's PortForwarder needs one, which
// every user of the machine can reach, and it ends for good when one of its connections fails.
type tunnel struct {
	cluster  *Cluster
	pod      Ref
	port     string
	requests atomic.Int64

	mu   sync.Mutex
	conn httpstream.Connection
}

// connection returns the one to the kubelet, and makes it anew if it was lost.
func (t *tunnel) connection(ctx context.Context) (httpstream.Connection, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.conn != nil {
		select {
		case <-t.conn.CloseChan():
		default:
			return t.conn, nil
		}
	}
	done := make(chan struct{})
	var dialed httpstream.Connection
	var dialErr error
	go func() { // the dialers take no context
		defer close(done)
		if dialed, dialErr = t.dial(); dialErr == nil && ctx.Err() != nil {
			dialed.Close()
		}
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-done:
		t.conn = dialed
		return dialed, dialErr
	}
}

func (t *tunnel) dial() (httpstream.Connection, error) {
	address, config := t.pod.locate(t.cluster.rest.Post()).SubResource("portforward").URL(), t.cluster.config
	primary, err := portforward.NewSPDYOverWebsocketDialerForStreaming(address, config)
	if err != nil {
		return nil, err
	}
	transport, upgrader, err := spdy.RoundTripperFor(config)
	if err != nil {
		return nil, err
	}
	secondary := spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, address)
	conn, _, err := portforward.NewFallbackDialerForStreaming(primary, secondary, needsSPDY).Dial(portforward.PortForwardProtocolV1Name)
	return conn, err
}

// pipe joins a connection to the pod's port until either side closes, and then closes it.
func (t *tunnel) pipe(ctx context.Context, local net.Conn) {
	defer local.Close()
	conn, err := t.connection(ctx)
	if err != nil {
		return
	}
	headers := http.Header{}
	headers.Set(corev1.PortHeader, t.port)
	headers.Set(corev1.PortForwardRequestIDHeader, strconv.FormatInt(t.requests.Add(1), 10))
	headers.Set(corev1.StreamType, corev1.StreamTypeError)
	failures, err := conn.CreateStream(headers.Clone())
	if err != nil {
		conn.Close()
		return
	}
	defer conn.RemoveStreams(failures)
	failures.Close() // only the kubelet writes to it
	headers.Set(corev1.StreamType, corev1.StreamTypeData)
	data, err := conn.CreateStream(headers)
	if err != nil {
		conn.Close()
		return
	}
	defer conn.RemoveStreams(data)

	// Any failure shows to the caller as a connection that has closed.
	go func() { _, _ = io.Copy(io.Discard, failures) }()
	go func() {
		_, _ = io.Copy(data, local)
		data.Close()
	}()
	_, _ = io.Copy(local, data)
	_ = data.Reset() // data that nobody reads would block the other streams
}

func (t *tunnel) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.conn != nil {
		t.conn.Close()
	}
}
