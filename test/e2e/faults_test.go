package e2e

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/pprof"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

// A faulty is a puppet under the profiler, on this machine.
type faulty struct {
	*lab.Local
	t       *testing.T
	control string
}

func startFaulty(t *testing.T, flags ...string) *faulty {
	t.Helper()
	control := lab.FreeAddr(t)
	args := append(append([]string{"run"}, flags...), "--", lab.Operator(t, "puppet"), "--control", control)
	return &faulty{lab.StartProfiler(t, args...), t, "http://" + control}
}

func (f *faulty) awaitDrop(cause string) {
	f.t.Helper()
	lab.Eventually(f.t, lab.Patience, func() error {
		if drops := lab.MustGet[model.Status](f, "status").Drops; drops[cause] == 0 {
			return fmt.Errorf("%s is not among %v", cause, drops)
		}
		return nil
	})
}

func (f *faulty) awaitLine(message string) {
	f.t.Helper()
	lab.Eventually(f.t, lab.Patience, func() error {
		log, err := os.Open(f.Log)
		if err != nil {
			return err
		}
		defer log.Close()
		tail := make([]byte, 20000)
		end, _ := log.Seek(0, 2)
		n, _ := log.ReadAt(tail, max(end-int64(len(tail)), 0))
		if !strings.Contains(string(tail[:n]), `"msg":"`+message+`"`) {
			return errors.New("the operator has not logged " + message)
		}
		return nil
	})
}

// recovered checks that ordinary work is attributed, and that the profiler never outgrew its container's limit.
func (f *faulty) recovered() {
	f.t.Helper()
	lab.Direct(f.t, f.control, "runs -workers 1 -each 1")
	lab.Await(f, "reconciles?name=widget-0", lab.Patience, func(r attribute.Reconcile) bool {
		return r.CPUSeconds > 0.01 && r.Evidence == attribute.EvidenceExact && !r.End.IsZero()
	})
	if drops := lab.MustGet[model.Status](f, "status").Drops; drops["internal_error"] > 0 {
		f.t.Errorf("it survived only by recovering from a panic: %v", drops)
	}
	peak := lab.MiB(f.t, f.PID(), "VmHWM")
	if f.t.Logf("peak RSS %.1f MiB", peak); peak > 64 {
		f.t.Error("that is past the limit of 64Mi")
	}
}

// It runs alone, since how far a flood gets ahead of the garbage collector depends on the machine's load.
func TestFaultsInTheLog(t *testing.T) {
	for _, fault := range []struct{ with, count, counted string }{
		{"noise", "20000000", "log_line_not_text"},
		{"nesting", "200000", "log_line_too_deep"},
		{"one-line", "209715200", "log_line_too_long"},
		{"starts", "100000", "too_many_reconciles"},
	} {
		t.Run(fault.with, func(t *testing.T) {
			f := startFaulty(t)
			lab.Direct(t, f.control, "flood -with "+fault.with+" -count "+fault.count)
			f.awaitLine("flooded")
			f.awaitDrop(fault.counted)
			f.recovered()
		})
	}
}

func TestFaultForkStorm(t *testing.T) {
	t.Parallel()
	f := startFaulty(t)
	lab.Direct(t, f.control, "storm -count 1500 -sleep 600")
	lab.Await(f, "usage", lab.Patience, func(u model.Usage) bool { return u.Children >= 1500 })
	lab.Direct(t, f.control, "storm -count 4000")
	f.awaitLine("stormed")
	lab.Await(f, "usage", lab.Patience, func(u model.Usage) bool {
		for _, tool := range u.Tools {
			if tool.Tool == "(unseen)" && tool.CPUSeconds > 0 {
				return true
			}
		}
		return false
	})
	f.recovered()
}

func TestFaultOutOfDescriptors(t *testing.T) {
	t.Parallel()
	f := startFaulty(t)
	var before unix.Rlimit
	if err := unix.Prlimit(f.PID(), unix.RLIMIT_NOFILE, nil, &before); err != nil {
		t.Fatal(err)
	}
	if err := unix.Prlimit(f.PID(), unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 3, Max: before.Max}, nil); err != nil {
		t.Fatal(err)
	}
	lab.Direct(t, f.control, "storm -count 20 -sleep 600")
	lab.Direct(t, f.control, "storm -count 20 -sleep 3")
	f.awaitLine("stormed")
	if err := unix.Prlimit(f.PID(), unix.RLIMIT_NOFILE, &before, nil); err != nil {
		t.Fatal(err)
	}
	f.awaitDrop("process_unread")
	lab.Await(f, "usage", lab.Patience, func(u model.Usage) bool { return u.Children == 20 })
	f.recovered()
}

func TestFaultGzipBomb(t *testing.T) {
	t.Parallel()
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/heap") {
			pprof.Index(w, r)
			return
		}
		bomb, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
		defer bomb.Close()
		// A valid field over and over, "period: 1", since anything else is refused at its first byte.
		fields := bytes.Repeat([]byte{12 << 3, 1}, 1<<19)
		for range 500 {
			if _, err := bomb.Write(fields); err != nil {
				return
			}
		}
	}))
	defer endpoint.Close()
	f := startFaulty(t, "--pprof-url", endpoint.URL, "--read-memory=false")
	lab.Eventually(t, lab.Patience, func() error {
		_, _ = lab.Post(f.URL+"/api/v1/captures", "application/json", `{"profile": "heap"}`) // the list tells how it went
		for _, c := range lab.MustList[model.Capture](f, "captures") {
			if c.State == model.CaptureFailed && strings.Contains(c.Error, "MiB") {
				return nil
			}
		}
		return errors.New("no capture has failed for its size")
	})
	f.recovered()
}
