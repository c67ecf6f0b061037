package collect

import (
	"bytes"
	"cmp"
	"os"
	"runtime"
	"strconv"

	"github.com/prometheus/procfs"
	"github.com/shirou/gopsutil/v3/process"
)

// invocationsPerScan bounds what a fork storm can make one sample hold. The rest wait for the next.
const invocationsPerScan = 128

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// handle skips gopsutil's constructor, which reads several files to check what is already known.
func handle(pid int) *process.Process { return &process.Process{Pid: int32(pid)} }

func readInvocation(pid int) *Invocation {
	// Under another UID only the command line can be read, and Sight says so.
	p := handle(pid)
	argv, _ := p.CmdlineSlice()
	cwd, _ := p.Cwd()
	env, _ := p.Environ()
	return &Invocation{Argv: argv, Cwd: cwd, Env: env}
}

func readAccess(pid int) (uid, gid int, err error) {
	const effective = 1
	p := handle(pid)
	if ids, err := p.Uids(); err == nil && len(ids) > effective {
		uid = int(ids[effective])
	}
	if ids, err := p.Gids(); err == nil && len(ids) > effective {
		gid = int(ids[effective])
	}
	_, err = p.Cwd()
	return uid, gid, err
}

// readWaitChannel returns "0" where the kernel does not report it.
func readWaitChannel(pid int) string {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return "0"
	}
	name, _ := p.Wchan()
	return cmp.Or(name, "0")
}

// anonymousMemory reads a statm file: sizes in pages, of which the second is resident and the third file-backed.
func anonymousMemory(statm *pseudoFile) int64 {
	data, err := statm.read()
	if err != nil {
		return 0
	}
	_, data, _ = bytes.Cut(data, []byte(" "))
	resident, data, _ := bytes.Cut(data, []byte(" "))
	return (number(resident) - number(data)) * int64(os.Getpagesize())
}

// RootPath returns where a path in the file system of process pid can be read from here.
func RootPath(pid int, path string) string {
	if runtime.GOOS != "linux" {
		return path
	}
	return procPath(pid, "root") + path
}
