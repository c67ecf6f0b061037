package lab

import (
	"fmt"
	"os/exec"
	"testing"
)

// A Local is a profiler that runs on this machine, with no cluster.
type Local struct {
	*Sidecar
	*Process
	// MetricsURL is the base of the metrics port.
	MetricsURL string
	DataDir    string
}

// StartProfiler runs the profiler on free loopback ports and a new data directory,
// and waits until its API answers. The arguments start with "run" or "watch".
func StartProfiler(t testing.TB, args ...string) *Local {
	t.Helper()
	return StartProfilerEnv(t, nil, args...)
}

// StartProfilerEnv is StartProfiler with further environment variables, as "NAME=value".
func StartProfilerEnv(t testing.TB, env []string, args ...string) *Local {
	t.Helper()
	api, metrics, dir := FreeAddr(t), FreeAddr(t), t.TempDir()
	cmd := exec.Command(Profiler(t), args[0], "--listen", api, "--metrics-listen", metrics, "--data-dir", dir)
	cmd.Args = append(cmd.Args, args[1:]...)
	cmd.Env = append(cmd.Environ(), env...)
	local := &Local{
		Sidecar:    &Sidecar{URL: "http://" + api, t: t},
		Process:    Start(t, cmd),
		MetricsURL: "http://" + metrics,
		DataDir:    dir,
	}
	Eventually(t, Patience, func() error {
		select {
		case <-local.Done:
			must(t, fmt.Errorf("the profiler ended before it answered: %v", cmd.ProcessState))
		default:
		}
		return local.ping()
	})
	return local
}
