package inject

import (
	"cmp"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/inject/manifest"
)

// appArmorAnnotation, followed by a container's name, sets its profile before Kubernetes 1.30.
const appArmorAnnotation = "container.apparmor.security.beta.kubernetes.io/"

// securityContext passes the restricted Pod Security Standard wherever the
// operator does. An ID that is not known is left unset, so that OpenShift can
// assign both containers the same.
func (in *injection) securityContext() *manifest.Node {
	context := manifest.Map()
	if in.id.uid != unknownID {
		context.Set("runAsUser", in.id.uid)
	}
	if in.id.gid != unknownID {
		context.Set("runAsGroup", in.id.gid)
	}
	context.Set("runAsNonRoot", in.id.uid != 0)
	context.Set("allowPrivilegeEscalation", false)
	context.Set("readOnlyRootFilesystem", true)
	context.Set("capabilities", manifest.Map("drop", manifest.Seq("ALL")))
	if !in.NoSeccomp {
		context.Set("seccompProfile", manifest.Map("type", "RuntimeDefault"))
	}
	if options := in.operator.Get("securityContext", "seLinuxOptions"); !options.IsEmpty() {
		context.Set("seLinuxOptions", options.Clone())
	}
	return context
}

// sidecarContext adds what it takes to read the operator's processes.
func (in *injection) sidecarContext() *manifest.Node {
	context := in.securityContext()
	if in.Ptrace {
		added := manifest.Seq("SYS_PTRACE")
		// Even root needs this for the files in /proc that only their owner may read, such as environ.
		if asked, _ := parseIdentity(in.RunAs); in.id.uid == 0 && in.w.statedIdentity(in.operator).or(asked).uid != 0 {
			added.Append("DAC_OVERRIDE")
		}
		context.Get("capabilities").Set("add", added)
	}
	if in.id.uid == 0 && in.sharesCapabilities() {
		context.Set("capabilities", cmp.Or(in.operator.Get("securityContext", "capabilities").Clone(), manifest.Map()))
	}
	if profile := in.appArmorProfile(); profile != nil {
		context.Set("appArmorProfile", profile)
	}
	return context
}

// sharesCapabilities reports whether a root sidecar gets the operator's capabilities. The kernel lets a process read
// another only if it has all of that one's, and Pod Security has admitted these already. An ephemeral container
// has one attempt, so it does not wait to be asked.
func (in *injection) sharesCapabilities() bool {
	return in.ephemeral && !in.Ptrace && hasCapabilities(in.operator) && !isPrivileged(in.operator)
}

// appArmorProfile returns the operator's own, or nil: a runtime's default profile lets a process read only others that have it too.
func (in *injection) appArmorProfile() *manifest.Node {
	profile := in.operator.Get("securityContext", "appArmorProfile")
	switch {
	case in.NoAppArmor:
		return nil
	case profile.IsEmpty() && in.Ptrace && isPrivileged(in.operator) && in.operatorsAppArmorAnnotation() == "":
		return manifest.Map("type", "Unconfined") // as privileged containers are
	case profile.IsEmpty():
		return nil
	case profile.Get("type").Text() == "Localhost":
		in.warnOfAppArmor(profile.Get("localhostProfile").Text())
	}
	return profile.Clone()
}

func (in *injection) operatorsAppArmorAnnotation() string {
	return in.w.podMetadata("annotations", appArmorAnnotation+nameOf(in.operator)).Text()
}

func (in *injection) copyAppArmorAnnotation(j *journal) {
	profile := in.operatorsAppArmorAnnotation()
	if profile == "" || in.NoAppArmor {
		return
	}
	j.setDefault(in.w.pod.to("metadata", "annotations", appArmorAnnotation+sidecarName), profile)
	if name, ok := strings.CutPrefix(profile, "localhost/"); ok && in.operator.Get("securityContext", "appArmorProfile").IsEmpty() {
		in.warnOfAppArmor(name)
	}
}

func (in *injection) warnOfAppArmor(profile string) {
	in.note("warning: the sidecar shares the AppArmor profile %s, to read the operator; if that forbids running /profiler "+
		"the pod cannot start: then add --no-apparmor", profile)
}

func isPrivileged(container *manifest.Node) bool {
	privileged, _ := container.Get("securityContext", "privileged").Bool()
	return privileged
}

func asksForCapabilities(container *manifest.Node) bool {
	return isPrivileged(container) || !container.Get("securityContext", "capabilities", "add").IsEmpty()
}

// hasCapabilities reports whether a container would have any as root.
func hasCapabilities(container *manifest.Node) bool {
	dropped := container.Get("securityContext", "capabilities", "drop").Items()
	return asksForCapabilities(container) || !slices.ContainsFunc(dropped, func(n *manifest.Node) bool { return strings.EqualFold(n.Text(), "ALL") })
}
