package health

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

var epoch = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

func at(seconds int) time.Time { return epoch.Add(time.Duration(seconds) * time.Second) }

// healthy is a minute into the run of an operator of which all is seen.
func healthy() Facts {
	return Facts{
		Now: at(60), Since: epoch, InPod: true, Running: true, ReadsLogs: true, LoggedReconcile: true,
		Operator: model.Operator{PID: 7, Tool: "manager", Started: epoch},
	}
}

// outcome is "ok", a remedy, or empty for a check that was not run.
func outcome(f Facts, name string) string {
	for _, a := range Check(f) {
		if a.Name == name && a.Working {
			return "ok"
		} else if a.Name == name {
			return a.Remedy
		}
	}
	return ""
}

func TestProcessChecks(t *testing.T) {
	unseen := func(f *Facts) { f.Running, f.Operator = false, model.Operator{} }
	otherUser := collect.Sight{UID: 1001, Details: fs.ErrPermission, Cgroup: fs.ErrPermission}
	for name, test := range map[string]struct {
		change func(*Facts)
		// want is a part of the outcome for processes, details and the cgroup.
		want [3]string
	}{
		"all is seen":      {func(*Facts) {}, [3]string{"ok", "ok", "ok"}},
		"exited":           {func(f *Facts) { f.Running = false }, [3]string{"ok"}},
		"just gone":        {func(f *Facts) { f.Sight.Details = fs.ErrNotExist }, [3]string{"ok"}},
		"not yet started":  {func(f *Facts) { unseen(f); f.Now = at(5) }, [3]string{"ok"}},
		"never started":    {unseen, [3]string{"PROFILER_CONTAINER"}},
		"too brief to see": {func(f *Facts) { unseen(f); f.Operator.Condition = model.ConditionCrashLoop }, [3]string{"--previous"}},
		"own namespace":    {func(f *Facts) { unseen(f); f.Sight.Alone = true }, [3]string{"shareProcessNamespace"}},
		"another user":     {func(f *Facts) { f.Sight = otherUser }, [3]string{"ok", "--run-as 1001:0", "--run-as 1001:0"}},
		"outside a pod":    {func(f *Facts) { f.Sight, f.InPod = otherUser, false }, [3]string{"ok", "user and group, 1001:0"}},
		"not dumpable":     {func(f *Facts) { f.Sight = otherUser; f.Sight.SameUser = true }, [3]string{"ok", "--ptrace", "--ptrace"}},
		"no cgroup":        {func(f *Facts) { f.Sight.Cgroup = errors.New("none is mounted") }, [3]string{"ok", "ok", "/sys/fs/cgroup"}},
	} {
		f := healthy()
		test.change(&f)
		for i, check := range []string{model.AbilityProcesses, model.AbilityDetails, model.AbilityCgroup} {
			if got, want := outcome(f, check), test.want[i]; !strings.Contains(got, want) || want == "" && got != "" {
				t.Errorf("%s: %s gives %q, want %q", name, check, got, want)
			}
		}
	}
}

func TestLogLevelNamesOnlyAFlagThatTheOperatorHasAndLacks(t *testing.T) {
	for command, want := range map[string]string{
		"manager --leader-elect":                    "",
		"my-provider":                               "",
		"java -jar operator.jar":                    "",
		"manager --zap-devel":                       "--zap-log-level=5",
		"manager --zap-log-level=5":                 "",
		"trust-manager":                             "--log-level=5",
		"trust-manager --log-level=5":               "",
		"trust-manager --log-level 5":               "",
		"ansible-operator run":                      "",
		"ansible-operator run --zap-log-level=warn": "--zap-log-level=info",
		"kopf run handlers.py":                      "--verbose",
		"kopf run --verbose handlers.py":            "",
	} {
		f := healthy()
		f.LoggedReconcile, f.Operator.Identity = false, family.Detect(family.Evidence{Argv: strings.Fields(command)})
		remedy := outcome(f, model.AbilityLogLevel)
		words := strings.FieldsFunc(remedy, func(r rune) bool { return r == ' ' || r == '`' })
		flags := slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, "-") })
		if remedy == "" || strings.Join(flags, " ") != want {
			t.Errorf("%s: the remedy is %q, want one with the flag %q", command, remedy, want)
		}
	}
}

func TestLogLevelIsNotBlamedWithoutReason(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*Facts)
		want   string
	}{
		"no log":       {func(f *Facts) { f.ReadsLogs = false }, ""},
		"just started": {func(f *Facts) { f.Operator.Started = at(55) }, ""},
		"standby":      {func(f *Facts) { f.Operator.Condition = model.ConditionStandby }, "none is needed on this replica"},
		"crash loop":   {func(f *Facts) { f.Operator.Condition = model.ConditionCrashLoop }, "none is needed until it stays up"},
	} {
		f := healthy()
		f.LoggedReconcile = false
		test.change(&f)
		if got := outcome(f, model.AbilityLogLevel); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestMarkOptional(t *testing.T) {
	for _, test := range []struct {
		memory, queues bool
		want           []string
	}{
		{false, false, []string{model.AbilityMetrics}},
		{true, false, []string{model.AbilityPprof, model.AbilityMetrics}},
		{true, true, []string{model.AbilityPprof, model.AbilityLogLevel, model.AbilityMetrics}},
	} {
		results := []model.Ability{
			{Name: model.AbilityMemory, Working: test.memory}, {Name: model.AbilityPprof}, {Name: model.AbilityLogLevel},
			{Name: model.AbilityLogs}, {Name: model.AbilityMetrics, Remedy: "none is needed: it has none"},
		}
		MarkOptional(results, test.queues)
		var got []string
		for _, a := range results {
			if a.Optional {
				got = append(got, a.Name)
			}
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}
