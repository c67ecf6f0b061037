// Looper is a controller-runtime operator whose Gizmos loop, each as its spec.loop says:
// by writing its own status, by a short requeue, or by a ConfigMap that a rival sets back.
//
// With --rival it is that rival, another controller.
package main

import (
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

var (
	namespace   = flag.String("namespace", "default", "whose objects to reconcile")
	group       = flag.String("group", "", "the API group of Gizmos")
	metricsAddr = flag.String("metrics-bind-address", "0", "where to serve /metrics")
	busy        = flag.Bool("busy", false, "compute in each reconcile, instead of sleeping")
	specOnly    = flag.Bool("spec-only", false, "reconcile a Gizmo only when its spec changes, which ends a loop by its status")
	rival       = flag.String("rival", "", "be the rival, under this manager name")
)

// work is how long a reconcile takes, which keeps a loop from flooding the API server.
const work = 250 * time.Millisecond

func main() {
	var logging zap.Options
	logging.BindFlags(flag.CommandLine)
	flag.Parse()
	ctrl.SetLogger(zap.New(zap.UseFlagOptions(&logging)))
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "looper:", err)
		os.Exit(1)
	}
}

func run() error {
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Metrics: metrics.Options{BindAddress: *metricsAddr},
		Cache:   cache.Options{DefaultNamespaces: map[string]cache.Config{*namespace: {}}},
	})
	if err != nil {
		return err
	}
	var filters []predicate.Predicate
	if *specOnly {
		filters = append(filters, predicate.GenerationChangedPredicate{})
	}
	if controller := ctrl.NewControllerManagedBy(mgr); *rival != "" {
		err = controller.For(&corev1.ConfigMap{}).Complete(setBack(client.WithFieldOwner(mgr.GetClient(), *rival)))
	} else {
		err = controller.For(newGizmo(), builder.WithPredicates(filters...)).Owns(&corev1.ConfigMap{}).Complete(loop(mgr.GetClient()))
	}
	if err != nil {
		return err
	}
	return mgr.Start(ctrl.SetupSignalHandler())
}

func doWork() {
	if !*busy {
		time.Sleep(work)
		return
	}
	for began := time.Now(); time.Since(began) < work; {
		sha256.Sum256(make([]byte, 16<<10))
	}
}

func newGizmo() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": *group + "/v1", "kind": "Gizmo"}}
}

func loop(c client.Client) reconcile.Func {
	return func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
		gizmo := newGizmo()
		if err := c.Get(ctx, request.NamespacedName, gizmo); err != nil {
			return ctrl.Result{}, client.IgnoreNotFound(err)
		}
		doWork()
		switch how, _, _ := unstructured.NestedString(gizmo.Object, "spec", "loop"); how {
		case "status":
			gizmo.Object["status"] = map[string]any{"lastSeen": time.Now().Format(time.RFC3339Nano)}
			return ctrl.Result{}, c.Status().Update(ctx, gizmo)
		case "requeue":
			return ctrl.Result{RequeueAfter: 10 * time.Millisecond}, nil
		}
		settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: request.Namespace, Name: request.Name + "-settings"}}
		_, err := ctrl.CreateOrUpdate(ctx, c, settings, func() error {
			settings.Labels = map[string]string{"app.kubernetes.io/instance": request.Name}
			settings.Data = map[string]string{"color": "operators-value"}
			return ctrl.SetControllerReference(gizmo, settings, c.Scheme())
		})
		return ctrl.Result{}, err
	}
}

func setBack(c client.Client) reconcile.Func {
	return func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
		var settings corev1.ConfigMap
		if err := c.Get(ctx, request.NamespacedName, &settings); err != nil || settings.Data["color"] != "operators-value" {
			return ctrl.Result{}, client.IgnoreNotFound(err)
		}
		settings.Data["color"] = "rivals-value"
		return ctrl.Result{}, c.Update(ctx, &settings)
	}
}
