package sidecar

import (
	"errors"
	"net/http"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/pprofserver"
)

// checkServePprof refuses --serve-pprof where it could serve nothing. In a pod that only fails a check.
func (s *Sidecar) checkServePprof() error {
	if !s.opts.ServePprof || s.opts.ReadMemory && s.opts.MetricsListen != "" {
		return nil
	}
	err := errors.New("--serve-pprof needs both --read-memory and --metrics-listen")
	if !s.inPod() {
		return err
	}
	s.bus.emit(model.Missing(model.AbilityConfig, err.Error(), "correct the profiler container's args or env"))
	return nil
}

// withPprof adds the operator's profiles to the metrics port's handler, if they were asked for.
func (s *Sidecar) withPprof(metrics http.Handler) http.Handler {
	if !s.opts.ServePprof {
		return metrics
	}
	routes := http.NewServeMux()
	routes.Handle("/", metrics)
	routes.Handle("GET "+pprofserver.Prefix, pprofserver.New(func() pprofserver.Process {
		if p := s.memory.process.Load(); p != nil {
			return p
		}
		return nil
	}, func() time.Duration { return time.Duration(s.status.current().Cost.CPUSeconds * float64(time.Second)) }))
	return routes
}
