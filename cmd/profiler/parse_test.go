package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

func runParse(input string, args ...string) (string, error) {
	var out strings.Builder
	cmd := parseCommand()
	cmd.SilenceUsage, cmd.SilenceErrors = true, true
	cmd.SetArgs(args)
	cmd.SetIn(strings.NewReader(input))
	cmd.SetOut(&out)
	err := cmd.Execute()
	return out.String(), err
}

func TestParseAnswersEverySampleInOneStream(t *testing.T) {
	for mode, file := range map[string]string{"logs": "loglines.jsonl", "argv": "cmdlines.jsonl"} {
		data, err := os.ReadFile(filepath.Join("../../pkg/attribute/testdata", file))
		if err != nil {
			t.Fatal(err)
		}
		var input strings.Builder
		var expected []map[string]any
		for line := range strings.Lines(string(data)) {
			var row struct {
				Line   string
				Argv   json.RawMessage
				Expect map[string]any
			}
			if err := json.Unmarshal([]byte(line), &row); err != nil {
				t.Fatal(err)
			}
			input.WriteString(row.Line + string(row.Argv) + "\n")
			expected = append(expected, row.Expect)
		}

		out, err := runParse(input.String(), mode)
		answers := strings.Split(strings.TrimSpace(out), "\n")
		if err != nil || len(answers) != len(expected) {
			t.Fatalf("%s: %d answers to %d lines, %v", mode, len(answers), len(expected), err)
		}
		for i, answer := range answers {
			var got map[string]any
			if err := json.Unmarshal([]byte(answer), &got); err != nil {
				t.Fatal(err)
			}
			for key, want := range expected[i] {
				if value, has := got[key]; !has || value != want {
					t.Errorf("%s:%d: %s, want %s = %v", file, i+1, answer, key, want)
				}
			}
		}
	}
}

func TestParseKeepsGoingPastABadLine(t *testing.T) {
	out, err := runParse("git clone https://fake-token@example.com\n\n"+strings.Repeat("[", 3*maxParsedLine)+"\n"+`["helm","pull"]`, "argv")
	lines := strings.Split(out, "\n")
	if err == nil || !strings.HasPrefix(err.Error(), "line 1: expected a JSON array") {
		t.Errorf("error = %v", err)
	}
	if len(lines) != 5 || !strings.Contains(lines[0], "line 1") || lines[1] != "{}" || !strings.Contains(lines[2], "line 3") ||
		lines[3] != `{"tool":"helm","phase":"pull"}` || strings.Contains(out, "fake-token") {
		t.Errorf("output:\n%s", out)
	}
}

func TestParseAppliesRulesToFilesAsSaved(t *testing.T) {
	rules := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(rules, []byte(`rules: [{kind: Backup, env: '^BACKUP=(?P<name>.+)'}]`), 0o600); err != nil {
		t.Fatal(err)
	}
	const line = `{"argv": ["restic"], "env": ["BACKUP=nightly"]}`
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(line + "\r\n")
	for _, input := range []string{line, "\ufeff" + line + "\r\n", utf16} {
		out, err := runParse(input, "argv", "--config", rules)
		if diff := cmp.Diff(`{"tool":"restic","kind":"Backup","name":"nightly"}`+"\n", out); err != nil || diff != "" {
			t.Errorf("%q: %v\n%s", input, err, diff)
		}
	}
}

func TestParseRefusesWrongArguments(t *testing.T) {
	for want, args := range map[string][]string{
		`"logs" or "argv"`: {"lines"},
		"no-such.log":      {"logs", "no-such.log"},
		"no-such.yaml":     {"logs", "--config", "no-such.yaml"},
	} {
		if out, err := runParse("line\n", args...); err == nil || !strings.Contains(err.Error(), want) || out != "" {
			t.Errorf("%v: %q, %v", args, out, err)
		}
	}
}
