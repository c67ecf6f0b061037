package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/go-logr/logr"
)

// A workspace is one object's Terraform directory.
type workspace struct {
	cli            *cli
	name, uid, dir string
	log            logr.Logger

	reconciles        int
	initialized       bool
	applying, created atomic.Bool
}

// connect writes main.tf.json, and runs init the first time.
func (w *workspace) connect(ctx context.Context) error {
	if w.initialized {
		return nil
	}
	duration := fmt.Sprintf("%dms", applyTakes.Milliseconds())
	if w.name == brokenObject {
		duration = "for ever"
	}
	type object = map[string]any
	main, err := json.Marshal(object{
		"terraform": object{"required_providers": object{"time": object{"source": providerSource}}},
		"variable":  object{"token": object{"default": ""}},
		"resource": object{"time_sleep": object{w.name: object{
			"create_duration": duration,
			"triggers":        object{"region": *secret},
		}}},
	})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(w.dir, 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(w.dir, "main.tf.json"), main, 0o600); err != nil {
		return err
	}
	err = w.run(ctx, "init", "init", "-input=false")
	w.initialized = err == nil
	return err
}

func (w *workspace) apply(ctx context.Context, operation string) error {
	err := w.run(ctx, operation, "apply", "-auto-approve", "-input=false", "-lock=false", "-json")
	w.created.Store(err == nil)
	return err
}

func (w *workspace) run(ctx context.Context, operation string, args ...string) error {
	w.log.Info("Running terraform", "args", args)
	out, err := w.cli.run(ctx, w, operation, args)
	w.log.Info(operation+" ended", "out", string(out))
	if err != nil {
		return fmt.Errorf("%s failed with credential %s: %w", operation, *secret, err)
	}
	return nil
}
