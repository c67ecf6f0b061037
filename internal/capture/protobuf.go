package capture

import (
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

// Field numbers of profile.proto, which github.com/google/pprof documents.
const (
	profileSampleType        = 1
	profileSample            = 2
	profileMapping           = 3
	profileLocation          = 4
	profileFunction          = 5
	profileString            = 6
	profileTime              = 9
	profileDuration          = 10
	profilePeriodType        = 11
	profilePeriod            = 12
	profileDefaultSampleType = 14

	valueTypeType, valueTypeUnit = 1, 2
	sampleLocation, sampleValue  = 1, 2

	// A mapping, a location and a function each start with their ID.
	entryID = 1

	mappingStart, mappingLimit, mappingOffset, mappingFile, mappingBuildID   = 2, 3, 4, 5, 6
	mappingHasFunctions, mappingHasFiles, mappingHasLines, mappingHasInlines = 7, 8, 9, 10

	locationMapping, locationAddress, locationLine = 2, 3, 4
	lineFunction, lineNumber                       = 1, 2

	functionName, functionSystemName, functionFile, functionStartLine = 2, 3, 4, 5
)

// A field is one field of a protobuf message. It has a body if it has a length, and else a value.
type field struct {
	number protowire.Number
	value  uint64
	body   []byte
}

// fields stops at the first field that is neither a varint nor has a length, which no profile holds.
func fields(message []byte) iter.Seq[field] {
	return func(yield func(field) bool) {
		for len(message) > 0 {
			number, kind, tag := protowire.ConsumeTag(message)
			f, size := field{number: number}, -1
			switch {
			case tag < 0:
			case kind == protowire.BytesType:
				f.body, size = protowire.ConsumeBytes(message[tag:])
			case kind == protowire.VarintType:
				f.value, size = protowire.ConsumeVarint(message[tag:])
			}
			if size < 0 || !yield(f) {
				return
			}
			message = message[tag+size:]
		}
	}
}

// scalars holds a message's numbers, by their field numbers.
type scalars [profileDefaultSampleType + 1]uint64

func scalarsOf(message []byte) (s scalars) {
	for f := range fields(message) {
		if int(f.number) < len(s) {
			s[f.number] = f.value
		}
	}
	return s
}

// appendRepeated appends the numbers of a repeated field, packed or not.
func appendRepeated(numbers []uint64, message []byte, number protowire.Number) []uint64 {
	for f := range fields(message) {
		if f.number == number && f.body == nil {
			numbers = append(numbers, f.value)
		}
		for packed := f.body; f.number == number && len(packed) > 0; {
			n, size := protowire.ConsumeVarint(packed)
			if size < 0 {
				break
			}
			numbers, packed = append(numbers, n), packed[size:]
		}
	}
	return numbers
}

// lines yields the scalars of each line of a location.
func lines(location []byte) iter.Seq[scalars] {
	return func(yield func(scalars) bool) {
		for f := range fields(location) {
			if f.number == locationLine && !yield(scalarsOf(f.body)) {
				return
			}
		}
	}
}
