package sidecar

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/server"
)

// A listener serves one port, and keeps trying for it while another program has it.
type listener struct {
	check, flag, addr string
	page              string
	handler           http.Handler
	emit              model.Emit
	log               *slog.Logger
	socket            net.Listener
}

const listenRetry = 10 * time.Second

func (s *Sidecar) listen(metrics http.Handler) error {
	addr := s.opts.Listen
	if err := server.CheckListen(addr, s.opts.Token, s.opts.AllowRemote); err != nil {
		if !s.inPod() {
			return err
		}
		addr = DefaultListen
		s.bus.emit(model.Missing(model.AbilityConfig, fmt.Sprintf("the dashboard stays on %s: %v", addr, err), "correct PROFILER_LISTEN, or set PROFILER_TOKEN"))
	}
	_, port, _ := net.SplitHostPort(addr) // CheckListen has read it
	s.status.update(func(status *model.Status) { status.DashboardPort, _ = strconv.Atoi(port) })
	dashboard := server.New(server.Options{
		Recording: s.store.Recording(), Status: s.status.current, Capture: s.capturer.Capture,
		Metrics: metrics, Token: s.opts.Token, AllowRemote: s.opts.AllowRemote,
	})
	s.servers = []*listener{{check: model.AbilityDashboard, flag: "--listen", addr: addr, handler: dashboard}}
	if s.opts.MetricsListen != "" {
		s.servers = append(s.servers, &listener{check: model.AbilityExport, flag: "--metrics-listen", addr: s.opts.MetricsListen, page: "metrics", handler: s.withPprof(server.Metrics(metrics))})
	}
	for _, l := range s.servers {
		l.emit, l.log = s.bus.emit, s.log
		if err := l.open(); err != nil && !s.inPod() {
			return fmt.Errorf("%s: %w", l.flag, err)
		}
	}
	return nil
}

// DefaultListen is the dashboard's address.
const DefaultListen = "127.0.0.1:7070"

func (l *listener) open() (err error) {
	if l.socket, err = net.Listen("tcp", l.addr); err != nil {
		l.emit(model.Missing(l.check, err.Error(), fmt.Sprintf("give %s a free port; with hostNetwork, the ports are the node's", l.flag)))
		return err
	}
	l.emit(model.Working(l.check, "listening on "+l.socket.Addr().String()))
	return nil
}

func (l *listener) run(ctx context.Context) {
	for l.socket == nil {
		select {
		case <-ctx.Done():
			return
		case <-time.After(listenRetry):
			_ = l.open() // which reports its own failure
		}
	}
	l.log.Info(l.check, "url", fmt.Sprintf("http://%s/%s", l.socket.Addr(), l.page))
	srv := &http.Server{
		Handler: l.handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 32 << 10,
		ErrorLog: slog.NewLogLogger(l.log.Handler(), slog.LevelWarn), ConnState: limitConnections(maxConnections),
	}
	defer context.AfterFunc(ctx, func() { _ = srv.Close() })()
	if err := srv.Serve(l.socket); !errors.Is(err, http.ErrServerClosed) {
		l.emit(model.Missing(l.check, err.Error(), "restart the profiler"))
	}
}

func (l *listener) close() {
	if l.socket != nil {
		_ = l.socket.Close()
	}
}
