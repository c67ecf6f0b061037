package capture

import (
	"encoding/binary"
	"iter"

	"github.com/google/pprof/profile"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/operator-profiler/operator-profiler/internal/goproc"
)

const (
	// maxSymbolBytes holds about 60,000 locations and their functions, still encoded.
	maxSymbolBytes = 3 << 20
	// maxSymbolsCost bounds those that are kept, as Go values. Only a made-up profile comes near it.
	maxSymbolsCost = 8 << 20
)

// A symbolTable holds a profile's mappings, locations, functions and strings until it is known which are needed.
//
// When it is full, it drops those that no kept sample leads to. That loses nothing of a profile that has its
// samples first. Go's runtime writes each location before the first sample that has it, so a later sample can
// then lack a frame, which shows as pruned. Both write their strings last.
type symbolTable struct {
	// data holds each entry as its field number, its ID and its length, all varints, and then its body.
	data    []byte
	strings uint64
}

// A reference leads to an entry of the table. The ID of a string is its index.
type reference struct {
	number protowire.Number
	id     uint64
}

type references map[reference]struct{}

func (r references) add(number protowire.Number, ids ...uint64) {
	for _, id := range ids {
		r[reference{number, id}] = struct{}{}
	}
}

type entry struct {
	reference
	// whole is the part of the table's data that ends in body.
	whole, body []byte
}

func (t *symbolTable) add(number protowire.Number, body []byte) {
	id := t.strings
	if number == profileString {
		t.strings++
	} else {
		id = scalarsOf(body)[entryID]
	}
	if len(t.data) > maxSymbolBytes/4 && cap(t.data) < maxSymbolBytes { // one last step, in place of several that each leave garbage
		t.data = append(make([]byte, 0, maxSymbolBytes+2*maxFieldBytes), t.data...)
	}
	t.data = protowire.AppendBytes(binary.AppendUvarint(append(t.data, byte(number)), id), body)
}

func (t *symbolTable) full() bool { return len(t.data) > maxSymbolBytes }

func (t *symbolTable) entries() iter.Seq[entry] {
	return func(yield func(entry) bool) {
		for data := t.data; len(data) > 0; {
			id, idSize := binary.Uvarint(data[1:])
			body, bodySize := protowire.ConsumeBytes(data[1+idSize:])
			e := entry{reference{protowire.Number(data[0]), id}, data[:1+idSize+bodySize], body}
			if data = data[len(e.whole):]; !yield(e) {
				return
			}
		}
	}
}

// needed yields the entries of one kind that are referred to.
func (t *symbolTable) needed(refs references, number protowire.Number) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		for e := range t.entries() {
			if e.number != number {
				continue
			}
			if _, ok := refs[e.reference]; ok && !yield(e) {
				return
			}
		}
	}
}

// maxReferences stops a made-up profile, whose locations each have thousands of lines.
const maxReferences = 1 << 16

// follow adds to the references all that their locations lead to.
func (t *symbolTable) follow(refs references) {
	for location := range t.needed(refs, profileLocation) {
		refs.add(profileMapping, scalarsOf(location.body)[locationMapping])
		for line := range lines(location.body) {
			if len(refs) < maxReferences {
				refs.add(profileFunction, line[lineFunction])
			}
		}
	}
	for function := range t.needed(refs, profileFunction) {
		f := scalarsOf(function.body)
		refs.add(profileString, f[functionName], f[functionSystemName], f[functionFile])
	}
	for mapping := range t.needed(refs, profileMapping) {
		m := scalarsOf(mapping.body)
		refs.add(profileString, m[mappingFile], m[mappingBuildID])
	}
}

// compact keeps what is referred to, and the newest entries, whose sample may be next.
func (t *symbolTable) compact(refs references) error {
	kept, left := t.data[:0], len(t.data)
	for e := range t.entries() {
		if _, ok := refs[e.reference]; ok || left < maxSymbolBytes/32 {
			kept = append(kept, e.whole...)
		}
		left -= len(e.whole)
	}
	if t.data = kept; len(kept) > maxSymbolBytes*7/8 {
		return errTooComplex
	}
	return nil
}

// symbols are the needed entries of a table, as the values of a profile. They are numbered anew.
type symbols struct {
	profile   *profile.Profile
	strings   map[uint64]string
	functions map[uint64]*profile.Function
	locations map[uint64]*profile.Location
}

// resolve adds the needed entries to p.
func (t *symbolTable) resolve(p *profile.Profile, refs references) (*symbols, error) {
	s := &symbols{p, map[uint64]string{}, map[uint64]*profile.Function{}, map[uint64]*profile.Location{}}
	if t.cost(refs) > maxSymbolsCost {
		return nil, errTooComplex
	}
	for e := range t.needed(refs, profileString) {
		s.strings[e.id] = string(e.body)
	}
	mappings := map[uint64]*profile.Mapping{}
	for e := range t.needed(refs, profileMapping) {
		m := scalarsOf(e.body)
		mappings[e.id] = &profile.Mapping{
			ID: uint64(len(p.Mapping) + 1), Start: m[mappingStart], Limit: m[mappingLimit], Offset: m[mappingOffset],
			File: s.strings[m[mappingFile]], BuildID: s.strings[m[mappingBuildID]],
			HasFunctions: m[mappingHasFunctions] != 0, HasFilenames: m[mappingHasFiles] != 0,
			HasLineNumbers: m[mappingHasLines] != 0, HasInlineFrames: m[mappingHasInlines] != 0,
		}
		p.Mapping = append(p.Mapping, mappings[e.id])
	}
	for e := range t.needed(refs, profileFunction) {
		f := scalarsOf(e.body)
		s.addFunction(e.id, &profile.Function{
			Name: s.strings[f[functionName]], SystemName: s.strings[f[functionSystemName]],
			Filename: s.strings[f[functionFile]], StartLine: int64(f[functionStartLine]),
		})
	}
	for e := range t.needed(refs, profileLocation) {
		l := scalarsOf(e.body)
		location := &profile.Location{Mapping: mappings[l[locationMapping]], Address: l[locationAddress]}
		for line := range lines(e.body) {
			location.Line = append(location.Line, profile.Line{Function: s.function(line[lineFunction]), Line: int64(line[lineNumber])})
		}
		s.addLocation(e.id, location)
	}
	return s, nil
}

// cost estimates what resolve allocates, from the sizes of package profile's types.
func (t *symbolTable) cost(refs references) (cost int) {
	for e := range t.entries() {
		if _, ok := refs[e.reference]; !ok {
			continue
		}
		if cost += 128 + len(e.body); e.number == profileLocation {
			for range lines(e.body) {
				cost += 64
			}
		}
	}
	return cost
}

func (s *symbols) addFunction(id uint64, f *profile.Function) {
	f.ID = uint64(len(s.profile.Function) + 1)
	s.functions[id], s.profile.Function = f, append(s.profile.Function, f)
}

func (s *symbols) addLocation(id uint64, l *profile.Location) {
	l.ID = uint64(len(s.profile.Location) + 1)
	s.locations[id], s.profile.Location = l, append(s.profile.Location, l)
}

// function and location give the frame named goproc.Pruned for what the table lacks.
func (s *symbols) function(id uint64) *profile.Function {
	if f := s.functions[id]; f != nil {
		return f
	}
	if s.functions[prunedLocation] == nil {
		s.addFunction(prunedLocation, &profile.Function{Name: goproc.Pruned})
	}
	return s.functions[prunedLocation]
}

func (s *symbols) location(id uint64) *profile.Location {
	if l := s.locations[id]; l != nil {
		return l
	}
	if s.locations[prunedLocation] == nil {
		s.addLocation(prunedLocation, &profile.Location{Line: []profile.Line{{Function: s.function(prunedLocation)}}})
	}
	return s.locations[prunedLocation]
}
