//go:build linux

package goproc

import (
	"errors"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// either is a result or its error, for a table.
func either[T any](value T, err error) any {
	if err != nil {
		return err
	}
	return value
}

func TestValues(t *testing.T) {
	t.Parallel()
	f := startTarget(t).fixture()
	for name, c := range map[string]struct{ got, want any }{
		"promoted field":     {either(f.Field("Name").Text(7)), "fixture"},
		"string too long":    {either(f.Field("Name").Text(6)), ErrBudget},
		"through pointers":   {either(f.Field("Self", "Self", "meta", "Name").Text(99)), "fixture"},
		"signed":             {either(f.Field("Negative").Int()), int64(-7)},
		"unsigned":           {either(f.Field("Unsigned").Int()), int64(1 << 31)},
		"bool":               {either(f.Field("Flag").Bool()), true},
		"wall time":          {either(f.Field("Date").Time()), time.Date(1815, 12, 10, 1, 2, 3, 4, time.UTC)},
		"monotonic time":     {either(f.Field("Now").Time()), time.Unix(0, must(f.Field("NowNanos").Int())(t))},
		"no time":            {either(f.Field("meta").Time()), ErrType},
		"slice":              {either(f.Field("List").Index(2).Int()), int64(30)},
		"past a slice":       {either(f.Field("List").Index(3).Int()), ErrTorn},
		"before a slice":     {either(f.Field("List").Index(-1).Int()), ErrTorn},
		"array":              {either(f.Field("Array").Index(1).Int()), int64(2)},
		"slice's length":     {either(f.Field("Secret").Len()), 4096},
		"array's length":     {either(f.Field("Array").Len()), 3},
		"channel's length":   {either(f.Field("Chan").Len()), 2},
		"nil map's length":   {either(f.Field("NilMap").Len()), 0},
		"boxed struct":       {either(f.Field("Boxed", "Name").Text(99)), "boxed"},
		"pointer in any":     {either(f.Field("Pointer", "N").Int()), int64(42)},
		"runtime's itab":     {either(f.Field("Converted", "Name").Text(99)), "fixture"},
		"generic":            {either(f.Field("Generic", "Content", "N").Int()), int64(9)},
		"function":           {either(f.Field("Func").Func()), "main.sleeping"},
		"nil pointer":        {either(f.Field("Nil", "Self", "List").Index(0).Int()), ErrNil},
		"nil interface":      {f.Field("NilAny").Elem().Err(), ErrNil},
		"missing field":      {either(f.Field("Missing", "Name").Len()), ErrType},
		"wrong kind":         {either(f.Field("Name").Int()), ErrType},
		"zero Value":         {either(Value{}.Field("Name").Len()), ErrNil},
		"lookup":             {either(f.Field("Labels").Lookup("env").Text(9)), "b"},
		"lookup of nothing":  {f.Field("Labels").Lookup("abc").Err(), ErrNil},
		"lookup in nil":      {f.Field("NilMap").Lookup("abc").Err(), ErrNil},
		"lookup by a struct": {f.Field("Set").Lookup("member").Err(), ErrType},
	} {
		if want, isError := c.want.(error); isError {
			if got, _ := c.got.(error); !errors.Is(got, want) {
				t.Errorf("%s: got %v, want %v", name, c.got, want)
			}
		} else if !cmp.Equal(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}

func TestTypes(t *testing.T) {
	t.Parallel()
	c := startTarget(t)
	f := c.fixture()
	type description struct {
		String, Name, PkgPath string
		Kind                  reflect.Kind
		Size                  uint64
		Key, Elem             string
	}
	for field, want := range map[string]description{
		"Date":    {"time.Time", "Time", "time", reflect.Struct, 24, "", ""},
		"Self":    {"*main.fixture", "", "", reflect.Pointer, 8, "", "main.fixture"},
		"Labels":  {"main.labels", "labels", "main", reflect.Map, 8, "string", "string"},
		"Generic": {"main.box[main.item]", "box", "main", reflect.Struct, 8, "", ""},
		"Array":   {"[3]uint16", "", "", reflect.Array, 6, "", "uint16"},
		"Missing": {},
	} {
		ft := f.Field(field).Type()
		if got := (description{ft.String(), ft.Name(), ft.PkgPath(), ft.Kind(), ft.Size(), ft.Key().String(), ft.Elem().String()}); got != want {
			t.Errorf("%s: got %+v, want %+v", field, got, want)
		}
	}
	for _, want := range []*Type{f.Type(), f.Field("Date").Type(), f.Field("Pointer").Indirect().Type()} {
		if found := must(c.Types(want.PkgPath(), want.Name()))(t); !slices.Equal(found, []*Type{want}) {
			t.Errorf("Types finds %v for %s", found, want)
		}
	}
	if found := must(c.Types("main", "box"))(t); !slices.Contains(found, f.Field("Generic").Type()) || len(found) < 2 {
		t.Errorf("Types finds %v for a generic type", found)
	}
	if found := must(c.Types("other", "fixture"))(t); len(found) > 0 {
		t.Errorf("Types finds %v in the wrong package", found)
	}
	// A pointer is typed by trial: an interface of another type must not pass.
	writer := must(c.Types("io", "Writer"))(t)
	if len(writer) != 1 || !errors.Is(f.r.At(f.Field("Converted").Addr(), writer[0]).Elem().Err(), ErrType) {
		t.Errorf("an interface passes for one of %v", writer)
	}
}

func TestMaps(t *testing.T) {
	t.Parallel()
	f := startTarget(t).fixture()
	growing := false
	for i, size := range []int{0, 1, 8, 9, 100, 6200, 6700} {
		m, seen := f.Field("Maps").Index(i), map[int64]bool{}
		err := m.Range(func(key, elem Value) bool {
			n := must(elem.Int())(t)
			seen[n] = true
			return must(key.Int())(t) == -n && n >= 1 && n <= int64(size)
		})
		if length := must(m.Len())(t); err != nil || length != size || len(seen) != size {
			t.Errorf("a map of %d has a length of %d and %d entries: %v", size, length, len(seen), err)
		}
		growing = growing || must(m.openMap())(t).header.old.n > 0
	}
	if !growing && !f.r.p.release.swissMaps {
		t.Error("no map of buckets was growing")
	}

	for field, c := range map[string]struct {
		size  int
		right func(key, elem Value) bool
	}{
		"Large": {20000, func(key, elem Value) bool {
			n := must(elem.Field("N").Int())(t)
			return n%3 != 0 && must(key.Text(9))(t) == strconv.Itoa(int(n))
		}},
		"Wide": {20, func(key, elem Value) bool { return must(key.Index(19).Int())(t) == -must(elem.Index(19).Int())(t) }},
		"Set":  {1, func(key, _ Value) bool { return must(key.Field("Name").Text(9))(t) == "member" }},
	} {
		right := 0
		err := f.Field(field).Range(func(key, elem Value) bool {
			if c.right(key, elem) {
				right++
			}
			return true
		})
		if err != nil || right != c.size {
			t.Errorf("%s has %d right entries of %d: %v", field, right, c.size, err)
		}
	}
}

func TestSampleIsFair(t *testing.T) {
	t.Parallel()
	c := startTarget(t)
	f, rng := c.fixture(), rand.New(rand.NewPCG(1, 2))
	for _, test := range []struct{ index, size, n int }{{2, 8, 100}, {4, 100, 1}, {5, 6200, 1000}, {6, 6700, 1000}} {
		m, drawn := f.Field("Maps").Index(test.index), map[int64]int{}
		const timesEach = 30
		want := min(test.n, test.size)
		for range timesEach * test.size / want {
			once := map[int64]bool{}
			err := c.Reader(2000).At(m.Addr(), m.Type()).Sample(test.n, rng, func(_, elem Value) bool {
				n := must(elem.Int())(t)
				once[n] = true
				drawn[n]++
				return true
			})
			if err != nil || len(once) > want || len(once) < want*3/4 {
				t.Fatalf("%d distinct entries in a sample of %d from %d: %v", len(once), test.n, test.size, err)
			}
		}
		// Fewer than one entry in a billion is drawn so rarely or so often by chance.
		counts := slices.Collect(maps.Values(drawn))
		if len(drawn) != test.size || slices.Min(counts) < 2 || slices.Max(counts) > 3*timesEach {
			t.Errorf("%d of %d entries were drawn, from %d to %d times", len(drawn), test.size, slices.Min(counts), slices.Max(counts))
		}
	}
}

// A map never shrinks, so the table of a queue that has drained can be larger than all of the sidecar's memory.
func TestSampleKeepsNoneOfTheTable(t *testing.T) {
	t.Parallel()
	const n = 100
	kept := 0
	err := startTarget(t).fixture().Field("Maps").Index(5).Sample(n, rand.New(rand.NewPCG(1, 2)), func(key, elem Value) bool {
		kept += cap(key.data) + cap(elem.data)
		return true
	})
	if err != nil || kept == 0 || kept > n*2*wordSize {
		t.Errorf("%d pairs of integers keep %d bytes: %v", n, kept, err)
	}
}

func TestChangingMapGivesNoWrongEntry(t *testing.T) {
	t.Parallel()
	c := startTarget(t)
	churn := c.fixture().Field("Churn")
	c.do("churn")
	whole, seeds := 0, map[uint64]bool{}
	eventually(t, "the map has been read whole as it turns over", func() bool {
		m, entries := c.Reader(plenty).At(churn.Addr(), churn.Type()), map[string]int64{}
		err := m.Range(func(key, elem Value) bool {
			text, keyErr := key.Text(99)
			if n, err := elem.Int(); err == nil && keyErr == nil && n != 0 {
				entries[text] = n
			}
			return true
		})
		if err != nil && !errors.Is(err, ErrTorn) {
			t.Fatal(err)
		}
		for key, n := range entries {
			if err == nil && key != "key-"+strconv.FormatInt(n, 10) {
				t.Fatalf("%q holds %d", key, n)
			}
		}
		if _, seed, stateErr := m.MapState(); err == nil && stateErr == nil && len(entries) > 0 {
			whole, seeds[seed] = whole+1, true
		}
		return whole >= 20 && len(seeds) >= 3
	})
}

func TestSizeIsTheHeapThatValuesAdded(t *testing.T) {
	t.Parallel()
	f := startTarget(t).fixture()
	for field, truth := range map[string]string{"Typed": "TypedBytes", "Untyped": "UntypedSize", "Table": "TableBytes"} {
		wantNear(t, field, must(f.r.Sizer().Size(f.Field(field)))(t), must(f.Field(truth).Int())(t), 0.05)
	}
	wantNear(t, "TableBytes", must(f.Field("Table").TableBytes())(t), must(f.Field("TableBytes").Int())(t), 0.05)

	sizer := f.r.Sizer()
	part, rest := must(sizer.Size(f.Field("Typed")))(t), must(sizer.Size(f.Field("Self")))(t)
	if whole := must(f.r.Sizer().Size(f.Field("Self")))(t); part+rest != whole {
		t.Errorf("a part of %d and a rest of %d make a whole of %d", part, rest, whole)
	}
	small := f.r.p.Reader(100)
	if _, err := small.Sizer().Size(small.At(f.Addr(), f.Type())); !errors.Is(err, ErrBudget) {
		t.Errorf("with a small budget: %v", err)
	}
}

// readerFunc makes a memory of a function.
type readerFunc func(buf []byte, addr int64) (int, error)

func (f readerFunc) ReadAt(buf []byte, addr int64) (int, error) { return f(buf, addr) }

func TestSizeReadsNoBytesOfStringsOrSlices(t *testing.T) {
	t.Parallel()
	c := startTarget(t)
	f := c.fixture()
	secrets := []sequence{must(f.Field("Secret").sequence(reflect.Slice))(t), must(f.Field("Typed").Index(5).Field("Name").sequence(reflect.String))(t)}
	mem := c.mem
	c.mem = readerFunc(func(buf []byte, addr int64) (int, error) {
		for _, s := range secrets {
			if uint64(addr) < s.addr+s.length && s.addr < uint64(addr)+uint64(len(buf)) {
				t.Errorf("%d bytes were read at %#x, in %+v", len(buf), addr, s)
			}
		}
		return mem.ReadAt(buf, addr)
	})
	must(f.r.Sizer().Size(f))(t)
	if size := must(f.r.Sizer().Size(f.Field("Secret")))(t); size != 4096 {
		t.Errorf("the secret takes %d bytes", size)
	}
}
