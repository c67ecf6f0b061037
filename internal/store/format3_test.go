package store

import (
	"encoding/binary"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// testdata/format3.db.gz is what "profiler run" recorded of examples/demo-operator in 75 s,
// less the profiles' data. Users keep such files: neither it nor the values here may change.

func TestFormat3StillOpens(t *testing.T) {
	ctx, r := t.Context(), opened(t, filepath.Join(unpacked(t, "format3"), FileName))
	diff(t, "samples and scrapes", []int{76, 5}, []int{len(must(r.Usage(ctx, model.Range{}, 0))(t)), len(must(r.OperatorMetrics(ctx, model.Range{}, 0))(t))})
	diff(t, "the reconciles' CPU", "4.85", fmt.Sprintf("%.2f", must(r.Usage(ctx, model.Range{}, 1))(t)[0].CPUSeconds.Reconciles))
	diff(t, "reconciles and findings", []int{42, 3}, []int{len(all(t, r.Reconciles, model.Query{})), len(must(r.Findings(ctx, model.Query{}, true))(t).Items)})
	o := all(t, r.Objects, model.Query{Sort: "errors"})[0]
	diff(t, "the failing object", []any{"legacy-tls", 9, attribute.ErrorClass("exit-1"), "sign"}, []any{o.Name, o.Errors, o.ErrorClass, o.FailedTask})
}

// The demo has no cgroup to itself, so the file lacks a container. This row is spelled out as codec.go describes it.
func TestFormat3Container(t *testing.T) {
	var row []byte
	for _, n := range []int64{
		2 * 3, 1, // the format; the row's own time
		4, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, // one second, without CPU or memory
		0, 0, 0, 0, 0, 0, 0, 0, // no counts, kinds or tools
		1, 0, 0, 0, 0, 0, 0, 0, 0, // a container, with none of the figures of format 1
		2*64 + 1, 1, // its high-water mark; an OOM kill takes all of it
		1, 4 * 4, 4 * 3, 4 * 2, 4*500 + 1, // its pressure
		0, 0, 0, 0, 0, 0, // no network input, and none of the figures of format 2
	} {
		row = binary.AppendVarint(row, n)
	}
	path := filepath.Join(unpacked(t, "format3"), FileName)
	alter(t, path, fmt.Sprintf(`INSERT INTO usage VALUES (%d, x'%x')`, epoch.UnixMicro(), row))
	diff(t, "the container", &model.Container{HighWaterBytes: 64 << 10, OOMGroup: true, Pressure: &model.Pressure{
		CPUWaitingSeconds: 4, CPUStalledSeconds: 3, MemoryWaitingSeconds: 2, MemoryStalledSeconds: 0.5,
	}}, must(opened(t, path).Usage(t.Context(), model.Range{To: epoch}, 0))(t)[0].Container)
}
