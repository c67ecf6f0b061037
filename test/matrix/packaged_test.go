package matrix

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/pprof/profile"

	"github.com/operator-profiler/operator-profiler/internal/goproc"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

// conda-forge's kube-controller-manager is large, stripped, position-independent and linked by the C linker,
// and its section headers are rearranged. Here it waits for a lease that it never gets, and serves net/http/pprof.
func TestKubeControllerManager(t *testing.T) {
	t.Parallel()
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	t.Cleanup(api.Close)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	config := fmt.Sprintf("{clusters: [{name: c, cluster: {server: %q}}], contexts: [{name: c, context: {cluster: c}}], current-context: c}", api.URL)
	if err := os.WriteFile(kubeconfig, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	addr := lab.FreeAddr(t)
	host, port, _ := net.SplitHostPort(addr)
	cmd := exec.Command(lab.Cache("kubelab/k8s/bin/kube-controller-manager"), "--kubeconfig="+kubeconfig,
		"--bind-address="+host, "--secure-port="+port, "--authorization-always-allow-paths=/debug/pprof/*")
	cmd.Env = []string{} // in a pod, it would look for that pod's cluster
	lab.Start(t, cmd)

	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}} // it signs its own certificate
	fetch := func(name string) (*profile.Profile, error) {
		response, err := client.Get("https://" + addr + "/debug/pprof/" + name)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		data, err := io.ReadAll(response.Body)
		if err != nil {
			return nil, err
		}
		return profile.ParseData(data)
	}
	lab.Eventually(t, lab.Patience, func() error { _, err := fetch("heap"); return err })

	p, err := goproc.Open(cmd.Process.Pid)
	if err != nil {
		t.Fatal(err)
	}
	if info, err := goproc.BuildInfo(cmd.Path); err != nil || !strings.HasPrefix(info.GoVersion, p.GoVersion()) || !strings.Contains(info.Path, "kube-controller-manager") {
		t.Errorf("the build information is %v: %v", info, err)
	}
	if types, err := p.Types("k8s.io/api/core/v1", "Secret"); err != nil || len(types) != 1 {
		t.Errorf("v1.Secret is %v: %v", types, err)
	}

	theirs, err := fetch("heap?gc=1")
	if err != nil {
		t.Fatal(err)
	}
	ours, _, err := p.HeapProfile()
	if err != nil {
		t.Fatal(err)
	}
	got, want := inUse(ours), inUse(theirs)
	t.Logf("%s: %.0f bytes in use against pprof's %.0f", p.GoVersion(), got, want)
	if want == 0 || got < 0.95*want || got > 1.05*want {
		t.Error("the heap totals differ by more than 5%")
	}

	// It retries its lease now and then, so the two may have to be taken more than once.
	lab.Eventually(t, lab.Patience, func() error {
		theirs, err := fetch("goroutine")
		if err != nil {
			return err
		}
		ours, err := p.GoroutineProfile()
		if err != nil {
			return err
		}
		if diff := cmp.Diff(stacks(theirs), stacks(ours)); diff != "" || len(stacks(ours)) < 10 {
			return fmt.Errorf("the goroutines differ (-pprof +memory):\n%s", diff)
		}
		return nil
	})
}

func inUse(heap *profile.Profile) (bytes float64) {
	for _, sample := range heap.Sample {
		bytes += float64(sample.Value[3])
	}
	return bytes
}

// stacks counts goroutines by stack, less those that serve a request, which include the one for the profile.
func stacks(goroutines *profile.Profile) map[string]int64 {
	counts := map[string]int64{}
	for _, sample := range goroutines.Sample {
		var stack strings.Builder
		for _, location := range sample.Location {
			for _, line := range location.Line {
				fmt.Fprintf(&stack, "%s:%d ", line.Function.Name, line.Line)
			}
		}
		if s := stack.String(); !strings.Contains(s, "net/http.(*conn") && !strings.Contains(s, "runtime/pprof.") {
			counts[s] += sample.Value[0]
		}
	}
	return counts
}
