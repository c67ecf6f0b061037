package main

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/operator-profiler/operator-profiler/internal/cli"
	"github.com/operator-profiler/operator-profiler/internal/kube"
)

func (p *plugin) saveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "save TARGET [FILE]",
		Short:   "Copy the recording to a file, or to standard output",
		Example: "  kubectl profiler save -n operators deploy/my-operator recording.db --anonymize",
	}
	anonymize := cmd.Flags().Bool("anonymize", false, "replace the names of namespaces, objects, pods and nodes")
	toStdout := func(t target) bool { return len(t.args) == 0 || t.args[0] == "-" }
	check := func(t target) error {
		if out, ok := cmd.OutOrStdout().(*os.File); ok && toStdout(t) && term.IsTerminal(int(out.Fd())) {
			return errors.New("a recording is binary: name a file, such as recording.db")
		}
		return nil
	}
	return p.reading(cmd, 1, check, func(t target, s *kube.Session) error {
		if toStdout(t) {
			return cli.SaveLive(cmd.Context(), cmd.OutOrStdout(), s.Client, *anonymize)
		}
		// A copy that fails must not take the place of an earlier one.
		name := t.args[0]
		file, err := os.CreateTemp(filepath.Dir(name), filepath.Base(name)+".part")
		if err != nil {
			return err
		}
		defer os.Remove(file.Name())
		if err := cmp.Or(cli.SaveLive(cmd.Context(), file, s.Client, *anonymize), file.Close()); err != nil {
			return err
		}
		if err := os.Rename(file.Name(), name); err != nil {
			return err
		}
		logf(cmd, "Saved the recording of %s. `profiler view %s` opens it.", kube.PodRef(s.Pod), name)
		return nil
	})
}
