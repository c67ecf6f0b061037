package browser

import "testing"

// journey opens a recording on the overview, and allows three clicks from there.
func journey(t *testing.T, recording string) *tab {
	t.Helper()
	b := openTab(t, view(t, recording))
	t.Cleanup(func() {
		if b.clicks > 3 {
			t.Errorf("the journey took %d clicks", b.clicks)
		}
	})
	return b
}

func TestJourneyToTheCostliestTask(t *testing.T) {
	t.Parallel()
	b := journey(t, ansibleTasks)
	b.click(".tabs a", "CPU")
	b.click("a", "All tasks")
	b.see("h1", "Tasks")
	for _, part := range []string{"Loop over configmaps", "Heavy", "kubernetes.core.k8s", "tasks/main.yml:15"} {
		b.see("tbody tr:first-child", part)
	}
}

func TestJourneyFromAnOOMKillToTheLeakedServers(t *testing.T) {
	t.Parallel()
	b := journey(t, turboOOM)
	b.see(".entry", "OOM-killed")
	b.click("a", "Read the post-mortem")
	b.see(".lead h2", "leaked turbo servers held")
	b.until(`all("tr.flagged").filter(({ textContent: row }) => /Leaked ansible-turbo-server.*started by/.test(row)).length ===
		Number(find(".lead h2", "").textContent.match(/(\d+) leaked/)[1])`)
}

func TestJourneyFromAFindingToTheConfigMapCache(t *testing.T) {
	t.Parallel()
	b := journey(t, configMapCache)
	b.see(".entry h3", "MiB of ConfigMap")
	b.click(`.entry-links a[href^="#/profiles/"]`, "")
	b.see("h1", "Heap profile")
	b.see("#stack-chart .boxtext", "ConfigMap")
}
