package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestForbiddenImports(t *testing.T) {
	t.Parallel()
	const module = "github.com/operator-profiler/operator-profiler/"
	// The binary is checked with all that it pulls in; a package, by its own imports.
	for _, rule := range []struct {
		pkg, field string
		forbidden  map[string]string
	}{
		{".", "Deps", map[string]string{
			"k8s.io/api":                             "the typed API adds 11 MiB of RSS",
			"k8s.io/client-go/kubernetes":            "the typed clients add 11 MiB of RSS",
			"k8s.io/client-go/tools/cache":           "the sidecar starts no informer",
			"k8s.io/client-go/discovery":             "the sidecar runs no full discovery",
			"sigs.k8s.io/controller-runtime":         "only the test operators may depend on it",
			"k8s.io/cli-runtime":                     "it belongs to the kubectl plugin",
			"github.com/google/go-containerregistry": "it belongs to the kubectl plugin",
			"testing":                                "it belongs in tests",
		}},
		{module + "pkg/attribute", "Imports", map[string]string{
			"os": "attribution does no I/O", "net": "attribution does no I/O",
			module + "internal": "public packages stand alone",
		}},
		{module + "pkg/collect", "Imports", map[string]string{module + "pkg/attribute": "data flows from collect to attribute"}},
	} {
		list, err := exec.Command("go", "list", "-f", "{{join ."+rule.field+" `\n`}}", rule.pkg).Output()
		if err != nil || len(list) == 0 {
			t.Fatalf("listing %s: %v", rule.pkg, err)
		}
		for pkg := range strings.FieldsSeq(string(list)) {
			for forbidden, reason := range rule.forbidden {
				if strings.HasPrefix(pkg+"/", forbidden+"/") {
					t.Errorf("%s imports %s: %s", rule.pkg, pkg, reason)
				}
			}
		}
	}
}

func TestAttributionStartsNoGoroutine(t *testing.T) {
	t.Parallel()
	files, _ := filepath.Glob("../../pkg/attribute/*.go")
	if len(files) == 0 {
		t.Fatal("no source was found")
	}
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			call, _ := node.(*ast.SelectorExpr)
			if _, starts := node.(*ast.GoStmt); starts || call != nil && (call.Sel.Name == "Go" || call.Sel.Name == "AfterFunc") {
				t.Errorf("%s starts a goroutine, so its tests are no longer replays", name)
			}
		}
	}
}
