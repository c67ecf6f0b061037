package e2e

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

// These tests run real OpenTofu under profiler run, and need no cluster.

const tofuSecret = "fake-tofu-credential"

func TestTerraformWithDebugLogs(t *testing.T) {
	t.Parallel()
	u := lab.StartUpjetlike(t, "--debug", "--objects=1", "--failing", "--rounds=2", "--apply-takes=3s", "--secret="+tofuSecret)

	tofuEventually(t, u, func(all []attribute.Reconcile) error {
		uids := map[string]string{}
		for _, c := range u.Commands(t) {
			uids[c.Name] = c.UID
		}
		for _, r := range all {
			want := attribute.Object{Group: "time.example.com", Kind: "sleep", Name: r.Name, UID: uids[r.Name]}
			result := map[string]attribute.Result{"object-0": attribute.ResultSuccess, "broken": attribute.ResultError}[r.Name]
			if r.Object != want || r.Result != result {
				return fmt.Errorf("a reconcile of %+v has the result %s", r.Object, r.Result)
			}
		}
		if len(all) != 4 {
			return fmt.Errorf("%d reconciles, want two of each object", len(all))
		}

		// The apply outlives its reconcile, and the whole of the next one.
		creation, err := tofuReconcileWith(all, "object-0", "init", "refresh", "apply")
		if err != nil {
			return err
		}
		if apply := creation.Tasks[2]; !apply.End.After(creation.End) || apply.CPUSeconds == 0 || creation.Evidence != attribute.EvidenceExact {
			return fmt.Errorf("the apply %+v of a reconcile that ended at %v, with evidence %s", apply, creation.End, creation.Evidence)
		}
		plugin := attribute.Program{Tool: "terraform-provider", Detail: "time", Version: "0.14.0"}
		if !slices.ContainsFunc(creation.Processes, func(p attribute.ProcessRun) bool { return p.Program == plugin }) {
			return fmt.Errorf("no %+v among %+v", plugin, creation.Processes)
		}
		return nil
	})

	if !strings.Contains(u.Output(), tofuSecret) {
		t.Error("the operator's log does not hold the secret, so it proves nothing")
	}
	tofuFindNoSecret(t, u)
}

func TestTerraformSilentWithSharedProvider(t *testing.T) {
	t.Parallel()
	u := lab.StartUpjetlike(t, "--objects=2", "--rounds=2", "--async=false", "--secret="+tofuSecret, lab.SharedProviderFlag(t))

	// Nothing is logged, so the names can only come from the workspaces.
	tofuEventually(t, u, func(all []attribute.Reconcile) error {
		for _, name := range []string{"object-0", "object-1"} {
			r, err := tofuReconcileWith(all, name, "plan")
			if err != nil {
				return err
			}
			if !slices.ContainsFunc(u.Commands(t), func(c lab.TofuCommand) bool { return c.Name == name && c.UID == r.UID }) {
				return fmt.Errorf("%s has the UID %s", name, r.UID)
			}
		}
		return nil
	})
	lab.Await(u, "processes", lab.Patience, func(p attribute.Process) bool {
		return p.Detail == "time" && p.Account == attribute.AccountShared && p.Helper == attribute.HelperLive && p.CPUSeconds > 0
	})

	tofuFindNoSecret(t, u)
	// This operator prints nothing, so all the output is the profiler's.
	if strings.Contains(u.Output(), tofuSecret) {
		t.Error("the profiler's log holds the secret")
	}
}

func tofuEventually(t *testing.T, u *lab.Upjetlike, check func([]attribute.Reconcile) error) {
	t.Helper()
	lab.Eventually(t, lab.Patience, func() error {
		all, err := u.Reconciles()
		if err != nil {
			return err
		}
		return check(all)
	})
}

// tofuReconcileWith finds the object's reconcile whose tasks end with the given ones.
func tofuReconcileWith(all []attribute.Reconcile, name string, tasks ...string) (attribute.Reconcile, error) {
	var seen []string
	for _, r := range all {
		var names []string
		for _, task := range r.Tasks {
			names = append(names, task.Name)
		}
		if r.Name == name && slices.Equal(names[max(len(names)-len(tasks), 0):], tasks) {
			return r, nil
		}
		seen = append(seen, fmt.Sprint(r.Name, names))
	}
	return attribute.Reconcile{}, fmt.Errorf("no reconcile of %s has the tasks %v among %v", name, tasks, seen)
}

// tofuFindNoSecret searches the routes and the metrics, and then stops the profiler and searches its files.
func tofuFindNoSecret(t *testing.T, u *lab.Upjetlike) {
	t.Helper()
	search := func(place string, data []byte, err error) {
		if err != nil || bytes.Contains(data, []byte(tofuSecret)) {
			t.Errorf("%s holds the secret, or cannot be read: %v", place, err)
		}
	}
	routes := strings.Fields("status usage processes reconciles objects tasks kinds captures incidents findings signals operator-metrics recording")
	for _, r := range lab.MustList[attribute.Reconcile](u, "reconciles") {
		routes = append(routes, "reconciles/"+r.ID)
	}
	for _, route := range routes {
		data, err := lab.Fetch(u.URL + "/api/v1/" + route)
		search(route, data, err)
	}
	data, err := lab.Fetch(u.MetricsURL + "/metrics")
	search("/metrics", data, err)

	u.Stop()
	named := false
	err = filepath.WalkDir(u.DataDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			data, err := os.ReadFile(path)
			search(path, data, err)
			named = named || bytes.Contains(data, []byte("object-0"))
		}
		return err
	})
	if err != nil || !named {
		t.Errorf("the search of %s found not even an object's name: %v", u.DataDir, err)
	}
}
