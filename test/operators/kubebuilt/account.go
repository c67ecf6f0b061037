package main

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type accountReconciler struct{ client.Client }

// Reconcile looks innocent, but the Get inside CreateOrUpdate starts an informer for all ConfigMaps.
func (r *accountReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	if *child > 0 {
		return ctrl.Result{RequeueAfter: 5 * *child}, runChild(ctx, *child)
	}
	if *faults {
		return misbehave(ctx, request.Name), nil
	}
	if *backendDelay > 0 {
		return ctrl.Result{RequeueAfter: time.Minute}, registerAccount(ctx)
	}
	if !*configMap {
		return ctrl.Result{}, nil
	}
	settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: request.Namespace, Name: request.Name + "-settings"}}
	result, err := ctrl.CreateOrUpdate(ctx, r.Client, settings, func() error {
		settings.Data = map[string]string{"account": request.Name}
		return nil
	})
	ctrl.LoggerFrom(ctx).Info("Settings are in place", "result", result)
	return ctrl.Result{}, err
}

// registerAccount stands for a call to a slow service.
func registerAccount(ctx context.Context) error {
	select {
	case <-time.After(*backendDelay):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
