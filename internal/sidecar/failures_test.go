package sidecar

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

func (f *failures) read(at time.Time, text string) (kept bool) {
	kept = true
	for line := range strings.Lines(text) {
		kept = f.add(heard{new(attribute.Parser).Log(line), at}) && kept
	}
	return kept
}

func TestRepeatedFailuresAreCountedIntoFewSignals(t *testing.T) {
	const line = `E0304 10:20:30.000001 1 reflector.go:1] failed to list *v1.Secret: secrets is forbidden: ` +
		`User "system:serviceaccount:ops:manager" cannot list resource "secrets" in API group "" in the namespace "shop"`
	var f failures
	var counts []int
	start := time.Unix(1e9, 0)
	for second := range 60 {
		now := start.Add(time.Duration(second) * time.Second)
		if second < 20 {
			f.read(now, line)
		}
		for _, s := range f.due(now) {
			if s.Type == model.SignalForbidden && s.Kind == "Secret" && s.Verb == "list" && s.Namespace == "shop" && s.Object.Name == "manager" {
				counts = append(counts, s.Count)
			}
		}
	}
	if !slices.Equal(counts, []int{1, 15, 4}) || len(f.tallies) > 0 {
		t.Errorf("got counts %v, with %d tallies left", counts, len(f.tallies))
	}
}

func TestPanicIsPlacedInTheOperatorsOwnFunctionDespiteAFlood(t *testing.T) {
	var f failures
	now, kept := time.Unix(1e9, 0), true
	for i := range 2 * maxSorts {
		kept = f.read(now, fmt.Sprintf(`{"level":"error","msg":"Reconciler error","controller":"c%d","name":"a"}`, i))
	}
	f.read(now, `main.notAPanic(0x1)
panic: assignment to entry in nil map [recovered]

goroutine 88 [running]:
sigs.k8s.io/controller-runtime/pkg/internal/controller.(*Controller).Reconcile.func1()
	/go/pkg/mod/controller.go:116 +0x1e5
panic({0x15a3b40?, 0x1a2b3c0?})
	/usr/local/go/src/runtime/panic.go:770 +0x132
example.com/op/widget.(*Reconciler).label(...)
	/src/widget.go:40
example.com/op/widget.(*Reconciler).Reconcile(0xc0001a2000, {0x1f3a2c0, 0xc000})
`)
	var functions []string
	for _, s := range f.due(now) {
		if s.Detail != "" {
			functions = append(functions, s.Detail)
		}
	}
	if kept || !slices.Equal(functions, []string{"example.com/op/widget.(*Reconciler).label"}) {
		t.Errorf("got %q; the flood was kept: %t", functions, kept)
	}
}
