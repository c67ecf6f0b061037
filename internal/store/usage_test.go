package store

import (
	"fmt"
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// digest is what merging must not change.
type digest struct {
	CPU, KindCPU, ContainerCPU, Seconds, PeakCores float64
	PeakMemory, PeakContainer, Received            int64
}

func digestOf(all []model.Usage) (d digest) {
	for _, u := range all {
		d.CPU += u.CPUSeconds.Total()
		d.ContainerCPU += u.Container.CPUSeconds
		d.Seconds += u.Seconds
		d.Received += *u.ReceivedBytes
		for _, k := range u.Kinds {
			d.KindCPU += k.CPUSeconds
		}
		d.PeakCores = max(d.PeakCores, u.PeakCores)
		d.PeakMemory = max(d.PeakMemory, u.MemoryBytes.Total())
		d.PeakContainer = max(d.PeakContainer, u.Container.MemoryBytes)
	}
	for _, sum := range []*float64{&d.CPU, &d.KindCPU, &d.ContainerCPU, &d.Seconds, &d.PeakCores} {
		*sum = math.Round(*sum*1e6) / 1e6
	}
	return d
}

func TestUsageAddsUpForAnyRangeAndNumberOfPoints(t *testing.T) {
	f := newFixture(t, Options{})
	var samples []model.Usage
	for s := range 1500 {
		if s >= 400 && s < 700 {
			continue
		}
		u, noise := usageAt(s), s*s%997
		u.Time = at(float64(s) + float64(noise%3)/4)
		u.CPUSeconds.Reconciles, u.PeakCores = float64(noise)/100, float64(noise)/100+0.1
		u.MemoryBytes.Shared = int64(noise) << 20
		u.Kinds = []attribute.KindUsage{{Kind: fmt.Sprint("Kind", s%300), CPUSeconds: u.CPUSeconds.Reconciles}}
		u.Container = &model.Container{CPUSeconds: u.CPUSeconds.Total(), MemoryBytes: int64(997-noise) << 20}
		u.ReceivedBytes = new(int64(noise))
		samples = append(samples, *u)
		if f.Observe(model.Batch{Usage: u}); s%100 == 0 {
			f.write()
		}
	}
	f.write()

	rapid.Check(t, func(rt *rapid.T) {
		from := rapid.IntRange(-10, 1510).Draw(rt, "from")
		within := model.Range{From: at(from), To: at(rapid.IntRange(from, 1510).Draw(rt, "to"))}
		points := rapid.IntRange(1, 1300).Draw(rt, "points")
		var want []model.Usage
		for _, u := range samples {
			if u.Time.After(within.From) && !u.Time.After(within.To) {
				want = append(want, u)
			}
		}
		got := must(f.r.Usage(t.Context(), within, points))(t)
		if len(got) > points || digestOf(got) != digestOf(want) {
			rt.Fatalf("%d points with %+v, want %+v", len(got), digestOf(got), digestOf(want))
		}
		for _, u := range got {
			if len(u.Kinds) > maxShares+1 {
				rt.Fatalf("a point has %d kinds", len(u.Kinds))
			}
		}
	})

	for _, u := range must(f.r.Usage(t.Context(), model.Range{}, 50))(t) {
		if u.Time.After(at(400)) && u.Time.Before(at(700)) {
			t.Errorf("a point at %v fills the gap", u.Time)
		}
	}
}

func TestAMergedPointSplitsMemoryAsAtItsPeak(t *testing.T) {
	f := newFixture(t, Options{})
	for s, tool := range []attribute.ToolUsage{{Tool: "git", MemoryBytes: 10}, {Tool: "helm", MemoryBytes: 90}, {Tool: "git", MemoryBytes: 20}} {
		u := usageAt(s)
		tool.CPUSeconds = 1
		u.Tools, u.MemoryBytes.Reconciles = []attribute.ToolUsage{tool}, tool.MemoryBytes
		f.write(model.Batch{Usage: u})
	}
	got := must(f.r.Usage(t.Context(), model.Range{}, 1))(t)
	diff(t, "tools", []attribute.ToolUsage{{Tool: "git", CPUSeconds: 2}, {Tool: "helm", CPUSeconds: 1, MemoryBytes: 90}}, got[0].Tools)
}

func TestThinnedMetricsKeepTheDeepestQueue(t *testing.T) {
	f := newFixture(t, Options{})
	for s := range 100 {
		depth := 0
		if s == 41 {
			depth = 500
		}
		f.Observe(model.Batch{Metrics: &collect.OperatorMetrics{Time: at(5 * s), Controllers: []collect.ControllerMetrics{{QueueDepth: depth}}}})
	}
	f.write()
	got, deepest := must(f.r.OperatorMetrics(t.Context(), model.Range{}, 5))(t), 0
	for _, m := range got {
		deepest = max(deepest, m.Controllers[0].QueueDepth)
	}
	if len(got) > 5 || deepest != 500 || !got[len(got)-1].Time.Equal(at(495)) {
		t.Errorf("got %+v, want at most 5 scrapes, with the deepest queue and the last scrape", got)
	}
}
