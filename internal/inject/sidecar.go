package inject

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/internal/inject/manifest"
)

const (
	product     = "operator-profiler"
	sidecarName = "profiler"
	podLabel    = "operator-profiler.io/enabled"
	// configAnnotation changes with the config file, so that a new one starts a new pod.
	configAnnotation = "operator-profiler.io/config-hash"
)

// An injection is the adding of one sidecar. It spells out the fields that the
// API server would default, so that injecting a live object again changes nothing.
type injection struct {
	Options
	b        *bundle
	w        *workload
	operator *manifest.Node
	family   family.Identity
	id       identity // the sidecar's
	// ephemeral is set where the sidecar joins a pod that is running.
	ephemeral bool

	metricsPort          int64
	args                 []string
	env, mounts, volumes []*manifest.Node
}

// addSidecar changes a workload that has no sidecar, and returns the objects that must go with it.
func (b *bundle) addSidecar(w *workload, opts Options) ([]*manifest.Node, error) {
	if err := w.checkShape(); err != nil {
		return nil, err
	}
	operator, err := w.operator(opts.Container)
	if err != nil {
		return nil, err
	}
	in := &injection{Options: opts.withDefaults(), b: b, w: w, operator: operator, family: recognise(operator)}
	if err := cmp.Or(in.checkPin(), in.checkClaim(), in.checkLauncher()); err != nil {
		return nil, err
	}
	in.note("the sidecar watches container %s: %s", nameOf(operator), in.family.Describe())
	in.explainEndpoints()
	if w.kind() == kindCSV && !in.NoNative {
		in.note("warning: OLM before 0.27 drops the sidecar's restartPolicy, and the operator then never starts: there, add --no-native")
	}
	in.id = in.chooseIdentity()
	companions, err := in.companions()
	if err != nil {
		return nil, err
	}
	in.changePod(in.container())
	return companions, nil
}

func (in *injection) note(format string, args ...any) { in.b.note(in.w, format, args...) }

func (in *injection) changePod(sidecar *manifest.Node) {
	j := newJournal(in.w.root)
	metadata, spec := in.w.pod.to("metadata"), in.w.pod.to("spec")
	if in.w.kind() == kindRuntimeConfig {
		in.completeRuntimeConfig(j)
	}
	j.set(metadata.to("labels", podLabel), "true")
	if in.Config != nil {
		j.set(metadata.to("annotations", configAnnotation), fmt.Sprintf("%.8x", sha256.Sum256([]byte(manifest.Decode(in.Config)))))
	}
	j.set(spec.to("shareProcessNamespace"), true)
	if in.Launcher {
		in.addLauncher(j, sidecar.Get("resources"))
	}
	// Last in either list, it neither delays the operator's init containers nor becomes kubectl's default.
	if in.NoNative {
		j.append(spec.to("containers"), sidecar)
	} else {
		j.append(spec.to("initContainers"), sidecar)
	}
	j.append(spec.to("volumes"), in.volumes...)
	for _, name := range in.pullSecrets() {
		j.append(spec.to("imagePullSecrets"), manifest.Map("name", name))
		j.PullSecrets = append(j.PullSecrets, name)
	}
	if group, ok := parseID(in.FSGroup); ok {
		if in.w.kind() == kindRuntimeConfig { // Crossplane's defaults apply only where there is no securityContext
			j.setDefault(spec.to("securityContext"), manifest.Map("runAsNonRoot", true, "runAsUser", crossplaneID, "runAsGroup", crossplaneID, "fsGroup", group))
		}
		j.setDefault(spec.to("securityContext", "fsGroup"), group)
	}
	in.copyAppArmorAnnotation(j)
	in.annotateForScrapers(j)
	in.keepNotes(j)
	j.save(in.w.pod)
}

// pullSecrets returns those to add. A pod that lists any no longer inherits
// its service account's, which the operator's own image may need.
func (in *injection) pullSecrets() []string {
	listed := in.w.podSpec("imagePullSecrets").Items()
	switch {
	case in.PullSecret == "" || find(listed, in.PullSecret) != nil:
		return nil
	case in.w.kind() == kindRuntimeConfig:
		in.note("warning: Crossplane replaces a pod's pull secrets with the package's: add %s to its packagePullSecrets", in.PullSecret)
	case len(listed) == 0 && in.account() == nil:
		in.note("warning: a pod with pull secrets does not inherit those of its service account: if %s has any, add %s there instead", in.serviceAccount(), in.PullSecret)
	case len(listed) == 0:
		var inherited []string
		for _, secret := range in.account().Get("imagePullSecrets").Items() {
			inherited = append(inherited, nameOf(secret))
		}
		if slices.Contains(inherited, in.PullSecret) {
			return nil
		}
		return append(inherited, in.PullSecret)
	}
	return []string{in.PullSecret}
}

// completeRuntimeConfig adds the fields that Crossplane's schema requires of a
// deployment template, and pins the service account that the Role is bound to.
func (in *injection) completeRuntimeConfig(j *journal) {
	j.setDefault(in.w.spec.to("selector"), manifest.Map())
	j.setDefault(in.w.pod.to("spec", "containers"), manifest.Seq(manifest.Map("name", crossplaneContainer)))
	if in.pinsAccount() {
		j.setDefault(pinnedAccount, in.ServiceAccount)
		in.note("pinned the service account %s, so use this runtime config for one package only", in.ServiceAccount)
	}
}

func (in *injection) pinsAccount() bool {
	return in.w.kind() == kindRuntimeConfig && in.w.serviceAccount() == "" && in.ServiceAccount != ""
}

// checkPin refuses to give two packages one service account, and so each other's permissions.
func (in *injection) checkPin() error {
	for _, o := range in.b.objects {
		if in.pinsAccount() && o.Get(pinnedAccount...).Text() == in.ServiceAccount {
			return in.w.errorf(in.w.root, "--service-account %s cannot serve both this and %s/%s: give each its own, with --workload", in.ServiceAccount, o.kind(), o.name())
		}
	}
	return nil
}

// container returns the sidecar. It has no probe: one that failed would make the operator's pod unready.
func (in *injection) container() *manifest.Node {
	in.describeOperator()
	in.mountData()
	in.mountConfig()
	in.mountLog()
	in.mountToken()
	return in.assemble()
}

// describeOperator starts the arguments and the environment with what the sidecar is to watch.
func (in *injection) describeOperator() {
	in.args = []string{"watch"}
	in.flag("container", nameOf(in.operator))
	in.flag("pprof-url", in.PprofURL)
	in.flag("operator-metrics-url", in.MetricsURL)
	in.flag("watch-loops", strings.Join(in.WatchLoops, ","))
	in.setEnv("HOME", dataDir)
	in.envFromField("PROFILER_POD_NAME", "metadata.name")
	in.envFromField("PROFILER_POD_NAMESPACE", "metadata.namespace")
	in.envFromField("PROFILER_POD_UID", "metadata.uid")
	in.envFromField("PROFILER_NODE_NAME", "spec.nodeName")
	if in.NoReadMemory {
		in.setEnv("PROFILER_READ_MEMORY", "false")
	}
	if in.ServePprof {
		in.args = append(in.args, "--serve-pprof")
	}
	in.upload()
}

func (in *injection) assemble() *manifest.Node {
	ports := in.listen()
	for _, pair := range in.Env {
		name, value, _ := strings.Cut(pair, "=")
		in.setEnv(name, value)
	}

	c := manifest.Map(
		"name", sidecarName,
		"image", in.Image,
		"imagePullPolicy", in.PullPolicy,
		"restartPolicy", "Always",
		"command", manifest.Seq("/profiler"),
		"args", manifest.Seq(in.args...),
		"env", manifest.Seq(in.env...),
		"envFrom", envFrom(in.EnvSecret, in.UploadSecret),
		"ports", ports,
		"resources", in.resources(),
		"securityContext", in.sidecarContext(),
		"terminationMessagePath", "/dev/termination-log",
		"terminationMessagePolicy", "File",
		"volumeMounts", manifest.Seq(in.mounts...),
	)
	if in.NoNative {
		c.Delete("restartPolicy")
	}
	return c
}

// envFrom makes the Secrets optional, since a sidecar that waited for one would hold the operator back.
func envFrom(secrets ...string) *manifest.Node {
	var sources []*manifest.Node
	for _, name := range slices.Compact(secrets) {
		if name != "" {
			sources = append(sources, manifest.Map("secretRef", manifest.Map("name", name, "optional", true)))
		}
	}
	if sources == nil {
		return nil
	}
	return manifest.Seq(sources...)
}

func (in *injection) flag(name, value string) {
	if value != "" {
		in.args = append(in.args, "--"+name+"="+value)
	}
}

func (in *injection) setEnv(name, value string) {
	in.env = append(slices.DeleteFunc(in.env, named(name)), manifest.Map("name", name, "value", value))
}

func (in *injection) envFromField(name, field string) {
	in.env = append(in.env, manifest.Map("name", name,
		"valueFrom", manifest.Map("fieldRef", manifest.Map("apiVersion", "v1", "fieldPath", field))))
}
