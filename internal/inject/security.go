package inject

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/inject/manifest"
)

const (
	unknownID    = -1
	crossplaneID = 2000 // Crossplane's UID and GID for a package whose runtime config sets no securityContext
)

// An identity is a UID and a GID. The kernel shows a process's environment
// and files only to another that has both the same.
type identity struct{ uid, gid int64 }

func parseIdentity(text string) (identity, error) {
	id := identity{unknownID, unknownID}
	if text == "" {
		return id, nil
	}
	user, group, hasGroup := strings.Cut(text, ":")
	var ok bool
	if id.uid, ok = parseID(user); ok && hasGroup {
		id.gid, ok = parseID(group)
	}
	if !ok {
		return id, fmt.Errorf("--run-as %q: want numbers, as in 1001:0", text)
	}
	return id, nil
}

// or fills in what is unknown from a securityContext.
func (id identity) or(context *manifest.Node) identity {
	if uid, ok := context.Get("runAsUser").Int(); ok && id.uid == unknownID {
		id.uid = uid
	}
	if gid, ok := context.Get("runAsGroup").Int(); ok && id.gid == unknownID {
		id.gid = gid
	}
	return id
}

func (in *injection) identity() identity {
	id, _ := parseIdentity(in.RunAs) // checked with the other options
	for _, context := range []*manifest.Node{in.operator.Get("securityContext"), in.w.podSpec("securityContext")} {
		if context.IsNull() && in.w.kind() == kindRuntimeConfig {
			context = manifest.Map("runAsUser", crossplaneID, "runAsGroup", crossplaneID)
		}
		id = id.or(context)
	}
	return id
}

// securityContext passes the restricted Pod Security Standard wherever the
// operator does. An ID that the manifest does not give is left unset, so that
// OpenShift can assign both containers the same.
func (in *injection) securityContext() *manifest.Node {
	id := in.identity()
	context := manifest.Map()
	if id.uid != unknownID {
		context.Set("runAsUser", id.uid)
	}
	if id.gid != unknownID {
		context.Set("runAsGroup", id.gid)
	}
	context.Set("runAsNonRoot", id.uid != 0)
	context.Set("allowPrivilegeEscalation", false)
	context.Set("readOnlyRootFilesystem", true)
	context.Set("capabilities", manifest.Map("drop", manifest.Seq("ALL")))
	if in.Ptrace {
		context.Get("capabilities").Set("add", manifest.Seq("SYS_PTRACE"))
	}
	context.Set("seccompProfile", manifest.Map("type", "RuntimeDefault"))
	if options := in.operator.Get("securityContext", "seLinuxOptions"); !options.IsEmpty() {
		context.Set("seLinuxOptions", options.Clone())
	}
	in.explainIdentity(id)
	return context
}

func (in *injection) explainIdentity(id identity) {
	switch {
	case id.uid == unknownID && asksForCapabilities(in.operator) && !in.forbidsRoot():
		in.note("only the image knows the UID and GID of container %s; since it asks for capabilities it is likely root: "+
			"if so, add --run-as 0:0 --ptrace", nameOf(in.operator))
	case id.uid == unknownID:
		in.note("only the image knows the UID and GID of container %s; unless they are 65532:65532 or OpenShift assigns them, "+
			"set them with --run-as UID:GID (ansible-operator has 1001:0)", nameOf(in.operator))
	case id.gid == unknownID && id.uid != 0:
		in.note("only the image knows the GID of container %s; unless it is 0, set it with --run-as %d:GID", nameOf(in.operator), id.uid)
	case id.uid == 0 && !in.Ptrace && hasCapabilities(in.operator):
		in.note("container %s is root with capabilities, which hides its environment and cgroup from the sidecar; --ptrace shows them", nameOf(in.operator))
	}
	if in.Ptrace && id.uid != 0 {
		in.note("--ptrace has no effect unless the sidecar is root, and Pod Security's baseline rejects it")
	}
}

func (in *injection) forbidsRoot() bool {
	forbids, _ := cmp.Or(in.operator.Get("securityContext", "runAsNonRoot"), in.w.podSpec("securityContext", "runAsNonRoot")).Bool()
	return forbids
}

func asksForCapabilities(container *manifest.Node) bool {
	privileged, _ := container.Get("securityContext", "privileged").Bool()
	return privileged || !container.Get("securityContext", "capabilities", "add").IsEmpty()
}

// hasCapabilities reports whether a container would have any as root.
func hasCapabilities(container *manifest.Node) bool {
	dropped := container.Get("securityContext", "capabilities", "drop").Items()
	return asksForCapabilities(container) || !slices.ContainsFunc(dropped, func(n *manifest.Node) bool { return strings.EqualFold(n.Text(), "ALL") })
}
