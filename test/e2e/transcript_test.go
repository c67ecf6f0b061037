package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/operator-profiler/operator-profiler/test/lab"
)

// A pageStep is a command in a page of the docs, with the output that the page shows for it.
type pageStep struct{ command, output string }

var (
	codeBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```")
	prompt    = regexp.MustCompile(`(?m)^\$ ((?:.*\\\n)*.*)\n`)
)

// readTranscript returns the steps of a page's console blocks. The page may have no other commands.
func readTranscript(t testing.TB, page string) (steps []pageStep) {
	t.Helper()
	text, err := os.ReadFile(lab.Path(page))
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range codeBlock.FindAllStringSubmatch(string(text), -1) {
		switch language, code := block[1], block[2]; language {
		case "go":
		case "console":
			outputs := prompt.Split(code, -1)[1:]
			for i, command := range prompt.FindAllStringSubmatch(code, -1) {
				steps = append(steps, pageStep{command[1], outputs[i]})
			}
		default:
			t.Fatalf("%s has a block that would not be run:\n%s", page, block[0])
		}
	}
	if len(steps) == 0 {
		t.Fatalf("%s has no commands", page)
	}
	return steps
}

// varying matches what differs from run to run: a pod's suffix, and a figure with its unit.
var varying = regexp.MustCompile(`-[a-z0-9]{8,10}-[a-z0-9]{5}\b|\d+(\.\d+)?( ?([KMG]iB?|ms|s|min)\b)?`)

// check compares a command's output with what the page shows, apart from figures and
// line breaks. An ellipsis in the page stands for any text.
func (s pageStep) check(output string) error {
	stable := func(text string) string {
		return varying.ReplaceAllString(strings.Join(strings.Fields(text), " "), "#")
	}
	rest, parts := stable(output), strings.Split(s.output, "…")
	for i, part := range parts {
		before, after, found := strings.Cut(rest, stable(part))
		if !found || i == 0 && before != "" {
			return fmt.Errorf("the output lacks %q", part)
		}
		rest = after
	}
	if ended := !strings.HasSuffix(strings.TrimSpace(s.output), "…"); ended && rest != "" {
		return fmt.Errorf("the output goes on with %q", rest)
	}
	return nil
}

func TestTranscriptsAllowOnlyFiguresToVary(t *testing.T) {
	t.Parallel()
	shown := pageStep{"report", "Pod: ops/app-5d9c7b6f4-x2x7q\n…\nIt holds 1.5 GiB of\n  Secrets.\n"}
	for output, matches := range map[string]bool{
		"Pod: ops/app-77f8d9b54c-bcdfg\nmore\nIt holds 900 MiB of Secrets.": true,
		"Pod: ops/app-77f8d9b54c-bcdfg\nIt holds 900 MiB of Nodes.":         false,
		"Pod: ops/app-77f8d9b54c-bcdfg\nIt holds 900 MiB of Secrets. More.": false,
		"Oh. Pod: ops/app-77f8d9b54c-bcdfg\nIt holds 900 MiB of Secrets.":   false,
	} {
		if err := shown.check(output); (err == nil) != matches {
			t.Errorf("%q gives %v", output, err)
		}
	}
}
