//go:build linux

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// TestMain lets the tests start this binary as the profiler.
func TestMain(m *testing.M) {
	if os.Getenv("BE_THE_PROFILER") != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

func profiler(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = []string{
		"BE_THE_PROFILER=1", "PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0",
		"PROFILER_LISTEN=127.0.0.1:0", "PROFILER_METRICS_LISTEN=127.0.0.1:0", "PROFILER_DATA_DIR=" + t.TempDir(),
	}
	// In a session of its own it has no terminal, and its group can be ended whole.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

// serve starts the profiler, and returns its API's address.
func serve(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	address := regexp.MustCompile(`dashboard.*(http://\S+)`)
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if found := address.FindStringSubmatch(lines.Text()); found != nil {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			return found[1] + "api/v1/"
		}
	}
	t.Fatal("it printed no address")
	return ""
}

func await[T any](t *testing.T, url string, done func(T) bool) (value T) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		response, err := http.Get(url)
		if err != nil {
			t.Fatal(err)
		}
		var fresh T
		err = json.NewDecoder(response.Body).Decode(&fresh)
		_ = response.Body.Close()
		if value = fresh; err == nil && done(value) {
			return value
		}
	}
	t.Fatalf("%s stays %+v", url, value)
	return value
}

func TestRunPassesOutputAndStatusThrough(t *testing.T) {
	t.Parallel()
	input := append(bytes.Repeat([]byte("a long line \xff\x00\r\n"), 50000), "no newline"...)
	for script, want := range map[string]int{"exit 7": 7, "exit 0": 0, "kill -KILL $$": 137, "sleep 600 & exit 3": 3} {
		cmd := profiler(t, "run", "--", "sh", "-c", "cat; echo oops >&2; "+script)
		var stdout, stderr bytes.Buffer
		cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), &stdout, &stderr
		_ = cmd.Run()
		_ = cmd.Cancel()
		if got := cmd.ProcessState.ExitCode(); got != want || !bytes.Equal(stdout.Bytes(), input) || !strings.Contains(stderr.String(), "oops\n") {
			t.Errorf("%s: status %d, %d of %d bytes, and\n%s", script, got, stdout.Len(), len(input), &stderr)
		}
	}
}

func TestRunSendsItsLastSpansBeforeItExits(t *testing.T) {
	t.Parallel()
	// One run could pass by luck.
	for range 5 {
		var received atomic.Bool
		receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			received.CompareAndSwap(false, bytes.Contains(body, []byte("last-object")))
		}))
		cmd := profiler(t, "run", "echo", `{"msg":"Reconciler error","controller":"widget","name":"last-object"}`)
		cmd.Env = append(cmd.Env, "OTEL_EXPORTER_OTLP_ENDPOINT="+receiver.URL)
		out, err := cmd.CombinedOutput()
		receiver.Close()
		if err != nil || !received.Load() {
			t.Fatalf("the span did not arrive: %v\n%s", err, out)
		}
	}
}

func TestRunPassesSignalsOn(t *testing.T) {
	t.Parallel()
	for name, signal := range map[string]syscall.Signal{"TERM": syscall.SIGTERM, "USR1": syscall.SIGUSR1} {
		cmd := profiler(t, "run", "sh", "-c", "trap 'exit 42' "+name+"; echo ready; while :; do sleep 0.1; done")
		stdout, _ := cmd.StdoutPipe()
		serve(t, cmd)
		if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
			t.Fatal(err)
		}
		_ = cmd.Process.Signal(signal)
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 42 {
			t.Errorf("SIG%s gave %v", name, cmd.ProcessState)
		}
	}
}

func TestRunPassesABrokenPipeOn(t *testing.T) {
	t.Parallel()
	cmd := profiler(t, "run", "--", "yes")
	stdout, _ := cmd.StdoutPipe()
	serve(t, cmd)
	_ = stdout.Close()
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 128+int(syscall.SIGPIPE) {
		t.Errorf("got %v", cmd.ProcessState)
	}
}

func TestRunSparesTheCommandAFullDisk(t *testing.T) {
	t.Parallel()
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer full.Close()
	cmd := profiler(t, "run", "--", "head", "-c", "3000000", "/dev/zero")
	var stderr strings.Builder
	cmd.Stdout, cmd.Stderr = full, &stderr
	if err := cmd.Run(); err != nil || strings.Count(stderr.String(), "no space left") != 1 {
		t.Errorf("got %v, want success and one warning:\n%s", err, &stderr)
	}
}

func TestRunWaitsForAnOutputThatTurnsNonBlocking(t *testing.T) {
	t.Parallel()
	const size = 3000000
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	cmd := profiler(t, "run", "--", "sh", "-c", fmt.Sprintf("read x; head -c %d /dev/zero", size))
	input, _ := cmd.StdinPipe()
	fd := int(w.Fd())
	cmd.Stdout = w
	serve(t, cmd)
	if err := errors.Join(syscall.SetNonblock(fd, true), w.Close(), input.Close()); err != nil {
		t.Fatal(err)
	}
	// Small reads keep the pipe full.
	if n, err := io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{r}, make([]byte, 64)); n != size {
		t.Errorf("got %d of %d bytes, and %v", n, size, err)
	}
}

func TestMistakesGetOneLine(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	bad, ran := filepath.Join(dir, "bad.yaml"), filepath.Join(dir, "ran")
	if err := os.WriteFile(bad, []byte("retention: {}\ncaptur: {}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	run := func(flags ...string) []string {
		return slices.Concat([]string{"run"}, flags, []string{"--", "touch", ran})
	}
	for want, args := range map[string][]string{
		"--bogus":                 {"watch", "--bogus"},
		"needs --pid":             {"watch"},
		"no process has PID 4200": {"watch", "--pid", "42000000"},
		"needs a command":         {"run"},
		"no-such-program":         {"run", "--", "no-such-program"},
		"not a directory":         run("--data-dir", bad+"/data"),
		"captur":                  run("--config", bad),
		"--pprof-url":             run("--pprof-url", "localhost:8082"),
		"already in use":          run("--listen", taken.Addr().String()),
		"--allow-remote":          run("--listen", "0.0.0.0:0"),
	} {
		cmd := profiler(t, args...)
		output, _ := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != 2 || bytes.Count(output, []byte("\n")) != 1 || !bytes.Contains(output, []byte(want)) {
			t.Errorf("%q: %v, and\n%s", args, cmd.ProcessState, output)
		}
	}
	if _, err := os.Stat(ran); err == nil {
		t.Error("the command was started despite a mistake")
	}
}

func TestNothingIsFatalInAPod(t *testing.T) {
	t.Parallel()
	cmd := profiler(t, "watch", "--bogus", "--pid", fmt.Sprint(os.Getpid()), "--data-dir", "/dev/null/data", "--max-size", "lots")
	// With no port given, no client is made for the API server.
	cmd.Env = append(cmd.Env, "KUBERNETES_SERVICE_HOST=127.0.0.1", "PROFILER_PPROF_URL=nonsense")
	await(t, serve(t, cmd)+"status", func(s model.Status) bool {
		missing := map[string]bool{}
		for _, a := range s.Abilities {
			missing[a.Name] = !a.Working && a.Remedy != ""
		}
		return s.Operator.PID == os.Getpid() && missing[model.AbilityConfig] && missing[model.AbilityRecording] && missing[model.AbilityLogs]
	})
	_ = cmd.Process.Signal(syscall.SIGTERM)
	if err := cmd.Wait(); err != nil {
		t.Error(err)
	}
}

func TestAMistakeInAPodKeepsNoSecret(t *testing.T) {
	t.Parallel()
	for arg, want := range map[string]string{
		"--pprof-url=me:hunter2@127.0.0.1": `"…" for "--pprof-url" flag: want a URL`,
		"--token hunter2":                  "--token …",
		"-token=hunter2":                   "-token=…",
		"---token=hunter2":                 "---token=…",
		"hunter2":                          "no arguments",
	} {
		idle := exec.CommandContext(t.Context(), "sleep", "600")
		if err := idle.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = idle.Wait() })
		cmd := profiler(t, "watch", "--pid", fmt.Sprint(idle.Process.Pid), arg)
		cmd.Env = append(cmd.Env, "KUBERNETES_SERVICE_HOST=127.0.0.1")
		isConfig := func(a model.Ability) bool { return a.Name == model.AbilityConfig }
		abilities := await(t, serve(t, cmd)+"status", func(s model.Status) bool { return slices.ContainsFunc(s.Abilities, isConfig) }).Abilities
		if why := abilities[slices.IndexFunc(abilities, isConfig)].Why; strings.Contains(why, "hunter2") || !strings.Contains(why, want) {
			t.Errorf("%s gives %q, want %q", arg, why, want)
		}
	}
}

func TestWatchEndsInOrderOnAHangUp(t *testing.T) {
	t.Parallel()
	cmd := profiler(t, "watch", "--pid", fmt.Sprint(os.Getpid()))
	serve(t, cmd)
	// Under nohup the first is ignored, and the second ends it.
	if err := errors.Join(cmd.Process.Signal(syscall.SIGHUP), cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()); err != nil {
		t.Error(err)
	}
}

func TestWatchAttributesFromAProcessAndALogFile(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	const runner = `i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done; read x`
	if err := os.WriteFile(filepath.Join(dir, "ansible-runner"), []byte(runner), 0o600); err != nil {
		t.Fatal(err)
	}
	operator := exec.CommandContext(t.Context(), "sh", "-c", `: >log; read x
		sh ansible-runner run /tmp/ansible-operator/runner/shop.io/v1/Widget/a/web -i 77
		echo '{"logger":"runner","msg":"Ansible-runner exited successfully","job":"77","name":"web","namespace":"a"}' >>log; read x`)
	operator.Dir = dir
	input, _ := operator.StdinPipe()
	if err := operator.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = input.Close(), operator.Wait() }()
	api := serve(t, profiler(t, "watch", "--pid", fmt.Sprint(operator.Process.Pid), "--log-file", filepath.Join(dir, "log")))

	fmt.Fprintln(input)
	await(t, api+"reconciles", func(p model.Page[attribute.Reconcile]) bool {
		return len(p.Items) == 1 && p.Items[0].Result == attribute.ResultRunning && p.Items[0].CPUSeconds > 0.02
	})
	fmt.Fprintln(input)
	got := await(t, api+"reconciles", func(p model.Page[attribute.Reconcile]) bool {
		return !p.Items[0].End.IsZero() && p.Items[0].Result == attribute.ResultSuccess
	})
	if want := (attribute.Object{Group: "shop.io", Kind: "Widget", Namespace: "a", Name: "web"}); len(got.Items) != 1 || got.Items[0].Object != want {
		t.Errorf("got %+v", got)
	}
}
