package incident

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

func wantText(t *testing.T, i model.Incident, parts ...string) {
	t.Helper()
	text := i.Summary + "\n" + strings.Join(i.Evidence, "\n")
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

// crowded is an operator with a large and a larger child, each of another object's.
func crowded() []attribute.Process {
	all := slices.Concat(operator(40), children(2, "helm", 220, ""))
	for i, name := range []string{"a", "b"} {
		p := &all[i+1]
		p.Account, p.Task, p.Object = attribute.AccountReconciles, "upgrade", attribute.Object{Kind: "Chart", Namespace: "shop", Name: name}
	}
	all[2].RSSBytes, all[2].MemoryBytes = 240*mebibyte, 240*mebibyte
	return all
}

func TestVictimOfAChildsKill(t *testing.T) {
	all := crowded()
	for name, c := range map[string]struct {
		after []attribute.Process
		pid   int
		want  []string
	}{
		"the one that disappeared": {all[:2], 101, []string{
			"A child (helm, for Chart shop/b) was OOM-killed at 512 MiB",
			"The killed process was helm (PID 101). At the last sample it held 240 MiB of the container's 500 MiB, which is 98% of its limit.",
			`It was running the task "upgrade" for Chart shop/b.`, "memory grew from 40 MiB to 500 MiB: helm from 0 B to 460 MiB",
		}},
		"the largest of several":   {all[:1], 101, []string{"The killed process was helm (PID 101)"}},
		"not a larger that stayed": {[]attribute.Process{all[0], all[2]}, 100, []string{"for Chart shop/a"}},
		"none that was seen":       {all, 0, []string{"A child was OOM-killed", "The killed process is unknown"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPod(operator(40)...)
			p.processes = all
			p.play("5s kill")
			p.processes = c.after
			p.play("1m")
			got := p.incidents[0]
			if c.pid == 0 != (got.Victim == nil) || c.pid != 0 && got.Victim.PID != c.pid {
				t.Errorf("the victim is %+v, want PID %d", got.Victim, c.pid)
			}
			wantText(t, got, c.want...)
		})
	}
}

func TestGroupKillIsNeverAChilds(t *testing.T) {
	for _, script := range []string{
		"kill kill kill exit 1s 137:OOMKilled",
		"kill 4s kill exit 137:OOMKilled",
		"kill 30s kill exit 1s 137:OOMKilled",
		"kill exit 1:Error",
		"kill",
		"kill sigterm",
		"exit 1s 1:OOMKilled",
	} {
		p := newPod(crowded()...)
		p.groupKill = true
		p.play("5s " + script + " 1m")
		if got := p.verdicts(t); got != "oom-killed" {
			t.Errorf("%s: got %q", script, got)
			continue
		}
		wantText(t, p.incidents[0], "2 helm processes held 460 MiB", "probably helm (PID 101)", "for Chart shop/b", "killed every process in the container")
	}
}

func TestOperatorAsVictim(t *testing.T) {
	p := newPod(operator(40)...)
	for size := int64(100); size <= 500; size += 100 {
		p.processes = operator(size)
		p.wait(10 * time.Second)
	}
	p.play("kill exit 137:OOMKilled 1m")
	got := p.incidents[0]
	wantText(t, got, "The killed process was the operator itself (PID 7)", "In the 50 s before, memory grew from 40 MiB to 500 MiB")
	if want := (model.Growth{Name: model.TheOperator, FromBytes: 40 * mebibyte, ToBytes: 500 * mebibyte, Seconds: 50}); got.VictimInferred || !slices.Equal(got.Growth, []model.Growth{want}) {
		t.Errorf("got %+v, inferred %t", got.Growth, got.VictimInferred)
	}
}

func TestPressureExplainsALostLease(t *testing.T) {
	for want, pressure := range map[string]model.Pressure{
		"while waiting for CPU 80% of the time":    {CPUWaitingSeconds: 0.8},
		"while waiting for memory 40% of the time": {MemoryWaitingSeconds: 0.4},
		"no sign that CPU or memory was short":     {CPUWaitingSeconds: 0.05},
	} {
		p := newPod(operator(40)...)
		p.pressure = &pressure
		p.play("1m lease exit 1m")
		wantText(t, p.incidents[0], want)
	}
}

func TestEvictions(t *testing.T) {
	p := newPod(operator(40)...)
	p.processes = operator(300)
	p.play("20s sigterm")
	for want, e := range map[string]model.Eviction{
		"the node was low on memory: memory grew in the operator's own process from 40 MiB to 300 MiB": {Resource: model.ResourceMemory, Scope: model.ScopeNode},
		"the emptyDir volume work grew past its sizeLimit of 10 MiB":                                   {Scope: model.ScopeVolume, Volume: "work", LimitBytes: 10 * mebibyte},
		"the ephemeral-storage of container manager grew past its limit":                               {Resource: model.ResourceStorage, Scope: model.ScopeContainer, Container: "manager"},
		"the pod's ephemeral-storage grew past its limit":                                              {Resource: model.ResourceStorage, Scope: model.ScopePod},
	} {
		got := Evicted(p.incidents[0], e)
		wantText(t, got, "The pod was evicted because "+want, "memory grew from 40 MiB to 300 MiB")
		if got.Reason != model.ReasonEvicted || slices.Contains(got.Evidence, podWasTerminating) {
			t.Errorf("got %+v", got)
		}
	}

	p = newPod(operator(40)...)
	p.play("exit draining 1s sigterm")
	if wantText(t, p.incidents[0], "evicted through the Eviction API"); p.verdicts(t) != "pod-terminated" {
		t.Errorf("a drain gives %q", p.verdicts(t))
	}
}
