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
	// runAsNone is the --run-as that sets no ID but those that the manifest states.
	runAsNone = "none"
)

// An identity is a UID and a GID. The kernel shows a process's environment,
// files and memory only to another that has both the same.
type identity struct{ uid, gid int64 }

var unknownIdentity = identity{unknownID, unknownID}

func parseIdentity(text string) (identity, error) {
	id := unknownIdentity
	if text == "" || text == runAsNone {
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

func (id identity) String() string {
	if id.gid == unknownID {
		return fmt.Sprint(id.uid)
	}
	return fmt.Sprint(id.uid, ":", id.gid)
}

// or fills in what is unknown.
func (id identity) or(other identity) identity {
	if id.uid == unknownID {
		id.uid = other.uid
	}
	if id.gid == unknownID {
		id.gid = other.gid
	}
	return id
}

func identityIn(context *manifest.Node) identity {
	id := unknownIdentity
	if uid, ok := context.Get("runAsUser").Int(); ok {
		id.uid = uid
	}
	if gid, ok := context.Get("runAsGroup").Int(); ok {
		id.gid = gid
	}
	return id
}

// statedIdentity returns as much of a container's as the manifest states.
func (w *workload) statedIdentity(container *manifest.Node) identity {
	id := unknownIdentity
	for _, context := range []*manifest.Node{container.Get("securityContext"), w.podSpec("securityContext")} {
		if context.IsNull() && w.kind() == kindRuntimeConfig {
			id = id.or(identity{crossplaneID, crossplaneID})
		}
		id = id.or(identityIn(context))
	}
	return id
}

// chooseIdentity returns the sidecar's, and says where that may not be the operator's.
func (in *injection) chooseIdentity() identity {
	asked, _ := parseIdentity(in.RunAs) // checked with the other options
	stated, container := in.w.statedIdentity(in.operator), nameOf(in.operator)
	id := asked.or(stated)
	switch {
	case in.Ptrace && asked.uid <= 0:
		// A capability does nothing for another user, since Kubernetes sets no ambient ones.
		in.note("with --ptrace the sidecar is root and has SYS_PTRACE, which Pod Security's baseline rejects")
		return identity{0, id.gid}
	case in.Ptrace:
		in.note("--ptrace has no effect unless the sidecar is root, and Pod Security's baseline rejects it: leave out --run-as")
	case stated.or(id) == id:
	case in.runAsFillsGaps():
		id = stated
		if asked.uid == stated.uid || stated.uid == unknownID {
			id = stated.or(asked)
		}
		in.note("the manifest runs container %s as %s, so --run-as does not apply", container, id)
	default:
		in.note("warning: --run-as %s differs from the %s of container %s, so the sidecar cannot read its cgroup, files or memory", asked, stated.or(id), container)
	}
	if image := in.imageIdentity(); id.uid == unknownID && image.uid != unknownID {
		id = id.or(image)
		in.note("the image of %s runs as %s, and so does the sidecar; for another build give --run-as UID:GID, and on OpenShift --run-as none", in.family.Family, id)
	} else if id.uid == image.uid {
		id = id.or(image)
	}
	in.explainIdentity(id)
	return id
}

// runAsFillsGaps reports whether --run-as is meant for another workload, which states no UID.
func (in *injection) runAsFillsGaps() bool {
	return slices.ContainsFunc(in.b.chosen, func(w *workload) bool {
		operator, err := w.operator(in.Container)
		return w != in.w && err == nil && w.statedIdentity(operator).uid == unknownID
	})
}

func (in *injection) explainIdentity(id identity) {
	switch container := nameOf(in.operator); {
	case in.RunAs == runAsNone:
	case id.uid == unknownID && asksForCapabilities(in.operator) && !in.forbidsRoot():
		in.note("only the image knows the UID and GID of container %s; since it asks for capabilities it is likely root: "+
			"if so, add --run-as 0:0 --ptrace", container)
	case id.uid == unknownID:
		in.note("only the image knows the UID and GID of container %s; unless they are 65532:65532 or OpenShift assigns them, "+
			"set them with --run-as UID:GID, which profiler doctor prints", container)
	case id.gid == unknownID && id.uid != 0:
		in.note("only the image knows the GID of container %s; unless it is %d, set it with --run-as %d:GID", container, defaultGID(id.uid), id.uid)
	case id.uid == 0 && !in.Ptrace && hasCapabilities(in.operator) && !in.sharesCapabilities():
		in.note("container %s is root with capabilities, which hides its environment and cgroup from the sidecar; --ptrace shows them", container)
	}
}

// defaultGID is the one that the /etc/passwd of the sidecar's image gives a UID.
func defaultGID(uid int64) int64 {
	if uid == 65532 || uid == 65534 {
		return uid
	}
	return 0
}

func (in *injection) forbidsRoot() bool {
	forbids, _ := cmp.Or(in.operator.Get("securityContext", "runAsNonRoot"), in.w.podSpec("securityContext", "runAsNonRoot")).Bool()
	return forbids
}
