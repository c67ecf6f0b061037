package capture

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/google/pprof/profile"
	"google.golang.org/protobuf/encoding/protowire"
)

// The limits that keep one profile from taking the sidecar past its own memory limit.
const (
	maxSentBytes     = 3 << 20
	maxUnpackedBytes = 6 << 20
	maxDecodedBytes  = 20 << 20 // as Go values, which can be 100 times the encoding
)

// Field numbers of profile.proto.
const (
	profileSample   = 2
	profileLocation = 4
	profileString   = 6
	sampleValue     = 2
	sampleLabel     = 3
)

var (
	errNotProfile = errors.New("the answer is not a pprof profile")
	errTooLarge   = fmt.Errorf("the profile is larger than %d MiB, or %d MiB unpacked", maxSentBytes>>20, maxUnpackedBytes>>20)
	errTooComplex = fmt.Errorf("the profile would take more than %d MiB to read", maxDecodedBytes>>20)
)

// decode parses a profile in bounded memory. It leaves out labels and comments,
// where a program can put anything, secrets included.
func decode(data []byte) (*profile.Profile, error) {
	raw, err := unpack(data)
	if err != nil {
		return nil, err
	}
	raw, cost, err := slim(raw, false)
	if err == nil && cost > maxDecodedBytes {
		// An old process's heap profile is mostly stacks whose memory was freed long ago.
		raw, cost, err = slim(raw, true)
	}
	if err != nil {
		return nil, err
	}
	if cost > maxDecodedBytes {
		return nil, errTooComplex
	}
	p, err := profile.ParseUncompressed(raw)
	if err != nil || p.CheckValid() != nil {
		return nil, errNotProfile
	}
	p.Comments, p.DocURL, p.DropFrames, p.KeepFrames = nil, "", "", ""
	return p, nil
}

// unpack returns a copy of data, gunzipped if need be.
func unpack(data []byte) ([]byte, error) {
	var r io.Reader = bytes.NewReader(data)
	if bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		unzipped, err := gzip.NewReader(r)
		if err != nil {
			return nil, errNotProfile
		}
		r = unzipped
	}
	raw, err := readBounded(r, maxUnpackedBytes)
	if err != nil && !errors.Is(err, errTooLarge) {
		return nil, errors.New("the profile is cut short or damaged")
	}
	return raw, err
}

func readBounded(r io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(data)) > limit {
		return nil, errTooLarge
	}
	return data, err
}

// slim rewrites an encoded profile in place, without its labels and, if asked,
// without the samples whose last value is zero. It also estimates what parsing
// the result would allocate, from the sizes of package profile's types.
func slim(raw []byte, dropEmpty bool) (out []byte, cost int, err error) {
	out = raw[:0]
	var sample []byte
	for field, err := range fields(raw) {
		if err != nil {
			return nil, 0, err
		}
		switch field.number {
		case profileSample:
			var empty bool
			if sample, empty, err = appendUnlabelled(sample[:0], field.body); err != nil {
				return nil, 0, err
			}
			if !empty || !dropEmpty {
				out = protowire.AppendBytes(protowire.AppendTag(out, profileSample, protowire.BytesType), sample)
				cost += 160 + 16*varints(sample)
			}
			continue
		case profileLocation:
			cost += 96 + 64*countMessages(field.body)
		case profileString:
			cost += 48 + 2*len(field.body)
		default:
			cost += 144 + len(field.body)
		}
		out = append(out, field.whole...)
	}
	return out, cost, nil
}

// appendUnlabelled appends a sample's fields but its labels, and reports whether its last value is zero.
func appendUnlabelled(out, sample []byte) (_ []byte, empty bool, _ error) {
	for field, err := range fields(sample) {
		if err != nil {
			return nil, false, err
		}
		if field.number == sampleValue {
			// Packed or not, the last value ends the field, and only zero ends in a zero byte.
			empty = field.whole[len(field.whole)-1] == 0
		}
		if field.number != sampleLabel {
			out = append(out, field.whole...)
		}
	}
	return out, empty, nil
}

// A field is one field of a protobuf message. Only those with a length have a body.
type field struct {
	number      protowire.Number
	whole, body []byte
}

func fields(message []byte) iter.Seq2[field, error] {
	return func(yield func(field, error) bool) {
		for len(message) > 0 {
			number, kind, tag := protowire.ConsumeTag(message)
			f, size := field{number: number}, -1
			switch {
			case tag < 0:
			case kind == protowire.BytesType:
				f.body, size = protowire.ConsumeBytes(message[tag:])
			case kind != protowire.StartGroupType: // profiles have no groups, which nest without bound
				size = protowire.ConsumeFieldValue(number, kind, message[tag:])
			}
			if size < 0 {
				yield(field{}, errNotProfile)
				return
			}
			f.whole, message = message[:tag+size], message[tag+size:]
			if !yield(f, nil) {
				return
			}
		}
	}
}

// countMessages returns the number of messages within a message.
func countMessages(message []byte) (n int) {
	for field := range fields(message) {
		if field.body != nil {
			n++
		}
	}
	return n
}

// varints counts the bytes that end a varint.
func varints(data []byte) (n int) {
	for _, b := range data {
		if b < 0x80 {
			n++
		}
	}
	return n
}
