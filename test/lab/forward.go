package lab

import (
	"context"
	"fmt"
	"net"
	"syscall"
	"time"
)

// Forward gives the base URL of a kubectl port-forward to a pod's port. The URL
// lasts as long as the test: kubectl, which gives up at the first refused
// connection, is started again. So retry a request that fails.
func (ns *Namespace) Forward(pod string, port int) string {
	ns.t.Helper()
	addr, ctx := FreeAddr(ns.t), ns.t.Context()
	host, local, _ := net.SplitHostPort(addr)
	done := make(chan struct{})
	ns.t.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		for ctx.Err() == nil {
			cmd := KubectlCommand("-n", ns.Name, "port-forward", "--address", host, pod, fmt.Sprintf("%s:%d", local, port))
			cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
			if err := cmd.Start(); err != nil {
				ns.t.Errorf("port-forward: %v", err)
				return
			}
			keep := context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })
			_ = cmd.Wait() // whatever ended it, the next one may do better
			keep()
			select {
			case <-ctx.Done():
			case <-time.After(time.Second):
			}
		}
	}()
	return "http://" + addr
}

// Sidecar connects to a pod's sidecar, and waits until it answers.
func (ns *Namespace) Sidecar(pod string) *Sidecar {
	ns.t.Helper()
	sidecar := &Sidecar{Pod: pod, URL: ns.Forward(pod, 7070), t: ns.t}
	Eventually(ns.t, Patience, sidecar.ping)
	return sidecar
}
