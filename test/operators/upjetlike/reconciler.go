package main

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	brokenObject = "broken"
	// shortWait stands for the update event that a change of status causes.
	shortWait = time.Second
)

// A reconciler follows crossplane-runtime's managed reconciler: connect, observe, create.
type reconciler struct {
	log        logr.Logger
	workspaces map[string]*workspace
	applies    sync.WaitGroup
}

func (r *reconciler) add(cli *cli, name string) {
	uid := string(uuid.NewUUID())
	dir := filepath.Join(os.TempDir(), uid)
	r.workspaces[name] = &workspace{cli: cli, name: name, uid: uid, dir: dir, log: r.log.WithValues("workspace", dir)}
}

func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	w := r.workspaces[req.Name]
	log := r.log.WithValues("controller", controllerName, "request", req)
	log.Info("Reconciling")
	again := r.converge(ctx, w, log.WithValues("uid", w.uid, "version", "1", "external-name", w.name))
	if w.reconciles++; w.reconciles == *rounds {
		return reconcile.Result{}, nil
	}
	return reconcile.Result{RequeueAfter: again}, nil
}

// converge logs how the reconcile ended, and returns when the next is due.
func (r *reconciler) converge(ctx context.Context, w *workspace, log logr.Logger) time.Duration {
	failed := func(message string, err error) time.Duration {
		log.Info(message, "error", err.Error())
		return shortWait
	}
	if err := w.connect(ctx); err != nil {
		return failed("Cannot connect to provider", err)
	}
	if w.applying.Load() {
		log.Info("External resource is up to date", "requeue-after", time.Now().Add(shortWait))
		return shortWait
	}
	if err := w.run(ctx, "refresh", "apply", "-refresh-only", "-auto-approve", "-input=false", "-lock=false", "-json"); err != nil {
		return failed("Cannot observe external resource", err)
	}

	if !w.created.Load() {
		if *async {
			w.applying.Store(true)
			r.applies.Go(func() {
				defer w.applying.Store(false)
				if err := w.apply(ctx, "apply async"); err != nil {
					w.log.Info("callback failed", "error", err.Error())
				}
			})
		} else if err := w.apply(ctx, "apply"); err != nil {
			return failed("Cannot create external resource", err)
		}
		log.Info("Successfully requested creation of external resource")
		return shortWait
	}

	if err := w.run(ctx, "plan", "plan", "-refresh=false", "-input=false", "-lock=false", "-json", "-var=token="+*secret); err != nil {
		return failed("Cannot observe external resource", err)
	}
	log.Info("External resource is up to date", "requeue-after", time.Now().Add(*poll))
	return *poll
}
