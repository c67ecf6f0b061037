package inspect

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/goproc"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

const (
	maxNamespaceLength = 63
	maxNameLength      = 253
	maxKeyLength       = maxNamespaceLength + 1 + maxNameLength
	// maxConfirmed bounds the names that one queue remembers, and maxAllConfirmed those of all.
	maxConfirmed, maxAllConfirmed = 2048, 8192
)

// A key names an object. The zero key stands for all that are no valid names.
type key struct{ namespace, name string }

// An item is a key where it stands in a queue.
type item struct {
	key
	// time is when its run began, when it was added, or when it will be ready.
	time     time.Time
	failures int
}

// readKey reads "namespace/name", a struct with those fields, or a struct with such a key in it.
func readKey(v goproc.Value) key {
	namespace, name := keyFields(v)
	if !valid(namespace) {
		return parseKey(text(name))
	}
	space, err := namespace.Text(maxNamespaceLength)
	if err != nil {
		return key{}
	}
	return newKey(space, text(name))
}

func keyFields(v goproc.Value) (namespace, name goproc.Value) {
	v = v.Indirect()
	if v.Type().Kind() != reflect.Struct {
		return goproc.Value{}, v
	}
	if inner := firstField(v, "NamespacedName", "namespacedName", "key", "Key"); valid(inner) {
		if v = inner; v.Type().Kind() != reflect.Struct {
			return goproc.Value{}, v
		}
	}
	return firstField(v, "Namespace", "namespace"), firstField(v, "Name", "name")
}

func parseKey(s string) key {
	if namespace, name, ok := strings.Cut(s, "/"); ok {
		return newKey(namespace, name)
	}
	return newKey("", s)
}

func newKey(namespace, name string) key {
	if !(attribute.Object{Namespace: namespace, Name: name}).HasValidName() {
		return key{}
	}
	return key{namespace, name}
}

// confirmed holds the keys that three reads in a row have agreed on. One read can catch a key half
// written, or its bytes already reused, and still find a valid name.
type confirmed map[key]struct{}

// read returns the items that read gives, without the names that cannot be confirmed.
func (c confirmed) read(read func() ([]item, error)) ([]item, error) {
	items, err := read()
	if err != nil {
		return nil, err
	}
	if len(c) >= maxConfirmed {
		clear(c)
	}
	isKnown := func(it item) bool {
		_, ok := c[it.key]
		return ok || it.key == key{}
	}
	doubtful := slices.DeleteFunc(slices.Clone(items), isKnown)
	for i := 0; i < 2 && len(doubtful) > 0; i++ {
		again, _ := read() // a failure confirms nothing
		doubtful = slices.DeleteFunc(doubtful, func(it item) bool { return lookUp(again, it.key).key != it.key })
	}
	for _, it := range doubtful {
		c[it.key] = struct{}{}
	}
	for i, it := range items {
		if !isKnown(it) {
			items[i].key = key{}
		}
	}
	return items, nil
}

func lookUp(items []item, k key) item {
	if i := slices.IndexFunc(items, func(it item) bool { return it.key == k }); i >= 0 && k != (key{}) {
		return items[i]
	}
	return item{}
}
