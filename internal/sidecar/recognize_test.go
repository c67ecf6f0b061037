package sidecar

import (
	"io/fs"
	"os"
	"runtime/debug"
	"testing"
	"testing/synctest"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/goproc"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

func TestEachKindOfEvidenceReachesTheDetector(t *testing.T) {
	for want, give := range map[family.Sign]func(*recognizer){
		family.ByImage:   func(r *recognizer) { r.setImage("example.com/trust-manager:v0.25.0") },
		family.ByCommand: func(r *recognizer) { r.setProgram(7, []string{"/bin/trust-manager"}) },
		family.ByMetrics: func(r *recognizer) { r.setMetricNames([]string{"controller_runtime_reconcile_total"}) },
		family.ByLogs:    func(r *recognizer) { r.addDialect("kopf") },
		family.ByChildren: func(r *recognizer) {
			r.observe(model.Batch{Usage: &model.Usage{Usage: attribute.Usage{Tools: []attribute.ToolUsage{{Tool: "ansible-playbook"}}}}})
		},
	} {
		var found []family.Identity
		r := newRecognizer(nil, func(id family.Identity) { found = append(found, id) })
		give(r)
		give(r)
		if len(found) != 2 || found[0].Family != family.Unknown || found[1].MatchedBy != want {
			t.Errorf("%s: found %+v", want, found)
		}
	}
}

func TestTheBinaryIsReadAtEachExec(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		trustManager := &debug.BuildInfo{Main: debug.Module{Path: "github.com/cert-manager/trust-manager", Version: "v0.25.0"}}
		errs := map[int]error{1: goproc.ErrNotGo, 3: fs.ErrNotExist}
		var id family.Identity
		r := newRecognizer(func(pid int) (*debug.BuildInfo, error) {
			switch {
			case errs[pid] != nil:
				return nil, errs[pid]
			case pid == 4:
				return &debug.BuildInfo{Main: debug.Module{Path: "example.com/profiler"}}, nil
			}
			return trustManager, nil
		}, func(found family.Identity) { id = found })
		go r.run(t.Context())
		for _, step := range []struct {
			what    string
			pid     int
			argv    []string
			version string
		}{
			{"a script", 1, []string{"/entrypoint"}, ""},
			{"the operator", 2, []string{"/manager"}, "v0.25.0"},
			{"a restart that has ended already", 3, []string{"/manager"}, "v0.25.0"},
			{"the launcher", 4, []string{"/operator-profiler/profiler", "launch", "--", "/manager"}, "v0.25.0"},
			{"another program", 1, []string{"/other"}, ""},
		} {
			r.setProgram(step.pid, step.argv)
			if synctest.Wait(); id.Version != step.version {
				t.Errorf("after %s: got %+v", step.what, id)
			}
		}
	})
}

func TestReadBuild(t *testing.T) {
	own, _ := debug.ReadBuildInfo()
	if got, err := readBuild(os.Getpid()); err != nil || got.Path != own.Path {
		t.Errorf("got %+v, %v", got, err)
	}
}
