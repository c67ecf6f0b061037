package goproc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Open finds the Go runtime in a process. It fails with ErrPermission, ErrNotGo, ErrUnsupported or ErrExited,
// or with ErrTorn if the runtime has not started yet.
func Open(pid int) (*Process, error) {
	mappings, identityAt, err := addressSpace(pid)
	if err != nil {
		return nil, classify(err)
	}
	return open(processMemory(pid), mappings, identityAt)
}

// addressSpace returns the process's private, writable mappings of files, and where its identity is.
// They lead to the runtime however the program was linked or loaded, with no need to read its file.
func addressSpace(pid int) (mappings []mapping, identityAt uint64, err error) {
	auxv, err := os.ReadFile(fmt.Sprintf("/proc/%d/auxv", pid))
	if err != nil {
		return nil, 0, err
	}
	const atRandom = 25
	for ; len(auxv) >= 16; auxv = auxv[16:] {
		if word(auxv, 0) == atRandom {
			identityAt = word(auxv, 1)
		}
	}
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return nil, 0, err
	}
	maps, err := proc.ProcMaps()
	switch {
	case err != nil:
		return nil, 0, err
	case len(maps) == 0: // a zombie
		return nil, 0, unix.ESRCH
	}
	for _, m := range maps {
		if m.Inode != 0 && m.Perms.Write && m.Perms.Private {
			mappings = append(mappings, mapping{span{uint64(m.StartAddr), uint64(m.EndAddr)}, m.Pathname})
		}
	}
	return mappings, identityAt, nil
}

// processMemory reads a process, by its pid, with process_vm_readv: a call that cannot write, and takes many ranges.
type processMemory int

func (pid processMemory) ReadAt(buf []byte, addr int64) (int, error) {
	if err := pid.readPieces([]piece{{uint64(addr), buf}}); err != nil {
		return 0, err
	}
	return len(buf), nil
}

func (pid processMemory) readPieces(pieces []piece) error {
	const iovMax = 1024
	for batch := range slices.Chunk(pieces, iovMax) {
		local, remote, want := make([]unix.Iovec, 0, 4), make([]unix.RemoteIovec, 0, 4), 0
		for _, p := range batch {
			if len(p.buf) > 0 {
				local = append(local, unix.Iovec{Base: &p.buf[0]})
				local[len(local)-1].SetLen(len(p.buf))
				remote = append(remote, unix.RemoteIovec{Base: uintptr(p.addr), Len: len(p.buf)})
				want += len(p.buf)
			}
		}
		n, err := unix.ProcessVMReadv(int(pid), local, remote, 0)
		if err != nil {
			return classify(err)
		}
		if n != want {
			return errUnmapped
		}
	}
	return nil
}

func classify(err error) error {
	switch {
	case errors.Is(err, unix.EFAULT):
		return errUnmapped
	case errors.Is(err, unix.ESRCH), errors.Is(err, fs.ErrNotExist):
		return ErrExited
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%w: %w", ErrPermission, err)
	case errors.Is(err, unix.ENOSYS):
		return fmt.Errorf("%w: the kernel lacks process_vm_readv", ErrUnsupported)
	}
	return fmt.Errorf("%w: %w", ErrTorn, err)
}
