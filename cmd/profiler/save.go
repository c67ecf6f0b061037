package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/operator-profiler/operator-profiler/internal/cli"
	"github.com/operator-profiler/operator-profiler/internal/client"
	"github.com/operator-profiler/operator-profiler/internal/store"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

func init() { root.AddCommand(saveCommand()) }

func saveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "save [FILE]",
		Short: "Write a copy of the recording to standard output",
		Long: `Write a consistent copy of the running profiler's recording to standard output.
If no profiler answers, the recording in --data-dir is copied instead.
Given a FILE that was saved earlier, it copies that, as for --anonymize.` + bucketHelp,
		Example: `  kubectl exec POD -c profiler -- /profiler save > recording.db
  profiler save --anonymize recording.db > public.db`,
		Args: cobra.MaximumNArgs(1),
	}
	connect := addClientFlags(cmd)
	anonymize := cmd.Flags().Bool("anonymize", false, "replace the names of namespaces, objects, pods and nodes")
	dataDir := cmd.Flags().String("data-dir", "", "`directory` to read if no profiler answers (default from PROFILER_DATA_DIR, else /data in a pod)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, out := cmd.Context(), cmd.OutOrStdout()
		if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
			return errors.New("a recording is binary: add > recording.db, and leave out the -t of kubectl exec")
		}
		if len(args) == 1 {
			return saveFile(cmd, args[0], *anonymize)
		}
		err := cli.SaveLive(ctx, out, connect(), *anonymize)
		dir := cmp.Or(*dataDir, os.Getenv("PROFILER_DATA_DIR"))
		if dir == "" && collect.SharesPod() {
			dir = "/data"
		}
		// A --url that was given means that profiler, and not the one in the environment.
		if !errors.Is(err, client.ErrUnreachable) || dir == "" || *dataDir == "" && cmd.Flags().Changed("url") {
			return err
		}
		if fileErr := saveFile(cmd, filepath.Join(dir, store.FileName), *anonymize); fileErr != nil {
			return fmt.Errorf("%w; and %w", err, fileErr)
		}
		cmd.PrintErrf("profiler: %v; saved the recording in %s instead\n", err, dir)
		return nil
	}
	return cmd
}

func saveFile(cmd *cobra.Command, name string, anonymize bool) error {
	recordings := newRecordings(cmd)
	defer recordings.remove()
	recording, err := recordings.open(cmd.Context(), name)
	if err != nil {
		return err
	}
	return errors.Join(recording.Copy(cmd.Context(), cmd.OutOrStdout(), anonymize), recording.Close())
}
