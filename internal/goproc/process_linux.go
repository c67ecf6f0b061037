package goproc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"github.com/prometheus/procfs"
)

// Open finds the Go runtime in a process. It fails with ErrPermission, ErrNotGo, ErrUnsupported or ErrExited,
// or with ErrTorn if the runtime has not started yet.
//
// It opens /proc/PID/mem, read-only. That file stands for one address space, so it ends at an exit or an exec, whatever
// becomes of the pid. process_vm_readv needs the same permission, and before containerd 1.7 is not in the default seccomp profile.
func Open(pid int) (*Process, error) {
	mem, memErr := os.Open(fmt.Sprintf("/proc/%d/mem", pid))
	mappings, err := dataSegments(pid)
	var p *Process
	switch {
	case err != nil: // first, since a zombie's memory is refused too
	case memErr != nil:
		err = memErr
	default:
		if p, err = open(mem, mappings); err == nil {
			return p, nil
		}
	}
	mem.Close()
	switch {
	case errors.Is(err, syscall.ESRCH), errors.Is(err, fs.ErrNotExist):
		return nil, ErrExited
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("%w: %w", ErrPermission, err)
	}
	return nil, err
}

// dataSegments returns those of the programs and libraries in a process.
// They lead to the runtime however the program was linked or loaded, with no need to read its file.
func dataSegments(pid int) (mappings []mapping, err error) {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return nil, err
	}
	maps, err := proc.ProcMaps()
	if err != nil {
		return nil, err
	}
	if len(maps) == 0 {
		return nil, ErrExited
	}
	// A loader maps a file's header read-only. Other files, such as a JVM's class archive, are not worth searching.
	loaded := map[string]bool{}
	for _, m := range maps {
		if m.Offset == 0 && !m.Perms.Write {
			loaded[m.Pathname] = true
		}
		if m.Inode != 0 && loaded[m.Pathname] && m.Perms.Write && m.Perms.Private {
			mappings = append(mappings, mapping{span{uint64(m.StartAddr), uint64(m.EndAddr)}, m.Pathname})
		}
	}
	if len(mappings) == 0 && !loaded["[vdso]"] { // which an exec maps last
		return nil, errStarting
	}
	return mappings, nil
}
