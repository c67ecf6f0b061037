package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/tools/cache"
)

const (
	requeueAfter = 25 * time.Second
	// loopingObject is the Route that writes its status on every pass.
	loopingObject = "shop/checkout"
	// brokenObject is the Certificate whose step always fails.
	brokenObject = "shop/legacy-tls"
)

func startControllers(ctx context.Context, log *slog.Logger) {
	start := func(kind string, r reconciler, keys ...string) {
		startController(ctx, log, kind, customResource(kind, keys), r)
	}
	start("Website", &stepReconciler{log, []string{"render", "upload"}},
		"shop/storefront", "shop/search", "blog/news", "blog/careers", "docs/handbook")
	start("Database", &stepReconciler{log, []string{"ping", "dump"}},
		"shop/orders", "shop/customers", "blog/comments")
	start("Certificate", &certificateReconciler{stepReconciler: stepReconciler{log, []string{"sign"}}},
		"shop/storefront-tls", "blog/news-tls", "docs/handbook-tls", brokenObject)

	routes := customResource("Route", []string{"shop/home", loopingObject, "blog/home", "docs/home"})
	startController(ctx, log, "Route", routes, &routeReconciler{routes})
}

// A routeReconciler logs nothing and starts no process, so only its work queue shows which object it works on.
type routeReconciler struct{ routes resource }

// Reconcile puts the time into the status of a Route that is not ready. That update queues the Route again.
func (r *routeReconciler) Reconcile(ctx context.Context, route *unstructured.Unstructured) error {
	if cache.MetaObjectToName(route).String() != loopingObject {
		return nil
	}
	route = route.DeepCopy()
	route.Object["status"] = map[string]any{"ready": false, "lastProbeTime": time.Now().Format(time.RFC3339Nano)}
	r.routes.update(ctx, route)
	return nil
}

// A certificateReconciler reads one Secret through a cache, which its first read starts and fills with every Secret.
type certificateReconciler struct {
	stepReconciler
	secrets cache.SharedIndexInformer
}

// Reconcile signs a Certificate that has no Secret.
func (r *certificateReconciler) Reconcile(ctx context.Context, certificate *unstructured.Unstructured) error {
	if r.secrets == nil {
		r.secrets = resource{list: listSecrets}.informer(&corev1.Secret{})
		go r.secrets.RunWithContext(ctx)
		cache.WaitForCacheSync(ctx.Done(), r.secrets.HasSynced)
	}
	if _, issued, err := r.secrets.GetStore().Get(certificate); issued || err != nil {
		return err
	}
	return r.stepReconciler.Reconcile(ctx, certificate)
}

// A stepReconciler runs each of its steps as a child process, and logs the start and the end.
type stepReconciler struct {
	log   *slog.Logger
	steps []string
}

// oneAtATime lets the log alone show whose each child is.
var oneAtATime sync.Mutex

// Reconcile stops at the first step that fails.
func (r *stepReconciler) Reconcile(ctx context.Context, object *unstructured.Unstructured) error {
	oneAtATime.Lock()
	defer oneAtATime.Unlock()
	sleep(ctx, 100*time.Millisecond) // keeps the last reconcile's children clear of this one's log lines

	kind, key, id := object.GetKind(), cache.MetaObjectToName(object), string(uuid.NewUUID())
	log := controllerLogger(r.log, kind).With(slog.Group(kind, "name", key.Name, "namespace", key.Namespace),
		"namespace", key.Namespace, "name", key.Name, "reconcileID", id)
	log.Log(ctx, levelV5, "Reconciling")
	for _, step := range r.steps {
		if err := runStep(ctx, step, kind, key.String(), "--request="+id); err != nil {
			log.Error("Reconciler error", "error", err)
			return err
		}
	}
	log.Log(ctx, levelV5, "Reconcile done, requeueing after "+requeueAfter.String())
	return nil
}

// runStep starts this program again under the step's name, so that the demo needs no other.
func runStep(ctx context.Context, step string, args ...string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, self, args...)
	cmd.Args[0] = step
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", step, err)
	}
	return nil
}
