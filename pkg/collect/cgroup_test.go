//go:build linux

package collect

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/procfs"
)

// The v2 trees follow Documentation/admin-guide/cgroup-v2.rst; the v1 ones are as a kubelet's node shows them.
var (
	v2Files = map[string]string{
		"cpu.stat":       "usage_usec 2500000\nuser_usec 2000000\nsystem_usec 500000\nnr_periods 40\nnr_throttled 10\nthrottled_usec 750000\n",
		"cpu.max":        "50000 100000\n",
		"memory.current": "104857600\n",
		"memory.max":     "134217728\n",
		"memory.stat":    "anon 1\nfile 9\nfile_mapped 2\ninactive_anon 3\ninactive_file 3145728\nactive_file 1048576\n" + strings.Repeat("pgfault 1\n", 200),
		"memory.events":  "low 0\nhigh 0\nmax 7\noom 3\noom_kill 2\noom_group_kill 1\n",
	}
	v1Files = map[string]string{
		"cpuacct/cpuacct.usage":        "2500000000\n",
		"cpu/cpu.stat":                 "nr_periods 40\nnr_throttled 10\nthrottled_time 750000000\n",
		"cpu/cpu.cfs_quota_us":         "50000\n",
		"cpu/cpu.cfs_period_us":        "100000\n",
		"memory/memory.usage_in_bytes": "104857600\n",
		"memory/memory.limit_in_bytes": "134217728\n",
		"memory/memory.stat":           "cache 9\ninactive_file 1\ntotal_inactive_file 3145728\ntotal_active_file 1048576\n",
		"memory/memory.oom_control":    "oom_kill_disable 0\nunder_oom 0\noom_kill 2\n",
	}
	limited = Cgroup{
		CPU: 2500 * time.Millisecond, CPULimit: 0.5, Periods: 40, ThrottledPeriods: 10, Throttled: 750 * time.Millisecond,
		Memory: 96 << 20, PageCache: 4 << 20, MemoryLimit: 128 << 20, OOMKills: 2,
	}
)

const (
	v1Membership = "4:memory:/kubepods/p/c\n2:cpuacct:/kubepods/p/c\n1:cpu:/kubepods/p/c\n0::/kubepods/p/c\n"
	v1Mounts     = "1 0 0:1 /kubepods/p/c /sys/fs/cgroup/memory ro master:1 - cgroup cgroup rw,memory\n" +
		"2 0 0:2 /kubepods/p/c /sys/fs/cgroup/cpu ro - cgroup cgroup rw,cpu\n" +
		"3 0 0:3 /kubepods/p/c /sys/fs/cgroup/cpuacct ro - cgroup cgroup rw,cpuacct\n" +
		"4 0 0:4 /kubepods/p/c /sys/fs/cgroup/unified ro - cgroup2 cgroup rw\n"
)

func writeTree(t *testing.T, root, dir string, trees ...map[string]string) {
	t.Helper()
	for _, files := range trees {
		for name, text := range files {
			path := filepath.Join(root, dir, name)
			if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}

// procFile returns a process whose /proc has one file.
func procFile(t *testing.T, name, text string) procfs.Proc {
	t.Helper()
	dir := t.TempDir()
	writeTree(t, dir, "1", map[string]string{name: text})
	fs, err := procfs.NewFS(dir)
	if err != nil {
		t.Fatal(err)
	}
	p, err := fs.Proc(1)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// parseMounts and parseMembership return nil for what is malformed, as the readers do.
func parseMounts(t *testing.T, text string) []*procfs.MountInfo {
	mounts, _ := procFile(t, "mountinfo", text).MountInfo()
	return mounts
}

func parseMembership(t *testing.T, text string) membership {
	cgroups, _ := procFile(t, "cgroup", text).Cgroups()
	return cgroups
}

func TestCgroup(t *testing.T) {
	unlimited := limited
	unlimited.CPULimit, unlimited.MemoryLimit = 0, 0
	recent := limited
	recent.OOMGroup, recent.MemoryPeak, recent.HasPressure = true, 120<<20, true
	recent.CPUPressure = Pressure{Some: 1500 * time.Millisecond, Full: 900 * time.Millisecond}
	recent.MemoryPressure = Pressure{Some: 40 * time.Microsecond, Full: 30 * time.Microsecond}
	peaked := limited
	peaked.MemoryPeak = 120 << 20
	joined := map[string]string{}
	for name, text := range v1Files {
		dir, file := filepath.Split(name)
		joined[map[bool]string{true: dir, false: "cpu,cpuacct/"}[dir == "memory/"]+file] = text
	}
	for _, test := range []struct {
		name, membership, mounts, dir string
		files, changes                map[string]string
		want                          Cgroup
	}{
		{"v1", v1Membership, v1Mounts, "", v1Files, nil, limited},
		{"v1 without limits", v1Membership, v1Mounts, "", v1Files,
			map[string]string{"cpu/cpu.cfs_quota_us": "-1\n", "memory/memory.limit_in_bytes": "9223372036854771712\n"}, unlimited},
		{"v1 with cpu and cpuacct in one mount", "4:memory:/c\n3:cpu,cpuacct:/c\n",
			"1 0 0:1 /c /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n2 0 0:2 /c /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n",
			"", joined, nil, limited},
		{"v2 from a sibling's cgroup namespace", `0::/../cri-a\x2db.scope` + "\n",
			`1 0 0:1 /../cri-a\134x2db.scope /sys/fs/cgroup ro - cgroup2 cgroup rw,nsdelegate`, "", v2Files, nil, limited},
		{"v1 with a peak", v1Membership, v1Mounts, "", v1Files, map[string]string{"memory/memory.max_usage_in_bytes": "125829120\n"}, peaked},
		{"v2 with group kills, a peak and pressure", "0::/\n", "1 0 0:1 / /sys/fs/cgroup ro - cgroup2 cgroup rw", "", v2Files,
			map[string]string{
				"memory.oom.group": "1\n", "memory.peak": "125829120\n",
				"cpu.pressure":    "some avg10=7.25 avg60=1.50 avg300=0.31 total=1500000\nfull avg10=4.00 avg60=0.90 avg300=0.18 total=900000\n",
				"memory.pressure": "some avg10=0.00 avg60=0.00 avg300=0.00 total=40\nfull avg10=0.00 avg60=0.00 avg300=0.00 total=30\n",
			}, recent},
		{"v2 with single kills, and pressure turned off", "0::/\n", "1 0 0:1 / /sys/fs/cgroup ro - cgroup2 cgroup rw", "", v2Files,
			map[string]string{"memory.oom.group": "0\n", "cpu.pressure": "", "memory.pressure": ""}, limited},
		{"v2 without limits", "0::/\n", "1 0 0:1 / /sys/fs/cgroup ro - cgroup2 cgroup rw", "", v2Files,
			map[string]string{"cpu.max": "max 100000\n", "memory.max": "max\n"}, unlimited},
		{"v2 in a privileged container", `0::/../cri-a\x2db.scope` + "\n",
			"1 0 0:1 /../../.. /sys/fs/cgroup rw - cgroup2 cgroup rw", `kubepods.slice/pod.slice/cri-a\x2db.scope`, v2Files, nil, limited},
		{"v2 without cgroup namespaces, in a privileged container", "0::/kubepods/p/c\n",
			"1 0 0:1 / /sys/fs/cgroup rw - cgroup2 cgroup rw", "kubepods/p/c", v2Files, nil, limited},
	} {
		t.Run(test.name, func(t *testing.T) {
			root := t.TempDir()
			writeTree(t, root, "sys/fs/cgroup/"+test.dir, test.files, test.changes)
			writeTree(t, root, "sys/fs/cgroup/init.scope/other", map[string]string{"cpu.stat": "usage_usec 1\n"})
			c, err := openCgroup(root, parseMembership(t, test.membership), parseMounts(t, test.mounts))
			if err != nil {
				t.Fatal(err)
			}
			defer c.close()
			var got Cgroup
			if err := c.read(&got); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
			if peeked := c.peekMemory(got.PageCache); peeked != got.Memory {
				t.Errorf("a peek gives %d", peeked)
			}
			if n := testing.AllocsPerRun(10, func() { _ = c.read(&got) }); n > 0 {
				t.Errorf("%v allocations", n)
			}
		})
	}
}

func TestCgroupThatIsNotVisible(t *testing.T) {
	for mounts, want := range map[string]string{v1Mounts: "memory.usage_in_bytes: no such file", "": "no cgroup file system"} {
		if _, err := openCgroup(t.TempDir(), parseMembership(t, v1Membership), parseMounts(t, mounts)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestClosedCgroupIsTriedAgain(t *testing.T) {
	began := time.Now()
	closed := &entry{firstSeen: began} // no process has PID 0
	s := &Sampler{root: closed, operator: closed, scope: scope{cgroup: parseMembership(t, v1Membership)}}
	var tries []int
	for second := range 200 {
		s.cgroupErr = nil
		if s.findCgroup(began.Add(time.Duration(second) * time.Second)); s.cgroupErr != nil {
			tries = append(tries, second)
		}
	}
	if diff := cmp.Diff([]int{0, 1, 2, 4, 8, 16, 32, 64, 124, 184}, tries); diff != "" {
		t.Error(diff)
	}
}

func TestContainerName(t *testing.T) {
	const hosts = "1 0 8:1 /var/lib/kubelet/pods/u/etc-hosts /etc/hosts rw - ext4 /dev/a rw\n"
	for mounts, want := range map[string]string{
		hosts + "2 0 8:1 /var/lib/kubelet/pods/u/containers/manager/9f3c /dev/termination-log rw - ext4 /dev/a rw\n": "manager",
		"2 0 8:1 /pods/u/containers/pods/9f3c /tmp/end rw - xfs /dev/b rw\n":                                         "pods",
		hosts: "",
	} {
		if got := containerName(parseMounts(t, mounts)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzCgroup(f *testing.F) {
	root := filepath.Join(f.TempDir(), "none") // so that no path leads out of it
	f.Add(v1Membership, v1Mounts, v1Files["memory/memory.stat"])
	f.Add("0::/\n", "1 0 0:1 / /c ro - cgroup2 cgroup rw", v2Files["cpu.stat"])
	f.Fuzz(func(t *testing.T, membership, mountinfo, file string) {
		mounts := parseMounts(t, mountinfo)
		containerName(mounts)
		cgroupDir(root, parseMembership(t, membership), mounts, "")
		cgroupDir(root, parseMembership(t, membership), mounts, "cpu")
		if number([]byte(file)) < 0 || keyed([]byte(file), "usage_usec") < 0 {
			t.Error("a negative figure")
		}
	})
}

func TestPeekNeverTakesRSSForTheContainer(t *testing.T) {
	exiting := &entry{}
	exiting.RSS = 147 << 20
	s := startScript(t, "read x").sampler(t, newKernel())
	s.operator, s.memory, s.cgroup = exiting, nil, &cgroup{}
	if p := s.Peek(time.Now()); p.ContainerMemory != 0 || p.OperatorMemory != exiting.RSS {
		t.Errorf("got %+v", p)
	}
}
