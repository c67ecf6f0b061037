package goproc

import (
	"cmp"
	"hash/crc32"
	"reflect"
	"slices"
	"strings"
)

// An indexEntry is a named type that has a pointer type: a hash of its name, and its offset among the types.
// kube-controller-manager has 13,000, so the names themselves are not kept.
type indexEntry struct{ name, offset uint32 }

const indexBudget = 1_000_000

func hashName(name string) uint32 { return crc32.ChecksumIEEE([]byte(name)) }

// Types finds a named type T, or every instantiation of a generic one, if the program has the type *T.
// The first call reads the name of every pointer type.
func (p *Process) Types(pkgPath, name string) ([]*Type, error) {
	r := p.Reader(indexBudget)
	p.mu.Lock()
	index := p.index
	p.mu.Unlock()
	if index == nil {
		var err error
		if index, err = r.readIndex(); r.finish(err) != nil {
			return nil, r.finish(err)
		}
		p.mu.Lock()
		p.index = index
		p.mu.Unlock()
	}
	var found []*Type
	hash := hashName(name)
	for _, entry := range index {
		if entry.name != hash {
			continue
		}
		t, err := r.typeAt(p.module.types.lo + uint64(entry.offset))
		if err != nil {
			return nil, r.finish(err)
		}
		if t.pkgPath == pkgPath && t.Name() == name {
			found = append(found, t)
		}
	}
	return found, nil
}

// readIndex goes through the descriptors, and then their names, in the order of their addresses, so that each block is read once.
func (r *Reader) readIndex() ([]indexEntry, error) {
	c, m := r.constants(), &r.p.module
	var offsets []uint32
	for at := m.typelinks.lo; at < m.typelinks.hi && c.err == nil; c.fail(c.spend(1)) {
		if r.p.release.typelinks != 0 {
			offsets, at = append(offsets, uint32(c.uint32(at))), at+4
		} else {
			offsets, at = append(offsets, uint32(at-m.types.lo)), at+c.wholeDescriptorSize(at)
		}
	}
	slices.Sort(offsets)
	type pointer struct{ str, elem uint64 }
	var pointers []pointer
	for _, offset := range offsets {
		data := c.bytes(m.types.lo+uint64(offset), typeSize+wordSize)
		if elem := le.Uint64(data[typeSize:]); reflect.Kind(data[23]&kindMask) == reflect.Pointer && m.types.has(elem) {
			pointers = append(pointers, pointer{m.types.lo + uint64(le.Uint32(data[40:])), elem})
		}
	}
	slices.SortFunc(pointers, func(a, b pointer) int { return cmp.Compare(a.str, b.str) })
	index := []indexEntry{}
	for _, p := range pointers {
		str, _ := c.name(p.str)
		// Of "*v1.Secret", "*[]int", "**T", "*func()" and "*struct {}", only the first points to a named type.
		if name, _, _ := strings.Cut(strings.TrimPrefix(str, "*"), "["); name != "" && !strings.ContainsAny(name, "*( ") {
			index = append(index, indexEntry{hashName(bareName(name)), uint32(p.elem - m.types.lo)})
		}
	}
	return index, c.err
}

// wholeDescriptorSize follows abi.Type.DescriptorSize: a descriptor ends with its parameters, fields and methods.
func (c *constants) wholeDescriptorSize(addr uint64) uint64 {
	const methodSize, variadic = 16, 1 << 15
	data := c.bytes(addr, typeSize)
	kind := reflect.Kind(data[23] & kindMask)
	size := c.p.release.descriptorSize(kind)
	if data[20]&tflagUncommon != 0 {
		size += uncommonSize + methodSize*uint64(le.Uint16(c.bytes(addr+size+4, 2)))
	}
	switch kind {
	case reflect.Func:
		counts := c.bytes(addr+typeSize, 4)
		size += wordSize * (uint64(le.Uint16(counts)) + uint64(le.Uint16(counts[2:])&^variadic))
	case reflect.Interface:
		size += wordSize * c.uint32(addr+typeSize+2*wordSize)
	case reflect.Struct:
		size += 3 * wordSize * c.uint32(addr+typeSize+2*wordSize)
	case reflect.Invalid:
		c.fail(layoutError("list of types"))
	}
	return size
}
