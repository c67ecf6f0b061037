package main

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/operator-profiler/operator-profiler/internal/cli"
	"github.com/operator-profiler/operator-profiler/internal/kube"
	"github.com/operator-profiler/operator-profiler/internal/model"
)

const (
	maxConnections = 16
	rowTimeout     = 20 * time.Second
)

// A row is one profiled pod. What could not be measured is null, and a limit of zero is none.
type row struct {
	Namespace        string         `json:"namespace"`
	Workload         string         `json:"workload"`
	Pod              string         `json:"pod"`
	Node             string         `json:"node"`
	Attached         bool           `json:"attached"`
	Operator         model.Operator `json:"operator,omitzero"`
	CPUCores         *float64       `json:"cpu_cores"`
	CPULimitCores    float64        `json:"cpu_limit_cores"`
	MemoryBytes      *int64         `json:"memory_bytes"`
	MemoryLimitBytes int64          `json:"memory_limit_bytes"`
	Restarts         int32          `json:"restarts"`
	WatchedSeconds   float64        `json:"watched_seconds"`
	Findings         int            `json:"findings"`
	WorstFinding     *model.Finding `json:"worst_finding"`
	// Error says why the profiler could not be asked.
	Error string `json:"error,omitempty"`
}

func (p *plugin) listCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the profiled operators, with their usage, restarts and worst finding",
		Long:    "Ls prints a row for each pod that has the sidecar or an attached profiler. Its figures are those of the report.",
		Example: "  kubectl profiler ls -A",
		Args:    cobra.NoArgs,
	}
	all := cmd.Flags().BoolP("all-namespaces", "A", false, "list the operators of every namespace")
	selector := cmd.Flags().StringP("selector", "l", "", "list only the pods that match this label `selector`")
	noHeaders := cmd.Flags().Bool("no-headers", false, "leave out the table's heading")
	format := addOutputFlag(cmd, "table", "wide", "json", "yaml", "name")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cluster, err := p.connect(cmd)
		if err != nil {
			return err
		}
		pods, where := kube.Ref{Kind: "Pod", Namespace: cluster.Namespace}, "namespace "+cluster.Namespace
		if *all {
			pods.Namespace, where = "", "any namespace"
		}
		rows, err := survey(cmd.Context(), cluster, pods, *selector)
		if err != nil {
			return err
		}
		if err := writeRows(cmd.OutOrStdout(), rows, format.value, *all, !*noHeaders); err != nil {
			return err
		}
		if len(rows) == 0 {
			logf(cmd, "No operator in %s has a profiler. `kubectl profiler attach` or `install` adds one.", where)
		}
		for _, r := range rows {
			if r.Error != "" {
				logf(cmd, "warning: %s/%s: %s", r.Namespace, r.Pod, r.Error)
			}
		}
		return nil
	}
	return cmd
}

// survey looks at every pod, since an attached profiler leaves no label.
func survey(ctx context.Context, cluster *kube.Cluster, pods kube.Ref, selector string) ([]*row, error) {
	rows := []*row{}
	var asking errgroup.Group
	asking.SetLimit(maxConnections)
	err := kube.Each(ctx, cluster, pods, selector, func(pod *corev1.Pod) {
		profiler := kube.ProfilerIn(pod)
		if profiler == nil || profiler.Ended() || !kube.IsLive(pod) {
			return
		}
		r := newRow(profiler)
		rows = append(rows, r)
		asking.Go(func() error {
			if err := r.ask(ctx, cluster, profiler); err != nil {
				r.Error = kube.Explain(err).Error()
			}
			return nil
		})
	})
	return rows, cmp.Or(asking.Wait(), err, context.Cause(ctx))
}

func newRow(p *kube.Profiler) *row {
	r := &row{
		Namespace: p.Pod.Namespace, Workload: kube.OwnerOf(p.Pod).String(), Pod: p.Pod.Name, Node: p.Pod.Spec.NodeName,
		Attached: p.Attached, Restarts: kube.StatusOf(p.Pod, p.Operator()).RestartCount,
	}
	for _, c := range p.Pod.Spec.Containers {
		if c.Name == p.Operator() {
			r.CPULimitCores, r.MemoryLimitBytes = c.Resources.Limits.Cpu().AsApproximateFloat64(), c.Resources.Limits.Memory().Value()
		}
	}
	return r
}

// ask fills in what only the profiler knows.
func (r *row) ask(ctx context.Context, cluster *kube.Cluster, p *kube.Profiler) error {
	ctx, cancel := context.WithTimeout(ctx, rowTimeout)
	defer cancel()
	// PROFILER_TOKEN is not sent, since anyone who can create a pod could have it listed here.
	s, err := cluster.Dial(ctx, p, "")
	if err != nil {
		return err
	}
	defer s.Close()
	rep, err := cli.LiveReport(ctx, s.Client, false)
	if err != nil {
		return err
	}
	r.Operator, r.CPUCores, r.MemoryBytes = s.Status.Operator, rep.Vitals.CPUCores, rep.Vitals.MemoryBytes
	r.WatchedSeconds = s.Status.Time.Sub(s.Status.Started).Seconds()
	if r.Findings = len(rep.Findings); r.Findings > 0 {
		r.WorstFinding = &rep.Findings[0]
	}
	return nil
}
