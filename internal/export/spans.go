package export

import (
	"cmp"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"time"

	common "go.opentelemetry.io/proto/otlp/common/v1"
	resource "go.opentelemetry.io/proto/otlp/resource/v1"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

const (
	productName       = "operator-profiler"
	maxAttributeBytes = 512
)

// resourceSpans gives the reconciles' traces. The user's resource attributes win over those of the status.
func resourceSpans(status model.Status, users map[string]string, reconciles []attribute.Reconcile) *trace.ResourceSpans {
	named := map[string]string{
		"service.name":       productName,
		"k8s.namespace.name": status.Pod.Namespace,
		"k8s.pod.name":       status.Pod.Name,
		"k8s.pod.uid":        status.Pod.UID,
		"k8s.node.name":      status.Pod.Node,
		"k8s.container.name": status.Pod.Container,
	}
	maps.Copy(named, users)
	var described attributes
	for _, name := range slices.Sorted(maps.Keys(named)) {
		described.text(name, named[name])
	}
	scope := &trace.ScopeSpans{Scope: &common.InstrumentationScope{Name: productName, Version: status.Version}}
	for i := range reconciles {
		root := reconcileSpan(&reconciles[i])
		scope.Spans = append(scope.Spans, root)
		for _, task := range reconciles[i].Tasks {
			scope.Spans = append(scope.Spans, taskSpan(root, task))
		}
	}
	return &trace.ResourceSpans{Resource: &resource.Resource{Attributes: described}, ScopeSpans: []*trace.ScopeSpans{scope}}
}

func reconcileSpan(r *attribute.Reconcile) *trace.Span {
	var a attributes
	a.text("reconcile.id", r.ID)
	a.text("reconcile.operator_id", r.ReconcileID)
	a.text("reconcile.controller", r.Controller)
	a.text("reconcile.object.group", r.Group)
	a.text("reconcile.object.kind", r.Kind)
	a.text("reconcile.object.namespace", r.Namespace)
	a.text("reconcile.object.name", r.Name)
	a.text("reconcile.object.uid", r.UID)
	a.text("reconcile.result", string(r.Result))
	a.text("reconcile.effect", string(r.Effect))
	a.text("reconcile.evidence", string(r.Evidence))
	a.cost("reconcile", r.CPUSeconds, r.PeakMemoryBytes)

	name := strings.TrimSpace("reconcile " + cmp.Or(r.Kind, r.Controller))
	span := newSpan(name, r.Start, r.End, r.Result == attribute.ResultError, a)
	span.TraceId = randomID(16)
	return span
}

func taskSpan(root *trace.Span, task attribute.Task) *trace.Span {
	var a attributes
	a.text("task.role", task.Role)
	a.text("task.module", task.Module)
	a.text("task.path", task.Path)
	a.cost("task", task.CPUSeconds, task.PeakMemoryBytes)

	span := newSpan(cmp.Or(task.Name, task.Module, "task"), task.Start, task.End, task.Failed, a)
	span.TraceId, span.ParentSpanId = root.GetTraceId(), root.GetSpanId()
	return span
}

// newSpan gives a span no length where either end is unknown.
func newSpan(name string, start, end time.Time, failed bool, a attributes) *trace.Span {
	if start.IsZero() {
		start = end
	}
	span := &trace.Span{
		SpanId:            randomID(8),
		Name:              clip(name, maxAttributeBytes),
		Kind:              trace.Span_SPAN_KIND_INTERNAL,
		StartTimeUnixNano: unixNano(start),
		EndTimeUnixNano:   max(unixNano(start), unixNano(end)),
		Attributes:        a,
	}
	if failed {
		span.Status = &trace.Status{Code: trace.Status_STATUS_CODE_ERROR}
	}
	return span
}

func unixNano(t time.Time) uint64 {
	if t.Unix() < 0 {
		return 0
	}
	return uint64(t.UnixNano())
}

func randomID(size int) []byte {
	id := make([]byte, size)
	rand.Read(id)
	return id
}

type attributes []*common.KeyValue

func (a *attributes) add(name string, value *common.AnyValue) {
	*a = append(*a, &common.KeyValue{Key: clip(name, maxAttributeBytes), Value: value})
}

// text leaves out an empty value.
func (a *attributes) text(name, value string) {
	if value != "" {
		a.add(name, &common.AnyValue{Value: &common.AnyValue_StringValue{StringValue: clip(value, maxAttributeBytes)}})
	}
}

// cost names its attributes after their owner, so that a sum over all spans counts nothing twice.
func (a *attributes) cost(owner string, cpuSeconds float64, peakBytes int64) {
	a.add(owner+".cpu_seconds", &common.AnyValue{Value: &common.AnyValue_DoubleValue{DoubleValue: cpuSeconds}})
	a.add(owner+".peak_memory_bytes", &common.AnyValue{Value: &common.AnyValue_IntValue{IntValue: peakBytes}})
}
