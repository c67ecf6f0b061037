package cluster

import (
	"encoding/json"
	"hash/maphash"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

const (
	// Of an object with more than maxPaths fields, only the managers and their times are kept.
	maxPaths    = 2000
	maxManagers = 32
	// maxDepth bounds the steps of a path that are shown.
	maxDepth = 10
)

// A writer is a manager, and the subresource that it writes through.
type writer struct{ manager, subresource string }

// An ownership is a writer's entry in managedFields.
type ownership struct {
	time string // in RFC 3339 and UTC, so that it sorts
	// paths holds each field as it may be shown, by a hash of what it is. One that has others below it is not shown.
	paths map[uint64]string
}

var pathSeed = maphash.MakeSeed()

func ownersOf(m metadata) map[writer]ownership {
	owners, total := map[writer]ownership{}, 0
	for _, e := range m.ManagedFields[:min(len(m.ManagedFields), maxManagers)] {
		w := writer{managerName(e.Manager), e.Subresource}
		o, ok := owners[w]
		if !ok {
			o.paths = map[uint64]string{}
		}
		var tree map[string]any
		if total <= maxPaths && json.Unmarshal(e.FieldsV1, &tree) == nil {
			o.add(tree, nil)
		}
		o.time, total = max(o.time, e.Time), total+len(o.paths)
		owners[w] = o
	}
	for _, o := range owners {
		if total > maxPaths { // some would seem to come and go
			clear(o.paths)
		}
	}
	return owners
}

// add takes in a FieldsV1 tree. Its members are its leaves, and the nodes that have a ".".
func (o ownership) add(tree map[string]any, path []string) {
	_, member := tree["."]
	if (member || len(tree) == 0) && len(path) > 0 && len(o.paths) <= maxPaths {
		shown := ""
		if !member {
			shown = showPath(path)
		}
		o.paths[maphash.String(pathSeed, strings.Join(path, "\x00"))] = shown
	}
	delete(tree, ".")
	for step, below := range tree {
		subtree, _ := below.(map[string]any)
		o.add(subtree, append(path, step))
	}
}

// without returns the paths that another ownership lacks.
func (o ownership) without(other ownership) (paths []string) {
	for hash, path := range o.paths {
		if _, ok := other.paths[hash]; !ok {
			paths = append(paths, path)
		}
	}
	return paths
}

// shortList returns all its paths, cut to the depth at which they are few.
func (o ownership) shortList() []string {
	for depth := maxDepth; ; depth-- {
		cut := map[string]bool{}
		for _, path := range o.paths {
			steps := strings.Split(path, ".")
			if strings.HasPrefix(path, "metadata.") && depth >= 3 { // the key of a label has dots of its own
				cut[path] = true
			} else {
				cut[strings.Join(steps[:min(len(steps), depth)], ".")] = true
			}
		}
		if delete(cut, ""); len(cut) <= maxFields || depth == 1 {
			return slices.Sorted(maps.Keys(cut))[:min(len(cut), maxFields)]
		}
	}
}

// wordsOnly matches the name of a field, a label or a file. FieldsV1 spells the keys
// of a map as it does fields, and a key can be an address, an ID or a token.
var wordsOnly = regexp.MustCompile(`^(?:[A-Za-z._/-]|k8s|[vV]\d|s3|ec2|x509|[sS][hH][aA]256|p12)+$`)

// showPath spells a path without the values in it. FieldsV1 names an item of a list by its
// keys' values (k:) or by its own (v:), and so every item is shown as [*].
func showPath(path []string) string {
	var shown strings.Builder
	for _, step := range path[:min(len(path), maxDepth)] {
		switch name, isField := strings.CutPrefix(step, "f:"); {
		case !isField:
			shown.WriteString("[*]")
		case len(name) <= 100 && wordsOnly.MatchString(name):
			shown.WriteString("." + name)
		default:
			shown.WriteString(".*")
		}
	}
	return strings.TrimPrefix(shown.String(), ".")
}

var notInManagerName = regexp.MustCompile(`[^\w .:/+-]`)

// managerName makes plain text of a name that any client may choose.
func managerName(name string) string {
	return notInManagerName.ReplaceAllString(attribute.ControllerName(name[:min(len(name), 128)]), "_")
}
