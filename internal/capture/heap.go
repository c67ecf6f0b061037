package capture

import (
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// cachedType names the Kubernetes type of the decoded objects that a stack allocated, if it did.
func (s stack) cachedType() string {
	// What a reconcile decodes itself came straight from the API server, past the cache.
	if len(s) == 0 || s.has(controllerRuntime+"pkg/internal/controller.") {
		return ""
	}
	for _, f := range slices.Backward(s) {
		if kind, ok := unmarshalledKind(f.name); ok {
			return kind
		}
	}
	// Deeply nested objects push the informer's frames off the recorded stack.
	cutShort := stack{s[len(s)-1]}.has(jsonDecoders...)
	if s.has(jsonDecoders...) && (cutShort || s.inList() || s.has("pkg/watch.(*StreamWatcher).receive")) {
		return model.UnnamedType
	}
	return ""
}

var jsonDecoders = []string{"sigs.k8s.io/json", "github.com/json-iterator/go.", "k8s.io/apimachinery/pkg/runtime/serializer/json."}

// unmarshalledKind reads the kind from a name like k8s.io/api/core/v1.(*ConfigMapList).Unmarshal.
func unmarshalledKind(name string) (string, bool) {
	method, ok := strings.CutSuffix(name, ").Unmarshal")
	if !ok {
		return "", false
	}
	pkg, kind, _ := strings.Cut(method, ".(*")
	kind = strings.TrimSuffix(kind, "List")
	isAPI := strings.Contains(pkg, "k8s.io/api/") ||
		strings.Contains(pkg, "k8s.io/apiextensions-apiserver/pkg/apis/") ||
		strings.Contains(pkg, "github.com/openshift/api/")
	return kind, isAPI && kind != ""
}

func (s stack) inList() bool {
	return s.has("tools/cache.(*Reflector).list", "tools/pager.(*ListPager).")
}

// readsList reports whether a stack buffers the response to an informer's LIST.
func (s stack) readsList() bool {
	return s.has("io.ReadAll", "ioutil.ReadAll") && s.inList()
}
