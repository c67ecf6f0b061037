package capture

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/google/pprof/profile"
	"google.golang.org/protobuf/encoding/protowire"
)

// Package profile parses a whole profile at once, into 10 to 100 times the memory of its encoding. So a
// profile is read here as a stream, and only the stacks that fit, with their symbols, become Go values.

const (
	// maxUnpackedBytes bounds the time that a profile takes to read. It is about 400,000 stacks of 64 frames.
	maxUnpackedBytes = 64 << 20
	// maxFieldBytes bounds a stack or a location. A longer string is cut to maxStringBytes.
	maxFieldBytes  = 16 << 10
	maxStringBytes = 2 << 10
	maxSampleTypes = 16
)

var (
	errNotProfile = errors.New("the answer is not a pprof profile")
	errDamaged    = errors.New("the profile is cut short or damaged")
	errTooLarge   = fmt.Errorf("the profile is larger than %d MiB unpacked", maxUnpackedBytes>>20)
	errTooComplex = errors.New("the profile's largest stacks alone would take too much memory to read")
)

// A fetchError is a source's own, where it fails part-way through a profile.
type fetchError struct{ error }

type decoder struct {
	// header holds the profile's own numbers.
	header      scalars
	sampleTypes []scalars
	periodType  *scalars
	samples     sampleSet
	symbols     symbolTable
}

// decode reads a profile in bounded memory, and prunes the stacks that do not fit. It
// leaves out labels and comments, where a program can put anything, secrets included.
func decode(r io.Reader) (p *profile.Profile, err error) {
	var d decoder
	in, err := unpack(r)
	if err == nil {
		err = d.read(in)
	}
	if err == nil {
		p, err = d.build()
	}
	if fetch, ok := errors.AsType[fetchError](err); ok {
		return nil, fetch.error
	}
	switch {
	case in != nil && in.N == 0:
		return nil, errTooLarge
	case err == nil, errors.Is(err, errNotProfile), errors.Is(err, errTooComplex):
		return p, err
	}
	return nil, errDamaged
}

// unpack gunzips its input if need be.
func unpack(r io.Reader) (*io.LimitedReader, error) {
	buffered := bufio.NewReader(r)
	if magic, _ := buffered.Peek(2); !bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		return &io.LimitedReader{R: buffered, N: maxUnpackedBytes}, nil
	}
	unzipped, err := gzip.NewReader(buffered)
	return &io.LimitedReader{R: unzipped, N: maxUnpackedBytes}, err
}

func (d *decoder) read(r io.Reader) error {
	in := bufio.NewReaderSize(r, maxFieldBytes)
	for {
		tag, err := binary.ReadUvarint(in)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		number, kind := protowire.DecodeTag(tag)
		if number < 1 || kind != protowire.VarintType && kind != protowire.BytesType {
			return errNotProfile
		}
		// It is the field's value, or its length.
		n, err := binary.ReadUvarint(in)
		switch {
		case err != nil:
		case kind == protowire.BytesType:
			err = d.readMessage(in, number, int(min(n, maxUnpackedBytes)))
		case int(number) < len(d.header):
			d.header[number] = n
		}
		if err != nil {
			return err
		}
	}
}

func (d *decoder) readMessage(in *bufio.Reader, number protowire.Number, length int) error {
	kept := length
	if number == profileString {
		kept = min(length, maxStringBytes)
	} else if length > maxFieldBytes {
		return errTooComplex
	}
	body, err := in.Peek(kept)
	if err != nil {
		return err
	}
	switch number {
	case profileSampleType:
		if d.sampleTypes = append(d.sampleTypes, scalarsOf(body)); len(d.sampleTypes) > maxSampleTypes {
			return errNotProfile
		}
	case profilePeriodType:
		d.periodType = new(scalarsOf(body))
	case profileSample:
		err = d.samples.add(body)
	case profileMapping, profileLocation, profileFunction, profileString:
		if d.symbols.add(number, body); d.symbols.full() {
			err = d.symbols.compact(d.references())
		}
	}
	if err == nil {
		_, err = in.Discard(length)
	}
	return err
}

// references lists all that the profile's header and its kept samples lead to.
func (d *decoder) references() references {
	refs := references{}
	d.samples.trim()
	for s := range d.samples.all() {
		refs.add(profileLocation, s.locations...)
	}
	for _, t := range d.sampleTypes {
		refs.add(profileString, t[valueTypeType], t[valueTypeUnit])
	}
	if t := d.periodType; t != nil {
		refs.add(profileString, t[valueTypeType], t[valueTypeUnit])
	}
	refs.add(profileString, d.header[profileDefaultSampleType])
	d.symbols.follow(refs)
	return refs
}

func (d *decoder) build() (*profile.Profile, error) {
	p := &profile.Profile{
		TimeNanos: int64(d.header[profileTime]), DurationNanos: int64(d.header[profileDuration]), Period: int64(d.header[profilePeriod]),
	}
	symbols, err := d.symbols.resolve(p, d.references())
	if err != nil {
		return nil, err
	}
	valueType := func(t scalars) *profile.ValueType {
		return &profile.ValueType{Type: symbols.strings[t[valueTypeType]], Unit: symbols.strings[t[valueTypeUnit]]}
	}
	for _, t := range d.sampleTypes {
		p.SampleType = append(p.SampleType, valueType(t))
	}
	if d.periodType != nil {
		p.PeriodType = valueType(*d.periodType)
	}
	p.DefaultSampleType = symbols.strings[d.header[profileDefaultSampleType]]
	for s := range d.samples.all() {
		sample := &profile.Sample{Value: s.values, Location: make([]*profile.Location, 0, len(s.locations))}
		for _, id := range s.locations {
			sample.Location = append(sample.Location, symbols.location(id))
		}
		p.Sample = append(p.Sample, sample)
	}
	if len(p.SampleType) == 0 || p.CheckValid() != nil {
		return nil, errNotProfile
	}
	return p, nil
}
