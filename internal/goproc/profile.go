package goproc

import (
	"time"

	"github.com/google/pprof/profile"
)

const (
	// profileBudget is enough for about 800,000 goroutines with shallow stacks.
	profileBudget = 5_000_000
	// maxProfileFrames bounds the frames in all of a profile's stacks, and so our memory, at about 3 MiB. Encoding them takes as much again.
	maxProfileFrames = 1 << 18
	// sampleFrames is how many frames take as much memory as the rest of a sample.
	sampleFrames = 16
)

// Running stands for the frames of a goroutine that is on a CPU, which cannot be read.
const Running = "(running)"

// Pruned stands for the stacks that a large profile has no room for. Their values still count.
const Pruned = "(pruned)"

// prunedCall has a PC that neither code nor Running has.
var prunedCall = &call{pc: 1, symbol: Pruned}

// GoroutineProfile returns what /debug/pprof/goroutine would, without labels, except that a goroutine that is on a CPU
// shows only the function that it began with, under a frame named Running.
func (p *Process) GoroutineProfile() (*profile.Profile, error) {
	var (
		r       = p.Reader(profileBudget)
		u       = unwinder{r: r}
		count   = profile.ValueType{Type: "goroutine", Unit: "count"}
		b       = p.newBuilder(count, 1, count)
		samples = map[string]*profile.Sample{}
		running = &call{symbol: Running}
		calls   []*call
		key     []byte
	)
	err := r.eachG(func(state g) error {
		if err := u.unwind(state); err != nil || u.g.status == "" {
			return err
		}
		if calls = u.appendCalls(calls[:0]); len(calls) == 0 {
			calls = append(calls, running)
			if start := r.start(u.g); start != nil {
				calls = append(calls, start)
			}
		}
		key = key[:0]
		for _, k := range calls {
			key = le.AppendUint32(key, uint32(k.pc))
		}
		if samples[string(key)] == nil && b.frames > maxProfileFrames {
			key, calls = key[:0], append(calls[:0], prunedCall)
		}
		sample := samples[string(key)]
		if sample == nil {
			sample = b.addSample(calls, 0)
			samples[string(key)] = sample
		}
		sample.Value[0]++
		return nil
	})
	if err := r.finish(err); err != nil {
		return nil, err
	}
	return b.profile, nil
}

// appendCalls follows tracebackPCs: a wrapper is left out, unless it panicked itself.
func (u *unwinder) appendCalls(calls []*call) []*call {
	callee := ""
	for _, f := range u.frames {
		for i := range f.calls {
			k := &f.calls[i]
			if !k.wrapper || callee == "runtime.gopanic" || callee == "runtime.sigpanic" || callee == "runtime.panicwrap" {
				calls = append(calls, k)
			}
			if callee = k.name; len(calls) == u.r.p.release.profileDepth {
				return appendOuterCalls(calls, f.calls[i+1:])
			}
		}
	}
	return calls
}

// appendOuterCalls completes a stack that was cut among inlined calls (expandFinalInlineFrame).
func appendOuterCalls(calls []*call, outer []call) []*call {
	for i := range outer {
		if !outer[i].wrapper {
			calls = append(calls, &outer[i])
		}
	}
	return calls
}

// A builder makes a profile in the shape that runtime/pprof/proto.go gives.
type builder struct {
	profile   *profile.Profile
	locations map[locationKey]*profile.Location
	functions map[string]*profile.Function
	frames    int
}

type locationKey struct {
	pc    uint64
	calls int
}

func (p *Process) newBuilder(periodType profile.ValueType, period int64, sampleTypes ...profile.ValueType) *builder {
	b := &builder{
		profile: &profile.Profile{
			PeriodType: &periodType, Period: period, TimeNanos: time.Now().UnixNano(),
			Mapping: []*profile.Mapping{{ID: 1, Start: p.module.text.lo, Limit: p.module.text.hi, File: p.file, HasFunctions: true}},
		},
		locations: map[locationKey]*profile.Location{},
		functions: map[string]*profile.Function{},
	}
	for _, t := range sampleTypes {
		b.profile.SampleType = append(b.profile.SampleType, &t)
	}
	return b
}

// addSample gives one location to each run of calls that are inlined into one function, but starts a new one at a recursion (pcDeck).
func (b *builder) addSample(calls []*call, values ...int64) *profile.Sample {
	sample := &profile.Sample{Value: values, Location: make([]*profile.Location, 0, len(calls))}
	b.frames += sampleFrames + len(calls)
	for len(calls) > 0 {
		n := 1
		for n < len(calls) && calls[n-1].inlined && calls[n].entry == calls[0].entry && calls[n].symbol != calls[n-1].symbol {
			n++
		}
		sample.Location, calls = append(sample.Location, b.location(calls[:n])), calls[n:]
	}
	b.profile.Sample = append(b.profile.Sample, sample)
	return sample
}

func (b *builder) location(calls []*call) *profile.Location {
	key := locationKey{calls[0].pc, len(calls)}
	location := b.locations[key]
	if location == nil {
		location = &profile.Location{ID: uint64(len(b.locations) + 1), Mapping: b.profile.Mapping[0], Address: key.pc}
		for _, k := range calls {
			location.Line = append(location.Line, profile.Line{Function: b.function(k), Line: int64(k.line)})
		}
		b.locations[key], b.profile.Location = location, append(b.profile.Location, location)
	}
	return location
}

func (b *builder) function(k *call) *profile.Function {
	f := b.functions[k.symbol]
	if f == nil {
		f = &profile.Function{ID: uint64(len(b.functions) + 1), Name: k.symbol, SystemName: k.symbol, Filename: k.file, StartLine: int64(k.startLine)}
		b.functions[k.symbol], b.profile.Function = f, append(b.profile.Function, f)
	}
	return f
}
