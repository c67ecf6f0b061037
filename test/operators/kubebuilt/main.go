// Kubebuilt is a controller-runtime operator with mistakes that
// real ones have made, each behind a flag, and with the remedy for each.
//
// It reconciles the service accounts of its namespace.
package main

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	_ "net/http/pprof"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

var (
	namespace   = flag.String("namespace", "default", "whose service accounts to reconcile, and whose ConfigMaps can be cached")
	pprofAddr   = flag.String("pprof-bind-address", "", "where to serve pprof, from the top of main")
	metricsAddr = flag.String("metrics-bind-address", "0", "where to serve /metrics")

	node         = flag.String("node", "", "watch all Nodes for the sake of this one")
	nodeSelector = flag.Bool("node-selector", false, "cache only the Node of --node")

	configMap      = flag.Bool("configmap", false, "keep a ConfigMap for each service account, with CreateOrUpdate")
	configMapCache = flag.Bool("configmap-cache", true, "read ConfigMaps through the cache")

	faults = flag.Bool("faults", false, "hang on the service account frozen, and loop and leak on leaky")
	quiet  = flag.Bool("quiet", false, "log nothing")

	backendDelay = flag.Duration("backend-delay", 0, "have each reconcile wait this long for a backend")
	workers      = flag.Int("max-concurrent-reconciles", 1, "how many service accounts to reconcile at once")

	leaderElect = flag.Bool("leader-elect", false, "wait for the lease kubebuilt")
	readRate    = flag.Float64("read-rate", 0, "read the API server's answers at this many MiB a second")

	child = flag.Duration("child", 0, "have each reconcile run a child that spins for this long, and log nothing")
	spin  = flag.Duration("spin", 0, "be no operator, but that child")

	discoverAt = flag.String("discover-at", "", "first discover every API group in series, at this URL")
	proxyDelay = flag.Duration("proxy-delay", 0, "be no operator, but a proxy to the API server on port 8001 that adds this delay")
)

func main() {
	flag.Parse()
	if *quiet {
		ctrl.SetLogger(zap.New(zap.WriteTo(io.Discard)))
	} else {
		ctrl.SetLogger(zap.New())
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "kubebuilt:", err)
		os.Exit(1)
	}
}

func run() error {
	if *spin > 0 {
		spinFor(*spin)
		return nil
	}
	if *pprofAddr != "" {
		server := &http.Server{Addr: *pprofAddr, ReadHeaderTimeout: time.Minute}
		go func() { fmt.Fprintln(os.Stderr, "kubebuilt:", server.ListenAndServe()) }()
	}
	config, err := ctrl.GetConfig()
	if err != nil {
		return err
	}
	if *readRate > 0 {
		limitReads(config, *readRate*(1<<20))
	}
	if *proxyDelay > 0 {
		return serveFromAfar(config, *proxyDelay)
	}
	if *discoverAt != "" {
		if err := discoverInSeries(*discoverAt); err != nil {
			return err
		}
	}
	mgr, err := ctrl.NewManager(config, options())
	if err != nil {
		return err
	}
	if err := ctrl.NewControllerManagedBy(mgr).For(&corev1.ServiceAccount{}).Complete(&accountReconciler{mgr.GetClient()}); err != nil {
		return err
	}
	if *node != "" {
		if err := watchNode(mgr, *node); err != nil {
			return err
		}
	}
	return mgr.Start(ctrl.SetupSignalHandler())
}

func options() ctrl.Options {
	o := ctrl.Options{
		Metrics: metrics.Options{BindAddress: *metricsAddr},
		Cache:   cache.Options{DefaultNamespaces: map[string]cache.Config{*namespace: {}}},

		LeaderElection: *leaderElect, LeaderElectionID: "kubebuilt",
	}
	o.Controller.MaxConcurrentReconciles = *workers
	if *faults {
		o.Controller.MaxConcurrentReconciles = 2
	}
	if *nodeSelector {
		o.Cache.ByObject = map[client.Object]cache.ByObject{
			&corev1.Node{}: {Field: fields.OneTermEqualSelector("metadata.name", *node)},
		}
	}
	if !*configMapCache {
		o.Client.Cache = &client.CacheOptions{DisableFor: []client.Object{&corev1.ConfigMap{}}}
	}
	return o
}
