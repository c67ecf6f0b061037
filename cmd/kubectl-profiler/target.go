package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/operator-profiler/operator-profiler/internal/kube"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

// A target is the operator that a command is pointed at.
type target struct {
	kube.Ref
	cluster *kube.Cluster
	// args are those that follow it.
	args []string
}

// targeting completes a command whose first argument is a TARGET, and which takes up to so many more.
func (p *plugin) targeting(cmd *cobra.Command, more int, run func(target) error) *cobra.Command {
	cmd.ValidArgsFunction = p.completeTarget(more)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 1 && kube.KindOf(args[0]) != "" { // kubectl also takes "deploy NAME"
			args = append([]string{args[0] + "/" + args[1]}, args[2:]...)
		}
		if len(args) == 0 || len(args) > 1+more {
			return fmt.Errorf("name one operator, as in `%s -n operators deploy/my-operator`", cmd.CommandPath())
		}
		cluster, err := p.connect(cmd)
		if err != nil {
			return err
		}
		ref, err := kube.ParseTarget(cluster.Namespace, args[0])
		if err != nil {
			return err
		}
		return run(target{ref, cluster, args[1:]})
	}
	return cmd
}

func addTimeoutFlag(cmd *cobra.Command, value *time.Duration, initial time.Duration, what string) {
	cmd.Flags().DurationVar(value, "timeout", initial, "the longest `time` to wait for "+what)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *value <= 0 {
			return fmt.Errorf("--timeout %s: want a time such as 2m", value)
		}
		return nil
	}
}

// reading completes a command that asks the target's profiler. It calls check before it connects.
func (p *plugin) reading(cmd *cobra.Command, more int, check func(target) error, run func(target, *kube.Session) error) *cobra.Command {
	var timeout time.Duration
	addTimeoutFlag(cmd, &timeout, time.Minute, "a pod that is starting")
	return p.targeting(cmd, more, func(t target) error {
		if err := check(t); err != nil {
			return err
		}
		s, err := t.find(cmd, timeout)
		if err != nil {
			return err
		}
		defer s.Close()
		return run(t, s)
	})
}

// find connects to the target's profiler, and waits through a restart.
func (t target) find(cmd *cobra.Command, timeout time.Duration) (s *kube.Session, err error) {
	progress := func(why string) {
		why, _, _ = strings.Cut(why, ": `") // the advice is for when waiting has not helped
		logf(cmd, "Waiting: %s.", why)
	}
	err = kube.Await(cmd.Context(), timeout, progress, func(ctx context.Context) (err error) {
		s, err = t.cluster.Find(ctx, t.Ref, os.Getenv("PROFILER_TOKEN"))
		return err
	})
	if err == nil && s.Replicas > 1 {
		logf(cmd, "Reading %s, %s of %d replicas. For another, give pod/NAME.", kube.PodRef(s.Pod), roleOf(s.Status.Operator), s.Replicas)
	}
	return s, err
}

func roleOf(operator model.Operator) string {
	switch {
	case operator.Leader == nil:
		return "one"
	case *operator.Leader:
		return "the leader"
	}
	return "a standby"
}
