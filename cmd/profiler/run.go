//go:build unix

package main

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/operator-profiler/operator-profiler/internal/cli"
	"github.com/operator-profiler/operator-profiler/internal/launch"
	"github.com/operator-profiler/operator-profiler/internal/report"
	"github.com/operator-profiler/operator-profiler/internal/sidecar"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

func init() {
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARG...]",
		Short: "Start an operator on this machine and watch it",
		Long: `Start an operator and watch it until it exits. The dashboard stops with it, and
"profiler view" opens the recording afterwards.

The command inherits the environment. Its output is copied unchanged through pipes, so it sees no
terminal; the profiler's own lines go to standard error, marked from=profiler. The signals INT, TERM,
HUP, QUIT, USR1 and USR2 are passed on. The exit status is the command's, or 128 plus the signal
that killed it.` + environmentHelp,
		Example: `  profiler run -- go run ./cmd/main.go
  profiler run --report -- ansible-operator run`,
	}
	cmd.Flags().SetInterspersed(false) // the command's flags are its own
	opts := addSidecarFlags(cmd.Flags())
	withReport := cmd.Flags().Bool("report", false, "print a report when the command ends")
	cmd.RunE = func(cmd *cobra.Command, argv []string) error {
		if len(argv) == 0 {
			return errors.New("run needs a command: profiler run [flags] -- COMMAND [ARG...]")
		}
		if err := readEnvironment(cmd.Flags()); err != nil {
			return err
		}
		opts.Mode, opts.Program = sidecar.ModeRun, filepath.Base(argv[0])
		s, err := openSidecar(opts)
		if err != nil {
			return err
		}
		defer s.Close()
		status, err := runUnder(cmd.Context(), s, argv)
		if err != nil {
			return err
		}
		if *withReport {
			if err := report.Write(cmd.Context(), cmd.OutOrStdout(), s.Recording(), report.Options{}); err != nil {
				opts.Log.Error("no report", "why", err) // the exit status stays the command's
			}
		}
		return status
	}
	root.AddCommand(cmd)
}

func runUnder(ctx context.Context, s *sidecar.Sidecar, argv []string) (cli.ExitStatus, error) {
	command, err := launch.Start(argv, s.ReadOutput)
	if err != nil {
		return 0, err
	}
	// Until it is waited for, even a command that has exited is there to attach to.
	if err := s.Attach(collect.Target{PID: command.PID(), Child: true}); err != nil {
		t, waitErr := command.Wait()
		return cli.ExitStatus(t.ExitCode), errors.Join(err, waitErr)
	}
	ctx, stop := context.WithCancel(ctx)
	var t collect.Termination
	go func() {
		defer stop()
		t, err = command.Wait()
		s.Exited(t)
	}()
	s.Run(ctx)
	return cli.ExitStatus(t.ExitCode), err
}
