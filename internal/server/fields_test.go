package server

import (
	"strings"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// Scripts rely on these names, and on finding them also where the value is empty.
func TestPromisedFields(t *testing.T) {
	h := serving(t, model.Batch{
		Status:     &model.Status{Abilities: []model.Ability{{}}},
		Usage:      &model.Usage{Usage: attribute.Usage{Time: at(2)}},
		Processes:  &model.ProcessTable{Time: at(1), Processes: []attribute.Process{{}}},
		Reconciles: []attribute.Reconcile{run("r", "web", 0)},
		Captures:   []model.Capture{{ID: "none", Time: at(0)}, {ID: "heap", Time: at(1), CachedTypes: []model.CachedType{{}}}},
		Incidents:  []model.Incident{{ID: "i", Time: at(1)}},
		Caches:     sampled(1).Caches,
		Queues:     sampled(1).Queues,
		Findings:   []model.Finding{{ID: "f", Raised: at(1)}},
	})
	const (
		reconcile = "id reconcile_id group kind namespace name uid start end result cpu_seconds peak_memory_bytes evidence"
		capture   = "id time state profile trigger source total cached_types"
		incident  = "id time reason captures"
		totals    = " runs errors runs_per_minute wall_seconds cpu_seconds peak_memory_bytes"
		accounts  = "operator reconciles shared unattributed"
	)
	// A route is followed by the way to the record. Of a list, the first item is taken.
	for place, fields := range map[string]string{
		"status abilities":           "name working why remedy",
		"usage items":                "time interval_seconds",
		"usage items cpu_seconds":    accounts,
		"usage items memory_bytes":   accounts,
		"processes items":            "pid ppid",
		"reconciles items":           reconcile,
		"reconciles/r":               reconcile,
		"objects items":              "group kind namespace name uid worker_seconds" + totals,
		"tasks items":                "group kind name role module path" + totals,
		"kinds items":                "worker_seconds",
		"caches items":               "type kind count bytes",
		"queues items":               "controller depth in_work",
		"captures items":             capture,
		"captures/none":              capture,
		"captures/heap cached_types": "type bytes",
		"incidents items":            incident,
		"incidents/i":                incident,
		"findings items":             "code severity summary evidence remedy",
	} {
		steps := strings.Fields(place)
		record := get[map[string]any](t, h, steps[0])
		for _, step := range steps[1:] {
			value := record[step]
			if list, ok := value.([]any); ok && len(list) > 0 {
				value = list[0]
			}
			record, _ = value.(map[string]any)
		}
		for field := range strings.FieldsSeq(fields) {
			if record[field] == nil {
				t.Errorf("%s has no %q: %v", place, field, record)
			}
		}
	}
}
