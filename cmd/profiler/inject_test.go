package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const operatorPod = "apiVersion: v1\nkind: Pod\nmetadata: {name: widgets, namespace: operators}\nspec:\n  containers:\n  - name: manager\n"

func runInject(input string, args ...string) (stdout, stderr string, err error) {
	var out, notes bytes.Buffer
	cmd := newInjectCommand()
	cmd.SilenceUsage, cmd.SilenceErrors = true, true
	cmd.SetIn(strings.NewReader(input))
	cmd.SetOut(&out)
	cmd.SetErr(&notes)
	cmd.SetArgs(append([]string{"--image", "profiler:v1"}, args...))
	err = cmd.Execute()
	return out.String(), notes.String(), err
}

func TestInjectKeepsNotesOutOfItsOutput(t *testing.T) {
	injected, notes, err := runInject(operatorPod)
	if err != nil || !strings.Contains(injected, "kind: RoleBinding") || !strings.Contains(notes, "watches container manager") {
		t.Fatalf("got %v\n%s\n%s", err, notes, injected)
	}
	if removed, _, err := runInject(injected, "--remove", "-f", "-"); err != nil || removed != operatorPod {
		t.Errorf("got %v\n%s", err, removed)
	}
}

func TestInjectTurnsOffReadingMemoryOnlyWhenTold(t *testing.T) {
	for flag, off := range map[string]bool{"--no-rbac": false, "--read-memory": false, "--read-memory=false": true} {
		out, _, err := runInject(operatorPod, flag)
		if err != nil || strings.Contains(out, "PROFILER_READ_MEMORY\n      value: \"false\"") != off {
			t.Errorf("%s: got %v\n%s", flag, err, out)
		}
	}
}

func TestInjectWritesNothingAfterAnError(t *testing.T) {
	file := filepath.Join(t.TempDir(), "bad.yaml")
	if err := os.WriteFile(file, []byte("retention: {maxAge: 1h}\n\tcapture:\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, tt := range []struct {
		input string
		args  []string
		want  string
	}{
		{"", []string{"-f", file}, "bad.yaml: line 2: broken YAML"},
		{"", []string{"-f", file, "-f", file}, "one file at a time"},
		{"", []string{file}, "use -f"},
		{operatorPod, []string{"--config", file}, "bad.yaml: "},
		{operatorPod, []string{"--image="}, "--image is required"},
		{operatorPod, []string{"--image", "--no-rbac"}, "is a shell variable empty?"},
		{operatorPod, []string{"--image", "-n", "operators"}, "is a shell variable empty?"},
		{operatorPod, []string{"--image", "registry.example.com/profiler:"}, "is a shell variable empty?"},
		{operatorPod, []string{"--output", "table"}, "want manifests or patch"},
		{operatorPod, []string{"--output", "patch", "--remove"}, "--remove writes no patch"},
		{operatorPod + "---\n" + operatorPod + "  volumes: 1\n", nil, "line 14: Pod/widgets: volumes is not a list"},
		{`{"kind": "\u001b[2J"}`, nil, `only \x1b[2J`},
		{strings.Repeat("#", 64<<20+1), nil, "the input is larger than 64 MiB"},
	} {
		if out, _, err := runInject(tt.input, tt.args...); err == nil || !strings.Contains(err.Error(), tt.want) || out != "" {
			t.Errorf("%v: got %v and %q, want %s", tt.args, err, out, tt.want)
		}
	}
}

func TestInjectOverwritesOnlyItsOwnComponent(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "profiler")
	for range 2 {
		if out, _, err := runInject(operatorPod, "--output", "patch", "--output-dir", dir); err != nil || out != "" {
			t.Fatalf("got %v and %q", err, out)
		}
	}
	kustomization := filepath.Join(dir, "kustomization.yaml")
	if err := os.WriteFile(kustomization, []byte("resources: []\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, _, err := runInject(operatorPod, "--output-dir", dir); err == nil || !strings.Contains(err.Error(), kustomization) {
		t.Errorf("got %v", err)
	}
}
