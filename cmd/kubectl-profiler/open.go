package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"net"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/operator-profiler/operator-profiler/internal/kube"
)

const pingInterval = 2 * time.Second

func (p *plugin) openCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "open TARGET",
		Short: "Open the dashboard in a browser",
		Long: `Open forwards a port on this machine's loopback to the dashboard, prints its address, and runs until
it is interrupted. When the pod is replaced, the same address leads to the next one.`,
	}
	port := cmd.Flags().Uint16("port", 7070, "the local `port`; unless you name one, any free port if that is taken")
	noBrowser := cmd.Flags().Bool("no-browser", false, "only print the address")
	return p.reading(cmd, 0, func(target) error { return nil }, func(t target, s *kube.Session) error {
		listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(*port))))
		if err != nil && !cmd.Flags().Changed("port") {
			listener, err = net.Listen("tcp", "127.0.0.1:0")
		}
		if err != nil {
			return fmt.Errorf("%w: give another --port", err)
		}
		defer listener.Close()
		var current atomic.Pointer[kube.Session]
		current.Store(s)
		go forward(cmd.Context(), listener, &current)

		address := "http://" + listener.Addr().String() + "/"
		logf(cmd, "The dashboard of %s is at this address until you press Ctrl-C:", kube.PodRef(s.Pod))
		fmt.Fprintln(cmd.OutOrStdout(), address)
		if s.Token != "" {
			logf(cmd, "It asks for the sidecar's PROFILER_TOKEN.")
		}
		if !*noBrowser {
			browser.Stdout, browser.Stderr = io.Discard, io.Discard
			go func() { _ = browser.OpenURL(address) }() // without a browser, the address is printed above
		}
		return follow(cmd, t, &current)
	})
}

func forward(ctx context.Context, listener net.Listener, current *atomic.Pointer[kube.Session]) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go current.Load().Pipe(ctx, conn)
	}
}

// follow finds the target again whenever its profiler stops answering. Until then it stays with
// that pod even if another becomes the leader, since its recording holds what happened.
func follow(cmd *cobra.Command, t target, current *atomic.Pointer[kube.Session]) error {
	ctx := cmd.Context()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pingInterval):
		}
		lost := current.Load()
		if lost.Ping(ctx) == nil {
			continue
		}
		lost.Close()
		if t.Kind == "Pod" {
			var pod corev1.Pod
			if err := t.cluster.Get(ctx, t.Ref, &pod); apierrors.IsNotFound(err) || err == nil && !kube.IsLive(&pod) {
				t.Ref = kube.OwnerOf(lost.Pod)
			}
		}
		s, err := t.find(cmd, math.MaxInt64)
		switch {
		case ctx.Err() != nil:
			return nil
		case kube.IsTransient(err):
			continue
		case err != nil:
			return err
		}
		current.Store(s)
		logf(cmd, "Connected to %s.", kube.PodRef(s.Pod))
	}
}
