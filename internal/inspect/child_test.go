package inspect

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	// These keep what testdata/operator needs in go.mod, and let the test cache notice when they change.
	_ "k8s.io/client-go/tools/cache"
	_ "k8s.io/client-go/util/workqueue"

	"github.com/operator-profiler/operator-profiler/internal/goproc"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

const (
	planted  = "hunter2"
	patience = time.Minute
)

// program is testdata/operator, stripped.
var program string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "inspect")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	program = filepath.Join(dir, "operator")
	if out, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", program, "./testdata/operator").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("building the operator: %v\n%s", err, out))
	}
	thorough.cpu = time.Hour // the size of a sample must not depend on the machine's speed
	m.Run()
}

// A child is a running testdata/operator.
type child struct {
	*exec.Cmd
	input  io.Writer
	output *json.Decoder
}

func startChild(t *testing.T, argv ...string) *child {
	t.Helper()
	c := &child{Cmd: exec.Command(argv[0], argv[1:]...)}
	c.Stderr = os.Stderr
	c.input, _ = c.StdinPipe()
	output, _ := c.StdoutPipe()
	c.output = json.NewDecoder(output)
	if err := c.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.kill)
	return c
}

func (c *child) kill() {
	_ = c.Process.Kill()
	_ = c.Wait()
}

// truth returns the next of the child's own measurements.
func (c *child) truth(t *testing.T) (truth map[string]float64) {
	t.Helper()
	if err := c.output.Decode(&truth); err != nil {
		t.Fatal(err)
	}
	return truth
}

func (c *child) ask(t *testing.T, line string) map[string]float64 {
	t.Helper()
	fmt.Fprintln(c.input, line)
	return c.truth(t)
}

// A bench reads a child at the test's own pace, and keeps the last samples.
type bench struct {
	*child
	*operator
	started map[string]float64
	cache   map[string]model.Cache // by kind
	queue   map[string]model.Queue // by controller
}

func newBench(t *testing.T, scenario string) *bench {
	t.Helper()
	b := &bench{child: startChild(t, program, scenario)}
	b.started = b.truth(t)
	process, err := goproc.Open(b.Process.Pid)
	if err != nil {
		t.Fatal(err)
	}
	b.operator = newOperator(process, func(batch model.Batch) {
		if text, _ := json.Marshal(batch); strings.Contains(string(text), planted) {
			t.Errorf("the secret has left the reader: %s", text)
		}
		if batch.Caches != nil {
			b.cache = map[string]model.Cache{}
			for _, c := range batch.Caches.Caches {
				b.cache[c.Kind] = c
			}
		}
		if batch.Queues != nil {
			b.queue = map[string]model.Queue{}
			for _, q := range batch.Queues.Queues {
				b.queue[q.Controller] = q
			}
		}
	})
	return b
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

func near(got, want, tolerance float64) bool {
	return got >= want*(1-tolerance) && got <= want*(1+tolerance)
}
