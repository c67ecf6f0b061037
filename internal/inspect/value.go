package inspect

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/goproc"
)

// The packages whose structures are read.
const (
	cachePackage         = "k8s.io/client-go/tools/cache"
	workqueuePackage     = "k8s.io/client-go/util/workqueue"
	priorityQueuePackage = "sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	controllerPackage    = "sigs.k8s.io/controller-runtime/pkg/internal/controller"
)

const wordSize = 8

// A ref is a value's place, kept from one sample to the next. The zero ref is none.
type ref struct {
	addr uint64
	typ  *goproc.Type
}

func refOf(v goproc.Value) ref {
	if !valid(v) {
		return ref{}
	}
	return ref{v.Addr(), v.Type()}
}

func (f ref) known() bool { return f.typ != nil }

func (f ref) in(r *goproc.Reader) goproc.Value { return r.At(f.addr, f.typ) }

func valid(v goproc.Value) bool { return v.Type() != nil }

func is(t *goproc.Type, pkg string, names ...string) bool {
	return t.PkgPath() == pkg && slices.Contains(names, t.Name())
}

func has(t *goproc.Type, field string) bool {
	_, ok := t.Field(field)
	return ok
}

// firstField is the first of the named fields that v has.
func firstField(v goproc.Value, names ...string) (field goproc.Value) {
	for _, name := range names {
		if field = v.Field(name); valid(field) {
			break
		}
	}
	return field
}

// length is zero where it cannot be read.
func length(v goproc.Value) int {
	n, _ := v.Len()
	return n
}

// text is empty where it cannot be read, or is too long for a name.
func text(v goproc.Value) string {
	s, _ := v.Indirect().Text(maxKeyLength)
	return s
}

// search looks through wrappers, no deeper than depth, for a struct that has the field, and returns that struct.
func search(v goproc.Value, field string, depth int) (goproc.Value, bool) {
	v = v.Indirect()
	if has(v.Type(), field) {
		return v, true
	}
	if depth == 0 {
		return v, false
	}
	for _, f := range v.Type().Fields() {
		if f.Embedded || f.Type.Kind() == reflect.Interface {
			if found, ok := search(v.Field(f.Name), field, depth-1); ok {
				return found, true
			}
		}
	}
	return v, false
}

// intact reports whether a struct is what its type says. An interface's itab names the interface type that it
// was made for, so two that stand where the struct should have them are no accident.
func intact(v goproc.Value) bool {
	n, ok := countInterfaces(v, maxNesting)
	return ok && n >= 2
}

// maxNesting stops at forged type metadata in which a struct holds itself.
const maxNesting = 16

func countInterfaces(v goproc.Value, depth int) (n int, ok bool) {
	if depth == 0 {
		return 0, false
	}
	for _, f := range v.Type().Fields() {
		switch f.Type.Kind() {
		case reflect.Interface:
			if err := v.Field(f.Name).Elem().Err(); err == nil {
				n++
			} else if !errors.Is(err, goproc.ErrNil) {
				return 0, false
			}
		case reflect.Struct:
			inner, ok := countInterfaces(v.Field(f.Name), depth-1)
			if n += inner; !ok {
				return 0, false
			}
		default:
		}
	}
	return n, true
}

// span makes a stretch of the heap readable as a frame is.
func span(addr uint64, words int) goproc.Frame {
	return goproc.Frame{Lo: addr, Hi: addr + uint64(words)*wordSize}
}

// pointerAt is the first word of a value: a func's closure, or a string's bytes.
func pointerAt(r *goproc.Reader, v goproc.Value) uint64 {
	if !valid(v) {
		return 0
	}
	words, err := r.Words(span(v.Addr(), 1))
	if err != nil {
		return 0
	}
	return words[0]
}

// pointers returns the distinct words of the frames that could be pointers, in order.
func pointers(r *goproc.Reader, frames ...goproc.Frame) []uint64 {
	const lowest, highest, most = 1 << 20, 1 << 52, 256
	var found []uint64
	for _, f := range frames {
		words, _ := r.Words(f)
		for _, w := range words {
			if w >= lowest && w < highest && w%wordSize == 0 && len(found) < most && !slices.Contains(found, w) {
				found = append(found, w)
			}
		}
	}
	return found
}

// A method is a function's name taken apart. Name is "Run.func1" for a closure in Run.
type method struct{ pkg, receiver, name string }

// parseMethod gives the zero method for a function without a pointer receiver.
func parseMethod(function string) method {
	pkg, rest, _ := strings.Cut(function, ".(*")
	receiver, name, ok := strings.Cut(rest, ").")
	if !ok {
		return method{}
	}
	receiver, _, _ = strings.Cut(receiver, "[")
	return method{pkg, receiver, name}
}

func (m method) of(pkg string, receivers ...string) bool {
	return m.pkg == pkg && slices.Contains(receivers, m.receiver)
}
