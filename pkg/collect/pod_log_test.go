package collect

import (
	"io"
	"strings"
	"testing"
)

func BenchmarkPodLog(b *testing.B) {
	const lines = 1000
	text := strings.Repeat("2026-01-02T03:04:05.000000001Z "+strings.Repeat("x", 300)+"\n", lines)
	b.ReportAllocs()
	for b.Loop() {
		log := PodLog{body: io.NopCloser(strings.NewReader(text))}
		if err := log.ReadLines(func(LogLine) {}); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.N*lines)/b.Elapsed().Seconds(), "lines/s")
}
