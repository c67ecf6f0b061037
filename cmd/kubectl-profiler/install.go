package main

import (
	"cmp"
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/operator-profiler/operator-profiler/internal/inject"
	"github.com/operator-profiler/operator-profiler/internal/install"
)

func (p *plugin) installCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install TARGET --image IMAGE",
		Short: "Add the sidecar, which restarts the operator and outlives its crashes",
		Long: `Install checks that the cluster can run the image, shows the change, makes it and waits for
the rollout. If that fails or is interrupted, it undoes the change. Where Helm, OLM, Crossplane,
Argo CD or Flux would revert the edit, it prints the route to take instead.
To change an option, install again with all the options that you want.`,
		Example: "  kubectl profiler install -n operators deploy/my-operator --image registry.example.com/profiler:v1",
	}
	sidecar, in := addSidecarFlags(cmd), addChangeFlags(cmd)
	cmd.Flags().BoolVar(&in.NoPullCheck, "no-pull-check", false, "do not try the image in a pod of its own first")
	return p.targeting(cmd, 0, func(t target) error {
		opts := sidecar.options()
		if err := cmp.Or(opts.Check(), opts.ReadConfig()); err != nil {
			return err
		}
		return ready(in, cmd, t).Install(cmd.Context(), t.Ref, opts, append([]string{"--image=" + opts.Image}, sidecar.given("image")...))
	})
}

func (p *plugin) uninstallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "uninstall TARGET",
		Short: "Remove the sidecar and its RBAC, which restarts the operator",
		Long: `Uninstall restores the workload, waits for the rollout, and deletes the sidecar's RBAC and ConfigMap.
The recording goes with the pod unless it is on a claim, which stays.`,
	}
	in := addChangeFlags(cmd)
	return p.targeting(cmd, 0, func(t target) error { return ready(in, cmd, t).Uninstall(cmd.Context(), t.Ref) })
}

func addChangeFlags(cmd *cobra.Command) *install.Installer {
	in := &install.Installer{}
	cmd.Flags().BoolFunc("dry-run", "show the change, have the API server check it, and stop", func(value string) error {
		// kubectl's own flag takes these words.
		if in.DryRun = value != "none" && value != "false"; in.DryRun && !slices.Contains([]string{"server", "client", "true"}, value) {
			return errors.New("want server, client or none")
		}
		return nil
	})
	cmd.Flags().BoolVar(&in.Force, "force", false, "edit the workload even if something else manages it")
	addTimeoutFlag(cmd, &in.Timeout, 5*time.Minute, "each step, such as the rollout")
	return in
}

// ready points an installer at the target's cluster and the command's output.
func ready(in *install.Installer, cmd *cobra.Command, t target) *install.Installer {
	signal.Ignore(syscall.SIGPIPE) // a pipe into head must not end the program halfway through a change
	in.Cluster, in.Out, in.Log = t.cluster, cmd.OutOrStdout(), cmd.ErrOrStderr()
	return in
}

// sidecarFlags are those of profiler inject.
type sidecarFlags struct {
	opts inject.Options
	set  *pflag.FlagSet
}

// addSidecarFlags adds the flags with these names, or all if none is named.
func addSidecarFlags(cmd *cobra.Command, names ...string) *sidecarFlags {
	f := &sidecarFlags{set: pflag.NewFlagSet("sidecar", pflag.ContinueOnError)}
	f.opts.AddFlags(f.set)
	f.set.Lookup("image").Usage += " (default from PROFILER_IMAGE)"
	f.set.VisitAll(func(flag *pflag.Flag) {
		if len(names) == 0 || slices.Contains(names, flag.Name) {
			cmd.Flags().AddFlag(flag)
		}
	})
	return f
}

func (f *sidecarFlags) options() inject.Options {
	opts := f.opts
	opts.Image = cmp.Or(opts.Image, os.Getenv("PROFILER_IMAGE"))
	return opts
}

// given returns the flags that the user gave, as arguments, except those named.
func (f *sidecarFlags) given(except ...string) (args []string) {
	f.set.VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed || slices.Contains(except, flag.Name) {
			return
		}
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			args = append(args, "--"+flag.Name+"="+value)
		}
	})
	return args
}
