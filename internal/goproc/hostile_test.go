//go:build linux

package goproc

import (
	"errors"
	"io"
	"math/rand/v2"
	"reflect"
	"testing"
)

// exercise reads all that can be read, and returns the errors.
func exercise(p *Process, fixture, fixtureType uint64) (errs []error) {
	const budget = 6000
	r := p.Reader(budget)
	errs = append(errs, r.Goroutines(func(g Goroutine) bool {
		for _, frame := range g.Frames {
			_, err := r.Interfaces(frame)
			errs = append(errs, err)
		}
		return g.Start != "main.outer"
	}))
	_, _, heapErr := p.Reader(budget).heapProfile()
	_, statsErr := p.Reader(budget).stats()
	_, indexErr := p.Reader(budget).readIndex()
	t, typeErr := r.typeAt(fixtureType)
	errs = append(errs, heapErr, statsErr, indexErr, typeErr)
	for _, field := range t.Fields() {
		r := p.Reader(budget / 20)
		v := r.At(fixture, t).Field(field.Name)
		entry := func(key, elem Value) bool {
			_, err := key.Text(99)
			errs = append(errs, err, elem.Indirect().Err(), key.Index(1).Err())
			return true
		}
		_, lenErr := v.Len()
		_, intErr := v.Int()
		_, boolErr := v.Bool()
		_, timeErr := v.Time()
		_, funcErr := v.Func()
		_, tableErr := v.TableBytes()
		sampleErr, rangeErr := v.Sample(5, rand.New(rand.NewPCG(1, 2)), entry), v.Index(4).Range(entry)
		_, sizeErr := r.Sizer().Size(v)
		errs = append(errs, lenErr, intErr, boolErr, timeErr, funcErr, tableErr, sampleErr, rangeErr, sizeErr, v.Lookup("env").Err(), v.Field("Name").Err())
	}
	return errs
}

// corrupt returns a memory in which about one read in every is changed, in ways that a torn or hostile one would be.
func corrupt(mem io.ReaderAt, rng *rand.Rand, every int) io.ReaderAt {
	return readerFunc(func(buf []byte, addr int64) (int, error) {
		n, err := mem.ReadAt(buf, addr)
		words := min(n, 1024) / wordSize
		if words == 0 || rng.IntN(every) != 0 {
			return n, err
		}
		for range 1 + words/16 {
			at := buf[rng.IntN(words)*wordSize:]
			old := le.Uint64(at)
			choices := []uint64{
				0, 1, 1<<64 - 1, 1 << 63, 1<<40 - 1, 1<<31 - 1, rng.Uint64(), old + 1, old + 8, old - 8, old * 2, old ^ 1<<rng.IntN(64),
				uint64(addr), word(buf, rng.IntN(words)), // cycles
			}
			le.PutUint64(at, choices[rng.IntN(len(choices))])
		}
		return n, err
	})
}

// No memory makes the reader panic or run on, and each failure is one of those that it documents.
func FuzzCorruptMemory(f *testing.F) {
	for seed := range uint64(60) {
		f.Add(seed, uint8(seed*seed/15), seed%4 == 0)
	}
	c := startTarget(f)
	fixture := c.fixture()
	mappings := must(dataSegments(c.cmd.Process.Pid))(f)
	known := []error{ErrTorn, ErrBudget, ErrNil, ErrType, ErrUnsupported, ErrNotGo, ErrExited, ErrNoHeapProfile}
	f.Fuzz(func(t *testing.T, seed uint64, every uint8, whileOpening bool) {
		mem, first := corrupt(c.mem, rand.New(rand.NewPCG(seed, 0)), int(every)+1), c.mem
		if whileOpening {
			first = mem
		}
		p, err := open(first, mappings)
		errs := []error{err}
		if err == nil {
			p.mem = mem
			errs = exercise(p, fixture.Addr(), fixture.Type().addr)
		}
	next:
		for _, err := range errs {
			for _, k := range known {
				if err == nil || errors.Is(err, k) {
					continue next
				}
			}
			t.Errorf("an undocumented error: %v", err)
		}
	})
}

// patch makes the target's memory seem to hold these words at addr.
func (c *target) patch(addr uint64, words ...uint64) {
	mem := c.mem
	c.mem = readerFunc(func(buf []byte, at int64) (int, error) {
		n, err := mem.ReadAt(buf, at)
		for i, w := range words {
			if offset := addr + uint64(i)*wordSize - uint64(at); offset < uint64(n) && offset+wordSize <= uint64(n) {
				le.PutUint64(buf[offset:], w)
			}
		}
		return n, err
	})
}

func TestHostileMemory(t *testing.T) {
	t.Parallel()
	c := startTarget(t)
	f, honest := c.fixture(), c.mem
	at := func(addr uint64) uint64 { return must(f.r.word(addr))(t) }
	all := func(Value, Value) bool { return true }
	size := func(v Value) error { _, err := v.r.Sizer().Size(v); return err }
	firstBucket, large := at(c.runtime.mbuckets), at(f.Field("Large").Addr())
	typed := must(f.Field("Typed").sequence(reflect.Slice))(t)
	for name, test := range map[string]struct {
		addr  uint64
		words []uint64
		read  func(f Value) error
		want  error
	}{
		"a cycle of buckets": {firstBucket + wordSize, []uint64{firstBucket}, func(f Value) error { _, _, err := f.r.heapProfile(); return err }, ErrBudget},
		"a bucket's depth":   {firstBucket + 5*wordSize, []uint64{1 << 60}, func(f Value) error { _, _, err := f.r.heapProfile(); return err }, ErrTorn},
		"allgs's length":     {c.runtime.allgs + wordSize, []uint64{1 << 62}, func(f Value) error { _, err := f.r.stats(); return err }, ErrTorn},
		"a huge slice":       {f.Field("Typed").Addr(), []uint64{typed.addr, 1 << 36, 1 << 36}, func(f Value) error { return size(f.Field("Typed")) }, ErrBudget},
		"a negative length":  {f.Field("Name").Addr() + wordSize, []uint64{1<<64 - 1}, func(f Value) error { _, err := f.Field("Name").Text(99); return err }, ErrTorn},
		"a huge map":         {large, []uint64{1 << 50}, func(f Value) error { _, err := f.Field("Large").Len(); return err }, ErrTorn},
		"an entry too many":  {large, []uint64{19999}, func(f Value) error { return f.Field("Large").Range(all) }, ErrTorn},
		"an entry too few":   {large, []uint64{20001}, func(f Value) error { return f.Field("Large").Range(all) }, ErrTorn},
		"a wild pointer":     {f.Field("Self").Addr(), []uint64{1 << 46}, func(f Value) error { return size(f.Field("Self")) }, ErrTorn},
		"a false type":       {f.Field("Boxed").Addr(), []uint64{f.Addr()}, func(f Value) error { return f.Field("Boxed").Elem().Err() }, ErrType},
		"a false itab":       {f.Field("Converted").Addr(), []uint64{f.Addr()}, func(f Value) error { return f.Field("Converted").Elem().Err() }, ErrType},
	} {
		c.mem = honest
		c.patch(test.addr, test.words...)
		if err := test.read(c.Reader(20_000).At(f.Addr(), f.Type())); !errors.Is(err, test.want) {
			t.Errorf("%s: got %v, want %v", name, err, test.want)
		}
	}

	// A stack with a wrong return address gives no frames, rather than some wrong ones.
	c.mem = honest
	g := c.goroutine("main.locked")
	slot := g.Frames[0].Hi - wordSize
	if c.module.arch.usesLR {
		slot = g.Frames[0].Lo
	}
	c.patch(slot, at(at(f.Field("Func").Addr()))+1)
	if frames := must(c.Reader(plenty).Refresh(g))(t).Frames; len(frames) > 0 {
		t.Errorf("a broken stack has the frames %+v", frames)
	}
}
