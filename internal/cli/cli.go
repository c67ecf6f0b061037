// Package cli holds what the commands of profiler and kubectl-profiler share.
package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
)

// An ExitStatus ends the program with that status and no message.
type ExitStatus int //nolint:errname // zero is a status too

func (s ExitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Exit ends the program if its command failed.
func Exit(prefix string, err error) {
	if status, ok := errors.AsType[ExitStatus](err); ok {
		os.Exit(int(status))
	}
	if err != nil {
		Linef(os.Stderr, "%s: %s", prefix, strings.ReplaceAll(err.Error(), "\n", "; "))
		os.Exit(2)
	}
}

// Linef prints one line. Names and messages come from the operator and the cluster, and must not drive the terminal.
func Linef(out io.Writer, format string, args ...any) {
	fmt.Fprintln(out, Printable(fmt.Sprintf(format, args...)))
}

// Printable replaces control characters with spaces.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, text)
}

// AddVersion adds the version command, and returns the version: the one that the linker set, or else the module's.
func AddVersion(root *cobra.Command, linked string) string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		linked = cmp.Or(linked, info.Main.Version)
	}
	root.Version = cmp.Or(linked, "devel")
	root.AddCommand(&cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			fmt.Fprintf(cmd.OutOrStdout(), "%s %s %s %s/%s\n", root.Name(), root.Version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	})
	return root.Version
}
