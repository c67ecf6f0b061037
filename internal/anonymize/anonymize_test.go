package anonymize

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

func TestText(t *testing.T) {
	a := New([]byte("salt"))
	a.Learn("web", "web-1", "shop", "system:node:x", "<img src=x>", "größe", "")
	names := strings.NewReplacer("{web}", a.Name("web"), "{web-1}", a.Name("web-1"), "{shop}", a.Name("shop"),
		"{role}", a.Name("system:node:x"), "{img}", a.Name("<img src=x>"), "{size}", a.Name("größe"))
	for text, want := range map[string]string{
		"":                          "",
		"Cache shop/web ran.":       "Cache {shop}/{web} ran.",
		"web-1, web-10 and web":     "{web-1}, {web}-10 and {web}",
		"a webhook in a workshop":   "a webhook in a workshop",
		"web.shop.svc (shop_web)":   "{web}.{shop}.svc ({shop}_{web})",
		`"system:node:x"`:           `"{role}"`,
		"named<img src=x>twice":     "named{img}twice",
		"größe, but not übergrößeß": "{size}, but not übergrößeß",
	} {
		if got := a.Text(text); got != names.Replace(want) {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
	if other := New([]byte("pepper")); other.Name("web") == a.Name("web") {
		t.Error("the salt makes no difference")
	}
}

func TestValueKeepsWhatOnlyLooksLikeAName(t *testing.T) {
	type report struct {
		Run     attribute.Reconcile
		Capture model.Capture
	}
	a := New(nil)
	a.Learn("heap", "exact", "main")
	in := report{
		Run: attribute.Reconcile{
			ID: "error", Object: attribute.Object{Kind: "cache", Namespace: "cache", Name: "error"},
			Result: attribute.ResultError, Evidence: attribute.EvidenceExact, PeakMemoryBytes: 1<<60 + 1,
		},
		Capture: model.Capture{Profile: model.ProfileHeap, Top: []model.Share{{Name: "main.grow"}}, Error: "cache/error is gone"},
	}
	want := in
	want.Run.Namespace, want.Run.Name = a.Name("cache"), a.Name("error")
	want.Capture.Error = a.Name("cache") + "/" + a.Name("error") + " is gone"
	got, err := Value(a, in)
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestAccountsAndHostsInSentences(t *testing.T) {
	a := New(nil)
	got, err := Value(a, []model.Ability{
		{Why: "no answer from https://otel.acme.example:4318: lookup otel.acme.example: no such host"},
		{Why: `User "system:serviceaccount:acme-ops:acme-reader" cannot get pods/log.`},
		{Remedy: "kubectl create rolebinding acme-writer-profiler-logs --serviceaccount=acme-ops:acme-writer"},
		{Remedy: "give --pprof-url=http://127.0.0.1:8082"},
	})
	host, namespace, writer := a.Name("otel.acme.example"), a.Name("acme-ops"), a.Name("acme-writer")
	want := []model.Ability{
		{Why: "no answer from https://" + host + ":4318: lookup " + host + ": no such host"},
		{Why: `User "system:serviceaccount:` + namespace + ":" + a.Name("acme-reader") + `" cannot get pods/log.`},
		{Remedy: "kubectl create rolebinding " + writer + "-profiler-logs --serviceaccount=" + namespace + ":" + writer},
		{Remedy: "give --pprof-url=http://127.0.0.1:8082"},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}
