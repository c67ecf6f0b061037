package capture

import (
	"cmp"
	"encoding/binary"
	"iter"
	"maps"
	"slices"
)

// What the kept samples may take once they are Go values, and what each part of one takes. A location
// comes with its share of functions and names. That is room for about 4,000 stacks of 64 frames.
const (
	maxSamplesCost                      = 5 << 20
	sampleCost, frameCost, locationCost = 200, 16, 500
)

// maxLeaves bounds the innermost frames by which pruned samples are added up.
const maxLeaves = 512

// prunedLocation stands for the frames that a pruned sample has lost. No real location has this ID.
const prunedLocation = 0

// A sampleSet keeps a profile's largest samples whole. The others keep only their innermost
// frame, or none, and are added up, so that the total of every column stays the same.
type sampleSet struct {
	kept []packedSample
	cost int
	// rest holds the values of the pruned samples, by their innermost location.
	rest map[uint64][]int64
	// Once there are any, each sample whose weight is no more than cutoff joins them.
	cutoff int64
	// columns is the number of values in every sample.
	columns int
	numbers []uint64
}

// A packedSample has its values, and then its locations, as varints. Its weight is its last
// value, which pprof shows by default: the bytes in use, the CPU time or the count.
type packedSample struct {
	weight int64
	data   []byte
}

type unpackedSample struct {
	values    []int64
	locations []uint64
}

func (s *sampleSet) add(message []byte) error {
	s.numbers = appendRepeated(s.numbers[:0], message, sampleValue)
	columns := len(s.numbers)
	if s.columns = cmp.Or(s.columns, columns); columns == 0 || columns != s.columns || columns > maxSampleTypes {
		return errNotProfile
	}
	s.numbers = appendRepeated(s.numbers, message, sampleLocation)
	weight := int64(s.numbers[columns-1])
	if s.rest != nil && weight <= s.cutoff {
		s.prune(s.numbers)
		return nil
	}
	data := make([]byte, 0, len(message))
	for _, n := range s.numbers {
		data = binary.AppendUvarint(data, n)
	}
	s.kept = append(s.kept, packedSample{weight, data})
	if s.cost += s.costOf(s.numbers); s.cost > maxSamplesCost*5/4 {
		s.trim()
	}
	return nil
}

func (s *sampleSet) costOf(numbers []uint64) int {
	return sampleCost + frameCost*(len(numbers)-s.columns)
}

// unpack returns numbers that are valid until the next call.
func (s *sampleSet) unpack(sample packedSample) []uint64 {
	s.numbers = s.numbers[:0]
	for data := sample.data; len(data) > 0; {
		n, size := binary.Uvarint(data)
		s.numbers, data = append(s.numbers, n), data[size:]
	}
	return s.numbers
}

// trim prunes the smallest samples, until the rest fit.
func (s *sampleSet) trim() {
	slices.SortStableFunc(s.kept, func(a, b packedSample) int { return cmp.Compare(b.weight, a.weight) })
	locations := map[uint64]struct{}{}
	s.cost = 0
	for i, sample := range s.kept {
		numbers := s.unpack(sample)
		for _, id := range numbers[s.columns:] {
			locations[id] = struct{}{}
		}
		if s.cost+s.costOf(numbers)+locationCost*len(locations) > maxSamplesCost {
			for _, small := range s.kept[i:] {
				s.prune(s.unpack(small))
			}
			s.kept, s.cutoff = slices.Delete(s.kept, i, len(s.kept)), sample.weight
			return
		}
		s.cost += s.costOf(numbers)
	}
}

func (s *sampleSet) prune(numbers []uint64) {
	values, locations := numbers[:s.columns], numbers[s.columns:]
	room := maxLeaves
	if values[s.columns-1] == 0 { // stacks whose memory was freed long ago are the most, and matter least
		room /= 4
	}
	var leaf uint64 = prunedLocation
	if len(locations) > 0 && (s.rest[locations[0]] != nil || len(s.rest) < room) {
		leaf = locations[0]
	}
	if s.rest == nil {
		s.rest = map[uint64][]int64{}
	}
	if s.rest[leaf] == nil {
		s.rest[leaf] = make([]int64, s.columns)
	}
	for i, value := range values {
		s.rest[leaf][i] += int64(value)
	}
}

// all yields the kept samples and then the sums of the others. Locations are valid until the next one.
func (s *sampleSet) all() iter.Seq[unpackedSample] {
	return func(yield func(unpackedSample) bool) {
		for _, sample := range s.kept {
			numbers, values := s.unpack(sample), make([]int64, s.columns)
			for i := range values {
				values[i] = int64(numbers[i])
			}
			if !yield(unpackedSample{values, numbers[s.columns:]}) {
				return
			}
		}
		for _, leaf := range slices.Sorted(maps.Keys(s.rest)) {
			if !yield(unpackedSample{s.rest[leaf], slices.Compact([]uint64{leaf, prunedLocation})}) {
				return
			}
		}
	}
}
