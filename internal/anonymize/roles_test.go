package anonymize_test

import (
	"reflect"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/anonymize"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/report"
)

func TestEveryFieldHasARole(t *testing.T) {
	roots := []reflect.Type{reflect.TypeFor[report.Report]()}
	for field := range reflect.TypeFor[model.Batch]().Fields() {
		roots = append(roots, field.Type)
	}
	for _, root := range roots {
		for _, field := range anonymize.Undeclared(root) {
			t.Errorf("%s needs an anon tag that gives its anonymize.Role", field)
		}
	}
}
