package store

import (
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// A codec packs values into varints, or unpacks them. Its methods take pointers
// and work in both directions, so one function describes a layout for both.
// Packing never writes through a pointer.
//
// A packed value is a sequence of zigzag varints:
//
//	format          2 × the format, first in a usage, scrape or sample. Format 1 lacks it, and starts with a time
//	count, flag     the number; 0 or 1
//	bytes           2 × KiB + 1 if it is whole KiB, else 2 × bytes
//	decimal         4 × digits + n, for digits ÷ 1000ⁿ
//	time            0 for none, else 2 × the distance from the previous time + 1. The first is measured from the row's time
//	label, object   the id in "labels" or "objects". Label 0 is empty
//	text, list      the length, followed by the bytes or items
//	optional value  a flag, followed by the value if it is 1
type codec struct {
	packing bool
	// summary is set to unpack a record without its details.
	summary bool
	data    []byte
	dict    *dictionary
	// at is the row's time. Each time is kept as its distance from the last one.
	at, last int64
	err      error
}

// pack returns the value of a row whose time is at.
func pack[T any](d *dictionary, at int64, value *T, layout func(*codec, *T)) ([]byte, error) {
	c := codec{packing: true, data: make([]byte, 0, 256), dict: d, at: at, last: at}
	layout(&c, value)
	return c.data, c.err
}

func unpack[T any](d *dictionary, at int64, data []byte, layout func(*codec, *T)) (T, error) {
	var value T
	c := codec{data: data, dict: d, at: at, last: at}
	layout(&c, &value)
	return value, c.err
}

// unpackEach visits the items of a packed list, without holding them all.
func unpackEach[T any](d *dictionary, at int64, data []byte, layout func(*codec, *T), visit func(T)) error {
	var item, zero T
	c := codec{data: data, dict: d, at: at, last: at}
	for range c.length(0) {
		item = zero
		if layout(&c, &item); c.err != nil {
			break
		}
		visit(item)
	}
	return c.err
}

func (c *codec) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *codec) truncated() {
	c.fail(fmt.Errorf("%w: a packed value is cut short", errDamaged))
	c.data = nil
}

// varint packs n and returns it, or ignores it and returns the next number.
func (c *codec) varint(n int64) int64 {
	if c.packing {
		c.data = binary.AppendVarint(c.data, n)
		return n
	}
	n, size := binary.Varint(c.data)
	if size <= 0 {
		c.truncated()
		return 0
	}
	c.data = c.data[size:]
	return n
}

// format handles the format in which a record is packed, so that a migration need not rewrite it. It comes
// first, doubled. Format 1 had none: its records start with a time, which is zero or odd.
func (c *codec) format() int64 {
	if !c.packing {
		if n, _ := binary.Varint(c.data); n == 0 || n%2 != 0 {
			return 1
		}
	}
	return c.varint(2*packedFormat) / 2
}

// set stores what was unpacked.
func set[T any](c *codec, field *T, value T) {
	if !c.packing {
		*field = value
	}
}

func integers[T int | int32 | int64](c *codec, fields ...*T) {
	for _, field := range fields {
		set(c, field, T(c.varint(int64(*field))))
	}
}

func (c *codec) flag(field *bool) {
	var n int64
	if *field {
		n = 1
	}
	set(c, field, c.varint(n) == 1)
}

// bytes handles sizes, which are mostly whole KiB. The low bit says if one is.
func (c *codec) bytes(fields ...*int64) {
	for _, field := range fields {
		n := *field << 1
		if *field%1024 == 0 {
			n = *field/1024<<1 | 1
		}
		n = c.varint(n)
		set(c, field, n>>1<<(n&1*10))
	}
}

// decimals handles floats to nine places. The low two bits give the number of places, in threes.
func (c *codec) decimals(fields ...*float64) {
	for _, field := range fields {
		var digits, thousands int64
		switch size := math.Abs(*field); {
		case size < 1e9:
			digits, thousands = int64(math.Round(*field*1e9)), 3
		case size < 1e18:
			digits = int64(math.Round(*field))
		}
		for thousands > 0 && digits%1000 == 0 {
			digits, thousands = digits/1000, thousands-1
		}
		n := c.varint(digits<<2 | thousands)
		set(c, field, float64(n>>2)/[...]float64{1, 1e3, 1e6, 1e9}[n&3])
	}
}

// times keeps the zero time as 0, and others as twice the distance plus one.
func (c *codec) times(fields ...*time.Time) {
	for _, field := range fields {
		var n int64
		if !field.IsZero() {
			n = (field.UnixMicro()-c.last)<<1 | 1
		}
		if n = c.varint(n); n != 0 {
			c.last += n >> 1
			set(c, field, timeAt(c.last))
		}
	}
}

// length handles the length of what follows, whose every item takes a byte at least.
func (c *codec) length(n int) int {
	n = int(c.varint(int64(n)))
	if !c.packing && (n < 0 || n > len(c.data)) {
		c.truncated()
		return 0
	}
	return n
}

// text handles a string that seldom repeats.
func (c *codec) text(field *string) {
	n := c.length(len(*field))
	if c.packing {
		c.data = append(c.data, *field...)
		return
	}
	*field, c.data = string(c.data[:n]), c.data[n:]
}

// label handles strings that often occur together, as one key into the labels table.
func (c *codec) label(sort string, fields ...*string) {
	if c.packing {
		l := label{sort: sort}
		for i, field := range fields {
			l.words[i] = *field
		}
		id, err := c.dict.labelID(l, c.at)
		c.fail(err)
		c.varint(id)
		return
	}
	words, err := c.dict.labelWords(c.varint(0))
	c.fail(err)
	for i, field := range fields {
		*field = words[i]
	}
}

// object handles an object as a key into the objects table.
func (c *codec) object(field *attribute.Object) {
	var err error
	if c.packing {
		var id int64
		id, err = c.dict.objectID(*field, c.at)
		c.varint(id)
	} else {
		*field, err = c.dict.object(c.varint(0))
	}
	c.fail(err)
}

func list[T any](c *codec, field *[]T, layout func(*codec, *T)) {
	if n := c.length(len(*field)); !c.packing {
		*field = append((*field)[:0], make([]T, n)...)
	}
	for i := range *field {
		layout(c, &(*field)[i])
	}
}

// summary returns a layout that unpacks less of the lists that are details.
func summary[T any](layout func(*codec, *T)) func(*codec, *T) {
	return func(c *codec, value *T) {
		c.summary = true
		layout(c, value)
	}
}

// details handles a list of which a summary keeps only the items that matter. With a nil function, none does.
func details[T any](c *codec, field *[]T, matters func(*T) bool, layout func(*codec, *T)) {
	if !c.summary {
		list(c, field, layout)
		return
	}
	var item, zero T
	for range c.length(0) {
		item = zero
		if layout(c, &item); matters != nil && matters(&item) {
			*field = append(*field, item)
		}
	}
}

// listOf is the layout of a column that holds just a list.
func listOf[T any](layout func(*codec, *T)) func(*codec, *[]T) {
	return func(c *codec, field *[]T) { list(c, field, layout) }
}

// present handles whether a pointer is set, and reports whether its value follows.
func present[T any](c *codec, field **T) bool {
	follows := *field != nil
	c.flag(&follows)
	if follows && !c.packing {
		*field = new(T)
	}
	return follows
}
