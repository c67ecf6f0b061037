package goproc

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// Both architectures are 64-bit and little-endian.
const wordSize = 8

var le = binary.LittleEndian

// word is the i-th word of data.
func word(data []byte, i int) uint64 { return le.Uint64(data[i*wordSize:]) }

// A span is the addresses from lo up to hi.
type span struct{ lo, hi uint64 }

func (s span) has(addr uint64) bool { return s.lo <= addr && addr < s.hi }

// userSpace holds every address that a program can use.
var userSpace = span{4096, 1 << 48}

var errUnmapped = fmt.Errorf("%w: a pointer leads nowhere", ErrTorn)

// A piece is a range of the program's memory, and the buffer to read it into.
type piece struct {
	addr uint64
	buf  []byte
}

// A Reader takes one sample of a process, within a budget. It is cheap to make, and not safe for concurrent use.
type Reader struct {
	p       *Process
	budget  int
	blocks  map[uint64][]byte // of constant data, by address
	scratch []byte
}

// Reader starts a sample. A unit of budget stands for about a microsecond of CPU: a read costs two,
// and one more for each 2 KiB. Once it is spent, every read fails with ErrBudget.
func (p *Process) Reader(budget int) *Reader { return &Reader{p: p, budget: budget} }

// Close ends the sample. It returns ErrExited if the process is no longer the one that was opened,
// and then all that was read must be dropped.
func (r *Reader) Close() error { return r.p.Check() }

// finish closes a sample that ended with err. An exit comes first, as it explains any other error.
func (r *Reader) finish(err error) error {
	if closed := r.Close(); closed != nil {
		return closed
	}
	return err
}

func (r *Reader) spend(units uint64) error {
	if r.budget < 0 || units > uint64(r.budget) {
		r.budget = -1
		return ErrBudget
	}
	r.budget -= int(units)
	return nil
}

// readAll reads the pieces in order.
func (r *Reader) readAll(pieces ...piece) error {
	for _, p := range pieces {
		if err := r.spend(2 + uint64(len(p.buf))>>11); err != nil {
			return err
		}
		if !userSpace.has(p.addr) {
			return errUnmapped
		}
		if _, err := r.p.mem.ReadAt(p.buf, int64(p.addr)); errors.Is(err, io.EOF) {
			return ErrExited
		} else if err != nil {
			return errUnmapped
		}
	}
	return nil
}

// readObjects reads pieces of heap objects that hold pointers, with one read for all that start in the same page of the heap.
// What lies between them is no string or byte slice: the allocator keeps objects without pointers on other pages.
func (r *Reader) readObjects(pieces []piece) error {
	const heapPage = 8 << 10
	pieces = slices.Clone(pieces)
	slices.SortFunc(pieces, func(a, b piece) int { return cmp.Compare(a.addr, b.addr) })
	for len(pieces) > 0 {
		start, n, size := pieces[0].addr, 0, 0
		for ; n < len(pieces) && pieces[n].addr/heapPage == start/heapPage; n++ {
			size = max(size, int(pieces[n].addr-start)+len(pieces[n].buf))
		}
		r.scratch = slices.Grow(r.scratch[:0], size)[:size]
		if err := r.readAll(piece{start, r.scratch}); err != nil {
			return err
		}
		for _, p := range pieces[:n] {
			copy(p.buf, r.scratch[p.addr-start:])
		}
		pieces = pieces[n:]
	}
	return nil
}

// maxRead bounds what a length in the program's memory can make us allocate.
const maxRead = 1 << 20

func (r *Reader) read(addr, size uint64) ([]byte, error) {
	if size > maxRead {
		return nil, ErrBudget
	}
	buf := make([]byte, size)
	return buf, r.readAll(piece{addr, buf})
}

func (r *Reader) word(addr uint64) (uint64, error) {
	data, err := r.read(addr, wordSize)
	return word(data, 0), err
}

// constants reads data that never changes, such as the function table and types, through the Reader's cache.
// After an error it returns zeros, so a parser checks err once, at its end.
type constants struct {
	*Reader
	err error
}

const (
	blockSize = 4096 // divides a page, so that a block is mapped if any of it is
	maxBlocks = 64
	maxName   = 16 << 10 // the names of generic code run to thousands of bytes
)

var zeroBlock [blockSize]byte

func (r *Reader) constants() *constants { return &constants{Reader: r} }

func (c *constants) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// from returns the memory from addr to the end of its block.
func (c *constants) from(addr uint64) []byte {
	start := addr &^ (blockSize - 1)
	block, ok := c.blocks[start]
	if !ok && c.err == nil {
		if block, c.err = c.read(start, blockSize); c.err == nil {
			if c.blocks == nil || len(c.blocks) == maxBlocks {
				c.blocks = map[uint64][]byte{}
			}
			c.blocks[start] = block
		}
	}
	if c.err != nil {
		return zeroBlock[:]
	}
	return block[addr-start:]
}

// bytes returns n bytes, which the caller must not change.
func (c *constants) bytes(addr uint64, n int) []byte {
	data := c.from(addr)
	for len(data) < n {
		more := c.from(addr + uint64(len(data)))
		data = append(data[:len(data):len(data)], more[:min(len(more), n-len(data))]...)
	}
	return data[:n]
}

func (c *constants) uint32(addr uint64) uint64 { return uint64(le.Uint32(c.bytes(addr, 4))) }
func (c *constants) uint64(addr uint64) uint64 { return le.Uint64(c.bytes(addr, 8)) }

// cString reads up to a NUL, or about maxName bytes.
func (c *constants) cString(addr uint64) string {
	var s string
	for len(s) < maxName {
		part, _, ended := bytes.Cut(c.from(addr+uint64(len(s))), []byte{0})
		if s += string(part); ended {
			break
		}
	}
	return s
}

// A stream reads constant data a byte at a time.
type stream struct {
	c    *constants
	next uint64
	buf  []byte
}

func (s *stream) ReadByte() (byte, error) {
	if len(s.buf) == 0 {
		// Decoding takes time even where the block is cached.
		const decodedPerUnit = 128
		s.buf = s.c.from(s.next)
		s.buf = s.buf[:min(len(s.buf), decodedPerUnit)]
		s.next += uint64(len(s.buf))
		if s.c.fail(s.c.spend(1)); s.c.err != nil {
			return 0, s.c.err
		}
	}
	b := s.buf[0]
	s.buf = s.buf[1:]
	return b, nil
}
