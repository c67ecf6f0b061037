// Package docgen keeps the reference in docs/ in step with the code. Only tests import it.
//
// A page marks a generated region with two comments:
//
//	<!-- generated: NAME -->
//	<!-- end generated -->
//
// A test whose name begins with TestDocs renders the region and passes it to [Check].
// "make docs" runs those tests with -update, which rewrites the pages.
package docgen

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Update is the -update flag. A package that imports docgen uses it for its golden files too.
var Update = flag.Bool("update", false, "rewrite generated docs and golden files")

const endMarker = "<!-- end generated -->"

// Check fails the test unless the named region of a page, such as "docs/metrics.md", holds the text.
// With -update it rewrites the region instead. Packages are tested in parallel, so only one may write to a page.
func Check(t testing.TB, page, region, text string) {
	t.Helper()
	old := Read(t, page)
	updated, err := replace(old, region, text)
	switch {
	case err != nil:
		t.Fatalf("%s: %v", page, err)
	case updated == old:
	case *Update:
		if err := os.WriteFile(Path(t, page), []byte(updated), 0o644); err != nil {
			t.Fatal(err)
		}
	default:
		t.Errorf("%s is out of date: run \"make docs\" (-page +code)\n%s", page, cmp.Diff(strings.Split(old, "\n"), strings.Split(updated, "\n")))
	}
}

func replace(page, region, text string) (string, error) {
	startMarker := "<!-- generated: " + region + " -->"
	before, rest, started := strings.Cut(page, startMarker)
	old, after, ended := strings.Cut(rest, endMarker)
	if !started || !ended || strings.Contains(old, "<!-- generated: ") {
		return "", fmt.Errorf("the region is not marked: add %s and %s", startMarker, endMarker)
	}
	// Without the blank lines, Markdown would take a comment for part of a table.
	return before + startMarker + "\n\n" + strings.TrimSpace(text) + "\n\n" + endMarker + after, nil
}

// Path returns where a file is, given its path in the repository.
func Path(t testing.TB, name string) string {
	t.Helper()
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "NOTICE")); err == nil {
			return filepath.Join(dir, filepath.FromSlash(name))
		}
	}
	t.Fatalf("the working directory is not in the repository: %v", err)
	return ""
}

// Read returns the text of a file, given its path in the repository.
func Read(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(Path(t, name))
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}
