package inject

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

// Options are the flags of profiler inject, by which its messages name them. Only Image is required.
type Options struct {
	Image      string
	PullPolicy string
	PullSecret string

	// Workloads, each a name or kind/name, limits which are changed.
	Workloads []string
	// Container names the operator's container.
	Container string
	// Namespace and ServiceAccount stand in where the input does not state them.
	Namespace, ServiceAccount string

	// RunAs is "UID:GID", "UID", or "none" to leave out those that only an image states.
	RunAs string
	// Ptrace makes the sidecar root, with the capabilities to read any operator.
	Ptrace bool
	// NoSeccomp and NoAppArmor leave the sidecar's profiles to the pod and the node.
	NoSeccomp, NoAppArmor bool
	// NoReadMemory keeps the sidecar from reading the operator's memory.
	NoReadMemory bool
	// Launcher starts the operator through profiler launch. Command is the image's, for a container that states none.
	Launcher bool
	Command  string
	// NoNative makes the sidecar an ordinary container.
	NoNative bool
	// CPU and Memory are the sidecar's limits.
	CPU, Memory string

	PprofURL, MetricsURL, LogFile string
	// Config is the content of a config file, which ReadConfig takes from ConfigFile.
	Config     []byte
	ConfigFile string
	// Env holds "NAME=value" pairs, and EnvSecret names a Secret with more.
	Env       []string
	EnvSecret string

	// UploadURL is the bucket's. UploadSecret names a Secret with its AWS_ variables.
	UploadURL, UploadSecret, UploadEndpoint string
	ServePprof                              bool

	NoRBAC bool
	// MetricsRBAC and PprofRBAC allow reading an endpoint that asks the API server who may.
	MetricsRBAC, PprofRBAC bool
	// LookupGroups are the API groups whose objects may be listed, to name them by UID.
	LookupGroups []string
	// WatchLoops are those in which an object that loops may be watched.
	WatchLoops []string
	// MountToken gives the sidecar a token though the input does not show that the pod lacks one.
	MountToken bool

	// Size is the size of the recording's volume.
	Size string
	// Claim names a PersistentVolumeClaim for the recording, which CreateClaim also writes.
	Claim       string
	CreateClaim bool
	FSGroup     string
}

// The defaults of Options.
const (
	DefaultMemory = "64Mi"
	DefaultSize   = "256Mi"
	// DefaultPullPolicy spares a restarting operator the wait for a registry.
	DefaultPullPolicy = "IfNotPresent"
)

func (o Options) withDefaults() Options {
	o.Memory = cmp.Or(o.Memory, DefaultMemory)
	o.Size = cmp.Or(o.Size, DefaultSize)
	o.PullPolicy = cmp.Or(o.PullPolicy, DefaultPullPolicy)
	return o
}

// Check returns the first mistake in the options, before it can reach a cluster and hold the operator back.
func (o Options) Check() error {
	o = o.withDefaults()
	switch {
	case o.Image == "":
		return errors.New("--image is required: build and push one with kubectl profiler push registry.example.com/profiler:v1")
	case strings.ContainsFunc(o.Image, func(r rune) bool { return r <= ' ' || r > '~' }) || strings.Contains(o.Image, "://"):
		return fmt.Errorf("--image %q: want a name such as registry.example.com/profiler:v1", o.Image)
	case strings.ContainsAny(o.Image[:1], "-/:@") || strings.ContainsAny(o.Image[len(o.Image)-1:], "/:@"):
		return fmt.Errorf("--image %q: a part of the name is missing; is a shell variable empty?", o.Image)
	case !slices.Contains([]string{"Always", "IfNotPresent", "Never"}, o.PullPolicy):
		return fmt.Errorf("--pull-policy %q: want Always, IfNotPresent or Never", o.PullPolicy)
	case o.NoRBAC && (o.MetricsRBAC || o.PprofRBAC || len(o.LookupGroups) > 0):
		return errors.New("--no-rbac contradicts --metrics-rbac, --pprof-rbac and --rbac-lookup")
	case o.Launcher && o.NoReadMemory:
		return errors.New("--read-memory=false contradicts --launcher, which serves only to read memory")
	case o.ServePprof && o.NoReadMemory:
		return errors.New("--read-memory=false contradicts --serve-pprof, whose profiles are read from memory")
	case o.Command != "" && !o.Launcher:
		return errors.New("--command is for --launcher")
	case o.CreateClaim && o.Claim == "":
		return errors.New("--create-pvc needs --pvc to name the claim")
	case o.LogFile != "" && !path.IsAbs(o.LogFile):
		return fmt.Errorf("--log-file %q: want the absolute path that the operator writes to", o.LogFile)
	}
	_, runAsErr := parseIdentity(o.RunAs)
	_, commandErr := parseCommand(o.Command)
	errs := []error{
		runAsErr, commandErr, o.checkUpload(),
		checkName("--namespace", o.Namespace, validation.IsDNS1123Label),
		checkName("--service-account", o.ServiceAccount, validation.IsDNS1123Subdomain),
		checkName("--pull-secret", o.PullSecret, validation.IsDNS1123Subdomain),
		checkName("--env-secret", o.EnvSecret, validation.IsDNS1123Subdomain),
		checkName("--pvc", o.Claim, validation.IsDNS1123Subdomain),
		checkQuantity("--cpu", o.CPU, "10m"),
		checkQuantity("--memory", o.Memory, "48Mi"),
		checkQuantity("--size", o.Size, "16Mi"),
		checkURL("--pprof-url", o.PprofURL),
		checkURL("--operator-metrics-url", o.MetricsURL),
	}
	if _, ok := parseID(o.FSGroup); !ok && o.FSGroup != "" {
		errs = append(errs, fmt.Errorf("--fs-group %q: want a number", o.FSGroup))
	}
	for _, group := range o.LookupGroups {
		// Neither "*" nor the core group passes: list on those would give away every Secret.
		if len(validation.IsDNS1123Subdomain(group)) > 0 {
			errs = append(errs, fmt.Errorf("--rbac-lookup %q: want an API group such as ec2.aws.upbound.io", group))
		}
	}
	for _, group := range o.WatchLoops {
		if len(validation.IsDNS1123Subdomain(group)) > 0 {
			errs = append(errs, fmt.Errorf("--watch-loops %q: want an API group such as trust.cert-manager.io, or %s", group, model.CoreGroup))
		}
	}
	for i, pair := range o.Env {
		if name, _, ok := strings.Cut(pair, "="); !ok || len(validation.IsEnvVarName(name)) > 0 {
			errs = append(errs, fmt.Errorf("--env number %d: want NAME=value", i+1))
		}
	}
	return cmp.Or(errs...)
}

func checkName(flag, name string, problems func(string) []string) error {
	if name != "" && len(problems(name)) > 0 {
		return fmt.Errorf("%s %q: not a valid Kubernetes name", flag, name)
	}
	return nil
}

func checkQuantity(flag, text, least string) error {
	if q, err := resource.ParseQuantity(text); text != "" && (err != nil || q.Cmp(resource.MustParse(least)) < 0) {
		return fmt.Errorf("%s %q: want a quantity of at least %s", flag, text, least)
	}
	return nil
}

func checkURL(flag, text string) error {
	if u, err := url.Parse(text); text != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return fmt.Errorf("%s: want a URL such as http://127.0.0.1:8082", flag)
	}
	return nil
}

func parseID(text string) (int64, bool) {
	id, err := strconv.ParseInt(text, 10, 32)
	return id, err == nil && id >= 0
}
