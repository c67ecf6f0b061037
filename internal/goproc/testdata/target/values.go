package main

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"time"
)

type (
	meta   struct{ Name string }
	item   struct{ N int }
	labels map[string]string
	wide   [20]int64 // too large to stand in a map's slot
)

type fixture struct {
	meta
	Negative    int16
	Unsigned    uint32
	Flag        bool
	Date, Now   time.Time
	NowNanos    int64
	List        []int64
	Array       [3]uint16
	Boxed       any
	Pointer     any
	Converted   interface{ String() string }
	Nil, Self   *fixture
	NilAny      any
	Func        func()
	Chan        chan int
	Generic     box[item]
	Generics    [2]any
	Labels      labels
	NilMap      map[string]int
	Maps        []map[int]int // each key is its element's negative
	Large       map[string]*item
	Wide        map[wide]wide
	Set         map[meta]struct{}
	Churn       map[string]int
	Secret      []byte
	Typed       []*object
	TypedBytes  int64
	Untyped     []any
	UntypedSize int64
	Table       map[int]int
	TableBytes  int64
}

func (f *fixture) String() string { return f.Name }

type object struct {
	meta
	Labels labels
	Data   map[string][]byte
	Items  []struct {
		meta
		Next *item
	}
	Made time.Time
}

var anyFixture any

func newFixture() *fixture {
	f := &fixture{
		meta: meta{"fixture"}, Negative: -7, Unsigned: 1 << 31, Flag: true,
		Date: time.Date(1815, 12, 10, 1, 2, 3, 4, time.UTC), Now: time.Now(),
		List: []int64{10, 20, 30}, Array: [3]uint16{1, 2, 3},
		Boxed: meta{"boxed"}, Pointer: &item{42}, Func: sleeping, Chan: make(chan int, 5), Generic: box[item]{item{9}},
		Labels: labels{"app": "a", "env": "b", "tier": "c"},
		Large:  map[string]*item{}, Wide: map[wide]wide{}, Set: map[meta]struct{}{{"member"}: {}}, Churn: map[string]int{},
		Secret: []byte(strings.Repeat("hunter2!", 512)),
	}
	f.NowNanos, f.Self, anyFixture = f.Now.UnixNano(), f, f
	f.Converted = anyFixture.(interface{ String() string }) // the runtime makes this itab
	f.Generics = [2]any{new(box[item]), new(box[meta])}
	f.Chan <- 1
	f.Chan <- 2
	// A map of buckets is left halfway through growing by 6,200 entries in Go 1.21, and by 6,700 since.
	for _, n := range []int{0, 1, 8, 9, 100, 6200, 6700} {
		m := map[int]int{}
		for i := 1; i <= n; i++ {
			m[-i] = i
		}
		f.Maps = append(f.Maps, m)
	}
	for i := 0; i < 30000; i++ {
		f.Large[strconv.Itoa(i)] = &item{i}
	}
	for i := 0; i < 30000; i += 3 {
		delete(f.Large, strconv.Itoa(i))
	}
	for i := int64(0); i < 20; i++ {
		f.Wide[wide{19: i}] = wide{19: -i}
	}
	f.TypedBytes = growth(func() {
		for i := 0; i < 1000; i++ {
			f.Typed = append(f.Typed, newObject(i))
		}
	})
	f.UntypedSize = growth(func() {
		for i := 0; i < 300; i++ {
			f.Untyped = append(f.Untyped, newUntyped(i, 3))
		}
	})
	f.TableBytes = growth(func() {
		f.Table = map[int]int{}
		for i := 0; i < 20000; i++ {
			f.Table[i] = i
		}
	})
	return f
}

// growth is the heap that build leaves.
func growth(build func()) int64 {
	var before, after runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&before)
	build()
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&after)
	return int64(after.HeapAlloc - before.HeapAlloc)
}

func newObject(i int) *object {
	o := &object{meta: meta{fmt.Sprint("object-", i)}, Labels: labels{}, Made: time.Now()}
	o.Data = map[string][]byte{"constant": make([]byte, i)}
	for j := 0; j < i%20; j++ {
		o.Labels[fmt.Sprint("example.com/label-", j)] = strings.Repeat("v", j+2)
		o.Items = append(o.Items, struct {
			meta
			Next *item
		}{o.meta, &item{j}})
	}
	return o
}

// newUntyped is shaped like decoded JSON.
func newUntyped(i, depth int) any {
	m := map[string]any{fmt.Sprint("name", i): fmt.Sprint("a-rather-long-value-", i), "number": int64(1000 + i), "flag": true}
	if depth > 0 {
		m["list"] = []any{newUntyped(i, depth-1), newUntyped(i, depth-1)}
	}
	return m
}
