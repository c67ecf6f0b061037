package capture

import (
	"slices"
	"strings"
	"unicode"

	"github.com/google/pprof/profile"
)

const (
	maxNameLength = 200
	// maxDepth is well past the 128 frames that Go records by default.
	maxDepth = 512
	unknown  = "(unknown)"
)

// An origin is whose code a function is, from the furthest to the nearest.
type origin int

const (
	fromRuntime origin = iota
	fromStandardLibrary
	fromFramework // client-go, controller-runtime and the like
	fromDependency
	fromOperator
)

// A frame is a function on a stack.
type frame struct {
	name   string
	origin origin
}

// A stack is a sample's frames, innermost first.
type stack []frame

// A stackReader turns samples into stacks, looking at each function once.
type stackReader struct {
	frames map[*profile.Function]frame
	buffer stack
}

// read returns a stack that is valid until the next call.
func (r *stackReader) read(sample *profile.Sample) stack {
	r.buffer = r.buffer[:0]
	for _, location := range sample.Location {
		for _, line := range location.Line {
			if len(r.buffer) == maxDepth {
				return r.buffer
			}
			f, ok := r.frames[line.Function]
			if !ok {
				f = newFrame(line.Function)
				r.frames[line.Function] = f
			}
			r.buffer = append(r.buffer, f)
		}
	}
	return r.buffer
}

func newFrame(f *profile.Function) frame {
	name := f.Name
	// Type arguments spell out whole struct types.
	if open, end := strings.IndexByte(name, '['), strings.LastIndexByte(name, ']'); 0 <= open && open < end {
		name = name[:open] + "[...]" + name[end+1:]
	}
	name = strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return -1
	}, name[:min(len(name), maxNameLength)])
	return frame{name: name, origin: originOf(name, f.Filename)}
}

func originOf(name, file string) origin {
	root := name
	if end := strings.IndexAny(name, "./"); end >= 0 {
		root = name[:end]
	}
	switch root {
	case "runtime", "internal":
		return fromRuntime
	case "archive", "bufio", "bytes", "cmp", "compress", "container", "context", "crypto", "database", "encoding",
		"errors", "fmt", "hash", "html", "io", "iter", "log", "maps", "math", "mime", "net", "os", "path", "reflect",
		"regexp", "slices", "sort", "strconv", "strings", "sync", "syscall", "text", "time", "unicode", "unique", "vendor":
		return fromStandardLibrary
	case "main":
		return fromOperator
	case name: // assembly, such as aeshashbody
		return fromRuntime
	}
	for _, prefix := range []string{
		"k8s.io/api/", "k8s.io/apimachinery/", "k8s.io/client-go/", "k8s.io/klog", "k8s.io/utils/", controllerRuntime,
		"golang.org/x/", "google.golang.org/", "go.opentelemetry.io/", "github.com/prometheus/client_golang/",
	} {
		if strings.HasPrefix(name, prefix) {
			return fromFramework
		}
	}
	if strings.Contains(file, "@v") || strings.Contains(file, "/vendor/") {
		return fromDependency
	}
	return fromOperator
}

const controllerRuntime = "sigs.k8s.io/controller-runtime/"

// has reports whether any frame's name contains one of the parts.
func (s stack) has(parts ...string) bool {
	return slices.ContainsFunc(s, func(f frame) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(f.name, part) })
	})
}

// innermost names the first frame that is at least as near as the first of the origins that has one.
func (s stack) innermost(origins ...origin) (string, bool) {
	for _, least := range origins {
		if i := slices.IndexFunc(s, func(f frame) bool { return f.origin >= least }); i >= 0 {
			return s[i].name, true
		}
	}
	return unknown, false
}

// charged is the function to charge with memory or CPU. The standard library's
// share goes to its caller, since "bytes.Repeat" tells nobody what to change.
func (s stack) charged() string {
	name, _ := s.innermost(fromFramework, fromStandardLibrary, fromRuntime)
	return name
}

// caller is the innermost function that is the operator's own, else the goroutine's entry.
func (s stack) caller() string {
	name, ok := s.innermost(fromOperator, fromDependency)
	if ok {
		return name
	}
	for _, f := range slices.Backward(s) {
		name = f.name
		if f.origin > fromRuntime && !isLauncher(name) {
			break
		}
	}
	return name
}

// isLauncher reports whether a function only starts or repeats another.
func isLauncher(name string) bool {
	return strings.HasPrefix(name, "sync.") || strings.HasPrefix(name, "k8s.io/apimachinery/pkg/util/wait.")
}

// reconciler names the Reconcile method that the stack is in, if any. Libraries
// wrap one reconciler in another, so the operator's own outermost one wins, else the innermost.
func (s stack) reconciler() string {
	var name string
	for i, f := range slices.Backward(s) {
		if f.origin < fromDependency {
			continue
		}
		// A reconcile.Func can have any name.
		adapted := i+1 < len(s) && strings.HasPrefix(s[i+1].name, controllerRuntime) && isReconcile(s[i+1].name)
		if adapted || isReconcile(f.name) {
			if name = f.name; f.origin == fromOperator {
				break
			}
		}
	}
	return name
}

func isReconcile(name string) bool {
	if strings.HasPrefix(name, controllerRuntime) {
		return strings.HasSuffix(name, ".Reconcile")
	}
	switch name[strings.LastIndexByte(name, '.')+1:] {
	case "Reconcile", "reconcile", "syncHandler":
		return true
	}
	return false
}
