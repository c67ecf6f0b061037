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
