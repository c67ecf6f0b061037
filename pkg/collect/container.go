package collect

import (
	"os"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// proxies are the containers, and programs, that ride beside an operator.
var proxies = []string{
	"kube-rbac-proxy", "oauth-proxy", "oauth2-proxy", "istio-proxy", "pilot-agent", "envoy",
	"linkerd-proxy", "linkerd2-proxy", "cloud-sql-proxy", "vault-agent", "profiler",
}

// findRoot looks for the operator's container among those that share this PID namespace.
func (s *Sampler) findRoot(now time.Time) bool {
	if s.target.PID != 0 {
		return false
	}
	own := readMembership(os.Getpid())
	for _, e := range s.unfollowed() {
		// The runtime starts a container from outside the namespace, so its parent shows as 0.
		if e.PPID != 0 || e.State == 'Z' || isSandbox(e) || strings.HasPrefix(e.Comm, "runc:") {
			continue
		}
		cgroups := readMembership(e.PID)
		if cgroups == nil || cgroups.equal(s.scope.cgroup) { // what is left of the container that exited
			continue
		}
		name := containerName(readMounts(e.PID))
		if !s.wanted(e, name, now) {
			continue
		}
		if cgroups.equal(own) { // a sandbox without a cgroup for each container
			s.cgroupErr = errSharedCgroup
			s.followTree(e, now)
			return true
		}
		s.scope = scope{cgroup: cgroups, container: name}
		s.cgroup.close()
		s.cgroup, s.reading, s.reaper = nil, Cgroup{}, nil
		if e.PID != 1 {
			s.reaper = s.open(1)
		}
		s.followRoot(e, now)
		return true
	}
	return false
}

// findCgroup tries, ever more seldom, to open the container's cgroup through the operator's files.
// They can be closed at first: crun's init, and an entrypoint that has yet to drop its UID, are root.
func (s *Sampler) findCgroup(now time.Time) {
	if s.cgroup != nil || s.scope.cgroup == nil || s.operator == nil || now.Before(s.scope.cgroupDue) {
		return
	}
	s.scope.cgroupDue = now.Add(min(now.Sub(s.root.firstSeen), time.Minute))
	s.cgroup, s.cgroupErr = openCgroup(procPath(s.operator.PID, "root"), s.scope.cgroup, readMounts(s.operator.PID))
}

// isSandbox recognises the process that holds a pod's namespaces.
func isSandbox(e *entry) bool { return e.PID == 1 && (e.Comm == "pause" || e.Comm == "pod") }

func (s *Sampler) wanted(e *entry, name string, now time.Time) bool {
	if name != "" && s.target.Container != "" {
		return name == s.target.Container
	}
	// A container shows no name until the runtime has made its mounts.
	if name == "" && now.Sub(e.Start) < startWindow {
		return false
	}
	return !slices.Contains(proxies, name) && !slices.Contains(proxies, e.Comm)
}

// containerName finds the name in the source of the termination log, which kubelet mounts from
// …/pods/UID/containers/NAME/ID. Unlike pod status, that needs no RBAC permission.
func containerName(mounts []*procfs.MountInfo) string {
	for _, m := range mounts {
		parts := strings.Split(m.Root, "/")
		if n := len(parts); n >= 5 && parts[n-5] == "pods" && parts[n-3] == "containers" {
			return parts[n-2]
		}
	}
	return ""
}

// SharesPod reports whether this process runs in a pod, or in a PID namespace made like one.
func SharesPod() bool {
	comm, _ := os.ReadFile(procPath(1, "comm")) // unreadable means no
	return os.Getenv("KUBERNETES_SERVICE_HOST") != "" || string(comm) == "pause\n"
}
