package main

import (
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"strings"
	"time"
)

// reconcile logs one pass as controller-runtime does at verbosity 5. An act after "--" runs in a child meanwhile.
func init() {
	acts["reconcile"] = func(flags *flag.FlagSet) func() {
		kind := flags.String("kind", "Widget", "the object's kind")
		namespace := flags.String("namespace", "default", "its namespace")
		name := flags.String("name", "widget", "its name")
		objects := flags.Int("objects", 1, "take turns among this many, named NAME-0, NAME-1, …")
		takes := flags.Duration("takes", 0, "wait this long inside the reconcile")
		fail := flags.Bool("fail", false, "end with an error")
		tool := flags.String("tool", "helm", "the child's name")
		turn := 0
		return func() {
			object := *name
			if *objects > 1 {
				object = fmt.Sprint(object, "-", turn%*objects)
				turn++
			}
			reconcile(*kind, *namespace, object, func() error {
				time.Sleep(*takes)
				if flags.NArg() > 0 {
					if err := runChild(*tool, flags.Args()); err != nil {
						return err
					}
				}
				if *fail {
					return errors.New("asked to fail")
				}
				return nil
			})
		}
	}
}

func reconcile(kind, namespace, name string, work func() error) {
	controller := strings.ToLower(kind)
	labels := fmt.Sprintf("controller=%q", controller)
	fields := []any{
		"controller", controller, "controllerGroup", "puppet.example.com", "controllerKind", kind,
		kind, map[string]string{"name": name, "namespace": namespace},
		"namespace", namespace, "name", name, "reconcileID", newUUID(),
	}
	start := time.Now()
	logLine("Level(-5)", "Reconciling", fields...)
	addMetric("controller_runtime_active_workers", labels, 1)
	result := "success"
	if err := work(); err != nil {
		result = "error"
		addMetric("controller_runtime_reconcile_errors_total", labels, 1)
		logLine("error", "Reconciler error", append(fields, "error", err.Error())...)
	} else {
		logLine("Level(-5)", "Reconcile successful", fields...)
	}
	addMetric("controller_runtime_active_workers", labels, -1)
	addMetric("controller_runtime_reconcile_total", fmt.Sprintf("%s,result=%q", labels, result), 1)
	addMetric("controller_runtime_reconcile_time_seconds_sum", labels, time.Since(start).Seconds())
	addMetric("controller_runtime_reconcile_time_seconds_count", labels, 1)
}

func newUUID() string {
	var id [16]byte
	rand.Read(id[:])
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}
