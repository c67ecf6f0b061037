// Upjetlike works and logs as an upjet provider in CLI mode does, with real
// OpenTofu and its time provider. Upjet itself cannot be built offline.
//
// It needs no cluster. Its objects are called object-0, object-1 and so on,
// and their workspaces are $TMPDIR/<UID>. The work queue, the log encoder and
// the metrics are controller-runtime's own.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

const controllerName = "managed/time.example.com/v1beta1, kind=sleep"

var (
	objects     = flag.Int("objects", 4, "how many sound objects there are")
	failing     = flag.Bool("failing", false, `add the object "broken", which always fails and is retried without back-off`)
	workers     = flag.Int("max-reconcile-rate", 10, "how many objects are reconciled at once")
	debug       = flag.Bool("debug", false, "log every reconcile")
	poll        = flag.Duration("poll", 10*time.Minute, "how often an object that is up to date is checked")
	rounds      = flag.Int("rounds", 0, "leave an object alone after this many reconciles; 0 is never")
	startDelay  = flag.Duration("start-delay", 0, "the idle time before the first reconcile")
	async       = flag.Bool("async", true, "let an apply outlive its reconcile")
	applyTakes  = flag.Duration("apply-takes", 0, "how long creating a resource takes")
	provider    = flag.String("terraform-native-provider-path", "", "run this plugin once, and share it between all commands")
	secret      = flag.String("secret", "fake-credential", "planted in main.tf.json, argv, the environment and the logs")
	truthFile   = flag.String("truth", "", "append a line of JSON here for each command, with its CPU time from wait4")
	metricsAddr = flag.String("metrics-bind-address", "", "where to serve /metrics")
)

func main() {
	flag.Parse()
	if err := run(signals.SetupSignalHandler()); err != nil {
		fmt.Fprintln(os.Stderr, "upjetlike:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	// Providers hear from controller-runtime only with --debug.
	log := zap.New(zap.UseDevMode(*debug))
	if *debug {
		ctrllog.SetLogger(log)
	} else {
		ctrllog.SetLogger(zap.New(zap.WriteTo(io.Discard)))
	}
	if err := serveMetrics(); err != nil {
		return err
	}
	cli, err := newCLI(ctx)
	if err != nil {
		return err
	}
	defer cli.close()

	r := &reconciler{log: log.WithName("provider-time").V(1), workspaces: map[string]*workspace{}}
	for i := range *objects {
		r.add(cli, fmt.Sprint("object-", i))
	}
	if *failing {
		r.add(cli, brokenObject)
	}
	c, err := controller.NewUnmanaged(controllerName, controller.Options{
		Reconciler: r, MaxConcurrentReconciles: *workers, Logger: ctrllog.Log,
	})
	if err != nil {
		return err
	}
	err = c.Watch(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		for name := range r.workspaces {
			queue.AddAfter(reconcile.Request{NamespacedName: types.NamespacedName{Name: name}}, *startDelay)
		}
		return nil
	}))
	if err != nil {
		return err
	}
	defer r.applies.Wait()
	return c.Start(ctx)
}

func serveMetrics() error {
	if *metricsAddr == "" {
		return nil
	}
	listener, err := net.Listen("tcp", *metricsAddr)
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("/metrics", promhttp.HandlerFor(metrics.Registry, promhttp.HandlerOpts{}))
	server := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go func() { fmt.Fprintln(os.Stderr, "upjetlike:", server.Serve(listener)) }()
	return nil
}
