package incident

import (
	"strings"
	"testing"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

func TestCauseOfAnExit(t *testing.T) {
	type line struct {
		before time.Duration
		model.Signal
	}
	fatal := func(before time.Duration, cause attribute.Cause, detail string) line {
		return line{before, model.Signal{Type: model.SignalFatal, Cause: string(cause), Detail: detail}}
	}
	timeout := line{0, model.Signal{Type: model.SignalError, ErrorClass: attribute.ErrorTimeout}}
	probe := collect.Probe{Period: 10 * time.Second, Timeout: time.Second, FailureThreshold: 3, Grace: 30 * time.Second}
	for name, c := range map[string]struct {
		lived time.Duration
		how   collect.Termination
		log   []line
		// want ends the summary. Empty is no cause.
		want string
	}{
		"a flag": {0, collect.Termination{ExitCode: 2}, []line{fatal(0, attribute.CauseUnknownFlag, "--zap")}, "unknown flag --zap"},
		"a panic": {
			time.Minute, collect.Termination{ExitCode: 2},
			[]line{fatal(0, attribute.CausePanic, "main.run"), fatal(0, attribute.CausePanic, ""), timeout}, "panic in main.run",
		},
		"a cache": {
			150 * time.Second, collect.Termination{ExitCode: 1},
			[]line{fatal(30*time.Second, attribute.CauseCacheSync, "Secret"), timeout}, "cache of Secret did not sync",
		},
		"a missing kind before its cache": {
			2 * time.Minute, collect.Termination{ExitCode: 1},
			[]line{fatal(9*time.Second, attribute.CauseUnknownKind, "Gadget"), fatal(0, attribute.CauseCacheSync, "Gadget")}, "watches, Gadget",
		},
		"only an error":                   {time.Minute, collect.Termination{ExitCode: 1}, []line{timeout}, "class timeout"},
		"an exception long before":        {time.Minute, collect.Termination{ExitCode: 1}, []line{fatal(20*time.Second, attribute.CauseException, "")}, ""},
		"a line of the life before":       {time.Second, collect.Termination{ExitCode: 1}, []line{fatal(20*time.Second, attribute.CauseCacheSync, "")}, ""},
		"a probe that never passed":       {29 * time.Second, collect.Termination{Liveness: probe}, []line{timeout}, "liveness probe"},
		"a probe that failed later":       {time.Hour, collect.Termination{ExitCode: statusStopped, Liveness: probe}, nil, "liveness probe"},
		"a startup probe, and no SIGTERM": {time.Minute, collect.Termination{ExitCode: statusKilled, Liveness: probe, Startup: probe}, nil, "startup probe"},
		"an exit of its own accord":       {time.Hour, collect.Termination{Liveness: probe}, nil, ""},
		"too soon for the probe":          {5 * time.Second, collect.Termination{Liveness: probe}, nil, ""},
		"no probe":                        {29 * time.Second, collect.Termination{ExitCode: statusStopped}, nil, ""},
	} {
		// The log can be read before the exit is seen, or after its incident has settled.
		for _, late := range []bool{false, true} {
			p := newPod(operator(30)...)
			p.play("start " + c.lived.String())
			var log model.Batch
			for _, l := range c.log {
				l.Time = p.now.Add(-l.before)
				log.Signals = append(log.Signals, l.Signal)
			}
			if !late {
				p.Observe(log)
			}
			p.play("exit")
			c.how.Started, c.how.Finished = p.born.Truncate(time.Second), p.now.Truncate(time.Second)
			p.PodStatus(c.how)
			if p.wait(15 * time.Second); late {
				p.Observe(log)
			}
			if len(p.incidents) != 1 {
				t.Fatalf("%s: got %+v", name, p.incidents)
			}
			if got := p.incidents[0]; !strings.HasSuffix(got.Summary, c.want) || (got.Cause == "") != (c.want == "") || got.Webhook {
				t.Errorf("%s, late %t: got %q with the cause %q, want %q", name, late, got.Summary, got.Cause, c.want)
			}
		}
	}
}

func TestIncidentSaysThatAWebhookIsDown(t *testing.T) {
	for name, show := range map[string]func(*pod){
		"log":     func(p *pod) { p.signal(p.now, model.SignalWebhookServing) },
		"metrics": func(p *pod) { p.Observe(model.Batch{Metrics: &collect.OperatorMetrics{Webhook: true}}) },
		"port":    func(p *pod) { p.PodStatus(collect.Termination{Started: p.born, Finished: p.now, Webhook: true}) },
	} {
		p := newPod(operator(30)...)
		show(p)
		if p.play("exit 15s"); len(p.incidents) != 1 || !p.incidents[0].Webhook {
			t.Errorf("by its %s: got %+v", name, p.incidents)
		}
	}
}
