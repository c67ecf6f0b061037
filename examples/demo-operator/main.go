// Demo-operator is something to point the profiler at. It runs client-go's informers and work
// queues against an in-process stand-in for the API server, so it needs no cluster. It logs
// and serves metrics in controller-runtime's formats, and pprof is off, as in most operators.
//
// It has five faults to find:
//
//   - One Route wakes itself with its own status update. Its controller logs nothing.
//   - To read one Secret, the Certificate controller caches them all.
//   - The only step of one Certificate always fails.
//   - One step of every Database costs far more than the rest.
//   - The operator's own heap swells every few minutes.
package main

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	_ "net/http/pprof" //nolint:gosec // served only on request
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

func main() {
	if s, isStep := steps[os.Args[0]]; isStep {
		os.Exit(s.run(os.Args[1:]))
	}
	pprofAddr := flag.String("pprof-bind-address", "0", `where to serve pprof; "0" for nowhere`)
	metricsAddr := flag.String("metrics-bind-address", "127.0.0.1:0", `where to serve /metrics; "0" for nowhere`)
	flag.Parse()
	if err := run(*pprofAddr, *metricsAddr); err != nil {
		fmt.Fprintln(os.Stderr, "demo-operator:", err)
		os.Exit(1)
	}
}

func run(pprofAddr, metricsAddr string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	log := newLogger(os.Stderr)

	metrics := http.NewServeMux()
	metrics.Handle("GET /metrics", promhttp.Handler())
	if err := serve(log, "metrics", metricsAddr, metrics); err != nil {
		return err
	}
	if err := serve(log, "pprof", pprofAddr, http.DefaultServeMux); err != nil {
		return err
	}
	startControllers(ctx, log)
	swell(ctx, log)
	return nil
}

// serve answers on addr until the program ends.
func serve(log *slog.Logger, name, addr string, handler http.Handler) error {
	if addr == "0" || addr == "" {
		return nil
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return fmt.Errorf("%w: choose another address with --%s-bind-address", err, name)
	}
	log.Info("starting server", "name", name, "addr", listener.Addr().String())
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	go func() { log.Error("server stopped", "name", name, "error", server.Serve(listener)) }()
	return nil
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
