package profileview

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"regexp"
	"runtime"
	"slices"

	"github.com/google/pprof/profile"
)

// What the driver needs grows with the frames of all stacks, and with the distinct ones among them.
const (
	maxFrames         = 30_000
	maxDistinctFrames = 3000
	// maxLeaves is how many functions keep their own share of the stacks that are left out.
	maxLeaves = 200
	// maxUnpacked is well above what a capture keeps, and guards against a file from elsewhere.
	maxUnpacked = 16 << 20
)

// smallerStacks is the caller of all that is too small to draw in full.
const smallerStacks = "(smaller stacks)"

type frame struct {
	function, file string
	line           int64
}

// A stack has a value in the profile, and one in its base.
type stack struct {
	// frames holds indexes into stackSet.frames, innermost first, as four bytes each.
	frames string
	values [2]int64
}

func (s *stack) depth() int { return len(s.frames) / 4 }

func (s *stack) frame(i int) int {
	return int(binary.LittleEndian.Uint32([]byte(s.frames[4*i : 4*i+4])))
}

// A stackSet is one sample type of a profile and its base, in a fraction of their memory.
type stackSet struct {
	// header is the profile without its samples. sampleType is an index into its SampleType.
	header     *profile.Profile
	sampleType int
	frames     []frame
	stacks     []stack
	frameIndex map[frame]uint32
	stackIndex map[string]int
}

// prune returns a profile that is small enough to draw, with the same total. It
// keeps whole the stacks that matter most to the page whose query is given.
func prune(data, base []byte, query url.Values) (*profile.Profile, error) {
	set := &stackSet{frameIndex: map[frame]uint32{}, stackIndex: map[string]int{}}
	for side, encoded := range [][]byte{data, base} {
		if encoded == nil {
			continue
		}
		if err := set.add(side, encoded, query.Get("si")); err != nil {
			return nil, err
		}
		if len(encoded) > 64<<10 {
			runtime.GC() // or the parsed profile's memory would add to that of the next step
		}
	}
	set.stackIndex = nil
	set.rank(cmp.Or(query.Get("f"), query.Get("sf")))
	set.fold()
	return set.profile(), nil
}

func parse(data []byte) (*profile.Profile, error) {
	if unzipped, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		if data, err = io.ReadAll(io.LimitReader(unzipped, maxUnpacked+1)); err != nil {
			return nil, err
		}
	}
	if len(data) > maxUnpacked {
		return nil, fmt.Errorf("it is larger than %d MiB", maxUnpacked>>20)
	}
	p, err := profile.ParseUncompressed(data)
	if err != nil {
		return nil, err
	}
	if len(p.SampleType) == 0 {
		return nil, errors.New("it has no sample types")
	}
	return p, p.CheckValid()
}

// add reads the profile (side 0), or its base (side 1).
func (set *stackSet) add(side int, data []byte, sampleType string) error {
	p, err := parse(data)
	if err != nil {
		return fmt.Errorf("the profile cannot be read: %w", err)
	}
	if side == 1 {
		sampleType = set.header.SampleType[set.sampleType].Type
	}
	index, err := p.SampleIndexByName(sampleType)
	if err != nil {
		return err
	}
	if side == 0 {
		set.sampleType, set.header = index, headerOf(p)
	}
	var key []byte
	for _, sample := range p.Sample {
		if sample.Value[index] == 0 {
			continue
		}
		key = key[:0]
		for _, location := range sample.Location {
			if len(location.Line) == 0 {
				key = set.appendFrame(key, frame{function: fmt.Sprintf("%#x", location.Address)})
			}
			for _, line := range location.Line {
				key = set.appendFrame(key, frame{line.Function.Name, line.Function.Filename, line.Line})
			}
		}
		i, ok := set.stackIndex[string(key)]
		if !ok {
			i, set.stacks = len(set.stacks), append(set.stacks, stack{frames: string(key)})
			set.stackIndex[set.stacks[i].frames] = i
		}
		set.stacks[i].values[side] += sample.Value[index]
	}
	return nil
}

func headerOf(p *profile.Profile) *profile.Profile {
	program := &profile.Mapping{ID: 1, HasFunctions: true}
	if len(p.Mapping) > 0 && p.Mapping[0].File != "" {
		program.File = path.Base(p.Mapping[0].File)
	}
	return &profile.Profile{
		SampleType: p.SampleType, DefaultSampleType: p.DefaultSampleType, PeriodType: p.PeriodType, Period: p.Period,
		TimeNanos: p.TimeNanos, DurationNanos: p.DurationNanos, Mapping: []*profile.Mapping{program},
	}
}

func (set *stackSet) appendFrame(key []byte, f frame) []byte {
	i, ok := set.frameIndex[f]
	if !ok {
		i, set.frames = uint32(len(set.frames)), append(set.frames, f)
		set.frameIndex[f] = i
	}
	return binary.LittleEndian.AppendUint32(key, i)
}

// rank puts first the stacks in focus, and among equals those that differ most from the base.
func (set *stackSet) rank(focus string) {
	slices.SortStableFunc(set.stacks, byChange)
	pattern, err := regexp.Compile(focus)
	if focus == "" || err != nil {
		return // the driver reports a bad pattern
	}
	matches := make([]bool, len(set.frames))
	for i, f := range set.frames {
		matches[i] = pattern.MatchString(f.function) || pattern.MatchString(f.file)
	}
	var focused, others []stack
	for _, s := range set.stacks {
		group := &others
		for i := range s.depth() {
			if matches[s.frame(i)] {
				group = &focused
			}
		}
		*group = append(*group, s)
	}
	set.stacks = slices.Concat(focused, others)
}

func byChange(a, b stack) int {
	change := func(s stack) int64 { return max(s.values[0]-s.values[1], s.values[1]-s.values[0]) }
	return cmp.Compare(change(b), change(a))
}

// fold keeps the first stacks that fit. The rest keep only their innermost
// function, below smallerStacks, so that the flat figures stay right.
func (set *stackSet) fold() {
	kept, frames, distinct := 0, 0, map[int]bool{}
	for ; kept < len(set.stacks) && frames < maxFrames && len(distinct) < maxDistinctFrames; kept++ {
		s := &set.stacks[kept]
		frames += s.depth() + 4 // a sample costs about as much as four frames
		if s.values[0] != 0 && s.values[1] != 0 {
			frames += s.depth() + 4
		}
		for i := range s.depth() {
			distinct[s.frame(i)] = true
		}
	}
	if kept == len(set.stacks) {
		return
	}
	set.header.Comments = []string{fmt.Sprintf("%d of %d stacks are drawn in full. Download the profile for all.", kept, len(set.stacks))}
	rest := stack{frames: string(set.appendFrame(nil, frame{function: smallerStacks}))}
	var leaves []stack
	leafIndex := map[frame]int{}
	for _, s := range set.stacks[kept:] {
		if s.depth() == 0 {
			rest.add(s)
			continue
		}
		leaf := set.frames[s.frame(0)]
		leaf.line = 0
		i, ok := leafIndex[leaf]
		if !ok {
			i, leaves = len(leaves), append(leaves, stack{frames: s.frames[:4] + rest.frames})
			leafIndex[leaf] = i
		}
		leaves[i].add(s)
	}
	slices.SortStableFunc(leaves, byChange)
	named := min(len(leaves), maxLeaves)
	for _, s := range leaves[named:] {
		rest.add(s)
	}
	set.stacks = append(slices.Concat(set.stacks[:kept], leaves[:named]), rest)
}

func (s *stack) add(other stack) {
	s.values[0] += other.values[0]
	s.values[1] += other.values[1]
}

// profile has the base's samples negated and labelled, as pprof's -diff_base does.
func (set *stackSet) profile() *profile.Profile {
	p := set.header
	locations, functions := map[int]*profile.Location{}, map[frame]*profile.Function{}
	locate := func(i int) *profile.Location {
		if locations[i] != nil {
			return locations[i]
		}
		f := set.frames[i]
		name := frame{function: f.function, file: f.file}
		if functions[name] == nil {
			functions[name] = &profile.Function{ID: uint64(len(functions) + 1), Name: f.function, SystemName: f.function, Filename: f.file}
			p.Function = append(p.Function, functions[name])
		}
		locations[i] = &profile.Location{ID: uint64(len(locations) + 1), Mapping: p.Mapping[0], Line: []profile.Line{{Function: functions[name], Line: f.line}}}
		p.Location = append(p.Location, locations[i])
		return locations[i]
	}
	baseLabel := map[string][]string{"pprof::base": {"true"}}
	for _, s := range set.stacks {
		for side, value := range s.values {
			if value == 0 {
				continue
			}
			sample := &profile.Sample{Value: make([]int64, len(p.SampleType)), Location: make([]*profile.Location, s.depth())}
			for i := range sample.Location {
				sample.Location[i] = locate(s.frame(i))
			}
			if sample.Value[set.sampleType] = value; side == 1 {
				sample.Value[set.sampleType], sample.Label = -value, baseLabel
			}
			p.Sample = append(p.Sample, sample)
		}
	}
	return p
}
