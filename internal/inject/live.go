package inject

import (
	"cmp"
	"errors"

	"github.com/operator-profiler/operator-profiler/internal/inject/manifest"
)

// Names that the kubectl plugin looks for in a cluster.
const (
	SidecarName     = sidecarName
	LauncherName    = launcherName
	OwnerAnnotation = ownerAnnotation
)

// A Live is one workload or pod, as a cluster has it.
type Live struct{ w *workload }

// ParseLive reads a single object.
func ParseLive(object []byte) (Live, error) {
	b, err := load(object, Options{})
	if err != nil {
		return Live{}, err
	}
	return Live{b.workloads[0]}, nil
}

// Operator returns the name of the operator's container, which is the one asked for unless that is empty.
func (l Live) Operator(asked string) (string, error) {
	operator, err := l.w.operator(asked)
	return nameOf(operator), err
}

// Sidecar reports whether the pod, or the pod template, has the sidecar.
func (l Live) Sidecar() bool { return l.w.sidecar() != nil }

// RollsOut reports whether a change replaces the workload's pods with nobody's help.
func (l Live) RollsOut() bool { return l.w.whyNoRollout() == "" }

// CompanionNames returns the name of the sidecar's Role, RoleBinding and ConfigMap, and that of its ClusterRole and binding.
func (l Live) CompanionNames() (namespaced, clusterWide string) {
	return l.w.companionName(), l.w.clusterRoleName(l.w.namespace())
}

// A Manager is what would revert an edit to a workload.
type Manager struct {
	// Name is empty if there is none. Advice is a sentence that names the object to edit instead.
	Name, Advice string
	// Commands do that, where there is a way.
	Commands []string
}

// Manager takes the flags that its commands are to give to profiler inject.
func (l Live) Manager(flags []string) Manager {
	m := managerOf(l.w)
	return Manager{Name: m.name, Advice: m.advice, Commands: m.commands(l.w, flags)}
}

// RemoveLive is Remove for a caller that deletes the RBAC itself, and so needs no notes on how to.
func RemoveLive(input []byte, opts Options) (Result, error) {
	return remove(input, opts, func(b *bundle, w *workload) { b.explainClaim(w, w.namespace()) })
}

// Ephemeral returns the profiler as an ephemeral container for a running pod, in Manifests, and its RBAC, in Resources.
func (l Live) Ephemeral(opts Options) (Result, error) {
	w := l.w
	if err := opts.Check(); err != nil {
		return Result{}, err
	}
	operator, err := w.operator(opts.Container)
	switch {
	case err != nil:
		return Result{}, err
	case w.isSet("hostPID"):
		return Result{}, errors.New("the pod has hostPID, so the profiler would see every process of the node")
	case w.runsOnWindows():
		return Result{}, errors.New("the profiler runs only on Linux")
	}
	in := &injection{Options: opts.withDefaults(), b: &bundle{}, w: w, operator: operator, family: recognise(operator), ephemeral: true}
	in.id = in.chooseIdentity()
	if in.id.uid == 0 && in.sharesCapabilities() {
		in.note("container %s is root with capabilities, so the profiler is given the same ones", nameOf(operator))
	}
	companions, err := in.companions()
	if err != nil {
		return Result{}, err
	}
	container := in.ephemeralContainer()
	return Result{Manifests: manifest.Format(container), Resources: manifest.Format(companions...), Notes: in.b.notes}, nil
}

// ephemeralContainer can have no port, no resources and no volume of its own, so it records to its root filesystem.
func (in *injection) ephemeralContainer() *manifest.Node {
	in.describeOperator()
	in.flag("log-file", in.LogFile)
	in.flag("data-dir", dataDir)
	size := "64Mi"
	for _, c := range in.w.containers() {
		if amount(c, "limits", "ephemeral-storage") != "" { // the kubelet evicts a pod that passes it
			size = "12Mi"
		}
	}
	in.flag("max-size", size)
	in.borrowToken()

	c := in.assemble()
	c.Delete("ports")
	c.Delete("restartPolicy")
	c.Get("securityContext").Set("readOnlyRootFilesystem", false)
	c.Set("targetContainerName", nameOf(in.operator))
	return c
}

// borrowToken mounts the operator's token, since admission gives an ephemeral container none.
func (in *injection) borrowToken() {
	for _, mount := range in.operator.Get("volumeMounts").Items() {
		if mount.Get("mountPath").Text() == tokenDir && cmp.Or(mount.Get("subPath"), mount.Get("subPathExpr")) == nil {
			in.mounts = append(in.mounts, manifest.Map("name", nameOf(mount), "mountPath", tokenDir, "readOnly", true))
			return
		}
	}
	in.note("container %s has no service account token, so the profiler cannot read its log", nameOf(in.operator))
}
