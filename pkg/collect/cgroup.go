package collect

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// A cgroup holds a container's files open. They can then be read for a moment
// after the container has exited, which is when its OOM counter matters.
// See Documentation/admin-guide/cgroup-v1 and cgroup-v2.rst in the kernel.
type cgroup struct {
	v2 bool
	// Only usage and memory must exist: a controller can be off.
	usage, cpuStat, quota, period     *pseudoFile
	memory, memoryStat, limit, events *pseudoFile
	peak, cpuPressure, memoryPressure *pseudoFile
	pidLimit                          int
	oomGroup                          bool
}

var errSharedCgroup = errors.New("the operator has no cgroup of its own")

// A membership is the cgroups of a process, one in each hierarchy.
type membership []procfs.Cgroup

// readMembership returns nil for a process that has gone.
func readMembership(pid int) membership {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return nil
	}
	cgroups, _ := p.Cgroups()
	return cgroups
}

func (m membership) equal(other membership) bool {
	return slices.EqualFunc(m, other, func(a, b procfs.Cgroup) bool { return a.Path == b.Path })
}

// openCgroup finds a process's cgroup below root, its view of the file system,
// from its /proc/PID/cgroup and its mounts.
func openCgroup(root string, member membership, mounts []*procfs.MountInfo) (*cgroup, error) {
	c := &cgroup{v2: cgroupDir(root, member, mounts, "memory") == ""}
	var failure error
	open := func(controller, v1, v2 string) *pseudoFile {
		name := v1
		if c.v2 {
			controller, name = "", v2
		}
		if name == "" {
			return nil
		}
		dir := cgroupDir(root, member, mounts, controller)
		if dir == "" {
			failure = errors.New("no cgroup file system is mounted in the operator's container")
			return nil
		}
		file, err := openPseudoFile(dir + "/" + name)
		if err != nil {
			failure = fmt.Errorf("reading the operator's %s: %w", name, errors.Unwrap(err))
		}
		return file
	}
	c.usage = open("cpuacct", "cpuacct.usage", "cpu.stat")
	c.memory = open("memory", "memory.usage_in_bytes", "memory.current")
	if failure != nil {
		c.close()
		return nil, failure
	}
	c.cpuStat = open("cpu", "cpu.stat", "")
	c.quota = open("cpu", "cpu.cfs_quota_us", "cpu.max")
	c.period = open("cpu", "cpu.cfs_period_us", "")
	c.memoryStat = open("memory", "memory.stat", "memory.stat")
	c.limit = open("memory", "memory.limit_in_bytes", "memory.max")
	c.events = open("memory", "memory.oom_control", "memory.events")
	c.peak = open("memory", "memory.max_usage_in_bytes", "memory.peak")
	c.cpuPressure = open("cpu", "", "cpu.pressure")
	c.memoryPressure = open("memory", "", "memory.pressure")
	c.pidLimit = int(readSetting(open("pids", "pids.max", "pids.max")))
	c.oomGroup = readSetting(open("memory", "", "memory.oom.group")) == 1
	return c, nil
}

// readSetting reads the number in a file that does not change, and closes it.
func readSetting(f *pseudoFile) int64 {
	defer f.close()
	return number(optional(f))
}

// cgroupDir returns the directory below root that has a v1 controller's files, or v2's for an empty name.
func cgroupDir(root string, member membership, mounts []*procfs.MountInfo, controller string) string {
	for _, c := range member {
		if v2 := c.HierarchyID == 0; v2 != (controller == "") || !v2 && !slices.Contains(c.Controllers, controller) {
			continue
		}
		for _, m := range slices.Backward(mounts) { // a later mount hides an earlier one
			_, mounted := m.SuperOptions[controller]
			serves := controller == "" && m.FSType == "cgroup2" || m.FSType == "cgroup" && mounted
			if !serves {
				continue
			}
			if dir := locate(root+m.MountPoint, mountRoot(m), c.Path); dir != "" {
				return dir
			}
		}
	}
	return ""
}

// locate finds a cgroup in a mount of the cgroup top. That is the container's own, except in a privileged one,
// which sees them all. The kernel writes both as the shortest path from the root of our cgroup namespace, so
// the names of the directories that are above us are missing, and are searched for.
func locate(mount, top, cgroup string) string {
	if below, inside := strings.CutPrefix(cgroup+"/", strings.TrimSuffix(top, "/")+"/"); inside {
		return filepath.Join(mount, below)
	}
	missing, below := strings.Count(top, "/..")-strings.Count(cgroup, "/.."), strings.TrimLeft(cgroup, "/.")
	if missing <= 0 || below == "" || strings.Trim(top, "/.") != "" {
		return ""
	}
	parents, _ := filepath.Glob(mount + strings.Repeat("/*", missing)) // the pattern is sound
	for _, parent := range parents {
		if _, err := os.Stat(filepath.Join(parent, below)); err == nil {
			return filepath.Join(parent, below)
		}
	}
	return ""
}

// noLimit is less than v1 shows for a limit that is not set, and more than any machine has.
const noLimit = 1 << 60

func (c *cgroup) read(out *Cgroup) error {
	usage, err := c.usage.read()
	if err != nil {
		return err
	}
	memory, err := c.memory.read()
	if err != nil {
		return err
	}
	cpuStat, quota, memoryStat := usage, optional(c.quota), optional(c.memoryStat)
	var period []byte
	if c.v2 {
		_, period, _ = bytes.Cut(quota, []byte(" "))
		out.CPU = time.Duration(keyed(usage, "usage_usec")) * time.Microsecond
		out.Throttled = time.Duration(keyed(usage, "throttled_usec")) * time.Microsecond
		out.PageCache = keyed(memoryStat, "inactive_file") + keyed(memoryStat, "active_file")
	} else {
		cpuStat, period = optional(c.cpuStat), optional(c.period)
		out.CPU = time.Duration(number(usage))
		out.Throttled = time.Duration(keyed(cpuStat, "throttled_time"))
		out.PageCache = keyed(memoryStat, "total_inactive_file") + keyed(memoryStat, "total_active_file")
	}
	out.CPULimit = float64(number(quota)) / float64(max(number(period), 1))
	out.Periods, out.ThrottledPeriods = uint64(keyed(cpuStat, "nr_periods")), uint64(keyed(cpuStat, "nr_throttled"))
	out.Memory = max(number(memory)-max(out.PageCache, 0), 0)
	if out.MemoryLimit = number(optional(c.limit)); out.MemoryLimit > noLimit {
		out.MemoryLimit = 0
	}
	out.PIDLimit, out.OOMGroup = c.pidLimit, c.oomGroup
	out.MemoryPeak = max(out.MemoryPeak, number(optional(c.peak)))
	// A kernel that was booted with psi=0 can have the files, and fail to read them.
	cpuPressure, memoryPressure := optional(c.cpuPressure), optional(c.memoryPressure)
	if out.HasPressure = len(cpuPressure) > 0 && len(memoryPressure) > 0; out.HasPressure {
		out.CPUPressure, out.MemoryPressure = parsePressure(cpuPressure), parsePressure(memoryPressure)
	}
	out.OOMKills = max(out.OOMKills, uint64(keyed(optional(c.events), "oom_kill")))
	return nil
}

// parsePressure reads lines such as "some avg10=0.00 avg60=0.00 avg300=0.00 total=17".
// Before Linux 5.13 the CPU has no line for "full".
func parsePressure(text []byte) (p Pressure) {
	for line := range bytes.Lines(text) {
		_, total, _ := bytes.Cut(line, []byte("total="))
		waited := time.Duration(number(total)) * time.Microsecond
		if bytes.HasPrefix(line, []byte("some ")) {
			p.Some = waited
		} else if bytes.HasPrefix(line, []byte("full ")) {
			p.Full = waited
		}
	}
	return p
}

// optional reads a file whose absence means zero.
func optional(f *pseudoFile) []byte {
	text, _ := f.read()
	return text
}

// peekMemory is Cgroup.Memory from one read, given the page cache as last seen.
func (c *cgroup) peekMemory(pageCache int64) int64 {
	return max(number(optional(c.memory))-pageCache, 0)
}

func (c *cgroup) close() {
	if c == nil {
		return
	}
	for _, f := range []*pseudoFile{
		c.usage, c.cpuStat, c.quota, c.period, c.memory, c.memoryStat, c.limit, c.events, c.peak, c.cpuPressure, c.memoryPressure,
	} {
		f.close()
	}
}
