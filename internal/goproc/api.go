// Package goproc reads a running Go program from outside: its goroutines, its heap profile and its values.
//
// It only reads, and never stops the program, so any read may be torn. Every pointer and length is checked,
// every walk is bounded, and what does not add up is an error.
package goproc

import (
	"errors"
	"math/rand/v2"
	"reflect"
	"time"

	"github.com/google/pprof/profile"
)

// Why a process cannot be read. Test for them with errors.Is: the error's text gives the details.
var (
	ErrPermission    = errors.New("not permitted to read the process's memory")
	ErrNotGo         = errors.New("not a Go program")
	ErrUnsupported   = errors.New("unsupported Go version, layout or platform")
	ErrExited        = errors.New("the process has exited or run another program")
	ErrNoHeapProfile = errors.New("the program keeps no heap profile")
)

// Why one reading failed. The next may succeed.
var (
	ErrTorn   = errors.New("memory changed while it was read")
	ErrBudget = errors.New("too much to read")
	ErrNil    = errors.New("nil value")
	ErrType   = errors.New("unexpected type") // also for a field that the type lacks
	ErrGone   = errors.New("the goroutine has ended")
)

// A Process is a running Go program. It is safe for concurrent use, and holds no descriptor, so needs no closing.
type Process struct{}

// Open finds the Go runtime in a process. It fails with ErrPermission, ErrNotGo, ErrUnsupported or ErrExited,
// or with ErrTorn if the runtime has not started yet.
func Open(pid int) (*Process, error) { return nil, ErrUnsupported }

// GoVersion is the release that built the program, as in "go1.24.3".
func (p *Process) GoVersion() string { return "" }

// Check returns ErrExited once the process has exited or called exec. It costs one read.
func (p *Process) Check() error { return ErrUnsupported }

// HeapProfile returns what /debug/pprof/heap would, and the end of the collection whose heap it shows.
// That time is zero before the first collection, when the profile counts every allocation as in use.
func (p *Process) HeapProfile() (*profile.Profile, time.Time, error) {
	return nil, time.Time{}, ErrUnsupported
}

// GoroutineProfile returns what /debug/pprof/goroutine would, except that a goroutine that is on a CPU
// shows only the function that it began with, under a frame named Running.
func (p *Process) GoroutineProfile() (*profile.Profile, error) { return nil, ErrUnsupported }

// Running stands for the frames of a goroutine that is on a CPU, which cannot be read.
const Running = "(running)"

// Stats are the runtime's own counters.
type Stats struct {
	Goroutines  int       // as runtime.NumGoroutine
	HeapBytes   uint64    // marked by the last collection or allocated since
	LiveBytes   uint64    // marked by the last collection
	Collections uint32    // completed
	LastGC      time.Time // zero before the first
}

// Stats reads the runtime's counters.
func (p *Process) Stats() (Stats, error) { return Stats{}, ErrUnsupported }

// A Reader takes one sample of a process, within a budget. It is cheap to make, and not safe for concurrent use.
type Reader struct{}

// Reader starts a sample. A unit of budget pays for one range of memory or one KiB of it, and so for about
// a microsecond of CPU. Once it is spent, every read fails with ErrBudget.
func (p *Process) Reader(budget int) *Reader { return &Reader{} }

// Close ends the sample. It returns ErrExited if the process is no longer the one that was opened,
// and then all that was read must be dropped.
func (r *Reader) Close() error { return ErrUnsupported }

// A Status is what a goroutine is doing.
type Status string

// The statuses of a live goroutine.
const (
	StatusRunning  Status = "running"
	StatusRunnable Status = "runnable"
	StatusSyscall  Status = "syscall"
	StatusWaiting  Status = "waiting"
)

// A Goroutine is one goroutine at one moment.
type Goroutine struct {
	ID         uint64
	Parent     uint64 // the ID of the goroutine that started it
	Status     Status
	WaitReason string // as in a traceback, such as "sync.Mutex.Lock"; empty unless it is waiting
	Start      string // the function that it began with, seen through the compiler's wrapper
	Creator    Frame  // the go statement; it has no bounds
	// Frames are innermost first. There are none if the goroutine was on a CPU or moved while it was read.
	Frames []Frame
}

// A Frame is one call on a stack.
type Frame struct {
	Func    string // as in a traceback: "k8s.io/client-go/util/workqueue.(*Typed[...]).Get"
	File    string
	Line    int
	Inlined bool // into the next frame, whose bounds it shares
	Wrapper bool // made by the compiler, and left out of tracebacks
	// The frame's memory is [Lo, Hi). A function saves its arguments at the low end of its caller's frame.
	Lo, Hi uint64
}

// Goroutines calls yield for each of the program's goroutines, less the runtime's own, until it returns false.
// The Goroutine may be kept, but its Frames are overwritten by the next.
func (r *Reader) Goroutines(yield func(Goroutine) bool) error { return ErrUnsupported }

// Refresh reads again, in three reads, a goroutine that any Reader of this process gave. It fails with ErrGone if that has ended.
func (r *Reader) Refresh(g Goroutine) (Goroutine, error) { return Goroutine{}, ErrUnsupported }

// Interfaces returns the dynamic values of the non-empty interfaces in a frame: each itab that is followed by a pointer.
// A slot may be dead or left by an earlier call, so the caller must check what it finds.
func (r *Reader) Interfaces(f Frame) ([]Value, error) { return nil, ErrUnsupported }

// Words returns a frame's memory, for finding a pointer that is in no interface.
func (r *Reader) Words(f Frame) ([]uint64, error) { return nil, ErrUnsupported }

// A Type is one of the program's types. It may be kept for as long as its Process, and compared with ==.
// The methods of a nil *Type return zero values.
type Type struct{}

// String is as reflect.Type's: "*v1.Secret", "map[string]interface {}".
func (t *Type) String() string { return "" }

// Name is as reflect.Type's, less any type arguments: "Secret", "Typed", or "" if the type has none.
func (t *Type) Name() string { return "" }

// PkgPath is the import path of a named type.
func (t *Type) PkgPath() string { return "" }

// Kind is as reflect.Type's.
func (t *Type) Kind() reflect.Kind { return reflect.Invalid }

// Size is in bytes.
func (t *Type) Size() uint64 { return 0 }

// Elem is the element of a pointer, slice, array, channel or map, or else nil.
func (t *Type) Elem() *Type { return nil }

// Key is the key of a map, or else nil.
func (t *Type) Key() *Type { return nil }

// Fields are those of a struct.
func (t *Type) Fields() []Field { return nil }

// Field finds a struct's field, which may be promoted from a struct that is embedded by value.
func (t *Type) Field(name string) (Field, bool) { return Field{}, false }

// A Field is one field of a struct.
type Field struct {
	Name     string
	Offset   uint64
	Embedded bool
	Type     *Type
}

// A Value is a typed place in the program's memory. An error sticks: what is derived from a failed Value
// fails alike, so a chain of calls needs one check, at its end.
type Value struct{}

// At is the value of type t at addr. The heap does not move, so a Value's Addr and Type may be kept for later samples.
func (r *Reader) At(addr uint64, t *Type) Value { return Value{} }

// Err says why the value could not be reached.
func (v Value) Err() error { return ErrUnsupported }

// Type is nil if the value failed.
func (v Value) Type() *Type { return nil }

// Addr is where the value is.
func (v Value) Addr() uint64 { return 0 }

// Elem is what a pointer points to, or an interface's dynamic value. It fails with ErrNil if there is none.
func (v Value) Elem() Value { return v }

// Indirect follows pointers and interfaces until it reaches something else.
func (v Value) Indirect() Value { return v }

// Field follows a path of field names, through any pointers and interfaces before each.
func (v Value) Field(path ...string) Value { return v }

// Index is an element of a slice or array.
func (v Value) Index(i int) Value { return v }

// Len is the length of a string, slice, array, map or channel. It does not read the contents.
func (v Value) Len() (int, error) { return 0, ErrUnsupported }

// Int reads any integer.
func (v Value) Int() (int64, error) { return 0, ErrUnsupported }

// Bool reads a bool.
func (v Value) Bool() (bool, error) { return false, ErrUnsupported }

// Text reads a string. One of more than limit bytes is not read, and fails with ErrBudget.
func (v Value) Text(limit int) (string, error) { return "", ErrUnsupported }

// Time reads a time.Time's wall clock.
func (v Value) Time() (time.Time, error) { return time.Time{}, ErrUnsupported }

// Func names the function that a func value holds.
func (v Value) Func() (string, error) { return "", ErrUnsupported }

// Range calls yield for each entry of a map or sync.Map until it returns false. If the map changed meanwhile
// in a way that shows, it fails with ErrTorn, and the entries must be dropped.
func (v Value) Range(yield func(key, elem Value) bool) error { return ErrUnsupported }

// Sample calls yield for about n of a map's entries, each as likely as any other and none twice; for all, if there are no more than n.
func (v Value) Sample(n int, rng *rand.Rand, yield func(key, elem Value) bool) error {
	return ErrUnsupported
}

// Lookup is the element of a small map with string keys. It reads the keys of that length, and fails with ErrNil if none matches.
func (v Value) Lookup(key string) Value { return v }

// TableBytes is the heap that a map's own table takes, without what its keys and elements point to.
func (v Value) TableBytes() (int64, error) { return 0, ErrUnsupported }

// A Sizer adds up the heap that values keep alive. It counts each allocation once, for the first value that reaches it,
// so size a part (such as one field) before the whole to learn its share.
type Sizer struct{}

// Sizer starts with nothing counted.
func (r *Reader) Sizer() *Sizer { return &Sizer{} }

// Size is the heap that the values point to, directly or not, rounded up as the allocator does. It never reads the bytes
// of a string or of a slice without pointers, and follows no channel, function or unsafe.Pointer.
// The values are read together, so one call for many is much cheaper than a call for each.
func (s *Sizer) Size(values ...Value) (int64, error) { return 0, ErrUnsupported }
