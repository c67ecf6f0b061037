package attribute

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/operator-profiler/operator-profiler/pkg/attribute/internal/logline"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// A sampleRow is a line of testdata/*lines.jsonl. The expected values are model-labelled.
type sampleRow struct {
	ID, Line, Cwd      string
	Argv, Env, Secrets []string
	Expect             map[string]any
}

func sampleRows(tb testing.TB, pattern string) (rows []sampleRow) {
	tb.Helper()
	files, _ := filepath.Glob(filepath.Join("testdata", pattern))
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			tb.Fatal(err)
		}
		for line := range strings.Lines(string(data)) {
			var row sampleRow
			if err := json.Unmarshal([]byte(line), &row); err != nil {
				tb.Fatalf("%s: %v in %s", file, err, line)
			}
			rows = append(rows, row)
		}
	}
	if len(rows) == 0 {
		tb.Fatalf("no rows in testdata/%s", pattern)
	}
	return rows
}

func parserWith(tb testing.TB, rules ...Rule) *Parser {
	tb.Helper()
	p, err := NewParser(rules)
	if err != nil {
		tb.Fatal(err)
	}
	return p
}

func (row sampleRow) check(t *testing.T, got map[string]any, result any) {
	t.Helper()
	for key, want := range row.Expect {
		if got[key] != want {
			t.Errorf("%s: %s = %#v, want %#v", row.ID, key, got[key], want)
		}
	}
	for _, secret := range row.Secrets {
		if strings.Contains(fmt.Sprintf("%+v", result), secret) {
			t.Errorf("%s: %+v holds the secret %q", row.ID, result, secret)
		}
	}
}

func TestLogSamples(t *testing.T) {
	p := parserWith(t)
	for _, row := range sampleRows(t, "*loglines.jsonl") {
		e := p.Log(row.Line)
		got := map[string]any{
			"event": string(e.Event), "controller": e.Controller, "reconcile_id": e.ReconcileID,
			"group": e.Group, "kind": e.Kind, "namespace": e.Namespace, "name": e.Name, "uid": e.UID,
			"task": e.Task, "role": e.Role, "task_failed": e.TaskFailed, "duration": e.Duration.String(), "effect": string(e.Effect),
			"end_expected": e.endExpected, "provisional": e.provisional, "declared": e.Declared,
			"dialect": e.Dialect, "error_class": string(e.ErrorClass), "abandoned": e.Abandoned, "webhook": e.Webhook, "lease": string(e.Lease),
			"cause": string(e.Cause), "detail": e.Detail, "frame": e.Frame, "refusal": fmt.Sprintf("%s %s %s %s %s/%s",
				e.Refusal.Verb, e.Refusal.Group, e.Refusal.Resource, e.Refusal.Namespace, e.Refusal.Account.Namespace, e.Refusal.Account.Name),
		}
		if !e.Time.IsZero() {
			got["time"] = e.Time.Format(time.RFC3339Nano)
		}
		row.check(t, got, e)
	}
}

func TestCommandSamples(t *testing.T) {
	p := parserWith(t)
	for _, row := range sampleRows(t, "*cmdlines.jsonl") {
		c := p.Command(collect.Invocation{Argv: row.Argv, Cwd: row.Cwd, Env: row.Env})
		row.check(t, map[string]any{
			"tool": c.Tool, "phase": c.Phase, "module": c.Module, "plugin_version": c.PluginVersion, "reconcile_id": c.ReconcileID,
			"group": c.Group, "version": c.Version, "kind": c.Kind, "namespace": c.Namespace, "name": c.Name, "uid": c.UID,
			"dir": cmp.Or(c.runnerDir, c.workspace), "helper": c.Helper, "socket": c.socket,
		}, c)
	}
}

func BenchmarkLogJSON(b *testing.B) {
	var lines []string
	for _, row := range sampleRows(b, "loglines.jsonl") {
		if strings.HasPrefix(row.Line, "{") {
			lines = append(lines, row.Line)
		}
	}
	p := parserWith(b)
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		p.Log(lines[i%len(lines)])
	}
}

func TestLogAllocatesOnlyWhatItKeeps(t *testing.T) {
	p := parserWith(t)
	for line, want := range map[string]float64{
		`{"level":"info","ts":1674200111.1551049,"logger":"proxy","msg":"Injecting owner reference"}`:                         0,
		`{"level":"error","ts":"2024-05-06T08:15:22Z","msg":"Reconciler error","controller":"a","namespace":"b","name":"cd"}`: 3,
	} {
		if got := testing.AllocsPerRun(100, func() { p.Log(line) }); got > want {
			t.Errorf("%v allocations, want at most %v, for %s", got, want, line)
		}
	}
}

func TestDeepNestingIsRefusedAndTold(t *testing.T) {
	p := parserWith(t)
	deep := strings.Repeat("[", 200_000)
	for line, want := range map[string]LogEvent{
		deep:                             {Event: EventNone, TooDeep: true},
		strings.Repeat(`{"a":`, 200_000): {Event: EventNone, TooDeep: true},
		`{"msg":` + deep:                 {Event: EventNone, TooDeep: true},
		`{"msg":"leader election lost","a":` + deep:                                      {Event: EventLeaderLost, TooDeep: true},
		`{"a":` + deep[:64] + strings.Repeat("]", 64) + `,"msg":"leader election lost"}`: {Event: EventLeaderLost},
	} {
		if e := p.Log(line); e != want {
			t.Errorf("%.30q… gave %+v", line, e)
		}
	}
}

func TestHostileLinesMeanNothing(t *testing.T) {
	const n = 200_000
	p := parserWith(t)
	for _, line := range []string{
		`{"msg":"` + strings.Repeat(`\"`, n), strings.Repeat("\x1b[", n),
		strings.Repeat("\x00\xff\xfe", n), strings.Repeat("a=", n), "INFO " + strings.Repeat("a ", n), "INFO[0] " + strings.Repeat(`"a `, n),
		strings.Repeat("9", n), "I0930 15:36:07.437293 1 a.go:1] " + strings.Repeat(`"a"=`, n), "INFO\t" + strings.Repeat("a.go:1\t", n),
	} {
		if e := p.Log(line); e.Event != EventNone {
			t.Errorf("%.30q… gave %+v", line, e)
		}
	}
}

func checkFitToKeep(t *testing.T, fields ...string) {
	t.Helper()
	for _, s := range fields {
		if len(s) > maxField || !utf8.ValidString(s) || strings.ContainsFunc(s, unicode.IsControl) {
			t.Errorf("kept %q", s)
		}
	}
}

func FuzzLog(f *testing.F) {
	for _, row := range sampleRows(f, "*loglines.jsonl") {
		f.Add(row.Line)
	}
	p := parserWith(f, Rule{Start: `begin (?P<name>.*)`})
	f.Fuzz(func(t *testing.T, line string) {
		e := p.Log(line)
		checkFitToKeep(t, e.Group, e.Kind, e.Namespace, e.Name, e.UID, e.Controller, e.ReconcileID, e.Task, e.Role, e.Detail, e.Frame,
			e.Refusal.Group, e.Refusal.Resource, e.Refusal.Namespace, e.Refusal.Account.Name)
		if _, err := json.Marshal(e); err != nil || e.Duration < 0 {
			t.Errorf("%+v: %v", e, err)
		}
	})
}

func FuzzCommand(f *testing.F) {
	for _, row := range sampleRows(f, "*cmdlines.jsonl") {
		f.Add(strings.Join(row.Argv, "\x00"), row.Cwd, strings.Join(row.Env, "\x00"))
	}
	p := parserWith(f, Rule{Env: `^OWNER=(?P<name>.*)`})
	f.Fuzz(func(t *testing.T, argv, cwd, env string) {
		c := p.Command(collect.Invocation{Argv: strings.Split(argv, "\x00"), Cwd: cwd, Env: strings.Split(env, "\x00")})
		checkFitToKeep(t, c.Tool, c.Phase, c.Module, c.PluginVersion, c.Group, c.Version, c.Kind, c.Namespace, c.Name, c.UID, c.ReconcileID)
		if !consistsOf(c.Tool, alnum+"._+-") {
			t.Errorf("tool %q", c.Tool)
		}
	})
}

// The sidecar's test of planted secrets covers a dialect only through its samples.
func TestEveryDialectHasASample(t *testing.T) {
	rows := sampleRows(t, "*loglines.jsonl")
	sampled := map[int]bool{}
	for _, row := range rows {
		var l logline.Line
		l.Split(row.Line)
		sampled[slices.IndexFunc(dialects[:], func(d dialect) bool { return d.read(&l, &LogEvent{Event: EventNone}) })] = true
	}
	for i, d := range dialects {
		if !sampled[i] {
			t.Errorf("no line in testdata is read as dialect %d, %q", i, d.name)
		}
	}
}

func TestOnlyValidNamesAreKept(t *testing.T) {
	const secret = "Hunter2-S3cret"
	p := parserWith(t, Rule{Start: `^begin (?P<group>\S+) (?P<kind>\S+) (?P<uid>\S+) (?P<name>\S+)`, Argv: `^backup (?P<namespace>\S+) (?P<name>\S+)`})
	for _, parsed := range []any{
		p.Log("begin " + strings.Repeat(secret+" ", 4)),
		p.Log(fmt.Sprintf(`{"msg":"Reconciling","controller":"admin:%s","controllerGroup":%[1]q,"controllerKind":%[1]q,"name":%[1]q,"reconcileID":%[1]q}`, secret)),
		p.Command(collect.Invocation{Argv: []string{"backup", secret, "db"}}),
		p.Command(collect.Invocation{Argv: []string{"ansible-runner", "run", "/tmp/ansible-operator/runner/a.io/v1/Widget/a/" + secret, "-i", secret}}),
	} {
		if text, err := json.Marshal(parsed); err != nil || strings.Contains(string(text), secret) {
			t.Errorf("kept %s", text)
		}
	}
}

func TestAnUnusualIDStillJoinsLinesAndProcesses(t *testing.T) {
	const id = "job-of-tuesday"
	line, command := `{"msg":"Reconciling","reconcileID":"`+id+`"}`, collect.Invocation{Argv: []string{"ansible-runner", "-i", id}}
	for p, kept := range map[*Parser]bool{parserWith(t): false, parserWith(t, Rule{Env: `^JOB=(?P<id>.*)`}): true} {
		if got := p.Log(line).ReconcileID; got == "" || got != p.Command(command).ReconcileID || (got == id) != kept {
			t.Errorf("the line has %q, and the process %q", got, p.Command(command).ReconcileID)
		}
	}
}
