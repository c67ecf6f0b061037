package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"github.com/shirou/gopsutil/v3/process"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/internal/sidecar"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

func init() {
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Watch a running operator: as a sidecar, or by --pid",
		Long: `Watch a running operator, across its restarts, until stopped by a signal. CPU that the operator
used earlier is not counted.

In a pod, this is the sidecar. It finds the operator by itself, and no mistake makes it exit:
"profiler doctor" shows what does not work. It knows a pod by KUBERNETES_SERVICE_HOST, or by a
PID 1 named pause. Elsewhere it needs --pid.` + environmentHelp,
		Example: "  profiler watch --pid 4242 --log-file /var/log/operator.log",
	}
	opts, target := addSidecarFlags(cmd.Flags()), &collect.Target{}
	cmd.Flags().IntVar(&target.PID, "pid", 0, "`PID` of the operator, or of a process that wraps it")
	cmd.Flags().StringVar(&target.Container, "container", "", "in a pod, the `name` of the operator's container (default: the one that is not a proxy)")
	cmd.Flags().StringVar(&opts.LogFile, "log-file", "", "read the operator's log from this `file`, across rotation; in a pod it can be in the operator's container")
	cmd.Flags().StringSliceVar(&opts.WatchLoops, "watch-loops", nil, "in a pod, watch an object in these API `groups` when it is in a hot loop, to find what triggers it")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			opts.Mistake = cmp.Or(opts.Mistake, errors.New("watch takes flags and no arguments; `profiler run` starts a command"))
		}
		return watch(cmd, opts, target)
	}
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if errors.Is(err, pflag.ErrHelp) || !collect.SharesPod() {
			return err
		}
		// A sidecar that does not start holds the operator back, so it takes the flags that it can.
		opts.Mistake, cmd.Flags().ParseErrorsAllowlist.UnknownFlags = err, true
		_ = cmd.Flags().ParseAll(os.Args[1:], func(f *pflag.Flag, value string) error {
			_ = cmd.Flags().Set(f.Name, value)
			return nil
		})
		return watch(cmd, opts, target)
	})
	root.AddCommand(cmd)
}

func watch(cmd *cobra.Command, opts *sidecar.Options, target *collect.Target) error {
	ctx, stop := untilSignal(cmd.Context())
	defer stop()
	opts.Mistake = cmp.Or(opts.Mistake, readEnvironment(cmd.Flags()))
	if exists, _ := process.PidExists(int32(target.PID)); cmd.Flags().Changed("pid") && (!exists || int(int32(target.PID)) != target.PID) {
		opts.Mistake, target.PID = cmp.Or(opts.Mistake, fmt.Errorf("--pid: no process has PID %d", target.PID)), 0
	}
	switch opts.Mode = sidecar.ModeWatch; {
	case collect.SharesPod():
		describePod(opts, cmd.Flags(), target.Container)
		opts.Mistake = withoutValue(opts.Mistake)
	case opts.Mistake != nil:
		return opts.Mistake
	case target.PID == 0:
		return errors.New("outside a pod, watch needs --pid; or start the operator with `profiler run -- COMMAND`")
	default:
		opts.Program, _ = (&process.Process{Pid: int32(target.PID)}).Name() // attaching reports a process that has gone
	}
	relaxTimers()
	s, err := openSidecar(opts)
	if err != nil {
		return err
	}
	defer s.Close()
	if err := s.Attach(*target); err != nil {
		return err
	}
	s.Run(ctx)
	return nil
}

// untilSignal distinguishes an interrupt, which profiler stop sends, from the kubelet's SIGTERM.
func untilSignal(parent context.Context) (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, endingSignals()...)
	go func() {
		if <-signals == os.Interrupt {
			cancel(sidecar.ErrDetached)
		}
		cancel(nil)
	}()
	return ctx, func() {
		signal.Stop(signals)
		close(signals)
	}
}

// endingSignals includes the hang-up of a closed terminal, unless nohup has asked to outlive that.
func endingSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}

// afterFlag matches what follows an unknown flag's name, as in "-token=T", or "--token T" given as one argument.
var afterFlag = regexp.MustCompile(`(?s)^((?:unknown|bad flag) .*? -[\w-]*[ =]).*`)

// withoutValue makes a mistake fit for the recording: a flag's value can be a token, or a URL with a password.
func withoutValue(mistake error) error {
	if mistake == nil {
		return nil
	}
	text := afterFlag.ReplaceAllString(mistake.Error(), "$1…")
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](mistake); ok {
		text = strings.ReplaceAll(text, strconv.Quote(invalid.GetValue()), `"…"`)
	}
	return errors.New(text)
}

// describePod takes the pod's name from the downward API, or else from what every pod has.
func describePod(opts *sidecar.Options, flags *pflag.FlagSet, container string) {
	hostname, _ := os.Hostname()
	namespace, _ := os.ReadFile("/var/run/secrets/kubernetes.io/serviceaccount/namespace") // a missing token is reported later
	opts.Mode, opts.DataDir = sidecar.ModePod, cmp.Or(opts.DataDir, "/data")
	opts.HostNetwork = os.Getenv("PROFILER_HOST_NETWORK") == "true"
	opts.Pod = model.Pod{
		Name:      cmp.Or(os.Getenv("PROFILER_POD_NAME"), hostname),
		Namespace: cmp.Or(os.Getenv("PROFILER_POD_NAMESPACE"), strings.TrimSpace(string(namespace))),
		UID:       os.Getenv("PROFILER_POD_UID"), Node: os.Getenv("PROFILER_NODE_NAME"), Container: container,
	}
	if !flags.Changed("metrics-listen") {
		opts.MetricsListen = ":7071"
	}
}
