package goproc

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"strings"
	"sync/atomic"
)

// A Type is one of the program's types. It may be kept for as long as its Process, and compared with ==.
// The methods of a nil *Type return zero values. Types that the program made with package reflect are not read.
type Type struct {
	p            *Process
	addr         uint64
	str, pkgPath string
	size         uint64
	length       uint64 // of an array, a struct's fields or an interface's methods
	hash         uint32
	kind         reflect.Kind
	named        bool
	pointers     bool // it holds some
	direct       bool // an interface holds the value itself, not a pointer to it

	refs  [3]uint64 // the words after abi.Type, which lead to the parts
	parts atomic.Pointer[typeParts]
}

// typeParts are the types that a type is made of. They are read when first needed, since they lead on to most of the program's.
type typeParts struct {
	elem, key *Type
	fields    []Field
	group     groupLayout
}

// A Field is one field of a struct.
type Field struct {
	Name     string
	Offset   uint64
	Embedded bool
	Type     *Type
}

// From internal/abi/type.go.
const (
	typeSize     = 48
	uncommonSize = 16

	tflagUncommon  = 1 << 0
	tflagExtraStar = 1 << 1
	tflagNamed     = 1 << 2
	directIface    = 1 << 5 // in the kind, and since Go 1.26 in the flags
	kindMask       = 1<<5 - 1

	nameEmbedded = 1 << 3
)

const (
	maxTypes   = 16 << 10
	maxFields  = 4 << 10
	maxSize    = 1 << 40 // of one value
	typeBudget = 4 * maxFields
)

var errBadType = fmt.Errorf("%w: not one of the executable's types", ErrType)

// kindSizes has the kinds whose values have one size.
var kindSizes = map[reflect.Kind]uint64{
	reflect.Bool: 1, reflect.Int8: 1, reflect.Uint8: 1, reflect.Int16: 2, reflect.Uint16: 2,
	reflect.Int32: 4, reflect.Uint32: 4, reflect.Float32: 4,
	reflect.Int: 8, reflect.Uint: 8, reflect.Int64: 8, reflect.Uint64: 8, reflect.Uintptr: 8, reflect.Float64: 8, reflect.Complex64: 8,
	reflect.Chan: 8, reflect.Func: 8, reflect.Map: 8, reflect.Pointer: 8, reflect.UnsafePointer: 8,
	reflect.Complex128: 16, reflect.String: 16, reflect.Interface: 16, reflect.Slice: 24,
}

// descriptorSize is that of abi.Type with the fields that its kind adds. An abi.UncommonType may follow.
func (rel *release) descriptorSize(kind reflect.Kind) uint64 {
	switch kind {
	case reflect.Pointer, reflect.Slice, reflect.Func:
		return typeSize + 8
	case reflect.Chan:
		return typeSize + 16
	case reflect.Array:
		return typeSize + 24
	case reflect.Struct, reflect.Interface:
		return typeSize + 32
	case reflect.Map:
		return rel.mapTypeSize
	}
	return typeSize
}

// typeAt returns the type whose descriptor is at addr.
func (r *Reader) typeAt(addr uint64) (*Type, error) {
	p := r.p
	p.mu.Lock()
	t, full := p.types[addr], len(p.types) >= maxTypes
	p.mu.Unlock()
	switch {
	case t != nil:
		return t, nil
	case full:
		return nil, ErrBudget
	}
	t, err := r.readType(addr)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if first := p.types[addr]; first != nil {
		return first, nil
	}
	p.types[addr] = t
	return t, nil
}

func (r *Reader) readType(addr uint64) (*Type, error) {
	types := r.p.module.types
	if !types.has(addr) || addr%wordSize != 0 {
		return nil, errBadType
	}
	c := r.constants()
	data := c.bytes(addr, typeSize)
	flags, align, kind, str := data[20], data[21], data[23], types.lo+uint64(le.Uint32(data[40:]))
	t := &Type{
		p: r.p, addr: addr, size: word(data, 0), pointers: word(data, 1) != 0, hash: le.Uint32(data[16:]),
		kind: reflect.Kind(kind & kindMask), named: flags&tflagNamed != 0, direct: (kind|flags)&directIface != 0,
	}
	composite := t.kind == reflect.Struct || t.kind == reflect.Array
	if size, ok := kindSizes[t.kind]; !composite && (!ok || t.size != size) || t.size > maxSize || word(data, 1) > t.size ||
		t.direct && t.size != wordSize || align == 0 || align > wordSize || !types.has(str) {
		c.fail(errBadType)
		return nil, c.err
	}
	end := r.p.release.descriptorSize(t.kind)
	for i := range min(uint64(len(t.refs)), (end-typeSize)/wordSize) {
		t.refs[i] = c.uint64(addr + typeSize + i*wordSize)
	}
	if composite || t.kind == reflect.Interface {
		t.length = t.refs[2]
	}
	if t.str, _ = c.name(str); flags&tflagExtraStar != 0 {
		t.str = strings.TrimPrefix(t.str, "*")
	}
	if t.named && flags&tflagUncommon != 0 {
		if offset := c.uint32(addr + end); offset != 0 {
			t.pkgPath, _ = c.name(types.lo + offset)
		}
	}
	return t, c.err
}

// name reads an abi.Name: a byte of flags, a length and the text.
func (c *constants) name(addr uint64) (text string, flags byte) {
	header := c.bytes(addr, 4)
	length, n := binary.Uvarint(header[1:])
	if n <= 0 {
		c.fail(errBadType)
		return "", 0
	}
	return string(c.bytes(addr+1+uint64(n), int(min(length, maxName)))), header[0]
}

// parts returns what t is made of, and checks that it fits in t, so that no reader of a value has to.
func (r *Reader) parts(t *Type) (*typeParts, error) {
	if parts := t.parts.Load(); parts != nil {
		return parts, nil
	}
	var parts typeParts
	var err error
	switch t.kind {
	case reflect.Pointer, reflect.Slice, reflect.Chan:
		parts.elem, err = r.typeAt(t.refs[0])
	case reflect.Array:
		parts.elem, err = r.typeAt(t.refs[0])
		if size := parts.elem.Size(); err == nil && (t.length > maxSize || size != 0 && (t.size%size != 0 || t.size/size != t.length)) {
			err = errBadType
		}
	case reflect.Struct:
		parts.fields, err = r.readFields(t)
	case reflect.Map:
		parts, err = r.readMapParts(t)
	}
	if err != nil {
		return nil, err
	}
	t.parts.Store(&parts)
	return &parts, nil
}

func (r *Reader) readFields(t *Type) ([]Field, error) {
	const structFieldSize = 3 * wordSize
	if t.length > maxFields {
		return nil, errBadType
	}
	c, fields, end := r.constants(), make([]Field, t.length), uint64(0)
	for i := range fields {
		data := c.bytes(t.refs[1]+uint64(i)*structFieldSize, structFieldSize)
		name, flags := c.name(word(data, 0))
		fieldType, err := r.typeAt(word(data, 1))
		if c.fail(err); c.err != nil {
			return nil, c.err
		}
		offset := word(data, 2)
		if offset < end || offset > t.size || offset+fieldType.size > t.size {
			return nil, errBadType
		}
		fields[i], end = Field{name, offset, flags&nameEmbedded != 0, fieldType}, offset+fieldType.size
	}
	return fields, nil
}

// loaded returns the type's parts, which are empty if they cannot be read.
func (t *Type) loaded() *typeParts {
	if t != nil {
		if parts := t.parts.Load(); parts != nil {
			return parts
		}
		if parts, err := t.p.Reader(typeBudget).parts(t); err == nil {
			return parts
		}
	}
	return &typeParts{}
}

// String is as reflect.Type's: "*v1.Secret", "map[string]interface {}".
func (t *Type) String() string {
	if t == nil {
		return ""
	}
	return t.str
}

// Name is as reflect.Type's, less any type arguments: "Secret", "Typed", or "" if the type has none.
func (t *Type) Name() string {
	if t == nil || !t.named {
		return ""
	}
	return bareName(t.str)
}

func bareName(str string) string {
	str, _, _ = strings.Cut(str, "[")
	return str[strings.LastIndexByte(str, '.')+1:]
}

// PkgPath is the import path of a named type.
func (t *Type) PkgPath() string {
	if t == nil {
		return ""
	}
	return t.pkgPath
}

// Kind is as reflect.Type's.
func (t *Type) Kind() reflect.Kind {
	if t == nil {
		return reflect.Invalid
	}
	return t.kind
}

// Size is in bytes.
func (t *Type) Size() uint64 {
	if t == nil {
		return 0
	}
	return t.size
}

// Elem is the element of a pointer, slice, array, channel or map, or else nil.
func (t *Type) Elem() *Type { return t.loaded().elem }

// Key is the key of a map, or else nil.
func (t *Type) Key() *Type { return t.loaded().key }

// Fields are those of a struct. The caller must not change them.
func (t *Type) Fields() []Field { return t.loaded().fields }

// Field finds a struct's field, which may be promoted from a struct that is embedded by value.
func (t *Type) Field(name string) (Field, bool) {
	const maxEmbedded = 32
	structs := append(make([]Field, 0, 4), Field{Type: t})
	for i := 0; i < len(structs); i++ {
		for _, f := range structs[i].Type.Fields() {
			if f.Offset += structs[i].Offset; f.Name == name {
				return f, true
			}
			if f.Embedded && f.Type.kind == reflect.Struct && len(structs) < maxEmbedded {
				structs = append(structs, f)
			}
		}
	}
	return Field{}, false
}
