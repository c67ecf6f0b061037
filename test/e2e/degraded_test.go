package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
	"github.com/operator-profiler/operator-profiler/test/lab"
)

func TestDegradedSetUps(t *testing.T) {
	t.Parallel()
	const (
		pprof      = "--pprof-bind-address=127.0.0.1:8082"
		metrics    = "--metrics-bind-address=:8080"
		reconciles = "--do=reconcile -every 2s -objects 20"
	)
	for name, c := range map[string]struct {
		args, inject []string
		// edit is an old and a new text of the injected manifest.
		edit []string
		// missing holds a part of the remedy for each ability that must be missing. All others must work.
		missing map[string]string
		// mend is set where the remedies are commands, which must take effect without a restart.
		mend bool
	}{
		"nothing": {},
		"another UID": {
			inject:  []string{"--run-as", "1234:1234"},
			missing: map[string]string{model.AbilityDetails: "--run-as 65532:65532", model.AbilityCgroup: "--run-as 65532:65532", model.AbilityMemory: "65532:65532"},
		},
		"no RBAC": {
			inject: []string{"--no-rbac"}, mend: true,
			missing: map[string]string{
				model.AbilityLogs: "--verb=get --resource=pods/log &&", model.AbilityPodStatus: "--verb=get --resource=pods &&",
				model.AbilityEvents: "--verb=create --resource=events &&",
			},
		},
		"no token": {
			edit: []string{"shareProcessNamespace: true", "shareProcessNamespace: true\n      automountServiceAccountToken: false"},
			missing: map[string]string{
				model.AbilityLogs: "automountServiceAccountToken: true", model.AbilityPodStatus: "automountServiceAccountToken: true",
				model.AbilityEvents: "automountServiceAccountToken: true", model.AbilityNames: "automountServiceAccountToken: true",
			},
		},
		"no shared namespace": {
			edit:    []string{"shareProcessNamespace: true", "shareProcessNamespace: false"},
			missing: map[string]string{model.AbilityProcesses: "shareProcessNamespace: true"},
		},
		"no pprof": {
			args:    []string{metrics, reconciles},
			missing: map[string]string{model.AbilityPprof: "turn on its profiling"},
		},
		"a quiet log level": {
			args:    []string{pprof, metrics, "--log-file=/tmp/unread.log", reconciles},
			missing: map[string]string{model.AbilityLogLevel: "raise its log level"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := lab.NewRestrictedNamespace(t)
			if c.args == nil {
				c.args = []string{pprof, metrics, reconciles}
			}
			manifest := ns.Inject(ns.Manifest(lab.Workload{Image: lab.OperatorImage(t, "puppet"), Args: c.args}), c.inject...)
			ns.Apply(strings.NewReplacer(c.edit...).Replace(manifest))
			pod := ns.Pod("operator")
			sidecar := ns.Sidecar(pod)
			abilities := awaitAbilities(t, sidecar, c.missing)
			checkDoctorAndLog(t, ns, pod, abilities)
			checkStillUseful(t, sidecar, c.missing)
			if c.mend {
				for name := range c.missing {
					applyRemedy(t, ns, abilities[name])
				}
				awaitAbilities(t, sidecar, nil)
			}
			const restartsAndReady = `jsonpath={..restartCount} {.status.conditions[?(@.type=="Ready")].status}`
			if got := ns.Kubectl("get", "pod", pod, "-o", restartsAndReady); got != "0 0 True" {
				t.Errorf("restarts and readiness are %q", got)
			}
		})
	}
}

// awaitAbilities waits until just the given abilities are missing, and returns those.
func awaitAbilities(t *testing.T, sidecar *lab.Sidecar, missing map[string]string) (found map[string]model.Ability) {
	t.Helper()
	needs := map[string]string{model.AbilityLogLevel: model.AbilityLogs, model.AbilityDetails: model.AbilityProcesses, model.AbilityCgroup: model.AbilityProcesses, model.AbilityMemory: model.AbilityProcesses}
	lab.Eventually(t, lab.Patience, func() error {
		status, err := lab.Get[model.Status](sidecar, "status")
		if err != nil {
			return err
		}
		found = map[string]model.Ability{}
		for _, name := range []string{
			model.AbilityProcesses, model.AbilityDetails, model.AbilityCgroup, model.AbilityLogs, model.AbilityLogLevel, model.AbilityPodStatus,
			model.AbilityEvents, model.AbilityNames, model.AbilityPprof, model.AbilityMetrics, model.AbilityRecording, model.AbilityMemory,
		} {
			a := abilityOf(status, name)
			_, moot := missing[needs[name]]
			if remedy, ok := missing[name]; ok {
				if err := checkMissing(a, remedy); err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
				found[name] = a
			} else if !a.Working && !moot {
				return fmt.Errorf("%s should work: %+v", name, a)
			}
		}
		return nil
	})
	return found
}

func abilityOf(status model.Status, name string) model.Ability {
	if i := slices.IndexFunc(status.Abilities, func(a model.Ability) bool { return a.Name == name }); i >= 0 {
		return status.Abilities[i]
	}
	return model.Ability{}
}

func checkMissing(a model.Ability, remedy string) error {
	if a.Working || a.Why == "" || a.Remedy == "" || !strings.Contains(a.Remedy, remedy) {
		return fmt.Errorf("got %+v, want it missing with the remedy %q", a, remedy)
	}
	return nil
}

func checkDoctorAndLog(t *testing.T, ns *lab.Namespace, pod string, missing map[string]model.Ability) {
	t.Helper()
	doctor := []string{"exec", pod, "-c", "profiler", "--", "/profiler", "doctor"}
	text, log := ns.Kubectl(doctor...), ns.Kubectl("logs", pod, "-c", "profiler")
	var status model.Status
	if err := json.Unmarshal([]byte(ns.Kubectl(append(doctor, "--format=json")...)), &status); err != nil {
		t.Fatal(err)
	}
	for name, a := range missing {
		label := "MISSING  "
		if name == model.AbilityPprof { // memory is read
			label = "off      "
		}
		if !strings.Contains(text, label+name) || !strings.Contains(text, a.Remedy) || abilityOf(status, name).Remedy != a.Remedy {
			t.Errorf("doctor does not give the remedy for %s:\n%s", name, text)
		}
		// The log quotes its values.
		if !strings.Contains(strings.ReplaceAll(log, `\"`, `"`), a.Remedy) {
			t.Errorf("the log does not give the remedy for %s:\n%s", name, log)
		}
	}
}

// checkStillUseful checks that what the remaining abilities promise is recorded.
func checkStillUseful(t *testing.T, sidecar *lab.Sidecar, missing map[string]string) {
	t.Helper()
	has := func(names ...string) bool {
		return !slices.ContainsFunc(names, func(name string) bool { _, ok := missing[name]; return ok })
	}
	lab.Await(sidecar, "operator-metrics", lab.Patience, func(m collect.OperatorMetrics) bool { return len(m.Controllers) > 0 })
	if has(model.AbilityProcesses) {
		lab.Await(sidecar, "usage", lab.Patience, func(u model.Usage) bool { return u.MemoryBytes.Operator > 0 })
	}
	if has(model.AbilityLogs, model.AbilityLogLevel) {
		lab.Await(sidecar, "reconciles", lab.Patience, func(r attribute.Reconcile) bool { return r.Result == attribute.ResultSuccess })
	}
	if has(model.AbilityPprof) || has(model.AbilityMemory) {
		if _, err := lab.Post(sidecar.URL+"/api/v1/captures", "application/json", `{"profile": "heap"}`); err != nil {
			t.Error(err)
		}
		lab.Await(sidecar, "captures", lab.Patience, func(c model.Capture) bool { return c.State == model.CaptureDone })
	}
}

// applyRemedy runs a remedy that is made of kubectl commands.
func applyRemedy(t *testing.T, ns *lab.Namespace, a model.Ability) {
	t.Helper()
	commands, _, _ := strings.Cut(a.Remedy, "#")
	for command := range strings.SplitSeq(commands, "&&") {
		args := strings.Fields(command)[1:]
		if args[0] == "create" { // one that is not in the namespace
			ns.AtEnd("delete", args[1], args[2])
		}
		lab.Kubectl(t, args...)
	}
}

// The real ansible-operator protects its metrics with controller-runtime's filter, and runs a proxy to the API server.
func TestProtectedMetrics(t *testing.T) {
	t.Parallel()
	ns := lab.NewRestrictedNamespace(t)
	operator := ns.Ansible(nil)
	operator.Args = append(operator.Args, "--metrics-secure", "--metrics-require-rbac")
	sidecar := ns.Deploy(operator)
	await := func(name string, check func(model.Ability) error) (a model.Ability) {
		t.Helper()
		lab.Eventually(t, lab.Patience, func() error {
			a = abilityOf(lab.MustGet[model.Status](sidecar, "status"), name)
			return check(a)
		})
		return a
	}
	for _, remedy := range []string{"--resource=tokenreviews", "--non-resource-url=/metrics"} {
		applyRemedy(t, ns, await(model.AbilityMetrics, func(a model.Ability) error { return checkMissing(a, remedy) }))
	}
	lab.Await(sidecar, "operator-metrics", lab.Patience, func(m collect.OperatorMetrics) bool {
		return slices.ContainsFunc(m.Controllers, func(c collect.ControllerMetrics) bool { return strings.HasPrefix(c.Name, "light") && c.MaxWorkers > 0 })
	})
	await(model.AbilityPprof, func(a model.Ability) error { return checkMissing(a, "has no pprof server") })
}
