package inspect

import (
	"path"
	"slices"
	"strings"
)

// kindOf returns the kind of a queue's objects: the one that controller-runtime's builder logs with, else the cached kind
// that the controller is named after, else the one custom kind of an operator with one queue.
func (o *operator) kindOf(q *queue, name string) kind {
	if !q.owner.asked && q.owner.known() && len(o.informers) > 0 {
		q.owner.asked = true
		r := o.process.Reader(queueUnits)
		logger := q.owner.in(r).Field("LogConstructor")
		if function, _ := logger.Func(); strings.Contains(function, ".doController.") {
			if reflector := o.informers[0].reflector.in(r); !q.owner.kind.fromClosure(r, logger, reflector) {
				// In 0.12 it has only the kind's name, after a logger of three words.
				name := r.At(pointerAt(r, logger)+4*wordSize, reflector.Field("name").Type())
				q.owner.kind.name = text(name)
			}
		}
	}
	if q.owner.kind.certain {
		return q.owner.kind
	}
	if name != q.owner.function {
		subjects := append(subjectsOf(name), q.owner.kind.name)
		isSubject := func(k kind) bool {
			return slices.ContainsFunc(subjects, func(subject string) bool { return strings.EqualFold(subject, k.name) })
		}
		if k := o.onlyKind(isSubject); k.name != "" {
			return k
		}
	}
	if len(o.queues) > 1 || q.owner.known() {
		return kind{}
	}
	return o.onlyKind(func(k kind) bool { return strings.Contains(k.group, ".") && !strings.HasSuffix(k.group, ".k8s.io") })
}

// onlyKind returns the cached kind that matches, unless several do.
func (o *operator) onlyKind(match func(kind) bool) (found kind) {
	for _, inf := range o.informers {
		k := kind{group: inf.kind.group, name: inf.kind.name}
		if k.name == "" || k == found || !match(k) {
			continue
		}
		if found.name != "" {
			return kind{}
		}
		found = k
	}
	return found
}

var separators = strings.NewReplacer("-", "", "_", "", " ", "")

// inTreeKinds are those of kube-controller-manager's queues that are not named after their keys.
var inTreeKinds = map[string]string{
	"endpoint": "service", "endpoint_slice": "service", "replicationmanager": "replicationcontroller", "disruption": "poddisruptionbudget",
}

// subjectsOf lists the kinds, in lower case, that a controller's name could be made of.
func subjectsOf(name string) []string {
	name = strings.ToLower(name)
	if kind, ok := inTreeKinds[name]; ok {
		return []string{kind}
	}
	if _, kind, ok := strings.Cut(name, "kind="); ok { // Crossplane's "managed/s3.aws.io/v1, kind=bucket"
		return []string{kind}
	}
	if pkg, ok := strings.CutSuffix(name, ".reconciler"); ok { // Knative's "knative.dev.serving.route.Reconciler"
		return []string{pkg[strings.LastIndexAny(pkg, "./")+1:]}
	}
	name, _, _ = strings.Cut(path.Base(name), ".")
	first, rest, _ := strings.Cut(name, "-")
	if second, _, _ := strings.Cut(rest, "-"); versionPattern.MatchString(second) { // Operator SDK's "memcached-v1alpha1-controller"
		return []string{first}
	}
	name = separators.Replace(name)
	for _, suffix := range []string{"queue", "controller", "reconciler"} {
		name = strings.TrimSuffix(name, suffix)
	}
	subjects := []string{name, strings.TrimSuffix(name, "s"), strings.TrimSuffix(name, "es")}
	if singular, ok := strings.CutSuffix(first, "s"); ok { // cert-manager's "certificates-trigger"
		subjects = append(subjects, singular)
	}
	return subjects
}
