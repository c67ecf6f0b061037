package main

import (
	"cmp"
	"errors"
	"io"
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
		save := func(out io.Writer) error { return cli.SaveLive(cmd.Context(), out, s.Client, *anonymize) }
		if toStdout(t) {
			return save(cmd.OutOrStdout())
		}
		name := t.args[0]
		if err := writeWhole(name, save); err != nil {
			return err
		}
		logf(cmd, "Saved the recording of %s. `profiler view %s` opens it.", kube.PodRef(s.Pod), name)
		return nil
	})
}

// writeWhole keeps a copy that fails from taking the place of an earlier one.
func writeWhole(name string, write func(io.Writer) error) error {
	if info, err := os.Lstat(name); err == nil && !info.Mode().IsRegular() { // a device, a pipe or a link must stay one
		file, err := os.Create(name)
		if err != nil {
			return err
		}
		return cmp.Or(write(file), file.Close())
	}
	file, err := os.CreateTemp(filepath.Dir(name), filepath.Base(name)+".part")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := cmp.Or(write(file), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), name)
}
