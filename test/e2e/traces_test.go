package e2e

import (
	"context"
	"fmt"
	"math"
	"testing"

	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/receiver/receivertest"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

// TestTracesAddUpToTheLedger starts the Collector's own receiver late, so that it also sees the export catch up.
func TestTracesAddUpToTheLedger(t *testing.T) {
	t.Parallel()
	const runs = 6
	for _, protocol := range []string{"http/protobuf", "http/json"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			addr, control := lab.FreeAddr(t), lab.FreeAddr(t)
			profiler := lab.StartProfilerEnv(t, []string{
				"OTEL_EXPORTER_OTLP_ENDPOINT=http://" + addr,
				"OTEL_EXPORTER_OTLP_PROTOCOL=" + protocol,
				"OTEL_EXPORTER_OTLP_COMPRESSION=gzip",
				"OTEL_RESOURCE_ATTRIBUTES=k8s.cluster.name=lab",
			}, "run", "--", lab.Operator(t, "puppet"), "--control", control)
			lab.Direct(t, "http://"+control, fmt.Sprintf("reconcile -objects 3 -times %d -takes 200ms -- burn -cpu 300ms", runs))

			awaitTracesAbility(t, profiler, false)
			sink := startOTLPReceiver(t, addr)
			awaitTracesAbility(t, profiler, true)

			lab.Eventually(t, lab.Patience, func() error {
				got, booked := sumTraces(t, sink.AllTraces()), 0.0
				for _, usage := range lab.MustList[model.Usage](profiler, "usage") {
					booked += usage.CPUSeconds.Reconciles
				}
				if got.reconciles != runs || got.tasks < runs || booked < runs*0.25 ||
					math.Abs(got.reconcileCPU-booked) > 1e-3 || math.Abs(got.taskCPU-booked) > 1e-3 {
					return fmt.Errorf("the traces hold %+v; the ledger booked %.3f s to %d reconciles", got, booked, runs)
				}
				t.Logf("the traces hold %+v; the ledger booked %.3f s", got, booked)
				return nil
			})
		})
	}
}

func awaitTracesAbility(t *testing.T, profiler lab.API, working bool) {
	t.Helper()
	lab.Eventually(t, lab.Patience, func() error {
		abilities := lab.MustGet[model.Status](profiler, "status").Abilities
		for _, ability := range abilities {
			if ability.Name == model.AbilityTraces && ability.Working == working {
				return nil
			}
		}
		return fmt.Errorf("want traces working: %t, in %v", working, abilities)
	})
}

func startOTLPReceiver(t *testing.T, addr string) *consumertest.TracesSink {
	t.Helper()
	factory, sink := otlpreceiver.NewFactory(), new(consumertest.TracesSink)
	config := factory.CreateDefaultConfig().(*otlpreceiver.Config)
	config.Protocols.HTTP.GetOrInsertDefault().ServerConfig.NetAddr.Endpoint = addr
	receiver, err := factory.CreateTraces(t.Context(), receivertest.NewNopSettings(factory.Type()), config, sink)
	if err != nil {
		t.Fatal(err)
	}
	if err := receiver.Start(t.Context(), componenttest.NewNopHost()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := receiver.Shutdown(context.Background()); err != nil {
			t.Error(err)
		}
	})
	return sink
}

type traceTotals struct {
	reconciles, tasks     int
	reconcileCPU, taskCPU float64
}

// sumTraces also checks that each trace is whole, and says where it comes from.
func sumTraces(t *testing.T, requests []ptrace.Traces) (totals traceTotals) {
	t.Helper()
	number := func(span ptrace.Span, name string) float64 {
		value, ok := span.Attributes().Get(name)
		if !ok {
			t.Fatalf("span %q lacks %s", span.Name(), name)
		}
		return value.Double()
	}
	for _, request := range requests {
		resource := request.ResourceSpans().At(0)
		if attributes := resource.Resource().Attributes().AsRaw(); attributes["k8s.cluster.name"] != "lab" {
			t.Fatalf("the resource is %v", attributes)
		}
		roots := map[pcommon.TraceID]pcommon.SpanID{}
		for _, span := range resource.ScopeSpans().At(0).Spans().All() {
			switch {
			case span.ParentSpanID().IsEmpty() && span.Name() == "reconcile Widget":
				roots[span.TraceID()] = span.SpanID()
				totals.reconciles++
				totals.reconcileCPU += number(span, "reconcile.cpu_seconds")
			case !span.ParentSpanID().IsEmpty() && span.ParentSpanID() == roots[span.TraceID()]:
				totals.tasks++
				totals.taskCPU += number(span, "task.cpu_seconds")
			default:
				t.Fatalf("span %q belongs to no reconcile", span.Name())
			}
		}
	}
	return totals
}
