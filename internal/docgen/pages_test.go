package docgen_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/docgen"
)

func TestDocsListEveryMakeTarget(t *testing.T) {
	table := docgen.NewTable("Target", "What it does")
	for _, target := range regexp.MustCompile(`(?m)^([a-z0-9-]+):.*## (.*)`).FindAllStringSubmatch(docgen.Read(t, "Makefile"), -1) {
		table.Add(docgen.Code("make "+target[1]), target[2])
	}
	docgen.Check(t, "docs/development.md", "targets", table.String())
}

func TestDocsListEveryPackage(t *testing.T) {
	list := exec.Command("go", "list", "-find", "-f", "{{.ImportPath}} {{.Doc}}", "./...")
	list.Dir, list.Stderr = docgen.Path(t, "."), t.Output()
	list.Env = append(os.Environ(), "GOOS=linux")
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	table := docgen.NewTable("Package", "Its job")
	for line := range strings.Lines(string(out)) {
		dir, doc, _ := strings.Cut(strings.TrimSpace(strings.TrimPrefix(line, "github.com/operator-profiler/operator-profiler/")), " ")
		table.Add(docgen.Code(dir), strings.Replace(doc, "Package "+path.Base(dir), "It", 1))
	}
	docgen.Check(t, "docs/architecture.md", "packages", table.String())
}

// shipped lists the pages, and the sources that can put text before a user.
func shipped(t *testing.T) (names []string) {
	t.Helper()
	for _, top := range []string{"README.md", "Makefile", "cmd", "deploy", "docs", "examples", "hack", "internal", "pkg", "web"} {
		err := fs.WalkDir(os.DirFS(docgen.Path(t, ".")), top, func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.Name() == "testdata" || name == "web/test":
				return fs.SkipDir
			case !entry.IsDir() && !strings.Contains(name, "_test.") && path.Ext(name) != ".png":
				names = append(names, name)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return names
}

var (
	fenced       = regexp.MustCompile("(?ms)^```.*?^```")
	markdownLink = regexp.MustCompile(`\]\(([^):\s]+)\)`)
	pageInCode   = regexp.MustCompile(`\bdocs/[a-z-]+\.md(#[\w-]+)?`)
	sourceInPage = regexp.MustCompile("`((?:cmd|deploy|examples|hack|internal|pkg|test|web)/[\\w./-]+)`")
	anchor       = regexp.MustCompile(`(?m)^#+ (.*)|<a (?:id|name)="(.*?)"`)
	notInAnchor  = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestLinksLeadSomewhere(t *testing.T) {
	for _, name := range shipped(t) {
		for _, link := range links(name, docgen.Read(t, name)) {
			file, fragment, _ := strings.Cut(link, "#")
			if _, err := os.Stat(docgen.Path(t, file)); err != nil {
				t.Errorf("%s points to %s, which does not exist", name, file)
			} else if fragment != "" && !slices.Contains(anchors(docgen.Read(t, file)), fragment) {
				t.Errorf("%s points to %s, which is no heading", name, link)
			}
		}
	}
}

// links returns what a file points to, as paths in the repository.
func links(name, text string) (found []string) {
	if path.Ext(name) != ".md" {
		return pageInCode.FindAllString(text, -1)
	}
	text = fenced.ReplaceAllString(text, "")
	for _, link := range markdownLink.FindAllStringSubmatch(text, -1) {
		if strings.HasPrefix(link[1], "#") {
			found = append(found, name+link[1])
		} else {
			found = append(found, path.Join(path.Dir(name), link[1]))
		}
	}
	for _, source := range sourceInPage.FindAllStringSubmatch(text, -1) {
		found = append(found, source[1])
	}
	return found
}

// anchors names a page's headings as GitHub does.
func anchors(page string) (names []string) {
	for _, match := range anchor.FindAllStringSubmatch(fenced.ReplaceAllString(page, ""), -1) {
		names = append(names, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]+match[2]), ""), " ", "-"))
	}
	return names
}

func TestTheReadmeLinksEveryPage(t *testing.T) {
	linked := links("README.md", docgen.Read(t, "README.md"))
	for _, name := range shipped(t) {
		if path.Dir(name) == "docs" && !slices.Contains(linked, name) {
			t.Errorf("README.md has no link to %s", name)
		}
	}
}
