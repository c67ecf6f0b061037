package goproc

import (
	"fmt"
	"reflect"
	"slices"
	"time"
)

// A Value is a typed place in the program's memory. An error sticks: what is derived from a failed Value
// fails alike, so a chain of calls needs one check, at its end.
type Value struct {
	r    *Reader
	t    *Type
	addr uint64
	data []byte // the whole value, if it was read along with something else
	err  error
}

// At is the value of type t at addr. The heap does not move, so a Value's Addr and Type may be kept for later samples.
func (r *Reader) At(addr uint64, t *Type) Value {
	switch {
	case t == nil:
		return Value{err: errBadType}
	case addr == 0:
		return Value{err: ErrNil}
	}
	return Value{r: r, t: t, addr: addr}
}

// Err says why the value could not be reached.
func (v Value) Err() error {
	if v.err == nil && v.t == nil {
		return ErrNil
	}
	return v.err
}

// Type is nil if the value failed.
func (v Value) Type() *Type { return v.t }

// Addr is where the value is.
func (v Value) Addr() uint64 { return v.addr }

// expect checks that the value is of one of the kinds.
func (v Value) expect(kinds ...reflect.Kind) error {
	if err := v.Err(); err != nil || slices.Contains(kinds, v.t.kind) {
		return err
	}
	return fmt.Errorf("%w: %s is no %s", ErrType, v.t, kinds[0])
}

// load reads the value, which must be of one of the kinds.
func (v Value) load(kinds ...reflect.Kind) ([]byte, error) {
	if err := v.expect(kinds...); err != nil {
		return nil, err
	}
	if v.data != nil {
		return v.data, nil
	}
	return v.r.read(v.addr, v.t.size)
}

// part is the value of type t that lies at offset in v.
func (v Value) part(offset uint64, t *Type) Value {
	part := Value{r: v.r, t: t, addr: v.addr + offset}
	if v.data != nil {
		part.data = v.data[offset:][:t.size]
	}
	return part
}

// element is the value at addr of the type that v points to or holds.
func (v Value) element(addr uint64) Value {
	parts, err := v.r.parts(v.t)
	if err != nil {
		return Value{err: err}
	}
	return v.r.At(addr, parts.elem)
}

// Elem is what a pointer points to, or an interface's dynamic value. It fails with ErrNil if there is none,
// and with ErrType if an interface's itab is that of another interface type.
func (v Value) Elem() Value {
	data, err := v.load(reflect.Pointer, reflect.Interface)
	switch {
	case err != nil:
		return Value{err: err}
	case word(data, 0) == 0:
		return Value{err: ErrNil}
	case v.t.kind == reflect.Pointer:
		return v.element(word(data, 0))
	}
	t, err := v.r.dynamicType(v.t, word(data, 0))
	if err != nil {
		return Value{err: err}
	}
	return v.r.unbox(t, v.addr+wordSize, word(data, 1))
}

// dynamicType reads the first word of an interface of type static.
func (r *Reader) dynamicType(static *Type, first uint64) (*Type, error) {
	if static.length == 0 {
		return r.typeAt(first)
	}
	inter, dynamic, err := r.itab(first)
	if err == nil && inter != static {
		return nil, fmt.Errorf("%w: the itab of a %s is for %s", ErrType, static, inter)
	}
	return dynamic, err
}

// unbox is the value of type t in an interface whose second word, at addr, is data.
func (r *Reader) unbox(t *Type, addr, data uint64) Value {
	if t.direct {
		return Value{r: r, t: t, addr: addr, data: le.AppendUint64(nil, data)}
	}
	return r.At(data, t)
}

// Indirect follows pointers and interfaces until it reaches something else.
func (v Value) Indirect() Value {
	const maxDepth = 16
	for range maxDepth {
		if kind := v.t.Kind(); kind != reflect.Pointer && kind != reflect.Interface {
			return v
		}
		v = v.Elem()
	}
	return Value{err: ErrBudget}
}

// Field follows a path of field names, through any pointers and interfaces before each.
func (v Value) Field(path ...string) Value {
	for _, name := range path {
		v = v.Indirect()
		if err := v.expect(reflect.Struct); err != nil {
			return Value{err: err}
		}
		if _, err := v.r.parts(v.t); err != nil {
			return Value{err: err}
		}
		field, ok := v.t.Field(name)
		if !ok {
			return Value{err: fmt.Errorf("%w: %s has no field %s", ErrType, v.t, name)}
		}
		v = v.part(field.Offset, field.Type)
	}
	return v
}

// A sequence is the header of a string or slice.
type sequence struct{ addr, length, capacity uint64 }

// decodeSequence takes the two words of a string or the three of a slice.
func decodeSequence(data []byte) (sequence, error) {
	s := sequence{word(data, 0), word(data, 1), word(data, len(data)/wordSize-1)}
	if s.length > s.capacity || s.capacity > maxSize || s.capacity > 0 && !userSpace.has(s.addr) {
		return sequence{}, fmt.Errorf("%w: a string or slice does not add up", ErrTorn)
	}
	return s, nil
}

func (v Value) sequence(kinds ...reflect.Kind) (sequence, error) {
	data, err := v.load(kinds...)
	if err != nil {
		return sequence{}, err
	}
	return decodeSequence(data)
}

// Index is an element of a slice or array. It fails with ErrTorn if there is none, as when a slice has shrunk.
func (v Value) Index(i int) Value {
	if err := v.expect(reflect.Slice, reflect.Array); err != nil {
		return Value{err: err}
	}
	parts, err := v.r.parts(v.t)
	s := sequence{length: v.t.length}
	if err == nil && v.t.kind == reflect.Slice {
		s, err = v.sequence(reflect.Slice)
	}
	switch {
	case err != nil:
		return Value{err: err}
	case uint64(i) >= s.length:
		return Value{err: fmt.Errorf("%w: no element %d of %d", ErrTorn, i, s.length)}
	case v.t.kind == reflect.Array:
		return v.part(uint64(i)*parts.elem.size, parts.elem)
	}
	return v.r.At(s.addr+uint64(i)*parts.elem.size, parts.elem)
}

// Len is the length of a string, slice, array, map or channel. It does not read the contents.
func (v Value) Len() (int, error) {
	switch v.t.Kind() {
	case reflect.Array:
		return int(min(v.t.length, maxSize)), nil
	case reflect.Map:
		n, _, err := v.MapState()
		return n, err
	case reflect.Chan:
		data, err := v.load(reflect.Chan)
		if err != nil || word(data, 0) == 0 {
			return 0, err
		}
		// An hchan starts with its length and capacity.
		if data, err = v.r.read(word(data, 0), 2*wordSize); err != nil {
			return 0, err
		}
		if word(data, 0) > min(word(data, 1), maxSize) {
			return 0, fmt.Errorf("%w: a channel does not add up", ErrTorn)
		}
		return int(word(data, 0)), nil
	}
	s, err := v.sequence(reflect.Slice, reflect.String)
	return int(s.length), err
}

// Int reads any integer.
func (v Value) Int() (int64, error) {
	data, err := v.load(reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64,
		reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64, reflect.Uintptr)
	if err != nil {
		return 0, err
	}
	var whole [wordSize]byte
	unused := 8 * (wordSize - copy(whole[:], data))
	n := int64(word(whole[:], 0))
	if v.t.kind <= reflect.Int64 {
		n = n << unused >> unused
	}
	return n, nil
}

// Bool reads a bool.
func (v Value) Bool() (bool, error) {
	data, err := v.load(reflect.Bool)
	return err == nil && data[0] != 0, err
}

// Text reads a string. One of more than limit bytes is not read, and fails with ErrBudget.
func (v Value) Text(limit int) (string, error) {
	s, err := v.sequence(reflect.String)
	if err != nil || s.length == 0 {
		return "", err
	}
	if int(s.length) > limit {
		return "", ErrBudget
	}
	text, err := v.r.read(s.addr, s.length)
	if err != nil {
		return "", err
	}
	return string(text), nil
}

// Time reads a time.Time's wall clock.
func (v Value) Time() (time.Time, error) {
	if v.Err() == nil && (v.t.pkgPath != "time" || v.t.str != "time.Time" || v.t.size != 3*wordSize) {
		return time.Time{}, fmt.Errorf("%w: %s is no time.Time", ErrType, v.t)
	}
	data, err := v.load(reflect.Struct)
	if err != nil {
		return time.Time{}, err
	}
	// With a monotonic reading, wall has the seconds since 1885 above its nanoseconds. Otherwise ext has those since the year 1.
	const nanoBits, year1, year1885 = 30, -62135596800, -2682288000
	wall, seconds := word(data, 0), int64(word(data, 1))+year1
	if wall>>63 == 1 {
		seconds = int64(wall<<1>>(nanoBits+1)) + year1885
	}
	return time.Unix(seconds, int64(wall&(1<<nanoBits-1))), nil
}

// ReflectType is the type that a reflect.Type stands for, or nil.
func (v Value) ReflectType() *Type {
	if v = v.Indirect(); v.t.PkgPath() != "reflect" || v.t.Name() != "rtype" {
		return nil
	}
	t, _ := v.r.typeAt(v.addr)
	return t
}

// Func names the function that a func value holds.
func (v Value) Func() (string, error) {
	data, err := v.load(reflect.Func)
	if err != nil {
		return "", err
	}
	if word(data, 0) == 0 {
		return "", ErrNil
	}
	entry, err := v.r.word(word(data, 0))
	if err != nil {
		return "", err
	}
	s, err := v.r.site(entry)
	if err != nil {
		return "", err
	}
	if s.function().entry != entry {
		return "", errBadPC
	}
	return s.function().name, nil
}
