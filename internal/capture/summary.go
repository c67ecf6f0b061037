package capture

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/google/pprof/profile"

	"github.com/operator-profiler/operator-profiler/internal/budget"
	"github.com/operator-profiler/operator-profiler/internal/goproc"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

// maxShares is the length of each list in a summary.
const maxShares = 10

// Summarize reads a profile of the given kind (heap, cpu or goroutine) into a
// capture that is done, and lacks only its ID, time and trigger. Its Data is the
// profile without labels.
func Summarize(kind string, data []byte) (model.Capture, error) {
	capture := model.Capture{Profile: kind, CachedTypes: []model.CachedType{}}
	_, err := summarize(context.Background(), &capture, bytes.NewReader(data))
	return capture, err
}

// summarize completes a capture. It returns every function's share, from which growth is worked out.
func summarize(ctx context.Context, capture *model.Capture, r io.Reader) (tally, error) {
	kind := capture.Profile
	sampleType, err := sampleTypeOf(kind)
	if err != nil {
		return nil, err
	}
	release, err := reserve(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	p, err := decode(r)
	if err != nil {
		return nil, err
	}
	column := slices.IndexFunc(p.SampleType, func(t *profile.ValueType) bool { return t.Type == sampleType })
	if column < 0 {
		return nil, fmt.Errorf("the answer is not a %s profile", kind)
	}
	var packed bytes.Buffer
	if err := p.Write(&packed); err != nil {
		return nil, fmt.Errorf("packing the profile: %w", err)
	}
	capture.State, capture.Data = model.CaptureDone, packed.Bytes()
	if kind == model.ProfileCPU {
		capture.Seconds = time.Duration(p.DurationNanos).Seconds()
	}
	return addUp(capture, p.Sample, column), nil
}

// reserve waits for the memory that one profile takes while it is read. It never waits behind a download.
func reserve(ctx context.Context) (release func(), err error) {
	if release, err = budget.ReserveUrgent(ctx, budget.Urgent); err != nil {
		return nil, errStopped
	}
	return release, nil
}

// addUp fills in a capture's figures from one column of the samples.
func addUp(capture *model.Capture, samples []*profile.Sample, column int) tally {
	functions, types, reconcilers, waiting := tally{}, tally{}, tally{}, groups{}
	stacks := stackReader{frames: map[*profile.Function]frame{}}
	for _, sample := range samples {
		value := sample.Value[column]
		if value <= 0 {
			continue
		}
		capture.Total += value
		s := stacks.read(sample)
		if len(s) > 0 && s[len(s)-1].name == goproc.Pruned {
			// An innermost frame says where memory or CPU went, but not for whom.
			if capture.Pruned += value; len(s) > 1 && capture.Profile != model.ProfileGoroutine {
				functions.add(s[0].name, value)
			}
			continue
		}
		switch capture.Profile {
		case model.ProfileHeap:
			functions.add(s.charged(), value)
			types.add(s.cachedType(), value)
			if s.readsList() {
				capture.ListBytes += value
			}
		case model.ProfileCPU:
			functions.add(s.charged(), value)
			reconcilers.add(s.reconciler(), value)
		case model.ProfileGoroutine:
			functions.add(s.caller(), value)
			waiting.add(s, value)
		}
	}
	capture.Top = functions.largest(maxShares)
	capture.Reconcilers = reconcilers.largest(maxShares)
	capture.Goroutines = waiting.largest()
	for _, share := range types.largest(maxShares) {
		capture.CachedTypes = append(capture.CachedTypes, model.CachedType{Type: share.Name, Bytes: share.Value})
	}
	return functions
}

// sampleTypeOf names the column of a kind of profile that a capture's Total adds up.
func sampleTypeOf(kind string) (string, error) {
	switch kind {
	case model.ProfileHeap:
		return "inuse_space", nil
	case model.ProfileCPU, model.ProfileGoroutine:
		return kind, nil
	}
	return "", fmt.Errorf("unknown profile %q: use heap, cpu or goroutine", kind)
}

// A tally adds up values by name.
type tally map[string]int64

func (t tally) add(name string, value int64) {
	if name != "" {
		t[name] += value
	}
}

// largest returns up to n of the positive entries, largest first.
func (t tally) largest(n int) []model.Share {
	var shares []model.Share
	for name, value := range t {
		if value > 0 {
			shares = append(shares, model.Share{Name: name, Value: value})
		}
	}
	slices.SortFunc(shares, func(a, b model.Share) int {
		return cmp.Or(cmp.Compare(b.Value, a.Value), cmp.Compare(a.Name, b.Name))
	})
	return slices.Clone(shares[:min(n, len(shares))])
}
