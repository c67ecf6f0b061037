package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

var (
	_ = DefineThreshold("hot-loop", "runsPerMinute", Quantity{10, Number})
	_ = DefineThreshold("zombies", "age", Quantity{20, Seconds})
)

const everyKey = `# A comment.
rules:
  - name: backups
    group: example.com
    kind: Backup
    start: 'begin (?P<name>\S+)'
    end: |
      done (?P<name>\S+)
    error: 'failed (?P<name>\S+)'
    argv: '--backup=(?P<name>\S+)'
    cwd: '^/jobs/(?P<uid>.+)'
    env: '^JOB=(?P<id>.+)'
capture:
  cpuDuration: 5s
  rules:
    cpu: &slow
      threshold: 500m
      hold: 0
      cooldown: 1h30m
      budget: 2
    memory:
      <<: *slow
      threshold: 80%
    sockets:
      enabled: false
findings:
  hot-loop:
    runsPerMinute: 30
    silence:
      - {group: example.com, kind: Clock, namespace: shop, name: tick}
      - controller: poller
  zombies:
    enabled: false
retention:
  maxAge: 7d
  maxSize: 1.5Gi
metrics:
  topObjects: 20
`

func TestEveryKeyAsPeopleSaveIt(t *testing.T) {
	hold, cooldown := new(time.Duration(0)), new(90*time.Minute)
	want := Config{
		Rules: []attribute.Rule{{
			Name: "backups", Group: "example.com", Kind: "Backup",
			Start: `begin (?P<name>\S+)`, End: `done (?P<name>\S+)`, Error: `failed (?P<name>\S+)`,
			Argv: `--backup=(?P<name>\S+)`, Cwd: `^/jobs/(?P<uid>.+)`, Env: `^JOB=(?P<id>.+)`,
		}},
		Capture: Capture{CPUDuration: 5 * time.Second, Rules: map[string]CaptureRule{
			"cpu":     {Threshold: &Quantity{0.5, Number}, Hold: hold, Cooldown: cooldown, Budget: new(2)},
			"memory":  {Threshold: &Quantity{80, Percent}, Hold: hold, Cooldown: cooldown, Budget: new(2)},
			"sockets": {Enabled: new(false)},
		}},
		Findings: map[string]model.FindingSettings{
			"hot-loop": {Thresholds: map[string]float64{"runsPerMinute": 30}, Silences: []model.Silence{
				{Group: "example.com", Kind: "Clock", Namespace: "shop", Name: "tick"}, {Controller: "poller"},
			}},
			"zombies": {Off: true, Thresholds: map[string]float64{}},
		},
		Retention: Retention{MaxAge: 7 * 24 * time.Hour, MaxSize: 3 << 29},
		Metrics:   Metrics{TopObjects: 20},
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(everyKey)
	if err != nil {
		t.Fatal(err)
	}
	for name, file := range map[string]string{
		"clean":           everyKey,
		"CRLF":            strings.ReplaceAll(everyKey, "\n", "\r\n"),
		"BOM":             "\ufeff" + everyKey,
		"UTF-16":          utf16,
		"empty documents": "---\n---\n" + everyKey + "---\n# nothing\n",
		"empty parts":     strings.Replace(everyKey, "capture:", "  -\ncapture:", 1),
		"other case":      strings.NewReplacer("maxAge", "max_age", "cpuDuration", "CPU-Duration", "false", "No", "1.5Gi", "1.5 GiB").Replace(everyKey),
	} {
		got, err := Parse([]byte(file))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestNothingSetMeansDefaults(t *testing.T) {
	for _, file := range []string{"", "\n# comment\n", "---\n", "{}", "rules:\ncapture:\n  cpuDuration:\nretention: {}\n"} {
		if got, err := Parse([]byte(file)); err != nil || !cmp.Equal(got, Config{}) {
			t.Errorf("Parse(%q) = %+v, %v", file, got, err)
		}
	}
}

func TestFaultsNameTheirLine(t *testing.T) {
	for file, want := range map[string]string{
		"\nretension:\n  maxAge: 1h":                         `line 2: unknown key "retension": did you mean "retention"?`,
		"metrics:\n  colour: red":                            `line 2: unknown key "colour": the keys here are topObjects`,
		"capture:\n  rules:\n    gorutines: {}":              `line 3: unknown key "gorutines": did you mean "goroutines"?`,
		"rules:\n- name: x\n  start: a\n  end: '(b'":         `line 4: rule "x": end: error parsing regexp: missing closing )`,
		"rules:\n- argv: '(?P<object>.*)'":                   `line 2: argv: unknown group name "object"`,
		"rules:\n- start: a\n- kind: Widget":                 "line 3: the rule has no pattern",
		"rules:\n- kind: A\n  cwd: '/jobs/(.*)'":             "line 2: the rule captures nothing about a child",
		"rules:\n- start: \"begin \\S+\"":                    "line 2: found unknown escape character (put a pattern in single quotes)",
		"rules:\n- start: [begin]":                           "line 2: start: expected a single value",
		"rules:\n  start: a":                                 "line 2: rules must be a list",
		"rules:\n" + strings.Repeat("- argv: a\n", 101):      "line 102: more than 100 rules",
		"capture:\n  rules:\n    memory: {threshold: 80}":    `line 3: threshold: "80" is not a percentage up to 100, such as 80% or a size`,
		"capture:\n  rules:\n    memory: {threshold: 180%}":  `line 3: threshold: "180%" is not`,
		"capture:\n  rules:\n    children: {threshold: 5Mi}": `line 3: threshold: "5Mi" is not a number`,
		"capture:\n  rules:\n    cpu: {budget: -1}":          `line 3: budget: "-1" is not a whole number`,
		"capture:\n  rules:\n    cpu: {enabled: maybe}":      `line 3: enabled: "maybe" is neither`,
		"capture:\n  rules:\n    cpu: 80%":                   "line 3: expected keys with values",
		"findings:\n  hotlop: {}":                            `line 2: unknown key "hotlop": did you mean "hot-loop"?`,
		"findings:\n  zombies: {runsPerMinute: 3}":           `line 2: unknown key "runsPerMinute": the keys here are age, enabled, silence`,
		"findings:\n  zombies: {age: 20}":                    `line 2: age: "20" is not a duration`,
		"findings:\n  hot-loop: {runsPerMinute: 0}":          `line 2: runsPerMinute: "0" is not a number above zero`,
		"findings:\n  zombies: {silence: Widget}":            "line 2: silence must be a list",
		"findings:\n  zombies: {silence: [{}]}":              "line 2: the entry names nothing",
		"findings:\n  zombies: {silence: [name: a/b]}":       `line 2: name: "a/b" is not one name`,
		"findings:\n  zombies: {silence: [name: a*]}":        "line 2: name: there are no wildcards",
		"retention:\n  maxAge: 24":                           `line 2: maxAge: "24" is not a duration`,
		"retention:\n  maxAge: 0s":                           "line 2: maxAge: it must be above zero",
		"retention:\n  maxAge: 1h\n  maxage: 2h":             "line 3: maxAge is already set on line 2",
		"metrics: {}\n---\nrules: []":                        "line 3: a second document",
		"metrics:\n\ttopObjects: 1":                          "line 2: found character that cannot start any token (indent with spaces",
		strings.Repeat("#", maxFileBytes+1):                  "at most 1 MiB",
		strings.Repeat("[", 200_000):                         "not valid YAML",
	} {
		_, err := Parse([]byte(file))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%.60q): %v, want %q", file, err, want)
		}
	}
}

func TestLoadNamesTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config.yaml")
	if _, err := Load(path); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("a missing file: %v", err)
	}
	if err := os.WriteFile(path, []byte("rule: []"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(path); err == nil || !strings.HasPrefix(err.Error(), path+": line 1: ") {
		t.Errorf("a wrong key: %v", err)
	}
}

func TestParseBytes(t *testing.T) {
	for s, want := range map[string]int64{"4096": 4096, "512Mi": 512 << 20, "512mi": 512 << 20, "200 MB": 200e6, "1.5G": 15e8, "2k": 2000, "1TiB": 1 << 40} {
		if got, err := ParseBytes(s); got != want || err != nil {
			t.Errorf("ParseBytes(%q) = %d, %v, want %d", s, got, err, want)
		}
	}
	for _, s := range []string{"", "Mi", "-1Mi", "512m", "1,5Gi", "5i", "1e3", "9999999999Ti", "80%"} {
		if got, err := ParseBytes(s); err == nil {
			t.Errorf("ParseBytes(%q) = %d, want an error", s, got)
		}
	}
}

func TestQuantityReadsBackAsWritten(t *testing.T) {
	for _, s := range []string{"80%", "512Mi", "1.5Gi", "1.5", "10000", "1m30s"} {
		if q, err := parseThreshold(s, []Unit{Percent, Number, Bytes, Seconds}); err != nil || q.String() != s {
			t.Errorf("%q became %q, %v", s, q, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(everyKey))
	f.Add([]byte("capture: &a {rules: *a}"))
	f.Add([]byte("rules: [&a {<<: *a}]"))
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := Parse(data)
		if err != nil && strings.Contains(err.Error(), "\n") {
			t.Errorf("an error of several lines: %v", err)
		}
		if _, err := attribute.NewParser(c.Rules); err != nil {
			t.Errorf("accepted a bad rule: %v", err)
		}
	})
}

func TestTheDocumentedExamplesLoad(t *testing.T) {
	page, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(page), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	if c, err := Parse([]byte(example)); err != nil || len(c.Rules) != 1 {
		t.Errorf("the docs' example: %+v, %v", c, err)
	}
	if c, err := Load("../../examples/demo-operator/config.yaml"); err != nil || len(c.Rules) != 1 {
		t.Errorf("the demo's config: %+v, %v", c, err)
	}
}
