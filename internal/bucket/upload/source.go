package upload

import (
	"cmp"
	"path"
	"regexp"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/bucket"
)

// A Source says whose records these are, and so where in the bucket they go.
type Source struct{ Namespace, Workload, Pod string }

// generated matches what controllers add to a workload's name to name its pods: Crossplane's revision,
// a ReplicaSet's hash, and then a StatefulSet's ordinal or five random characters. Where the name would
// be too long, it is cut before those five, which then run on from whatever came before them.
var generated = regexp.MustCompile(strings.ReplaceAll(
	`^(.+?)(-[0-9a-f]{12})?(-R{6,10})?-(R{5,15}|\d+)$|^(.{58})R{5}$`, "R", "[bcdfghjklmnpqrstvwxz2456789]"))

// PodSource takes the workload from the pod's name, which needs no permission and is known from the start.
func PodSource(namespace, pod string) Source {
	s := Source{Namespace: namespace, Workload: pod, Pod: pod}
	if m := generated.FindStringSubmatch(pod); m != nil {
		s.Workload = cmp.Or(m[1], m[5])
	}
	return s
}

// LocalSource is for a program outside a cluster, whose runs then make one history.
func LocalSource(program, host string) Source {
	return Source{Namespace: "local", Workload: program, Pod: host}
}

func (s Source) directory(base bucket.URL) bucket.URL {
	base.Prefix = path.Join(base.Prefix, keyPart(s.Namespace), keyPart(s.Workload))
	return base
}

var notInKey = regexp.MustCompile(`[^\w.-]+|^\.+`)

func keyPart(name string) string { return cmp.Or(notInKey.ReplaceAllString(name, "_"), "unknown") }
