package goproc

import (
	"fmt"
	"reflect"
)

// Go has had two maps: buckets (runtime/map.go) and, since 1.24, swiss tables (internal/runtime/maps). Both keep their entries
// in arrays of groups, where a group is a byte for each of 8 slots and then the slots. All else about them is in this file.

const (
	groupSlots = 8
	maxInSlot  = 128 // a larger key or element is allocated, and its slot points to it
)

// A groupLayout describes a map type's group or bucket. It comes from the struct type that the compiler makes for that.
type groupLayout struct {
	t           *Type
	keys, elems slots
	overflow    uint64 // the offset of a bucket's pointer to the next; 0 in a swiss table
}

// slots are the keys or the elements of a group.
type slots struct {
	t              *Type // of a slot: the key or element, or a pointer to it
	offset, stride uint64
}

func (r *Reader) readMapParts(t *Type) (parts typeParts, err error) {
	l := &parts.group
	for i, part := range []**Type{&parts.key, &parts.elem, &l.t} {
		if *part, err = r.typeAt(t.refs[i]); err != nil {
			return parts, err
		}
	}
	// Keys and elements are in an array each, or in one array of pairs.
	find := func(array, inPair string, of *Type) (slots, bool) {
		f, split := l.t.Field(array)
		if !split {
			f, _ = l.t.Field("slots")
		}
		if f.Type.Kind() != reflect.Array || f.Type.length != groupSlots {
			return slots{}, false
		}
		s := slots{f.Type.Elem(), f.Offset, f.Type.Elem().Size()}
		if !split {
			f, _ = s.t.Field(inPair)
			s.t, s.offset = f.Type, s.offset+f.Offset
		}
		if of.size > maxInSlot {
			return s, s.t.Kind() == reflect.Pointer
		}
		return s, s.t == of
	}
	var keysFit, elemsFit bool
	l.keys, keysFit = find("keys", "key", parts.key)
	l.elems, elemsFit = find("elems", "elem", parts.elem)
	overflow, chained := l.t.Field("overflow")
	l.overflow = overflow.Offset
	if !keysFit || !elemsFit || l.t.size < groupSlots || l.t.size > 4096 ||
		chained == r.p.release.swissMaps || chained && (overflow.Offset == 0 || overflow.Type.size != wordSize) {
		return parts, fmt.Errorf("%w: the groups of %s are not as expected", ErrType, t)
	}
	return parts, nil
}

// full says whether a slot with this byte holds an entry. While a map of buckets grows, an entry is in the old array or
// the new, and one that has moved leaves a mark below minTopHash. So reading both arrays gives each entry once.
func (l *groupLayout) full(control byte) bool {
	const minTopHash, ctrlEmpty = 5, 0x80
	if l.overflow != 0 {
		return control >= minTopHash
	}
	return control&ctrlEmpty == 0
}

// A mapHeader is what we read of an hmap or a maps.Map.
type mapHeader struct {
	count, seed uint64
	groups      uint64 // the buckets, the one group of a small swiss map, or else its directory
	tables      uint64 // the length of that directory

	log2Buckets, overflows uint64
	old                    groupArray // the buckets that are being moved
}

const (
	mapHeaderRead = 40
	mapHeaderSize = 48
)

// A groupArray is n groups in a row.
type groupArray struct{ addr, n uint64 }

var errBadMap = fmt.Errorf("%w: a map does not add up", ErrTorn)

func (rel *release) decodeMapHeader(data []byte) (mapHeader, error) {
	const sameSizeGrow, tableSlots = 8, 1024
	h := mapHeader{count: word(data, 0), groups: word(data, 2)}
	var valid bool
	if rel.swissMaps {
		h.seed, h.tables = word(data, 1), word(data, 3)
		globalDepth := data[32]
		valid = h.tables == 0 && h.count <= groupSlots || globalDepth < 32 && h.tables == 1<<globalDepth && h.count <= h.tables*tableSlots
	} else {
		h.log2Buckets, h.overflows, h.seed = uint64(data[9]), uint64(le.Uint16(data[10:])), uint64(le.Uint32(data[12:]))
		if old := word(data, 3); old != 0 {
			if h.old = (groupArray{old, 1 << h.log2Buckets}); data[8]&sameSizeGrow == 0 {
				h.old.n /= 2
			}
		}
		valid = h.log2Buckets < 32 && h.count <= 2*groupSlots<<h.log2Buckets
	}
	if !valid || h.count > 0 && h.groups == 0 {
		return mapHeader{}, errBadMap
	}
	return h, nil
}

// groupArrays lists a map's arrays, and the heap that they and the rest of its table take.
func (r *Reader) groupArrays(h mapHeader, l *groupLayout) (arrays []groupArray, bytes uint64, err error) {
	rel := r.p.release
	groupBytes := func(n uint64) uint64 { return rel.allocated(n*l.t.size, l.t.pointers) }
	switch {
	case h.groups == 0:
		return nil, mapHeaderSize, nil
	case !rel.swissMaps:
		// An array comes with a sixteenth more for overflow (makeBucketArray). Past 2^15 buckets, overflows are counted by chance (incrnoverflow).
		n := uint64(1) << h.log2Buckets
		overflows := h.overflows << (max(h.log2Buckets, 15) - 15)
		bytes = groupBytes(n+n/16) + groupBytes(h.old.n+h.old.n/16) + (max(overflows, n/16)-n/16)*groupBytes(1)
		return []groupArray{{h.groups, n}, h.old}, mapHeaderSize + bytes, nil
	case h.tables == 0:
		return []groupArray{{h.groups, 1}}, mapHeaderSize + groupBytes(1), nil
	}

	const tableSize, maxGroups = 32, 128
	directory, err := r.read(h.groups, h.tables*wordSize)
	if err != nil {
		return nil, 0, err
	}
	// A table that has split less often than others has several entries in a row.
	var tables []piece
	for i := range int(h.tables) {
		if i == 0 || word(directory, i) != word(directory, i-1) {
			tables = append(tables, piece{word(directory, i), make([]byte, tableSize)})
		}
	}
	if err := r.readObjects(tables); err != nil {
		return nil, 0, err
	}
	bytes = mapHeaderSize + rel.allocated(h.tables*wordSize, true)
	for _, table := range tables {
		capacity, array := le.Uint16(table.buf[2:]), groupArray{word(table.buf, 2), word(table.buf, 3) + 1}
		if array.n > maxGroups || array.n*groupSlots != uint64(capacity) {
			return nil, 0, errBadMap
		}
		arrays, bytes = append(arrays, array), bytes+tableSize+groupBytes(array.n)
	}
	return arrays, bytes, nil
}
