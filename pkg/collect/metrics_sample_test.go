package collect

import (
	"math"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// FuzzMetricSample checks that whatever Prometheus's parser accepts is read as it reads it.
func FuzzMetricSample(f *testing.F) {
	for _, text := range []string{
		` 1`, `{} -2.5e3 1700000000000`, `{a="b",c=""} +Inf`, `{a="b",} NaN`, "\t{ a = \"b\" , c = \"d\" }\t7",
		`{a="} 1,\"x\"=\\",b="\\n\n"} 2`, `{"a.b=c"="ü",name="n"} 3`, `{a="b} 1`, `{a=b} 1`, `{a="b"}`,
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var got metricSample
		ok := got.parse([]byte(text))
		if strings.Contains(text, "\n") || strings.IndexAny(text, "{ \t") != 0 {
			return
		}
		parser := expfmt.NewTextParser(model.UTF8Validation)
		families, err := parser.TextToMetricFamilies(strings.NewReader("m" + text + "\n"))
		if err != nil || families["m"] == nil {
			return
		}
		want := families["m"].GetMetric()[0]
		if value := want.GetUntyped().GetValue(); !ok || got.value != value && !math.IsNaN(value) {
			t.Fatalf("got %v, %t; want %v", got.value, ok, value)
		}
		for _, l := range want.GetLabel() {
			if name := l.GetName(); !strings.ContainsAny(name, "\\\"\n") && got.label(name) != label(l.GetValue()) {
				t.Errorf("%s is %q, want %q", name, got.label(name), l.GetValue())
			}
		}
	})
}
