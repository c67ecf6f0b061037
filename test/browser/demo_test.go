package browser

import (
	"strings"
	"testing"

	"github.com/operator-profiler/operator-profiler/test/lab"
)

// The operator is started as "make demo" starts it, with no flag.
func TestTheDemoShowsTheHeadline(t *testing.T) {
	t.Parallel()
	profiler := lab.StartProfiler(t, "run", "--", lab.Build(t, "examples/demo-operator"))
	b := openTab(t, profiler.URL+"/#/findings")
	b.see(".entry h3", "MiB of Secret objects")
	b.see(".entry h3", "Route shop/checkout is reconciled")
	if log := profiler.Output(); strings.Contains(log, `"name":"checkout"`) {
		t.Error("the operator logs the looping object, so its name need not have come from memory")
	}
	b.click(`.entry-links a[href^="#/queues"]`, "")
	b.see(`[aria-label="Worker time by object"]`, "shop/checkout")

	b.visit("#/profiles")
	b.see("td", "Memory ") // a rule has noticed the swell
	b.see("button:disabled", "CPU")

	const failure = "sign: exit code 1"
	b.navigate("CPU", "Tasks")
	b.see("tbody tr:first-child", "dump")
	b.see("td .failure", "exit code 1")
	b.navigate("CPU", "Objects")
	b.see("td .failure", failure)
	b.click("td a", "shop/legacy-tls")
	b.see(".facts", failure)
	b.click(`tr:has(.failure[title^="sign"]) a`, "")
	b.see("main", "Attribution:")
	b.see(".facts", failure)
}
