package collect

import (
	"maps"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/shirou/gopsutil/v3/process"
)

// Descriptors counts what a process holds open. It is zero where that cannot be read.
type Descriptors struct {
	// Open is all of them. Sockets leaves out the standard streams.
	Open, Sockets int
	// Commonest is the type that most of the others have: "file", "pipe", "inotify", "eventpoll".
	Commonest string
}

// CountDescriptors reads one link for each descriptor of a process.
func CountDescriptors(pid int) Descriptors {
	var d Descriptors
	dir, err := os.Open(procPath(pid, "fd"))
	if err != nil {
		return d
	}
	defer dir.Close()
	types := map[string]int{}
	for err == nil {
		var names []string
		names, err = dir.Readdirnames(256)
		d.Open += len(names)
		for _, name := range names {
			if len(name) > 1 || name >= "3" {
				target, _ := os.Readlink(dir.Name() + "/" + name) // one that was just closed has no type
				types[descriptorType(target)]++
			}
		}
	}
	d.Sockets = types["socket"]
	for _, name := range slices.Sorted(maps.Keys(types)) {
		if name != "socket" && name != "" && (d.Commonest == "" || types[name] > types[d.Commonest]) {
			d.Commonest = name
		}
	}
	return d
}

// descriptorType reads "/path", "pipe:[123]", "anon_inode:inotify" or "anon_inode:[eventfd]"; see proc_pid_fd(5).
func descriptorType(target string) string {
	if strings.HasPrefix(target, "/") {
		return "file"
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(target, "anon_inode:"), ":")
	return strings.Trim(name, "[]")
}

// CountSockets counts the sockets that a process holds open beyond its standard
// streams. It returns zero where they cannot be read.
func CountSockets(pid int) int { return CountDescriptors(pid).Sockets }

// Limits are a process's soft resource limits. Zero is none, or unknown.
type Limits struct {
	Descriptors int
	// PIDs bounds the threads and processes of its user together.
	PIDs int
}

// ReadLimits reads the limits of any user's process.
func ReadLimits(pid int) Limits {
	var l Limits
	all, _ := handle(pid).Rlimit() // none is what a failure leaves
	for _, limit := range all {
		switch {
		case limit.Soft > math.MaxInt32:
		case limit.Resource == process.RLIMIT_NOFILE:
			l.Descriptors = int(limit.Soft)
		case limit.Resource == process.RLIMIT_NPROC:
			l.PIDs = int(limit.Soft)
		}
	}
	return l
}
