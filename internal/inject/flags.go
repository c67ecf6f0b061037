package inject

import (
	"strconv"

	"github.com/spf13/pflag"
)

// AddFlags adds the flags that describe the sidecar, which profiler inject and kubectl profiler share.
func (o *Options) AddFlags(f *pflag.FlagSet) {
	f.StringVar(&o.Image, "image", "", "the sidecar's `image`")
	f.StringVarP(&o.Container, "container", "c", "", "the `name` of the operator's container")
	f.StringVar(&o.RunAs, "run-as", "", "the operator's `UID:GID`, where only its image knows them; none lets OpenShift assign them")
	f.StringVar(&o.PprofURL, "pprof-url", "", "the base `URL` of the operator's pprof, if the sidecar does not find it")
	f.StringVar(&o.MetricsURL, "operator-metrics-url", "", "the `URL` of the operator's metrics, if the sidecar does not find it")
	f.StringVar(&o.LogFile, "log-file", "", "the `path`, in the operator's container, of a file to read instead of the pod's log")
	f.StringVar(&o.ConfigFile, "config", "", "a config `file` to check and put in a ConfigMap; a changed file restarts the pod")
	f.StringArrayVar(&o.Env, "env", nil, "set `NAME=value` in the sidecar's environment (repeatable)")
	f.StringVar(&o.EnvSecret, "env-secret", "", "add the keys of the Secret with this `name`, such as PROFILER_TOKEN, to the sidecar's environment")
	f.StringVar(&o.UploadURL, "upload-url", "", "upload history and incidents to this `URL`, as s3://BUCKET/PREFIX, and allow listing Events, which give the reason for an eviction")
	f.StringVar(&o.UploadSecret, "upload-secret", "", "the `name` of a Secret with AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and any other AWS_ variables for the bucket")
	f.StringVar(&o.UploadEndpoint, "upload-endpoint", "", "the `URL` of the bucket's server, if that is not Amazon's")
	f.BoolVar(&o.ServePprof, "serve-pprof", false, "serve the operator's heap and goroutine profiles on the metrics port, and annotate the pod for Pyroscope and Parca")
	f.StringVar(&o.PullSecret, "pull-secret", "", "the `name` of a Secret to pull the image with; those of the service account are kept if the input has it")
	f.StringVar(&o.PullPolicy, "pull-policy", DefaultPullPolicy, "the image's pull `policy`")
	f.BoolVar(&o.NoNative, "no-native", false, "add an ordinary container, for clusters before Kubernetes 1.29; it may miss the operator's first and last moments")
	f.BoolVar(&o.NoRBAC, "no-rbac", false, "add no Role and binding; the log, pod status and Events then depend on the operator's own permissions")
	f.BoolVar(&o.MetricsRBAC, "metrics-rbac", false, "add the ClusterRole and binding that protected metrics need")
	f.BoolVar(&o.PprofRBAC, "pprof-rbac", false, "add the ClusterRole and binding that a protected /debug/pprof needs")
	f.StringSliceVar(&o.LookupGroups, "rbac-lookup", nil, "allow listing these API `groups`, to name objects by their UID")
	f.StringSliceVar(&o.WatchLoops, "watch-loops", nil, "allow watching an object that loops in these API `groups`, to show what wakes it; core is the unnamed group, less Secrets")
	f.BoolVar(&o.MountToken, "mount-token", false, "give the sidecar a token where the service account mounts none; automatic if the input shows that")
	f.VarPF(negatedBool{&o.NoReadMemory}, "read-memory", "", "let the sidecar read a Go operator's profiles, queues and caches from its memory").NoOptDefVal = "true"
	f.BoolVar(&o.Launcher, "launcher", false, "start the operator through profiler launch, for a node that forbids reading its memory otherwise")
	f.StringVar(&o.Command, "command", "", "for --launcher, the image's `command` where the manifest has none: words, or a JSON array")
	f.BoolVar(&o.Ptrace, "ptrace", false, "run as root with SYS_PTRACE, and DAC_OVERRIDE beside an operator that is not root; Pod Security's baseline rejects it")
	f.BoolVar(&o.NoSeccomp, "no-seccomp", false, "give the sidecar no seccomp profile, as OpenShift's anyuid demands")
	f.BoolVar(&o.NoAppArmor, "no-apparmor", false, "do not give the sidecar the operator's AppArmor profile")
	f.StringVar(&o.CPU, "cpu", "", "the sidecar's CPU `limit` (by default it has one only if every container does)")
	f.StringVar(&o.Memory, "memory", DefaultMemory, "the sidecar's memory `limit`")
	f.StringVar(&o.Size, "size", DefaultSize, "the `size` of the recording's volume, of which it fills at most four fifths")
	f.StringVar(&o.Claim, "pvc", "", "keep the recording on the PersistentVolumeClaim with this `name`")
	f.BoolVar(&o.CreateClaim, "create-pvc", false, "add that claim too, of --size")
	f.StringVar(&o.FSGroup, "fs-group", "", "give a pod without an fsGroup this `GID`, so that the claim is writable; it applies to the operator's volumes too")
}

// A negatedBool is a flag that is on by default, for an option whose zero value is the default.
type negatedBool struct{ off *bool }

func (v negatedBool) String() string { return strconv.FormatBool(!*v.off) }
func (negatedBool) Type() string     { return "bool" }
func (negatedBool) IsBoolFlag() bool { return true }

func (v negatedBool) Set(text string) error {
	on, err := strconv.ParseBool(text)
	*v.off = !on
	return err
}
