package attribute_test

import (
	"fmt"
	"log"
	"time"

	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// A rule reads the object from a child's command line, and the engine counts the child's CPU to it.
func Example() {
	parser, err := attribute.NewParser([]attribute.Rule{{Kind: "Backup", Argv: `--for (?P<namespace>\S+)/(?P<name>\S+)`}})
	if err != nil {
		log.Fatal(err)
	}
	start := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	engine := attribute.NewEngine(parser, start)

	// A collect.Sampler makes such samples from live processes.
	operator := collect.Process{ProcessID: collect.ProcessID{PID: 7}, PPID: 1, Comm: "manager"}
	child := collect.Process{
		ProcessID: collect.ProcessID{PID: 8}, PPID: 7, Start: start, CPU: 400 * time.Millisecond,
		Invocation: &collect.Invocation{Argv: []string{"restic", "--for", "shop/nightly", "--password=hunter2"}},
	}
	sample := collect.Sample{Time: start.Add(time.Second), Root: operator.ProcessID, Operator: operator.ProcessID}
	sample.Processes = []collect.Process{operator, child}
	engine.Sample(&sample)

	// The child has gone, and the kernel has added all of its CPU to its parent's.
	operator.ChildCPU = 650 * time.Millisecond
	sample.Time, sample.Processes = start.Add(2*time.Second), []collect.Process{operator}
	engine.Sample(&sample)

	for _, r := range engine.Close(sample.Time).Reconciles {
		fmt.Printf("%s %s/%s: %.2f s in %s (%s)\n", r.Kind, r.Namespace, r.Name, r.CPUSeconds, r.Tasks[0].Name, r.Evidence)
	}
	// Output: Backup shop/nightly: 0.65 s in restic (exact)
}
