package names

import (
	"math/rand/v2"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
)

func TestNamesAreThoseThatTheAPIServerAccepts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "z9", "0", "-", ".", "A", "_", ":", " ", "é", strings.Repeat("x", 61), strings.Repeat("y", 125)}
	for range 20_000 {
		var s string
		for range random.IntN(6) {
			s += pieces[random.IntN(len(pieces))]
		}
		if IsNamespace(s) != (len(validation.IsDNS1123Label(s)) == 0) || IsObject("Widget", s) != (len(validation.IsDNS1123Subdomain(s)) == 0) {
			t.Errorf("%q: namespace %t, object %t", s, IsNamespace(s), IsObject("Widget", s))
		}
	}
}

func TestOnlyRBACNamesHaveColons(t *testing.T) {
	for object, want := range map[[2]string]bool{
		{"ClusterRole", "acme:view"}: true, {"", "system:node:a"}: true, {"", "admin:hunter2"}: false, {"Secret", "system:a"}: false, {"Role", "a:B"}: false,
	} {
		if IsObject(object[0], object[1]) != want {
			t.Errorf("%q: want %t", object, want)
		}
	}
}

func TestAControllerThatLooksLikeCredentialsHasAStandIn(t *testing.T) {
	for name, kept := range map[string]bool{
		"managed/s3.aws.upbound.io/v1beta1, kind=bucket": true, "DynamicCABundle-client-ca::kube-system::authentication": true,
		"admin:hunter2": false, "https://hunter2@example.com": false,
	} {
		if got := Controller(name); (got == name) != kept || strings.Contains(got, "hunter2") {
			t.Errorf("%q became %q", name, got)
		}
	}
}
