package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

// Two readers follow one log: the sidecar in the pod, and the same code behind a
// relay, for which the API server is also down while the operator restarts.
func TestLogLinesArriveExactlyOnce(t *testing.T) {
	t.Parallel()
	ns := lab.NewRestrictedNamespace(t)
	sidecar := ns.Deploy(lab.Workload{Image: lab.OperatorImage(t, "puppet"), Args: []string{"--control=127.0.0.1:9000"}})
	relay := startAPIRelay(t, ns, ns.Pod("operator"))
	control := ns.Forward(sidecar.Pod, 9000)
	awaitMore := func(n int) {
		t.Helper()
		want := len(relay.numberedLines()) + n
		lab.Eventually(t, lab.Patience, func() error {
			if got := len(relay.numberedLines()); got < want {
				return fmt.Errorf("%d of %d lines; logs are %+v", got, want, relay.ability(model.AbilityLogs))
			}
			return nil
		})
	}

	for restart := 1; restart <= 3; restart++ {
		lab.Direct(t, control, "count -every 10ms")
		awaitMore(300)
		outage := restart == 1
		if outage {
			relay.setDown(true)
		}
		lab.Direct(t, control, "count -after 500ms -exit")
		ns.Kubectl("wait", "pod/"+sidecar.Pod, "--timeout=3m", fmt.Sprintf("--for=jsonpath={.status.containerStatuses[0].restartCount}=%d", restart))
		if outage {
			relay.setDown(false)
		}
		relay.Refresh()
	}
	lab.Direct(t, control, "count -every 10ms")
	awaitMore(100)
	oldest := func() string { return ns.Kubectl("logs", sidecar.Pod, "-c", "manager", "--limit-bytes=300") }
	first := oldest()
	lab.Direct(t, control, "count -pad 12000") // enough for kubelet's default of 10 MiB, too
	lab.Eventually(t, lab.Patience, func() error {
		if oldest() == first {
			return fmt.Errorf("the log still starts with %s", first)
		}
		return nil
	})
	awaitMore(200)
	lab.Direct(t, control, "count -last")

	t.Log("through the relay:", checkEachOnce(t, relay.numberedLines), "lines")
	t.Log("in the sidecar:", checkEachOnce(t, func() []string { return recordedLines(sidecar) }), "lines")
	wantNoGap(t, lab.MustList[model.Signal](sidecar, "signals"))
	relay.locked(func() { wantNoGap(t, relay.signals) })
}

// It runs alone, since every pod notices.
func TestLogLinesOutlastTheAPIServer(t *testing.T) {
	ns := lab.NewRestrictedNamespace(t)
	sidecar := ns.Deploy(lab.Workload{Image: lab.OperatorImage(t, "puppet"), Args: []string{"--control=127.0.0.1:9000"}})
	control := ns.Forward(sidecar.Pod, 9000)
	// Few enough that kubelet does not rotate the log meanwhile.
	lab.Direct(t, control, "count -every 200ms")
	lab.Await(sidecar, "reconciles?kind=Line", lab.Patience, func(attribute.Reconcile) bool { return true })
	lab.RestartAPIServer(t)
	lab.Direct(t, control, "count -last")
	t.Log(checkEachOnce(t, func() []string { return recordedLines(sidecar) }), "lines")
	wantNoGap(t, lab.MustList[model.Signal](sidecar, "signals"))
}

// recordedLines gives the numbered lines that have arrived: each is a reconcile of its own.
func recordedLines(sidecar *lab.Sidecar) (names []string) {
	for _, r := range lab.MustList[attribute.Reconcile](sidecar, "reconciles?kind=Line") {
		names = append(names, r.Name)
	}
	return names
}

func wantNoGap(t *testing.T, signals []model.Signal) {
	t.Helper()
	for _, signal := range signals {
		if signal.Type == model.SignalLogGap {
			t.Errorf("a gap was recorded: %+v", signal)
		}
	}
}

var numberedLine = regexp.MustCompile(`(line|last)-\d+`)

func (r *apiRelay) numberedLines() (names []string) {
	r.locked(func() {
		for _, line := range r.lines {
			names = append(names, numberedLine.FindString(line))
		}
	})
	return names
}

// checkEachOnce waits for the line "last-N", checks those before it, and returns how many there are.
func checkEachOnce(t *testing.T, read func() []string) int {
	t.Helper()
	var names []string
	lab.Eventually(t, lab.Patience, func() error {
		if names = read(); !slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, "last-") }) {
			return fmt.Errorf("the last line is not among %d", len(names))
		}
		return nil
	})
	times, last := map[int]int{}, 0
	for _, name := range names {
		n, err := strconv.Atoi(name[strings.Index(name, "-")+1:])
		if err != nil {
			t.Fatalf("%q is not a numbered line", name)
		}
		times[n]++
		last = max(last, n)
	}
	wrong := map[int]int{}
	for n := range last + 1 {
		if times[n] != 1 {
			wrong[n] = times[n]
		}
	}
	if len(wrong) > 0 {
		t.Errorf("of %d lines, these came so many times: %v", last+1, wrong)
	}
	return last + 1
}
