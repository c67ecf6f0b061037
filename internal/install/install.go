// Package install puts the profiler into the workloads of a cluster, and takes it out again.
// Package inject decides what the profiler's container looks like; this one makes the change safely.
package install

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/operator-profiler/operator-profiler/internal/cli"
	"github.com/operator-profiler/operator-profiler/internal/inject"
	"github.com/operator-profiler/operator-profiler/internal/kube"
)

// An Installer changes one cluster.
type Installer struct {
	Cluster *kube.Cluster
	// Out takes the change, or the route to take instead. Log takes the progress.
	Out, Log io.Writer
	// Timeout bounds each wait: for the image, for the rollout, and for its undoing.
	Timeout time.Duration
	// DryRun stops once the change is shown. Force edits a workload though its manager would revert that.
	DryRun, Force bool
	NoPullCheck   bool
}

func (in *Installer) logf(format string, args ...any) { cli.Linef(in.Log, format, args...) }

func (in *Installer) await(ctx context.Context, check func(context.Context) error) error {
	return kube.Await(ctx, in.Timeout, func(why string) { in.logf("  %s", why) }, check)
}

// nativeSidecars is the first release that has them on by default.
var nativeSidecars = version.MajorMinor(1, 29)

// Install adds the sidecar to a workload, or changes its options. The flags are the options as the user gave them.
func (in *Installer) Install(ctx context.Context, target kube.Ref, opts inject.Options, flags []string) error {
	c, err := in.begin(ctx, target, "install")
	if err != nil {
		return err
	}
	if m := c.live.Manager(flags); m.Name != "" && !in.Force {
		return in.showRoute(target, m)
	}
	server, err := in.Cluster.Version(ctx)
	if err != nil {
		return err
	}
	if !server.AtLeast(nativeSidecars) && !opts.NoNative {
		opts.NoNative = true
		in.logf("Kubernetes %s has no native sidecars, so the profiler is an ordinary container.", server)
	}
	neighbours := in.neighbours(ctx, c.workload)
	if err := in.plan(ctx, c, inject.Add, opts, neighbours); err != nil {
		return err
	}
	if !in.DryRun && !in.NoPullCheck {
		if err := in.checkPull(ctx, c); err != nil {
			return fmt.Errorf("%w; %s was not changed", kube.Explain(err), target)
		}
	}
	if user := in.runningUser(ctx, c, opts); user != "" {
		opts.RunAs = user
		if err := in.plan(ctx, c, inject.Add, opts, neighbours); err != nil {
			return err
		}
	}
	in.showNotes(c.notes)
	return in.apply(ctx, c)
}

// Uninstall takes the sidecar out of a workload, and deletes its RBAC and its ConfigMap.
func (in *Installer) Uninstall(ctx context.Context, target kube.Ref) error {
	c, err := in.begin(ctx, target, "uninstall")
	if err != nil {
		return err
	}
	if !c.live.Sidecar() {
		in.logf("%s has no sidecar.", target)
		if slices.ContainsFunc(c.pods, isAttached) {
			in.logf("To stop the profiler that is attached to it, run `kubectl profiler detach %s`.", target.Args())
		}
		return in.prune(ctx, c.live, target.Namespace, nil)
	}
	ours := slices.ContainsFunc(c.workload.Metadata.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == kube.FieldManager })
	if m := c.live.Manager(nil); m.Name != "" && !ours && !in.Force {
		return fmt.Errorf("%s would put the sidecar back in %s: remove the patch, post-renderer or edit that adds it, or give --force", m.Name, target)
	}
	if err := in.plan(ctx, c, inject.RemoveLive, inject.Options{}, nil); err != nil {
		return err
	}
	in.showNotes(c.notes)
	return in.apply(ctx, c)
}

func (in *Installer) showRoute(target kube.Ref, m inject.Manager) error {
	cli.Linef(in.Out, "%s%s.", strings.ToUpper(m.Advice[:1]), m.Advice[1:])
	if len(m.Commands) > 0 {
		fmt.Fprintln(in.Out)
		for _, command := range m.Commands {
			cli.Linef(in.Out, "  %s", command)
		}
		fmt.Fprintln(in.Out)
	}
	return fmt.Errorf("%s was not changed: take that route, use attach, which edits no workload, or give --force", target)
}

func (in *Installer) showNotes(notes []string) {
	for _, note := range notes {
		in.logf("%s", note)
	}
}

// inputLine is how inject places a mistake in a file, which here the user has never seen.
var inputLine = regexp.MustCompile(`^line \d+: |, or pick another workload with --workload`)

func withoutLine(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(inputLine.ReplaceAllString(err.Error(), ""))
}
