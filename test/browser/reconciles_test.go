package browser

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

func TestNoErrorIsHiddenInADenseTimeline(t *testing.T) {
	t.Parallel()
	url := viewFile(t, record(t, 900, func(second int, b *model.Batch) {
		if second%30 != 0 || second == 900 {
			return
		}
		// Within a pixel of each error, more reconciles follow.
		for i, result := range []attribute.Result{attribute.ResultError, attribute.ResultSuccess, attribute.ResultSuccess} {
			object := attribute.Object{Kind: "Certificate", Name: fmt.Sprint("tls-", i)}
			b.Reconciles = append(b.Reconciles, reconciled(object, at(second).Add(time.Duration(i)*100*time.Millisecond), result))
		}
	}))
	b := openTab(t, url+"#/timeline")
	b.locate(".lanes", "")
	visible := eval[int](b, `all("a.bar.error").filter((bar) => {
		const { x, y, width, height } = bar.getBoundingClientRect();
		return document.elementFromPoint(x + width / 2, y + height / 2) === bar;
	}).length`)
	if visible != 29 {
		t.Errorf("%d of 29 errors can be seen", visible)
	}
}

func TestKindsOfOneNameAreKeptApartByGroup(t *testing.T) {
	t.Parallel()
	runs := map[string]int{"a.example.com": 22, "b.example.com": 7, "": 3}
	url := viewFile(t, record(t, 30, func(second int, b *model.Batch) {
		for group, n := range runs {
			if second <= n {
				object := attribute.Object{Group: group, Kind: "Service", Namespace: "shop", Name: "main"}
				b.Reconciles = append(b.Reconciles, reconciled(object, at(second), attribute.ResultSuccess))
			}
		}
	}))
	b := openTab(t, url+"#/timeline")
	if got, want := b.texts(".band-names .band"), []string{"Service", "Service.a.example.com", "Service.b.example.com"}; !slices.Equal(got, want) {
		t.Errorf("the lanes are %q, want %q", got, want)
	}
	for row, want := range []int{22, 7, 3} {
		b.visit("#/objects?sort=runs")
		b.click(fmt.Sprintf("tbody tr:nth-child(%d) a", row+1), "shop/main")
		b.see("h1", "shop/main")
		if got := len(b.texts("a.bar")); got != want {
			t.Errorf("%s has %d reconciles, want %d", b.texts(".page-title"), got, want)
		}
	}
	b.visit("#/objects")
	b.choose(`select[aria-label="Kind"]`, "Service.b.example.com")
	b.until(`settled && all("tbody tr").length === 1 && find("td", "b.example.com")`)

	b.visit("#/object?kind=Service&namespace=shop&name=main")
	b.see("h2", "Several objects have this name")
}
