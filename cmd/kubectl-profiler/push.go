package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/operator-profiler/operator-profiler/internal/image"
)

// platforms are those whose memory the profiler can read.
var platforms = []string{"linux/amd64", "linux/arm64"}

func pushCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "push IMAGE",
		Short: "Build the sidecar's image without Docker, and push it to your registry",
		Long: `Push builds the image and uploads it with the credentials of docker login or podman login, and prints
its name with the digest. A release archive has the sidecar built already. After go install,
Go compiles it, which takes a few minutes the first time.`,
		Example:           "  kubectl profiler push registry.example.com/profiler:v1",
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	wanted := cmd.Flags().StringSlice("platform", platforms, "the `platforms` to build for")
	from := cmd.Flags().String("from", "", "the `directory` of a checkout or an unpacked release archive (default: where the plugin came from)")
	plainHTTP := cmd.Flags().Bool("plain-http", false, "allow a registry without TLS")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return errors.New("name one image, as in `kubectl profiler push registry.example.com/profiler:v1`")
		}
		tag, err := image.ParseTag(args[0], *plainHTTP)
		if err != nil {
			return err
		}
		architectures, err := architecturesOf(*wanted)
		if err != nil {
			return err
		}
		ctx, version := cmd.Context(), cmd.Root().Version
		source, err := image.FindSource(ctx, *from, version)
		if err != nil {
			return err
		}
		digest, err := image.Push(ctx, tag, architectures, func(arch string) ([]byte, error) {
			verb := "Compiling"
			if source.Prebuilt() {
				verb = "Taking"
			}
			logf(cmd, "%s the sidecar for linux/%s from %s.", verb, arch, source)
			return source.Program(ctx, arch, version)
		})
		if err != nil {
			return err
		}
		logf(cmd, "Pushed %s. Give it to attach or install as --image, or set PROFILER_IMAGE.", args[0])
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s@%s\n", args[0], digest)
		return err
	}
	return cmd
}

func architecturesOf(wanted []string) (architectures []string, err error) {
	for _, platform := range platforms {
		if slices.Contains(wanted, platform) {
			architectures = append(architectures, strings.TrimPrefix(platform, "linux/"))
		}
	}
	if len(wanted) == 0 || slices.ContainsFunc(wanted, func(p string) bool { return !slices.Contains(platforms, p) }) {
		return nil, fmt.Errorf("--platform %q: want %s, or both", strings.Join(wanted, ","), strings.Join(platforms, " or "))
	}
	return architectures, nil
}
