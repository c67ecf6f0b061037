package inspect

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/operator-profiler/operator-profiler/internal/goproc"
)

const (
	metaPackage   = "k8s.io/apimachinery/pkg/apis/meta/v1"
	identifyUnits = 20_000
)

var (
	kindPattern    = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]{0,62}$`)
	versionPattern = regexp.MustCompile(`^v[0-9][a-z0-9]{0,30}$`)
)

// A kind is what a cache holds.
type kind struct {
	goType, group, name string
	// certain is set once the group is known: the core group's name is empty.
	certain bool
}

// A metadata is an object's ObjectMeta, or an unstructured object's map of it.
type metadata struct{ goproc.Value }

func metadataOf(object goproc.Value) metadata {
	if object = object.Indirect(); isUnstructured(object.Type()) {
		return metadata{object.Field("Object").Lookup("metadata").Indirect()}
	}
	return metadata{object.Field("ObjectMeta")}
}

func isUnstructured(t *goproc.Type) bool { return is(t, metaPackage+"/unstructured", "Unstructured") }

// field takes a field by its name in Go or in JSON.
func (m metadata) field(goName, jsonName string) goproc.Value {
	if m.Type().Kind() == reflect.Map {
		return m.Lookup(jsonName)
	}
	return m.Field(goName)
}

// identify learns what the informer holds, from the reflector and, if one is given, an object.
func (inf *informer) identify(p *goproc.Process, object ref) {
	k := &inf.kind
	if k.certain {
		return
	}
	r := p.Reader(identifyUnits)
	reflector := inf.reflector.in(r)
	t := cmp.Or(reflector.Field("expectedType").ReflectType().Elem(), object.typ)
	if t == nil {
		return
	}
	k.goType = t.String()
	if !isUnstructured(t) && !is(t, metaPackage, "PartialObjectMetadata") {
		k.name = t.Name()
		if k.group, k.certain = builtInGroup(t.PkgPath()); !k.certain {
			_ = k.fromScheme(r, inf) || k.fromTypeMeta(object.in(r)) || k.fromManagedFields(object.in(r))
		}
		return
	}
	if k.name = ""; !k.fromTypeMeta(inf.example.in(r)) && !k.fromTypeMeta(object.in(r)) {
		k.fromResource(r, reflector)
	}
}

func builtInGroup(pkg string) (string, bool) {
	rest, ok := strings.CutPrefix(pkg, "k8s.io/api/")
	switch name, _, _ := strings.Cut(rest, "/"); {
	case !ok || name == "core":
		return "", ok
	case name == "rbac":
		return "rbac.authorization.k8s.io", true
	case name == "flowcontrol":
		return "flowcontrol.apiserver.k8s.io", true
	case name == "apiserverinternal":
		return "internal.apiserver.k8s.io", true
	case !slices.Contains([]string{"apps", "autoscaling", "batch", "extensions", "policy"}, name):
		return name + ".k8s.io", true
	default:
		return name, true
	}
}

// set takes a group, version and kind if they are well formed.
func (k *kind) set(group, version, name string) bool {
	if group != "" && len(validation.IsDNS1123Subdomain(group)) > 0 || !versionPattern.MatchString(version) || !kindPattern.MatchString(name) || group == "meta.k8s.io" {
		return false
	}
	k.group, k.name, k.certain = group, name, true
	return true
}

func (k *kind) setAPIVersion(apiVersion, name string) bool {
	if group, version, ok := strings.Cut(apiVersion, "/"); ok {
		return k.set(group, version, name)
	}
	return k.set("", apiVersion, name)
}

func (k *kind) setStruct(v goproc.Value) bool {
	return k.set(text(v.Field("Group")), text(v.Field("Version")), text(v.Field("Kind")))
}

func (k *kind) fromTypeMeta(object goproc.Value) bool {
	meta := metadata{object.Field("TypeMeta")}
	if isUnstructured(object.Type()) {
		meta.Value = object.Field("Object")
	}
	return k.setAPIVersion(text(meta.field("APIVersion", "apiVersion")), text(meta.field("Kind", "kind")))
}

// fromManagedFields serves where the decoder has cleared a typed object's TypeMeta.
func (k *kind) fromManagedFields(object goproc.Value) bool {
	return k.setAPIVersion(text(object.Field("ObjectMeta", "ManagedFields").Index(0).Field("APIVersion")), k.name)
}

// fromScheme asks the scheme that decodes the informer's watch, which knows also a kind of which there are no objects.
func (k *kind) fromScheme(r *goproc.Reader, inf *informer) bool {
	g, _ := r.Refresh(inf.loop)
	expected := inf.reflector.in(r).Field("expectedType").ReflectType().Elem()
	for _, frame := range g.Frames {
		if !strings.HasPrefix(frame.Func, cachePackage) || expected == nil {
			continue
		}
		values, _ := r.Interfaces(frame)
		for _, watcher := range values {
			scheme, ok := search(watcher.Field("source", "embeddedDecoder"), "gvkToType", 5)
			if !ok {
				continue
			}
			_ = scheme.Field("gvkToType").Range(func(gvk, t goproc.Value) bool {
				// Reading a type keeps it, so the length of the kind's name first rules out most.
				return length(gvk.Field("Kind")) != len(k.name) || t.ReflectType() != expected || !k.setStruct(gvk)
			})
			return k.certain
		}
	}
	return false
}

// fromResource serves client-go's metadata and dynamic informers, which know only a resource. Its name stands for
// the kind until an object gives the kind itself.
func (k *kind) fromResource(r *goproc.Reader, reflector goproc.Value) {
	lister, _ := search(reflector.Field("listerWatcher"), "ListFunc", 3)
	k.fromClosure(r, lister.Field("ListFunc"), reflector)
	k.certain = k.certain && !strings.HasSuffix(k.goType, ".Unstructured")
}

// fromClosure looks among the first variables that a func has captured for a group, a version and a kind or resource.
func (k *kind) fromClosure(r *goproc.Reader, function, reflector goproc.Value) bool {
	const lastWord = 6
	field, _ := reflector.Type().Field("expectedGVK")
	closure := pointerAt(r, function)
	for word := uint64(1); word <= lastWord && closure != 0; word++ {
		if k.setStruct(r.At(closure+word*wordSize, field.Type.Elem())) {
			return true
		}
	}
	return false
}
