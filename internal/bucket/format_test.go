package bucket

import (
	"reflect"
	"slices"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

func TestParseKey(t *testing.T) {
	const dir = "a/b/operators/widgets/widgets-0/"
	want := Key{Workload: "a/b/operators/widgets", Pod: "widgets-0", Kind: KindProfile, ID: "heap-1x", Format: 1}
	if got, ok := ParseKey(dir + "profile-heap-1x.profiler-v1.pb.gz"); !ok || got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	for _, foreign := range []string{
		dir + "history-1.jsonl.gz", dir + "history-1.profiler-v1.jsonl.gz.bak", dir + "history-1.profiler-v1.pb.gz", dir + "history-1.profiler-v01.jsonl.gz",
		dir + "copy of history-1.profiler-v1.jsonl.gz", "widgets-0/history-1.profiler-v1.jsonl.gz", dir,
	} {
		if key, ok := ParseKey(foreign); ok {
			t.Errorf("%s passes for %+v", foreign, key)
		}
	}
}

func TestARecordHasEveryPartOfABatch(t *testing.T) {
	// The status is in each header and sums up the checks and drops. State is private to a sidecar.
	elsewhere := []string{"Status", "Abilities", "Drops", "State"}
	for field := range reflect.TypeFor[model.Batch]().Fields() {
		if uploaded, ok := reflect.TypeFor[Record]().FieldByName(field.Name); !slices.Contains(elsewhere, field.Name) && (!ok || uploaded.Type != field.Type) {
			t.Errorf("Batch.%s is not uploaded: add it to Record, to upload's segment and to history's merger", field.Name)
		}
	}
}
