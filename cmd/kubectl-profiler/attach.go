package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/operator-profiler/operator-profiler/internal/cli"
	"github.com/operator-profiler/operator-profiler/internal/human"
	"github.com/operator-profiler/operator-profiler/internal/install"
	"github.com/operator-profiler/operator-profiler/internal/kube"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

// attachFlags are the sidecar's flags that an ephemeral container can honour.
var attachFlags = []string{
	"image", "container", "pull-policy", "run-as", "ptrace", "read-memory", "no-seccomp", "no-apparmor", "no-rbac",
	"pprof-url", "operator-metrics-url", "log-file", "env", "env-secret", "upload-url", "upload-secret", "upload-endpoint",
}

const (
	// defaultWait is long enough for the findings that need a minute or more of watching, such as a hot loop.
	defaultWait = 100 * time.Second
	// infoWait is how long to wait for a warning, when there is a finding of less severity.
	infoWait         = 30 * time.Second
	progressInterval = 10 * time.Second
)

func (p *plugin) attachCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "attach TARGET --image IMAGE",
		Short: "Profile a running operator without restarting it, and print the first report",
		Long: `Attach adds the profiler to the operator's pod as an ephemeral container, waits for a finding,
and prints the report. The profiler stays until you detach it or the operator exits, so use
install to explain a crash. Attaching again with other options replaces it.`,
		Example: "  kubectl profiler attach -n operators deploy/my-operator --image registry.example.com/profiler:v1",
	}
	sidecar, report, in := addSidecarFlags(cmd, attachFlags...), cli.AddReportFlags(cmd, "output"), &install.Installer{}
	wait := cmd.Flags().Duration("wait", defaultWait, "the longest `time` to watch the operator for a finding")
	addTimeoutFlag(cmd, &in.Timeout, 2*time.Minute, "the profiler to start")
	return p.targeting(cmd, 0, func(t target) error {
		if err := report.Check(); err != nil {
			return err
		}
		ctx := cmd.Context()
		profiler, err := ready(in, cmd, t).Attach(ctx, t.Ref, sidecar.options(), len(sidecar.given("image", "container")) > 0)
		if err != nil {
			return err
		}
		s, err := target{Ref: kube.PodRef(profiler.Pod), cluster: t.cluster}.find(cmd, in.Timeout)
		if err != nil {
			return err
		}
		defer s.Close()
		if err := awaitFinding(cmd, t, s, *wait); err != nil {
			return explainLostSession(ctx, t, s, err)
		}
		r, err := cli.LiveReport(ctx, s.Client, report.Anonymize)
		if err != nil {
			return explainLostSession(ctx, t, s, err)
		}
		err = report.Print(cmd.OutOrStdout(), r)
		logf(cmd, "")
		if advice := memoryAdvice(s, t.Ref); advice != "" {
			logf(cmd, "%s", advice)
		}
		logf(cmd, "The profiler keeps recording. For the dashboard, run `kubectl profiler open %s`.", t.Args())
		return err
	})
}

// awaitFinding returns once there is something to report, or the profiler has watched for the longest time.
func awaitFinding(cmd *cobra.Command, t target, s *kube.Session, longest time.Duration) error {
	ctx, shown, advised := cmd.Context(), time.Time{}, false
	for {
		var findings model.Page[model.Finding]
		if err := errors.Join(s.Ping(ctx), s.Client.Get(ctx, "findings", &findings)); err != nil {
			return err
		}
		watched := s.Status.Time.Sub(s.Status.Started) // both by the node's clock
		if watched >= longest || hasAnswer(findings.Items, watched) {
			return nil
		}
		if advice := memoryAdvice(s, t.Ref); advice != "" && !advised {
			logf(cmd, "%s", advice)
			advised = true
		}
		if time.Since(shown) >= progressInterval && s.Status.Operator.PID != 0 {
			logf(cmd, "Watching %s for a finding: %s of at most %s.", s.Status.Operator.Tool, human.Duration(watched.Round(time.Second)), human.Duration(longest))
			shown = time.Now()
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(time.Second):
		}
	}
}

func hasAnswer(findings []model.Finding, watched time.Duration) bool {
	return slices.ContainsFunc(findings, func(f model.Finding) bool {
		return !f.Suspected && (f.Severity != model.SeverityInfo || watched >= infoWait)
	})
}

func explainLostSession(ctx context.Context, t target, s *kube.Session, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("interrupted; the profiler keeps recording until `kubectl profiler detach %s`", t.Args())
	}
	if _, lost := errors.AsType[kube.NotReadyError](err); lost && s.Attached {
		return fmt.Errorf("the profiler in %s has stopped answering, as it does when the operator exits: to see why that happens, run `kubectl profiler install %s`",
			kube.PodRef(s.Pod), kube.OwnerOf(s.Pod).Args())
	}
	return err
}

// memoryAdvice rewords the fix for a failed memory check, which the profiler gives for profiler inject. It is "" if there is nothing to do.
func memoryAdvice(s *kube.Session, target kube.Ref) string {
	i := slices.IndexFunc(s.Status.Abilities, func(a model.Ability) bool { return a.Name == model.AbilityMemory && !a.Working && !a.Optional })
	if i < 0 || !s.Attached {
		return ""
	}
	check := s.Status.Abilities[i]
	advice := "The operator's memory cannot be read: " + check.Why + "."
	if strings.Contains(check.Remedy, "--ptrace") || strings.Contains(check.Remedy, "--run-as") {
		advice += fmt.Sprintf(" To read it with no restart, run `kubectl profiler attach %s --ptrace`, which needs privileged Pod Security.", target.Args())
	}
	if strings.Contains(check.Remedy, "--launcher") {
		advice += fmt.Sprintf(" Under restricted Pod Security, run `kubectl profiler install %s --launcher`.", kube.OwnerOf(s.Pod).Args())
	}
	return advice
}

func (p *plugin) detachCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "detach TARGET",
		Short: "Stop an attached profiler",
		Long: `Detach stops the profiler that attach started, and deletes its Role. The recording is lost, so save it
first. Kubernetes lists the ended container for as long as the pod exists.`,
	}
	in := &install.Installer{}
	addTimeoutFlag(cmd, &in.Timeout, time.Minute, "the profiler to stop")
	return p.targeting(cmd, 0, func(t target) error { return ready(in, cmd, t).Detach(cmd.Context(), t.Ref) })
}
