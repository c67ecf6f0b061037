package model

import (
	"cmp"
	"strings"

	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// ObjectName is "Kind namespace/name", or as much of that as is known.
func ObjectName(o attribute.Object) string {
	name := cmp.Or(o.Name, o.UID, "(unnamed)")
	if o.Namespace != "" && o.Name != "" {
		name = o.Namespace + "/" + name
	}
	return strings.TrimSpace(o.Kind + " " + name)
}

// ProgramName is "terraform-provider aws 4.56.0", or as much of that as is known.
func ProgramName(p attribute.Program) string {
	return strings.Join(strings.Fields(p.Tool+" "+p.Detail+" "+p.Version), " ")
}

// KindNames distinguishes the kinds that share a name. Its zero value knows none.
type KindNames struct {
	groups map[string]string
	shared map[string]bool
}

// Add notes that a group has a kind.
func (n *KindNames) Add(group, kind string) {
	if n.groups == nil {
		n.groups, n.shared = map[string]string{}, map[string]bool{}
	}
	if other, known := n.groups[kind]; known && other != group && kind != "" {
		n.shared[kind] = true
	}
	n.groups[kind] = group
}

// Shared reports whether several groups have a kind of that name.
func (n *KindNames) Shared(kind string) bool { return n.shared[kind] }

// Name is the kind, as "Cluster.example.com" if its name is shared.
func (n *KindNames) Name(group, kind string) string {
	if group != "" && n.shared[kind] {
		return kind + "." + group
	}
	return kind
}
