package goproc

import "fmt"

// A module is the runtime's moduledata for the executable. Plugins have their own, which are not read.
type module struct {
	arch *arch

	// The parts of the function table.
	funcnametab, cutab, filetab, pctab, pclntable, ftab, findfunctab, gofunc uint64

	functions uint64 // entries of ftab
	textStart uint64 // which offsets in the table count from

	text, types span
	data        span // all variables
	noptrdata   span // those that are initialised and hold no pointer
	bss         span // those that start as zero and hold a pointer
	image       span // all of the executable

	typelinks span // an array of offsets, or the types themselves: see release.typelinks
}

// findModule looks through the mappings for the build information, which says how to read the module's data,
// and then through the rest of that file's for the module's data.
func (r *Reader) findModule(mappings []mapping) (err error) {
	p, left := r.p, uint64(maxScan)
	search := func(file string, match func(uint64, []byte) bool) (uint64, bool) {
		for _, m := range mappings {
			if file == "" || m.file == file {
				size := min(m.hi-m.lo, left)
				left -= size
				if addr, found := scan(p.mem, span{m.lo, m.lo + size}, match); found {
					p.file = m.file
					return addr, true
				}
			}
		}
		return 0, false
	}
	at, found := search("", isBuildInfo)
	if !found {
		return ErrNotGo
	}
	version, _ := readBuildInfo(p.mem, at)
	if p.version, p.release, err = parseVersion(version); err != nil {
		return err
	}
	left = maxScan
	if at, found = search(p.file, r.isModule); !found {
		// In a position-independent program the pointers are missing until the dynamic linker has run.
		return errStarting
	}
	return r.readModule(at)
}

// isModule recognises the start of moduledata: a pointer to the pcHeader, then the slice funcnametab, which follows that header.
func (r *Reader) isModule(_ uint64, data []byte) bool {
	const magic, funcnameOffsetAt = 0xfffffff1, 4 * wordSize
	header, names := word(data, 0), word(data, 1)
	if header == 0 || names <= header || names-header > 256 || word(data, 2) == 0 || word(data, 2) != word(data, 3) {
		return false
	}
	c := r.constants()
	return c.uint32(header) == magic && c.uint64(header+funcnameOffsetAt) == names-header
}

func (r *Reader) readModule(addr uint64) error {
	data, err := r.read(addr, 48*wordSize)
	if err != nil {
		return err
	}
	at, rel := func(i int) uint64 { return word(data, i) }, r.p.release
	m := module{
		funcnametab: at(1), cutab: at(4), filetab: at(7), pctab: at(10), pclntable: at(13),
		ftab: at(16), functions: at(17) - 1, findfunctab: at(19), gofunc: at(rel.gofunc),
		text: span{at(20), at(21)}, textStart: at(22),
		noptrdata: span{at(24), at(25)}, bss: span{at(28), at(29)},
		data:  span{min(at(24), at(26)), max(at(29), at(31))},
		types: span{at(37), at(rel.etypes)},
	}
	m.image = span{min(m.text.lo, m.types.lo), max(m.data.hi, m.types.hi)}
	if rel.typelinks != 0 {
		m.typelinks = span{at(rel.typelinks), at(rel.typelinks) + 4*at(rel.typelinks+1)}
	} else {
		m.typelinks = span{m.types.lo + wordSize, m.types.lo + at(38)}
	}

	c := r.constants()
	header := c.bytes(at(0), 2*wordSize)
	quantum, pointerSize, functions := header[6], header[7], word(header, 1)
	m.arch = archByQuantum[quantum]
	switch {
	case c.err != nil:
		return c.err
	case m.arch == nil || pointerSize != wordSize:
		return fmt.Errorf("%w: only programs for amd64 and arm64 can be read", ErrUnsupported)
	case functions != m.functions || m.text.lo >= m.text.hi || m.types.lo >= m.types.hi || m.image.hi-m.image.lo > 1<<32:
		return layoutError("moduledata")
	case at(rel.textsectmap+1) > 1:
		return fmt.Errorf("%w: the program has several text sections", ErrUnsupported)
	}
	r.p.module = m
	return nil
}

func layoutError(name string) error {
	return fmt.Errorf("%w: the runtime's %s is not as expected", ErrUnsupported, name)
}
