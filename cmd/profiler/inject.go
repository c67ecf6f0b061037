package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/operator-profiler/operator-profiler/internal/inject"
	"github.com/operator-profiler/operator-profiler/internal/inject/manifest"
)

// injectFlags are those of profiler inject that concern its input and output.
type injectFlags struct {
	inject.Options
	file, output, outputDir string
	remove                  bool
}

func init() { root.AddCommand(newInjectCommand()) }

func newInjectCommand() *cobra.Command {
	var o injectFlags
	cmd := &cobra.Command{
		Use:   "inject [-f FILE] --image IMAGE",
		Short: "Add the sidecar and its RBAC to manifests",
		Long: `Inject reads manifests in YAML or JSON, and writes them with the sidecar and its
RBAC added. It talks to no cluster, and its notes go to standard error.

It takes Deployments, StatefulSets, DaemonSets, Pods, Lists, OLM's
ClusterServiceVersions and Crossplane's DeploymentRuntimeConfigs, in up to 64 MiB.
In a bundle it leaves alone, with a note, Helm hooks, what a controller generates,
stock servers such as Redis, a known operator's webhook, and pods that cannot take
the sidecar. There --run-as applies only to the workloads that state no UID, if any.

Injecting twice changes nothing, and after an error nothing is written. The rest
of the text stays as it was, except that an object from a cluster loses its status
and the server's metadata, the output is UTF-8 with Unix line ends, an alias is
written out if it must differ from its anchor, and one JSON object becomes a List.`,
		Example: `  kubectl get deploy my-operator -o yaml | profiler inject --image IMAGE | kubectl apply -f -
  kubectl get deploy my-operator -o yaml | profiler inject --remove | kubectl apply -f -
  helm template my-operator ./chart | profiler inject --image IMAGE -n operators --output patch --output-dir profiler`,
		Args: func(_ *cobra.Command, args []string) error {
			switch {
			case len(args) == 0:
				return nil
			case strings.HasPrefix(o.Image, "-"): // it took the next flag, and left that flag's value over
				return o.Check()
			}
			return fmt.Errorf("inject takes no argument: to read a file, use -f %s", args[0])
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.VarP(onceValue{&o.file}, "filename", "f", "read this `file` instead of standard input")
	f.BoolVar(&o.remove, "remove", false, "take the sidecar out again")
	f.StringVarP(&o.output, "output", "o", "manifests", "`what` to write: manifests, or patch for a kustomize patch and RBAC")
	f.StringVar(&o.outputDir, "output-dir", "", "write the patch to this `directory`, as a kustomize component")
	f.StringSliceVar(&o.Workloads, "workload", nil, "change only the workloads with these `names` (NAME or KIND/NAME)")
	f.StringVarP(&o.Namespace, "namespace", "n", "", "the `namespace` for the RBAC, where the input does not state it")
	f.StringVar(&o.ServiceAccount, "service-account", "", "the `name` of the operator's service account, where the input does not state it")
	o.AddFlags(f)
	return cmd
}

// A onceValue is a string flag that refuses to be repeated, where the last would silently win.
type onceValue struct{ value *string }

func (v onceValue) String() string { return *v.value }
func (onceValue) Type() string     { return "string" }

func (v onceValue) Set(value string) error {
	if *v.value != "" {
		return errors.New("give one file at a time")
	}
	*v.value = value
	return nil
}

func (o *injectFlags) run(cmd *cobra.Command) error {
	patch := o.output == "patch" || o.outputDir != ""
	transform := inject.Add
	switch {
	case o.output != "manifests" && o.output != "patch":
		return fmt.Errorf("--output %q: want manifests or patch", o.output)
	case o.remove && patch:
		return errors.New("--remove writes no patch: delete the one that added the sidecar")
	case o.remove:
		transform = inject.Remove
	case patch:
		transform = inject.Patch
	}
	if !o.remove {
		if err := cmp.Or(o.Check(), o.ReadConfig()); err != nil {
			return err
		}
	}
	input, err := inject.ReadInput(o.file, cmd.InOrStdin())
	if err != nil {
		return err
	}
	result, err := transform(input, o.Options)
	if err != nil {
		if o.file != "" && o.file != "-" {
			err = fmt.Errorf("%s: %w", o.file, err)
		}
		return errors.New(escapeControls(err.Error()))
	}
	for _, note := range result.Notes {
		fmt.Fprintln(cmd.ErrOrStderr(), escapeControls(note))
	}
	if o.outputDir != "" {
		return writeComponent(o.outputDir, result)
	}
	out := result.Manifests
	if len(result.Resources) > 0 {
		out = fmt.Appendf(nil, "# For a kustomization's patches:\n%s---\n# For its resources:\n%s", out, result.Resources)
	}
	_, err = cmd.OutOrStdout().Write(out)
	return err
}

// writeComponent writes a directory that a kustomization can list under components.
func writeComponent(dir string, result inject.Result) error {
	const header = "# Written by profiler inject.\n"
	kustomization := "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\npatches:\n- path: patch.yaml\n"
	files := map[string]string{"patch.yaml": string(result.Manifests)}
	if len(result.Resources) > 0 {
		kustomization += "resources:\n- resources.yaml\n"
		files["resources.yaml"] = string(result.Resources)
	}
	files["kustomization.yaml"] = kustomization
	for name := range files {
		if old, err := os.ReadFile(filepath.Join(dir, name)); err == nil && !strings.HasPrefix(manifest.Decode(old), header) {
			return fmt.Errorf("%s is not ours to overwrite: give --output-dir a directory of its own", filepath.Join(dir, name))
		}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(header+text), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// escapeControls escapes what a name from a manifest could do to a terminal.
func escapeControls(text string) string {
	if !strings.ContainsFunc(text, unicode.IsControl) {
		return text
	}
	quoted := strconv.Quote(text)
	return quoted[1 : len(quoted)-1]
}
