package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"

	"github.com/operator-profiler/operator-profiler/internal/docgen"
	"github.com/operator-profiler/operator-profiler/internal/kube"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

func TestDocsListTheCommands(t *testing.T) {
	docgen.Check(t, "docs/plugin.md", "commands", docgen.Commands(newRootCommand()))
}

func TestMistakesAreRefusedBeforeAnyRequest(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"empty": "",
		// Its server is never asked: an error about that would fail the test.
		"config": `{apiVersion: v1, kind: Config, current-context: c, clusters: [{name: c, cluster: {server: "https://127.0.0.1:0"}}], contexts: [{name: c, context: {cluster: c}}]}`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("KUBECONFIG", filepath.Join(dir, "config"))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	t.Setenv("PROFILER_IMAGE", "")
	for args, want := range map[string]string{
		"report":                              "name one operator",
		"report a b":                          "name one operator",
		"report deploy/":                      "give deploy/NAME",
		"report deploy/../secrets":            "give deploy/NAME",
		"report a -o yaml":                    "markdown",
		"report a --fail-on bad":              "info, warning or critical",
		"report a --timeout 0":                "want a time",
		"report a --context other":            "kubectl config get-contexts",
		"doctor a -o wide":                    "want one of text, json",
		"install a":                           "kubectl profiler push",
		"install a --image i --memory 1Mi":    "at least 48Mi",
		"install a --image i --config nofile": "nofile",
		"push":                                "name one image",
		"push Registry/UPPER:v1":              "not an image's name",
		"push registry.example.com/p:":        "not an image's name",
		"push p --platform linux/s390x":       "want linux/amd64 or linux/arm64",
		"push p --from .":                     "neither an unpacked release archive nor a checkout",
	} {
		expectError(t, want, strings.Fields(args)...)
	}
	t.Setenv("KUBECONFIG", filepath.Join(dir, "empty"))
	expectError(t, "no cluster is chosen", "install", "a")
}

func expectError(t *testing.T, want string, args ...string) {
	t.Helper()
	root := newRootCommand()
	root.SetArgs(args)
	if err := kube.Explain(root.Execute()); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%s gives %v, want %q", args, err, want)
	}
}

func TestSidecarFlagsArePassedOnAsGiven(t *testing.T) {
	cmd := &cobra.Command{}
	flags := addSidecarFlags(cmd)
	if err := cmd.ParseFlags([]string{"--image", "i", "--env", "A=1,2", "--env=B=", "--read-memory=false", "--watch-loops", "a,b", "--ptrace"}); err != nil {
		t.Fatal(err)
	}
	want := []string{"--env=A=1,2", "--env=B=", "--ptrace=true", "--read-memory=false", "--watch-loops=a", "--watch-loops=b"}
	if diff := cmp.Diff(want, flags.given("image")); diff != "" {
		t.Error(diff)
	}
	for _, name := range attachFlags {
		if cmd.Flags().Lookup(name) == nil {
			t.Errorf("attach takes --%s, which inject lacks", name)
		}
	}
}

func TestDryRunTakesKubectlsValues(t *testing.T) {
	for arg, want := range map[string]bool{"--dry-run": true, "--dry-run=server": true, "--dry-run=client": true, "--dry-run=none": false, "--force": false} {
		cmd := &cobra.Command{}
		in := addChangeFlags(cmd)
		if err := cmd.ParseFlags([]string{arg}); err != nil || in.DryRun != want {
			t.Errorf("%s gives %t (%v)", arg, in.DryRun, err)
		}
	}
	expectError(t, "want server, client or none", "install", "a", "--dry-run=sever")
}

func TestTheTableShowsNothingUnknownAsHealthy(t *testing.T) {
	hostile := &model.Finding{Severity: "warning", Code: "hot-loop", Culprit: "Widget\ta\x1b[2J\nb", Suspected: true}
	rows := []*row{
		{Workload: "deployment/a", CPUCores: new(0.25), CPULimitCores: 0.5, MemoryBytes: new(int64(96 << 20)), MemoryLimitBytes: 128 << 20, Restarts: 3, Findings: 2, WorstFinding: hostile},
		{Workload: "deployment/b", CPUCores: new(0.0), MemoryBytes: new(int64(1 << 30)), WatchedSeconds: 600},
		{Workload: "deployment/c", CPUCores: new(0.0012), WatchedSeconds: 5},
		{Workload: "deployment/d", WatchedSeconds: 600},
		{Workload: "deployment/e", Operator: model.Operator{Condition: model.ConditionStandby}},
		{Workload: "deployment/f", Error: "forbidden"},
	}
	var out strings.Builder
	if err := writeRows(&out, rows, "table", false, true); err != nil {
		t.Fatal(err)
	}
	want := `OPERATOR       CPU               MEMORY             RESTARTS   WORST FINDING
deployment/a   250m/500m (50%)   96Mi/128Mi (75%)   3          warning hot-loop: Widget a [2J b (suspected), and 1 more
deployment/b   0m                1024Mi             0          none
deployment/c   1.2m              <unknown>          0          (too early)
deployment/d   <unknown>         <unknown>          0          (not seen running)
deployment/e   <unknown>         <unknown>          0          (on standby)
deployment/f   <unknown>         <unknown>          0          <unknown>
`
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Error(diff)
	}
}

func TestAFailedSaveKeepsTheEarlierFile(t *testing.T) {
	dir := t.TempDir()
	name := filepath.Join(dir, "recording.db")
	for _, failure := range []error{nil, io.ErrUnexpectedEOF} {
		err := writeWhole(name, func(w io.Writer) error {
			_, err := fmt.Fprint(w, "ended with ", failure)
			return errors.Join(err, failure)
		})
		files, _ := os.ReadDir(dir)
		if text, _ := os.ReadFile(name); !errors.Is(err, failure) || string(text) != "ended with <nil>" || len(files) != 1 {
			t.Errorf("got %v, the text %q and the files %v", err, text, files)
		}
	}
}
