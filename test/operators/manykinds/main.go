// Manykinds is a controller-runtime operator with a controller and an informer for each of many kinds, as a
// Crossplane provider has. It logs each reconcile, and serves metrics and pprof.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os/exec"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

var (
	apiServer   = flag.String("server", "", "the API server's URL; its certificate is not checked")
	metricsAddr = flag.String("metrics-bind-address", "0", "where to serve metrics")
	pprofAddr   = flag.String("pprof-bind-address", "", "where to serve pprof")
	kinds       = flag.Int("kinds", 1, "how many of example.com/v1's Kind0, Kind1, … to watch")
	rate        = flag.Int("rate", 0, "reconciles a second, which the kinds take turns at; with 0 each object has only its first")
	children    = flag.Int("children", 0, "how many idle child processes to start")
)

// work is how long a reconcile waits, as if for a cloud's API.
const work = 20 * time.Millisecond

func main() {
	var logging zap.Options
	logging.BindFlags(flag.CommandLine)
	flag.Parse()
	ctrl.SetLogger(zap.New(zap.UseFlagOptions(&logging)))
	for range *children {
		check(exec.Command("sleep", "3600").Start())
	}
	config := &rest.Config{Host: *apiServer, QPS: -1, TLSClientConfig: rest.TLSClientConfig{Insecure: true}}
	options := ctrl.Options{Metrics: server.Options{BindAddress: *metricsAddr}, PprofBindAddress: *pprofAddr}
	// At the level that logs reconciles, the priority queue would add a line for each controller every ten seconds.
	options.Controller.UsePriorityQueue = new(false)
	manager, err := ctrl.NewManager(config, options)
	check(err)
	for i := range *kinds {
		var object unstructured.Unstructured
		object.SetGroupVersionKind(schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: fmt.Sprint("Kind", i)})
		check(ctrl.NewControllerManagedBy(manager).For(&object).Complete(reconcile.Func(func(context.Context, ctrl.Request) (ctrl.Result, error) {
			time.Sleep(work)
			return ctrl.Result{RequeueAfter: untilTurn(i)}, nil
		})))
	}
	check(manager.Start(context.Background()))
}

// untilTurn spreads the kinds' reconciles evenly over time.
func untilTurn(kind int) time.Duration {
	if *rate == 0 {
		return 0
	}
	turn := time.Second / time.Duration(*rate)
	round := time.Duration(*kinds) * turn
	return round - (time.Duration(time.Now().UnixNano())-time.Duration(kind)*turn)%round
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
