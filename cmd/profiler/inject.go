package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/operator-profiler/operator-profiler/internal/config"
	"github.com/operator-profiler/operator-profiler/internal/inject"
	"github.com/operator-profiler/operator-profiler/internal/inject/manifest"
)

const (
	maxManifestsSize = 64 << 20
	maxConfigMapSize = 1 << 20
)

// injectFlags are those of profiler inject that concern its input and output.
type injectFlags struct {
	inject.Options
	file, config, output, outputDir string
	remove, readMemory              bool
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
ClusterServiceVersions and Crossplane's DeploymentRuntimeConfigs.`,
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
	f.StringVar(&o.Image, "image", "", "the sidecar's `image`")
	f.BoolVar(&o.remove, "remove", false, "take the sidecar out again")
	f.StringVarP(&o.output, "output", "o", "manifests", "`what` to write: manifests, or patch for a kustomize patch and RBAC")
	f.StringVar(&o.outputDir, "output-dir", "", "write the patch to this `folder`, as a kustomize component")
	f.StringSliceVar(&o.Workloads, "workload", nil, "change only the workloads with these `names` (NAME or KIND/NAME)")
	f.StringVarP(&o.Container, "container", "c", "", "the `name` of the operator's container")
	f.StringVarP(&o.Namespace, "namespace", "n", "", "the operator's `namespace`, where the input does not tell")
	f.StringVar(&o.ServiceAccount, "service-account", "", "the `name` of the operator's service account, where the input does not tell")
	f.StringVar(&o.RunAs, "run-as", "", "the operator's `UID:GID`, where only its image knows them; none lets OpenShift assign them")
	f.StringVar(&o.PprofURL, "pprof-url", "", "the base `URL` of the operator's pprof, if the sidecar does not find it")
	f.StringVar(&o.MetricsURL, "operator-metrics-url", "", "the `URL` of the operator's metrics, if the sidecar does not find it")
	f.StringVar(&o.LogFile, "log-file", "", "the `path`, in the operator's container, of a file that it logs to")
	f.StringVar(&o.config, "config", "", "a config `file` to put in a ConfigMap")
	f.StringArrayVar(&o.Env, "env", nil, "set `NAME=value` in the sidecar's environment (repeatable)")
	f.StringVar(&o.EnvSecret, "env-secret", "", "add the keys of the Secret with this `name` to the sidecar's environment")
	f.StringVar(&o.PullSecret, "pull-secret", "", "the `name` of a Secret to pull the image with")
	f.StringVar(&o.PullPolicy, "pull-policy", inject.DefaultPullPolicy, "the image's pull `policy`")
	f.BoolVar(&o.NoNative, "no-native", false, "add an ordinary container, for clusters before Kubernetes 1.29")
	f.BoolVar(&o.NoRBAC, "no-rbac", false, "write no Role and binding")
	f.BoolVar(&o.MetricsRBAC, "metrics-rbac", false, "add the ClusterRole and binding that protected metrics need")
	f.BoolVar(&o.PprofRBAC, "pprof-rbac", false, "add the ClusterRole and binding that a protected /debug/pprof needs")
	f.StringSliceVar(&o.LookupGroups, "rbac-lookup", nil, "allow listing these API `groups`, to name objects by their UID")
	f.StringSliceVar(&o.WatchLoops, "watch-loops", nil, "allow watching the metadata of an object that loops in these API `groups`, to say what wakes it")
	f.BoolVar(&o.MountToken, "mount-token", false, "give the sidecar a token where the service account mounts none")
	f.BoolVar(&o.readMemory, "read-memory", true, "let the sidecar read a Go operator's profiles, queues and caches from its memory")
	f.BoolVar(&o.Launcher, "launcher", false, "start the operator through profiler launch, for a node that forbids reading its memory otherwise")
	f.StringVar(&o.Command, "command", "", "for --launcher, the image's `command` where the manifest has none: words, or a JSON array")
	f.BoolVar(&o.Ptrace, "ptrace", false, "run the sidecar as root with SYS_PTRACE, to read an operator that has capabilities or whose node forbids it")
	f.BoolVar(&o.NoSeccomp, "no-seccomp", false, "give the sidecar no seccomp profile, as OpenShift's anyuid demands")
	f.BoolVar(&o.NoAppArmor, "no-apparmor", false, "do not give the sidecar the operator's AppArmor profile")
	f.StringVar(&o.CPU, "cpu", "", "the sidecar's CPU `limit` (by default it has one only if every container does)")
	f.StringVar(&o.Memory, "memory", inject.DefaultMemory, "the sidecar's memory `limit`")
	f.StringVar(&o.Size, "size", inject.DefaultSize, "the `size` of the recording's volume")
	f.StringVar(&o.Claim, "pvc", "", "keep the recording on the PersistentVolumeClaim with this `name`")
	f.BoolVar(&o.CreateClaim, "create-pvc", false, "write that claim too")
	f.StringVar(&o.FSGroup, "fs-group", "", "give a pod without an fsGroup this `GID`, so that the claim is writable")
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
	o.NoReadMemory = !o.readMemory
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
		if err := cmp.Or(o.Check(), o.readConfig()); err != nil {
			return err
		}
	}
	input, err := o.readInput(cmd.InOrStdin())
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

func (o *injectFlags) readInput(stdin io.Reader) ([]byte, error) {
	if o.file != "" && o.file != "-" {
		return readFileUpTo(o.file, maxManifestsSize)
	}
	return readUpTo(stdin, "the input", maxManifestsSize)
}

// readConfig checks the config file now, since in a pod a bad one is merely ignored.
func (o *injectFlags) readConfig() (err error) {
	if o.config == "" {
		return nil
	}
	if o.Config, err = readFileUpTo(o.config, maxConfigMapSize); err != nil {
		return err
	}
	if _, err := config.Parse([]byte(manifest.Decode(o.Config))); err != nil {
		return fmt.Errorf("%s: %w", o.config, err)
	}
	return nil
}

func readFileUpTo(name string, limit int) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readUpTo(file, name, limit)
}

func readUpTo(r io.Reader, name string, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if len(data) > limit {
		return nil, fmt.Errorf("%s is larger than %d MiB", name, limit>>20)
	}
	return data, err
}

// writeComponent writes a folder that a kustomization can list under components.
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
			return fmt.Errorf("%s is not ours to overwrite: give --output-dir a folder of its own", filepath.Join(dir, name))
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
