package main

import (
	"context"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"
)

// misbehave gives the service accounts of two names a fault each.
func misbehave(ctx context.Context, name string) ctrl.Result {
	switch name {
	case "frozen":
		awaitApproval(ctx)
	case "leaky":
		go refreshToken()
		return ctrl.Result{RequeueAfter: 200 * time.Millisecond}
	}
	return ctrl.Result{}
}

func awaitApproval(ctx context.Context) { <-ctx.Done() }

func refreshToken() {
	for {
		time.Sleep(time.Hour)
	}
}
