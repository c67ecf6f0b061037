package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

func TestProfilesWithoutPprof(t *testing.T) {
	t.Parallel()
	control := lab.FreeAddr(t)
	p := lab.StartProfiler(t, "run", "--", lab.Operator(t, "puppet"), "--control", control)
	baseline := lab.Await(p, "captures", lab.Patience, func(c model.Capture) bool {
		return c.Profile == model.ProfileHeap && c.Trigger == model.TriggerBaseline && c.State == model.CaptureDone
	})
	lab.Direct(t, "http://"+control, "grow -rate 50 -to 300 -hold 1h")
	grown := lab.Await(p, "captures", lab.Patience, func(c model.Capture) bool {
		return c.Profile == model.ProfileHeap && len(c.Growth) > 0 && c.Growth[0].Value > 32<<20
	})
	if grown.Source != model.SourceMemory || grown.Baseline != baseline.ID || grown.ForcedGC || grown.AgeSeconds <= 0 || !strings.HasPrefix(grown.Growth[0].Name, "main.") {
		t.Errorf("after the baseline %s, got %+v", baseline.ID, grown)
	}
	if _, err := lab.Fetch(p.URL + "/pprof/" + grown.ID + "/diff/" + baseline.ID + "/flamegraph"); err != nil {
		t.Error(err)
	}
	status := lab.MustGet[model.Status](p, "status")
	if i := slices.IndexFunc(status.Rules, func(r model.RuleState) bool { return r.State == "blind" }); i >= 0 {
		t.Errorf("a rule is blind: %+v", status.Rules[i])
	}
}

func TestMemoryIsNotReadWhenTurnedOff(t *testing.T) {
	t.Parallel()
	p := lab.StartProfilerEnv(t, []string{"PROFILER_READ_MEMORY=false"}, "run", "--", lab.Operator(t, "puppet"))
	lab.Eventually(t, lab.Patience, func() error {
		return checkMissing(abilityOf(lab.MustGet[model.Status](p, "status"), model.AbilityMemory), "--read-memory")
	})
	lab.Await(p, "usage", lab.Patience, func(u model.Usage) bool { return u.MemoryBytes.Operator > 0 })
	if answer, err := lab.Post(p.URL+"/api/v1/captures", "application/json", `{"profile": "heap"}`); err == nil {
		t.Errorf("it took a profile: %s", answer)
	}
}

func TestSilentOperatorsChildGainsItsOwner(t *testing.T) {
	t.Parallel()
	ns := lab.NewNamespace(t)
	s := deployKubebuilt(t, ns, "operator", "--child=400ms")
	lab.Await(s, "reconciles", lab.Patience, func(r attribute.Reconcile) bool {
		return r.Namespace == ns.Name && r.Name == "default" && r.Evidence == attribute.EvidenceInferred && r.CPUSeconds > 0
	})
}
