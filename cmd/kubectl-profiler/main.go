// Kubectl-profiler is the kubectl plugin: it puts the profiler beside an operator in a cluster, and shows what it finds.
package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/klog/v2"

	"github.com/operator-profiler/operator-profiler/internal/cli"
	"github.com/operator-profiler/operator-profiler/internal/kube"
)

// version is set by the linker for a release.
var version string

// completer is the name under which kubectl looks for a plugin's shell completion.
const completer = "kubectl_complete-profiler"

func main() {
	klog.SetLogger(logr.Discard()) // client-go would log the errors that it also returns
	root := newRootCommand()
	if strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe") == completer {
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, os.Args[1:]...))
	}
	cli.Exit("error", kube.Explain(root.ExecuteContext(interruptible())))
}

// interruptible returns a context that ends at the first signal, which leaves time to undo a change. The second ends the program.
func interruptible() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		<-signals
		signal.Stop(signals)
		cancel(errors.New("interrupted"))
	}()
	return ctx
}

// A plugin holds what all commands share.
type plugin struct {
	flags *genericclioptions.ConfigFlags
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:         "kubectl-profiler",
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl profiler"},
		Short:       "Find what uses an operator's CPU and memory, and what to change",
		Long: `Find what uses a Kubernetes operator's CPU and memory, and what to change.

A TARGET is deploy/NAME, sts/NAME, ds/NAME or pod/NAME. A bare NAME is a Deployment.
Every command takes kubectl's own flags, such as --namespace and --context.`,
		Example: `  kubectl profiler push registry.example.com/profiler:v1
  kubectl profiler attach -n operators deploy/my-operator --image registry.example.com/profiler:v1`,
		SilenceUsage:       true,
		SilenceErrors:      true,
		DisableSuggestions: true, // they take several lines, and an error gets one
		CompletionOptions:  cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	p := &plugin{flags: genericclioptions.NewConfigFlags(true)}
	p.flags.CacheDir = nil // it runs no discovery
	p.flags.AddFlags(root.PersistentFlags())
	p.completeKubectlFlags(root)
	root.AddCommand(p.attachCommand(), p.detachCommand(), p.installCommand(), p.uninstallCommand(),
		p.openCommand(), p.reportCommand(), p.saveCommand(), p.doctorCommand(), p.listCommand(), pushCommand())
	cli.AddVersion(root, version)
	return root
}

func (p *plugin) connect(cmd *cobra.Command) (*kube.Cluster, error) {
	return kube.Connect(p.flags.ToRawKubeConfigLoader(), cmd.ErrOrStderr())
}

func logf(cmd *cobra.Command, format string, args ...any) {
	cli.Linef(cmd.ErrOrStderr(), format, args...)
}
