package browser

import (
	"regexp"
	"strconv"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func TestAPostMortemNamesTheVictimAndHasOneMemoryFigure(t *testing.T) {
	t.Parallel()
	b := openTab(t, view(t, turboOOM))
	b.see(`[data-tile="memory"]`, "700 MiB, 100% of the limit")
	b.click("a", "Read the post-mortem")
	b.until(`/Killed.*ansible-.*PID \d+.*It belonged toLight /.test(find(".lead .facts", "")?.textContent)`)
	b.see(".lead .facts", "100% of the 700 MiB limit")
	b.see(`[aria-label="What grew"] td`, "turbo")
	b.see("td .badge", "Killed")

	// Neither the page nor the chart's values at any moment show more memory than the container could hold.
	text := eval[string](b, `document.querySelector(".lead").innerText`)
	eval[bool](b, `find('[aria-label="Memory before it"] .plot', "").focus() ?? true`)
	for range 60 {
		b.do(chromedp.KeyEvent(kb.ArrowLeft))
		text += "\n" + b.texts("#tooltip")[0]
	}
	sizes := regexp.MustCompile(`([\d.]+) MiB`).FindAllStringSubmatch(text, -1)
	if len(sizes) < 60 {
		t.Fatalf("the chart gave no values:\n%s", text)
	}
	for _, size := range sizes {
		if mib, _ := strconv.ParseFloat(size[1], 64); mib > 700 {
			t.Errorf("the post-mortem shows %s under a limit of 700 MiB", size[0])
		}
	}
}
