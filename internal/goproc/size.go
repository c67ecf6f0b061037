package goproc

import (
	"errors"
	"reflect"
	"slices"
)

// A Sizer adds up the heap that values keep alive. It counts each allocation once, for the first value that reaches it,
// so size a part (such as one field) before the whole to learn its share.
type Sizer struct {
	r       *Reader
	seen    map[uint64]struct{}
	total   uint64
	pending []unread
	buf     []byte
}

// unread is memory that has been counted, and holds pointers that have not been followed.
type unread struct {
	addr, size uint64
	t          *Type        // of the values that fill it; or the map, if it is a header
	header     bool         // of a map
	group      *groupLayout // if the values are a map's groups
}

// sizerBatch is about how many bytes are read together.
const sizerBatch = 32 << 10

// Sizer starts with nothing counted.
func (r *Reader) Sizer() *Sizer { return &Sizer{r: r, seen: map[uint64]struct{}{}} }

// Size is the heap that the values point to, directly or not, rounded up as the allocator does. It never reads the bytes
// of a string or of a slice without pointers, and follows no channel, function or unsafe.Pointer.
// The values are read together, so one call for many is much cheaper than a call for each.
func (s *Sizer) Size(values ...Value) (int64, error) {
	s.total, s.pending = 0, s.pending[:0]
	for _, v := range values {
		err := v.Err()
		if err == nil && v.data != nil {
			err = s.scan(v.t, v.data, 0)
		} else if err == nil {
			err = s.enqueue(unread{addr: v.addr, t: v.t}, 1)
		}
		if err != nil {
			return 0, err
		}
	}
	for len(s.pending) > 0 {
		if err := s.readPending(); err != nil {
			return 0, err
		}
	}
	return int64(s.total), nil
}

// readPending reads the newest of what is pending, which keeps the list short, and follows its pointers.
func (s *Sizer) readPending() error {
	first, size := len(s.pending), uint64(0)
	for first > 0 && size < sizerBatch {
		first--
		size += s.pending[first].size
	}
	batch := slices.Clone(s.pending[first:])
	s.pending, s.buf = s.pending[:first], slices.Grow(s.buf[:0], int(size))
	pieces, free := make([]piece, len(batch)), s.buf[:size]
	for i, u := range batch {
		pieces[i], free = piece{u.addr, free[:u.size]}, free[u.size:]
	}
	if err := s.r.readObjects(pieces); err != nil {
		return err
	}
	before := len(s.seen)
	for i, u := range batch {
		if err := s.scanUnread(u, pieces[i].buf); err != nil {
			return err
		}
	}
	// Remembering an allocation takes time, and the budget so bounds our memory too.
	return s.r.spend(uint64(len(s.seen)-before) / 2)
}

func (s *Sizer) scanUnread(u unread, data []byte) error {
	if u.header {
		return s.scanMap(u.t, data)
	}
	for value := range slices.Chunk(data, int(u.t.size)) {
		// A map clears the pointers of an entry that it deletes, so a group can be scanned as the struct that it is.
		if err := s.scan(u.t, value, 0); err != nil {
			return err
		}
		if u.group != nil && s.first(u.group.next(value)) {
			s.pending = append(s.pending, unread{addr: u.group.next(value), size: u.t.size, t: u.t, group: u.group})
		}
	}
	return nil
}

func (s *Sizer) scanMap(t *Type, header []byte) error {
	parts, err := s.r.parts(t)
	if err != nil {
		return err
	}
	h, err := s.r.p.release.decodeMapHeader(header)
	if err != nil {
		return err
	}
	arrays, bytes, err := s.r.groupArrays(h, &parts.group)
	s.total += bytes
	for _, array := range arrays {
		if err == nil && h.count > 0 {
			err = s.enqueue(unread{addr: array.addr, t: parts.group.t, group: &parts.group}, array.n)
		}
	}
	return err
}

// scan follows the pointers in data, a value of type t.
func (s *Sizer) scan(t *Type, data []byte, depth int) error {
	const maxNesting = 64
	switch {
	case !t.pointers:
		return nil
	case depth > maxNesting:
		return errBadType
	case t.kind == reflect.Struct || t.kind == reflect.Array:
		return s.scanParts(t, data, depth+1)
	case word(data, 0) == 0:
		return nil
	}
	switch t.kind {
	case reflect.String:
		text, err := decodeSequence(data)
		if text.length > 0 && s.first(text.addr) {
			s.total += s.r.p.release.allocated(text.length, false)
		}
		return err
	case reflect.Pointer, reflect.Slice:
		parts, err := s.r.parts(t)
		array := sequence{word(data, 0), 1, 1}
		if err == nil && t.kind == reflect.Slice {
			array, err = decodeSequence(data)
		}
		if err != nil {
			return err
		}
		return s.count(array, parts.elem)
	case reflect.Interface:
		dynamic, err := s.r.dynamicType(t, word(data, 0))
		switch {
		case errors.Is(err, errBadType) && !s.r.p.module.image.has(word(data, 0)):
			return nil // a type that package reflect made
		case err != nil:
			return err
		case dynamic.direct:
			return s.scan(dynamic, data[wordSize:], depth+1)
		}
		return s.count(sequence{word(data, 1), 1, 1}, dynamic)
	case reflect.Map:
		if s.first(word(data, 0)) {
			s.pending = append(s.pending, unread{addr: word(data, 0), size: mapHeaderRead, t: t, header: true})
		}
	}
	return nil
}

func (s *Sizer) scanParts(t *Type, data []byte, depth int) error {
	parts, err := s.r.parts(t)
	if err != nil {
		return err
	}
	for _, f := range parts.fields {
		if f.Type.pointers {
			if err := s.scan(f.Type, data[f.Offset:][:f.Type.size], depth); err != nil {
				return err
			}
		}
	}
	if elem := parts.elem; elem != nil && elem.pointers {
		for value := range slices.Chunk(data, int(elem.size)) {
			if err := s.scan(elem, value, depth); err != nil {
				return err
			}
		}
	}
	return nil
}

// first says whether addr is on the heap, and has not been asked about before.
func (s *Sizer) first(addr uint64) bool {
	if addr == 0 || s.r.p.module.image.has(addr) {
		return false
	}
	before := len(s.seen)
	s.seen[addr] = struct{}{}
	return len(s.seen) > before
}

// count adds an allocation of values of type t.
func (s *Sizer) count(array sequence, t *Type) error {
	if t.size == 0 || array.capacity == 0 || !s.first(array.addr) {
		return nil
	}
	if array.capacity > maxSize/t.size || !userSpace.has(array.addr) {
		return errUnmapped
	}
	s.total += s.r.p.release.allocated(array.capacity*t.size, t.pointers)
	return s.enqueue(unread{addr: array.addr, t: t}, array.length)
}

// enqueue adds n values to what is pending, in parts of about a batch.
func (s *Sizer) enqueue(u unread, n uint64) error {
	if !u.t.pointers {
		return nil
	}
	if u.t.size > maxRead {
		return ErrBudget
	}
	// This pays for scanning a large array, and bounds the list.
	if err := s.r.spend(n * u.t.size / 1024); err != nil {
		return err
	}
	for n > 0 {
		some := min(n, max(1, sizerBatch/u.t.size))
		u.size = some * u.t.size
		s.pending = append(s.pending, u)
		u.addr, n = u.addr+u.size, n-some
	}
	return nil
}

// sizeClasses are the sizes that the allocator gives, the same in every supported release (sizeclasses.go).
var sizeClasses = []uint64{
	0, 8, 16, 24, 32, 48, 64, 80, 96, 112, 128, 144, 160, 176, 192, 208, 224, 240, 256, 288, 320, 352, 384, 416, 448, 480, 512,
	576, 640, 704, 768, 896, 1024, 1152, 1280, 1408, 1536, 1792, 2048, 2304, 2688, 3072, 3200, 3456, 4096, 4864, 5376, 6144,
	6528, 6784, 6912, 8192, 9472, 9728, 10240, 10880, 12288, 13568, 14336, 16384, 18432, 19072, 20480, 21760, 24576, 27264, 28672, 32768,
}

// allocated follows mallocgc. It packs tiny values without pointers into blocks of 16 bytes, which wastes about as much as rounding does.
func (rel *release) allocated(size uint64, pointers bool) uint64 {
	const headerAbove, maxSmall, pageSize = 512, 32768, 8192
	if rel.mallocHeaders && pointers && size > headerAbove && size <= maxSmall-wordSize {
		size += wordSize
	}
	if size > maxSmall {
		return (size + pageSize - 1) &^ (pageSize - 1)
	}
	class, _ := slices.BinarySearch(sizeClasses, size)
	return sizeClasses[class]
}
