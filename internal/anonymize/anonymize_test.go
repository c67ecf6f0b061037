package anonymize

import (
	"fmt"
	"reflect"
	"regexp"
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

func TestTermsKeepOnlyWhatIsHarmless(t *testing.T) {
	a := New(nil)
	a.Learn("shop", "w", "widget", "bucket", "s3", "cache-sync")
	a.LearnAs(Term, "Widget")
	pseudonyms := regexp.MustCompile(`\{(.*?)\}`)
	for role, terms := range map[Role][]string{
		Term: {
			"", "Widget", "widget", "gadget", "widgets-controller", "widget-v1alpha1-controller", "certificates-issuing", "kubectl-client-side-apply",
			"node_lifecycle_controller", "aws_iam_user", "v1.Secret", "unstructured.Unstructured",
			"managed/s3.aws.upbound.io/v1beta1, kind=bucket", "managed/bucket.s3.aws.upbound.io", "knative.dev.serving.pkg.reconciler.route.Reconciler",
			"{shop}", "{shop}/{w}", "{shop}/{cache-sync}", "{tenant-a}/{payroll-db}", "widget-{payroll-db}-controller", "sync_{shop}", "{payroll.tenant}",
			"managed/{payroll-db}",
		},
		Field:   {"spec.replicas", "status.conditions[*].lastHeartbeatTime", "metadata.labels.app.kubernetes.io/name", "data.{payroll.json}", "status.tenants.{shop}"},
		Program: {"helm", "cache-sync", "main.shop", "example.com/shop.(*R).Reconcile", "{shop}.sh"},
		Link:    {"captures/heap-1", "queues?at=2026-01-02T03%3A04%3A05Z", "objects?controller={shop}&kind=Widget&novel={anything}"},
		"":      {"{undeclared, whatever it is}"},
	} {
		for _, term := range terms {
			in := pseudonyms.ReplaceAllString(term, "$1")
			want := pseudonyms.ReplaceAllStringFunc(term, func(name string) string { return a.Name(strings.Trim(name, "{}")) })
			if got := a.Replace(role, in); got != want {
				t.Errorf("%s %q became %q, want %q", role, in, got, term)
			}
		}
	}
}

func TestSentencesFollowTheFields(t *testing.T) {
	a := New(nil)
	got, err := Value(a, model.Finding{
		Object: attribute.Object{Kind: "Widget"}, Controller: "tenant-a/payroll-db",
		Summary: "Controller tenant-a/payroll-db is slow, as was Widget expired/object. It uploads to s3://acme/eu/prod. Grant pods/log.",
	})
	want := fmt.Sprintf("Controller %s is slow, as was Widget %s/%s. It uploads to s3://%s/%s. Grant pods/log.",
		got.Controller, a.Name("expired"), a.Name("object"), a.Name("acme"), a.Name("eu/prod"))
	if err != nil || got.Summary != want || strings.Contains(want, "payroll") {
		t.Errorf("%v: got %q, want %q", err, got.Summary, want)
	}
}

func TestAFieldWithoutARoleIsReplacedAndReported(t *testing.T) {
	type later struct {
		Note   string
		Labels map[string][]string
		Any    any
		Raw    []byte
		Typo   string `anon:"kept"`
		Count  int
	}
	got, err := Value(New(nil), []*later{{"acme", map[string][]string{"acme": {"acme"}}, []string{"acme"}, []byte("acme"), "acme", 7}})
	if text := fmt.Sprint(*got[0], string(got[0].Raw)); err != nil || strings.Contains(text, "acme") || got[0].Count != 7 {
		t.Errorf("%v: got %s", err, text)
	}
	if undeclared := Undeclared(reflect.TypeFor[[]*later]()); len(undeclared) != 5 {
		t.Errorf("undeclared: %q", undeclared)
	}
}
