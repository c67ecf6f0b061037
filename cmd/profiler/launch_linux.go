package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/operator-profiler/operator-profiler/internal/cli"
	"github.com/operator-profiler/operator-profiler/internal/launch"
)

func init() {
	cmd := &cobra.Command{
		Use:   "launch -- COMMAND [ARG...]",
		Short: "Start an operator so that the sidecar may read its memory",
		Long: "Launch allows other processes of the same user to read its memory, which a node with\n" +
			"kernel.yama.ptrace_scope=1 otherwise forbids, and then replaces itself with the command.\n" +
			"`profiler inject --launcher` puts it before an operator's command.",
	}
	// Yama ties consent to the main thread, which an exec from any other thread ends. Only a lock
	// taken in init keeps main there, and it would slow the other commands.
	if len(os.Args) > 1 && os.Args[1] == cmd.Name() {
		runtime.LockOSThread()
	}
	cmd.Flags().SetInterspersed(false) // the command's flags are its own
	install := cmd.Flags().String("install", "", "start nothing, but copy this program to `path`")
	cmd.RunE = func(cmd *cobra.Command, argv []string) error {
		switch {
		case (*install == "") == (len(argv) == 0):
			return errors.New("launch takes either a command or --install: profiler launch -- COMMAND [ARG...]")
		case *install != "":
			return launch.Install(*install)
		}
		if err := launch.Consent(); err != nil {
			fmt.Fprintln(cmd.ErrOrStderr(), "profiler: starting the operator without consent to read its memory:", err)
		}
		err := launch.Exec(argv)
		fmt.Fprintln(cmd.ErrOrStderr(), "profiler:", err)
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			return cli.ExitStatus(127) // both as in a shell
		}
		return cli.ExitStatus(126)
	}
	root.AddCommand(cmd)
}
