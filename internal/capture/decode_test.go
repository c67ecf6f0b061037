package capture

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/operator-profiler/operator-profiler/internal/budget"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

func message(number protowire.Number, body []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), body)
}

func gunzipped(t testing.TB, data []byte) []byte {
	t.Helper()
	r, err := unpack(bytes.NewReader(data))
	if err == nil {
		data, err = io.ReadAll(r)
	}
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func parse(t *testing.T, data []byte) *profile.Profile {
	t.Helper()
	p, err := profile.ParseData(data)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func describe(s *profile.Sample) string {
	var text strings.Builder
	fmt.Fprint(&text, s.Value)
	for _, l := range s.Location {
		for _, line := range l.Line {
			fmt.Fprintf(&text, " %x %s %s:%d", l.Address, line.Function.Name, line.Function.Filename, line.Line)
		}
	}
	return text.String()
}

func describeAll(samples []*profile.Sample) (all []string) {
	for _, s := range samples {
		all = append(all, describe(s))
	}
	slices.Sort(all)
	return all
}

func TestAProfileThatFitsIsKeptWhole(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.pb.gz")
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".pb.gz")
		kind, _, _ := strings.Cut(name, "-")
		capture := mustSummarize(t, kind, sample(t, name))
		want, got := parse(t, sample(t, name)), parse(t, capture.Data)
		header := func(p *profile.Profile) string {
			return fmt.Sprint(p.TimeNanos, p.DurationNanos, p.Period, *p.PeriodType, len(p.SampleType), *p.SampleType[0], p.DefaultSampleType)
		}
		if header(want) != header(got) || capture.Pruned != 0 || !slices.Equal(describeAll(want.Sample), describeAll(got.Sample)) {
			t.Errorf("%s became:\n%s", name, got)
		}
	}
}

// largeHeap has 50,000 stacks of 64 frames, each with an innermost function of its own.
func largeHeap(inUse func(i int) int64) *profile.Profile {
	p := &profile.Profile{SampleType: []*profile.ValueType{{Type: "alloc_objects"}, {Type: "alloc_space"}, {Type: "inuse_objects"}, {Type: "inuse_space"}}}
	newLocation := func() *profile.Location {
		id := uint64(len(p.Location) + 1)
		f := &profile.Function{ID: id, Name: fmt.Sprintf("example.com/operator/internal/controller.(*Reconciler).step%d", id), Filename: "step.go"}
		l := &profile.Location{ID: id, Address: 0x400000 + id, Line: []profile.Line{{Function: f, Line: 7}}}
		p.Function, p.Location = append(p.Function, f), append(p.Location, l)
		return l
	}
	const shared = 2000
	for range shared {
		newLocation()
	}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 50_000 {
		s := &profile.Sample{Value: []int64{3, 1 << 30, min(inUse(i), 1), inUse(i)}, Location: append(make([]*profile.Location, 0, 64), newLocation())}
		for range 63 {
			s.Location = append(s.Location, p.Location[random.IntN(shared)])
		}
		p.Sample = append(p.Sample, s)
	}
	return p
}

// asTheRuntimeWrites moves each location and function of a largeHeap to just before the first sample that has it.
func asTheRuntimeWrites(data []byte) (out []byte) {
	byNumber := map[protowire.Number][][]byte{}
	for f := range fields(data) {
		byNumber[f.number] = append(byNumber[f.number], message(f.number, f.body))
	}
	locations, functions, samples := byNumber[profileLocation], byNumber[profileFunction], byNumber[profileSample]
	out = slices.Concat(byNumber[profileSampleType]...)
	for i := range locations {
		out = append(append(out, locations[i]...), functions[i]...)
		if sample := i - (len(locations) - len(samples)); sample >= 0 {
			out = append(out, samples[sample]...)
		}
	}
	return append(out, slices.Concat(byNumber[profileString]...)...)
}

func totals(p *profile.Profile) (sums [4]int64) {
	for _, s := range p.Sample {
		for i, value := range s.Value {
			sums[i] += value
		}
	}
	return sums
}

func TestALargeHeapProfileIsPruned(t *testing.T) {
	for name, c := range map[string]struct {
		inUse   func(i int) int64
		arrange func([]byte) []byte
	}{
		"99% empty":                {func(i int) int64 { return int64(i / 100 * (i % 100 / 99)) }, slices.Clone[[]byte]},
		"none empty":               {func(i int) int64 { return 1 + int64(i)*7919%50_000 }, slices.Clone[[]byte]},
		"none empty, largest last": {func(i int) int64 { return 1 + int64(i) }, asTheRuntimeWrites},
	} {
		t.Run(name, func(t *testing.T) {
			want := largeHeap(c.inUse)
			data := c.arrange(encode(want))
			capturer, _, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if strings.HasSuffix(r.URL.Path, "/heap") {
					_, _ = w.Write(data)
				}
			})
			capture, err := capturer.Capture(t.Context(), model.ProfileHeap)
			if err != nil || capture.State != model.CaptureDone {
				t.Fatalf("%s %v", capture.Error, err)
			}
			got := parse(t, capture.Data)
			if totals(got) != totals(want) || capture.Total != totals(want)[3] || (capture.Pruned == 0) != (name == "99% empty") {
				t.Errorf("the totals are %v and %d, with %d pruned, want %v", totals(got), capture.Total, capture.Pruned, totals(want))
			}
			slices.SortFunc(want.Sample, func(a, b *profile.Sample) int { return cmp.Compare(b.Value[3], a.Value[3]) })
			if !slices.Equal(describeAll(want.Sample[:400]), describeAll(got.Sample[:400])) {
				t.Errorf("the largest stacks have changed, and start with %s", describe(got.Sample[0]))
			}
		})
	}
}

// A liveHeapReader notes the most that is live while its input is read.
type liveHeapReader struct {
	io.Reader
	read int
	most int64
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func (r *liveHeapReader) Read(p []byte) (int, error) {
	if r.read += len(p); r.read > 1<<20 {
		r.read, r.most = 0, max(r.most, liveHeap())
	}
	return r.Reader.Read(p)
}

func TestDecodingStaysWithinItsReservation(t *testing.T) {
	data := asTheRuntimeWrites(encode(largeHeap(func(i int) int64 { return int64(i) })))
	r, before := &liveHeapReader{Reader: bytes.NewReader(data)}, liveHeap()
	p, err := decode(r)
	if err != nil {
		t.Fatal(err)
	}
	if reading, result := r.most-before, liveHeap()-before; max(reading, result) > budget.Urgent {
		t.Errorf("it held %d KiB while reading, and %d KiB at the end", reading>>10, result>>10)
	}
	runtime.KeepAlive([]any{p, data})
}

func TestRefusals(t *testing.T) {
	const many = 1 << 18
	var inlined []byte
	for id := range 100 {
		location := append([]byte{entryID << 3, byte(id + 1)}, bytes.Repeat(message(locationLine, nil), 8000)...)
		inlined = slices.Concat(inlined, message(profileLocation, location), message(profileSample, []byte{sampleLocation << 3, byte(id + 1), sampleValue << 3, 1}))
	}
	for name, test := range map[string]struct {
		data []byte
		want error
	}{
		"empty":             {nil, errNotProfile},
		"a web page":        {[]byte("<html>Welcome</html>"), errNotProfile},
		"nested groups":     {bytes.Repeat([]byte{0x0b}, many), errNotProfile},
		"a gzip bomb":       {bytes.Repeat(gzipped(message(profileString, make([]byte, 4*many))), 1000), errTooLarge},
		"empty samples":     {bytes.Repeat(message(profileSample, nil), many), errNotProfile},
		"empty strings":     {bytes.Repeat(message(profileString, nil), 4*many), errNotProfile},
		"endless types":     {bytes.Repeat(message(profileSampleType, nil), many), errNotProfile},
		"one endless stack": {message(profileSample, message(sampleLocation, make([]byte, many))), errTooComplex},
		"endless inlining":  {inlined, errTooComplex},
	} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := Summarize(model.ProfileHeap, test.data)
			runtime.ReadMemStats(&after)
			if !errors.Is(err, test.want) {
				t.Errorf("got %v, want %v", err, test.want)
			}
			if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 2*budget.Urgent {
				t.Errorf("allocated %d MiB", allocated>>20)
			}
		})
	}
}
