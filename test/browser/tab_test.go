package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/operator-profiler/operator-profiler/test/lab"
)

// The windows of a small laptop and of a phone.
const (
	windowWidth, windowHeight = 1024, 768
	phoneWidth, phoneHeight   = 375, 812
)

// pageHelpers is in scope in every expression. all() also looks into pprof's frame.
const pageHelpers = `
	const documents = [document, ...[...document.querySelectorAll("iframe")].map((frame) => frame.contentDocument)];
	const all = (selector) => documents.flatMap((each) => [...(each?.querySelectorAll(selector) ?? [])]);
	const find = (selector, text) => all(selector).find((each) => each.checkVisibility() && each.textContent.includes(text));
	const settled = document.querySelector("#app:not([aria-busy]) main") !== null;
`

// A tab is one user at the dashboard. Anything in its console fails the test.
type tab struct {
	t      *testing.T
	ctx    context.Context
	clicks int

	console []chromedp.ConsoleMessage
	// offline is set by tests that make requests fail, which the browser reports in the console.
	offline bool
}

// openTab opens the dashboard, and waits until it is drawn.
func openTab(t *testing.T, url string) *tab {
	t.Helper()
	b := newTab(t)
	b.open(url)
	return b
}

func (b *tab) open(url string) {
	b.t.Helper()
	b.do(chromedp.Navigate(url))
	b.until("settled")
}

func newTab(t *testing.T) *tab {
	t.Helper()
	ctx, stop, err := Start(context.Background(), windowWidth, windowHeight)
	if err != nil {
		t.Fatal(err)
	}
	b := &tab{t: t, ctx: ctx}
	messages := chromedp.Console(ctx)
	var reading sync.WaitGroup
	reading.Go(func() {
		for message, err := range messages {
			if err == nil {
				b.console = append(b.console, message)
			}
		}
	})
	t.Cleanup(func() {
		if t.Failed() {
			page, _ := try[string](b, `location.href + "\n" + document.body.innerText`)
			t.Logf("the page was %.4000s", page)
		}
		stop()
		reading.Wait()
		b.checkConsole()
	})
	return b
}

func (b *tab) checkConsole() {
	for _, message := range b.console {
		if message.Type == chromedp.ConsoleDebug || b.offline && message.Source == "network" {
			continue
		}
		b.t.Errorf("in the console: %s (%s)", message, message.URL)
	}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, lab.Patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// script fills each %s of an expression with an argument as a JavaScript value.
func script(expression string, args ...any) string {
	for _, arg := range args {
		value, _ := json.Marshal(arg)
		expression = strings.Replace(expression, "%s", string(value), 1)
	}
	return expression
}

func try[T any](b *tab, expression string) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, lab.Patience)
	defer cancel()
	code := "(async () => {" + pageHelpers + "return (" + expression + ")})()"
	return chromedp.Run(ctx, chromedp.Evaluate[T](code, chromedp.EvalAwaitPromise))
}

func eval[T any](b *tab, expression string, args ...any) T {
	b.t.Helper()
	value, err := try[T](b, script(expression, args...))
	if err != nil {
		b.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

// until waits for an expression to be true.
func (b *tab) until(expression string, args ...any) {
	b.t.Helper()
	expression = script(expression, args...)
	lab.Eventually(b.t, lab.Patience, func() error {
		if holds, err := try[bool](b, "Boolean("+expression+")"); err != nil || holds {
			return err
		}
		return fmt.Errorf("still false: %s", expression)
	})
}

// see waits until a visible element that matches the selector holds the text.
func (b *tab) see(selector, text string) {
	b.t.Helper()
	b.until("settled && find(%s, %s)", selector, text)
}

// visit goes to an address such as "#/tasks" as if it had been pasted, and waits until it is drawn.
func (b *tab) visit(address string) {
	b.t.Helper()
	eval[bool](b, `new Promise((resolve) => {
		addEventListener("hashchange", () => resolve(true), { once: true });
		if (location.hash === %s) resolve(true);
		location.hash = %s;
	})`, address, address)
	b.until("settled")
}

type box struct{ X, Y, Width, Height float64 }

// locate scrolls to an element, and gives its place in the window.
func (b *tab) locate(selector, text string) box {
	b.t.Helper()
	b.see(selector, text)
	return eval[box](b, `[find(%s, %s)].map((element) => {
		element.scrollIntoView({ block: "center" });
		const { x, y, width, height } = element.getClientRects()[0];
		return { X: x, Y: y, Width: width, Height: height };
	})[0]`, selector, text)
}

// click presses the mouse on an element, near its start since its end may be clipped.
func (b *tab) click(selector, text string) {
	b.t.Helper()
	at := b.locate(selector, text)
	b.do(chromedp.MouseClickXY(at.X+min(at.Width/2, 10), at.Y+at.Height/2))
	b.clicks++
}

// param gives one of the address's params.
func (b *tab) param(name string) string {
	b.t.Helper()
	return eval[string](b, `new URLSearchParams(location.hash.split("?")[1]).get(%s) ?? ""`, name)
}

// choose picks the first option of a menu that holds the text.
func (b *tab) choose(menu, text string) {
	b.t.Helper()
	b.see(menu, text)
	eval[bool](b, `all(%s).every((menu) => {
		menu.value = [...menu.options].find((option) => option.text.includes(%s)).value;
		return menu.dispatchEvent(new Event("change"));
	})`, menu, text)
}

// navigate follows a tab, and then the link to one of the views under it.
func (b *tab) navigate(question, view string) {
	b.t.Helper()
	b.click(".tabs a", question)
	b.see(".tabs [aria-current]", question)
	b.click(".subtabs a", view)
	b.see(".subtabs [aria-current]", view)
}

// texts gives the text of each element that matches the selector.
func (b *tab) texts(selector string) []string {
	b.t.Helper()
	return eval[[]string](b, `all(%s).map((element) => element.innerText)`, selector)
}

// hover moves the mouse to a point along an element, from 0 to 1.
func (b *tab) hover(selector string, along float64) {
	b.t.Helper()
	at := b.locate(selector, "")
	b.do(chromedp.MouseEvent(chromedp.MouseMoved, at.X+along*at.Width, at.Y+at.Height/2))
}
