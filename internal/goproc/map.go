package goproc

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
)

// An openMap is a map whose header has been read. A nil map has no address, and an empty header.
type openMap struct {
	r *Reader
	*typeParts
	addr        uint64
	header      mapHeader
	collections uint32 // by then
}

func (v Value) openMap() (openMap, error) {
	data, err := v.load(reflect.Map)
	if err != nil {
		return openMap{}, err
	}
	m := openMap{r: v.r, addr: word(data, 0)}
	if m.typeParts, err = v.r.parts(v.t); err != nil {
		return openMap{}, err
	}
	return m.reread()
}

func (m openMap) reread() (openMap, error) {
	if m.addr == 0 {
		return m, nil
	}
	buf := make([]byte, mapHeaderRead+4)
	header, numGC := buf[:mapHeaderRead], buf[mapHeaderRead:]
	err := m.r.readAll(piece{m.addr, header}, piece{m.r.p.runtime.numGC, numGC})
	if err == nil {
		m.collections = le.Uint32(numGC)
		m.header, err = m.r.p.release.decodeMapHeader(header)
	}
	return m, err
}

// MapState is a map's length and the seed of its hash, which the runtime draws anew whenever the map becomes empty.
func (v Value) MapState() (length int, seed uint64, err error) {
	data, err := v.load(reflect.Map)
	if err != nil || word(data, 0) == 0 {
		return 0, 0, err
	}
	if data, err = v.r.read(word(data, 0), mapHeaderRead); err != nil {
		return 0, 0, err
	}
	header, err := v.r.p.release.decodeMapHeader(data)
	return int(header.count), header.seed, err
}

// TableBytes is the heap that a map's own table takes, without what its keys and elements point to.
func (v Value) TableBytes() (int64, error) {
	m, err := v.openMap()
	if err != nil || m.addr == 0 {
		return 0, err
	}
	_, size, err := v.r.groupArrays(m.header, &m.group)
	return int64(size), err
}

// Range calls yield for each entry of a map until it returns false. A key and its element come from one read.
//
// It fails with ErrTorn, and the entries must be dropped, if the map changed meanwhile in a way that shows. It also does
// if a collection ended, without which no memory is reused: so what yield read through an entry was really that entry's.
func (v Value) Range(yield func(key, elem Value) bool) error {
	m, err := v.openMap()
	if err != nil || m.header.count == 0 {
		return err
	}
	left := m.header.count
	err = m.walk(0, 1, func(key, elem Value) error {
		if left == 0 {
			return errBadMap
		}
		left--
		return stopUnless(yield(key, elem))
	})
	if err == nil && left > 0 {
		return errBadMap
	}
	if ignoreStop(err) != nil {
		return err
	}
	after, err := m.reread()
	if err == nil && after != m {
		return errBadMap
	}
	return err
}

// Sample calls yield for about n of a map's entries, each as likely as any other and none twice; for all, if there are no more than n.
// Unlike Range it puts up with a map that changes, of which it may then miss or repeat an entry.
func (v Value) Sample(n int, rng *rand.Rand, yield func(key, elem Value) bool) error {
	m, err := v.openMap()
	if err != nil || m.header.count == 0 || n <= 0 {
		return err
	}
	// Groups at even steps from a random start are a fair sample, as the hash has shuffled the entries.
	// How many they hold varies, so take more than enough, and draw from those.
	wanted := float64(n)*1.25 + 64
	step := max(1, float64(m.header.count)/wanted)
	var entries [][2]Value
	err = m.walk(rng.Float64()*step, step, func(key, elem Value) error {
		// In a map that was once far larger, each entry would keep a whole batch of empty groups.
		key.data, elem.data = bytes.Clone(key.data), bytes.Clone(elem.data)
		if entries = append(entries, [2]Value{key, elem}); float64(len(entries)) > 4*wanted {
			return errBadMap
		}
		return nil
	})
	if err != nil {
		return err
	}
	rng.Shuffle(len(entries), func(i, j int) { entries[i], entries[j] = entries[j], entries[i] })
	for _, entry := range entries[:min(n, len(entries))] {
		if !yield(entry[0], entry[1]) {
			break
		}
	}
	return nil
}

// Lookup is the element of a small map with string keys. It reads the keys of that length, and fails with ErrNil if none matches.
func (v Value) Lookup(key string) Value {
	if v.t.Kind() == reflect.Map && v.t.Key().Kind() != reflect.String {
		return Value{err: fmt.Errorf("%w: the keys of %s are not strings", ErrType, v.t)}
	}
	found := Value{err: ErrNil}
	err := v.Range(func(k, elem Value) bool {
		length, err := k.Len()
		if err == nil && length == len(key) {
			var text string
			if text, err = k.Text(length); err == nil && text == key {
				found = elem
				return false
			}
		}
		if err != nil {
			found = Value{err: err}
		}
		return errors.Is(found.err, ErrNil)
	})
	if err != nil {
		return Value{err: err}
	}
	return found
}

// walk visits the entries of every step-th group, counting from first through all of the map's arrays.
func (m *openMap) walk(first, step float64, visit func(key, elem Value) error) error {
	const batch = 64
	arrays, _, err := m.r.groupArrays(m.header, &m.group)
	if err != nil {
		return err
	}
	var addrs []uint64
	next := first
	for _, array := range arrays {
		for ; next < float64(array.n); next += step {
			if addrs = append(addrs, array.addr+uint64(next)*m.group.t.size); len(addrs) >= batch {
				if addrs, err = m.visitGroups(addrs, visit); err != nil {
					return err
				}
			}
		}
		next -= float64(array.n)
	}
	for len(addrs) > 0 && err == nil {
		addrs, err = m.visitGroups(addrs, visit)
	}
	return err
}

// visitGroups visits the entries of the groups at addrs, and returns the buckets that they overflow into.
func (m *openMap) visitGroups(addrs []uint64, visit func(key, elem Value) error) (overflows []uint64, err error) {
	l := &m.group
	size := int(l.t.size)
	buf := make([]byte, len(addrs)*size) // the entries keep it
	pieces := make([]piece, 0, len(addrs))
	for i, addr := range addrs {
		if i > 0 && addr == addrs[i-1]+l.t.size {
			last := &pieces[len(pieces)-1]
			last.buf = last.buf[:len(last.buf)+size]
		} else {
			pieces = append(pieces, piece{addr, buf[i*size:][:size]})
		}
	}
	if l.t.pointers && len(pieces) > 1 {
		err = m.r.readObjects(pieces)
	} else {
		err = m.r.readAll(pieces...)
	}
	if err != nil {
		return nil, err
	}
	for i, addr := range addrs {
		group := Value{r: m.r, t: l.t, addr: addr, data: buf[i*size:][:size]}
		for slot, control := range group.data[:groupSlots] {
			if l.full(control) {
				if err := visit(l.keys.at(group, slot, m.key), l.elems.at(group, slot, m.elem)); err != nil {
					return nil, err
				}
			}
		}
		if next := l.next(group.data); next != 0 {
			overflows = append(overflows, next)
		}
	}
	return overflows, nil
}

// at is the key or element, of type t, in a slot of a group.
func (s slots) at(group Value, slot int, t *Type) Value {
	v := group.part(s.offset+uint64(slot)*s.stride, s.t)
	if s.t != t {
		return group.r.At(word(v.data, 0), t)
	}
	return v
}

// next is the bucket that a group overflows into, or 0.
func (l *groupLayout) next(group []byte) uint64 {
	if l.overflow == 0 {
		return 0
	}
	return le.Uint64(group[l.overflow:])
}
