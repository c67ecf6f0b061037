package anonymize

import (
	"regexp"
	"slices"
	"strings"
)

// Most controllers and field managers are named after a kind or a program, which a maintainer needs to
// see. Some are named after an object or a tenant, which the recording may not mention anywhere else.
// So a term keeps only the words that are known to be harmless.

var (
	word       = regexp.MustCompile(`[\pL\pN]+`)
	apiVersion = regexp.MustCompile(`^v\d+(?:(?:alpha|beta)\d+)?$`)
	// typeName matches the terms that spell out a type: Crossplane's controllers, a Go type, and Knative's reconcilers.
	typeName = regexp.MustCompile(`^(?:` +
		`(?:managed|composite|claim|providerconfig|packages|revisions|defined|offered|rbac|usage)/` +
		`(?:\w+(?:\.[a-z0-9-]+){2,}|[a-z0-9.-]+/v\d\w*, kind=\w+)|` +
		`\*?\w+\.[A-Z]\w*|(?:knative\.dev|github\.com)[\w./-]+\.Reconciler)$`)
)

func (a *Anonymizer) learnTerm(role Role, term string) {
	switch single := !strings.ContainsFunc(term, func(r rune) bool { return !inWord(r) }); {
	case single && role == Term && term != strings.ToLower(term) && len(a.kinds) < maxTerms:
		a.kinds[strings.ToLower(term)] = true
	case single:
	case len(a.terms) < maxTerms:
		a.terms[term] = role
		a.markLength(term)
	case a.Replace(role, term) != term:
		a.Learn(term)
	}
}

// isCommon reports whether a word is a kind, in the singular or plural, a version or in the vocabulary.
func (a *Anonymizer) isCommon(word string) bool {
	word = strings.ToLower(word)
	forms := []string{word, strings.TrimSuffix(word, "s"), strings.TrimSuffix(word, "es"), strings.TrimSuffix(word, "ies") + "y"}
	return apiVersion.MatchString(word) || slices.ContainsFunc(forms, func(form string) bool { return vocabulary[form] || a.kinds[form] })
}

func (a *Anonymizer) term(term string) string {
	if typeName.MatchString(term) {
		return term
	}
	// One word is a kind, "widget", or a resource type, "aws_s3_bucket", unless something is so named.
	if !strings.ContainsAny(term, "-./: ") {
		return a.replaceWords(term, func(word string) bool { return a.isCommon(word) || !a.names.has(word) })
	}
	parts := strings.Split(term, "/")
	for i, part := range parts {
		if len(parts) > 1 && a.names.has(part) {
			parts[i] = a.Name(part)
		} else {
			parts[i] = a.replaceWords(part, a.isCommon)
		}
	}
	return strings.Join(parts, "/")
}

// replaceWords gives one pseudonym to all from the first word that is not harmless to the last.
func (a *Anonymizer) replaceWords(s string, harmless func(string) bool) string {
	others := slices.DeleteFunc(word.FindAllStringIndex(s, -1), func(at []int) bool { return harmless(s[at[0]:at[1]]) })
	if len(others) == 0 {
		return s
	}
	if a.names.has(s) {
		return a.Name(s)
	}
	from, to := others[0][0], others[len(others)-1][1]
	return s[:from] + a.Name(s[from:to]) + s[to:]
}

// field keeps the steps of a path that can only be fields. What follows is the key of a map, which can have dots of its own.
func (a *Anonymizer) field(path string) string {
	rest := path
	for rest != "" {
		step, after, _ := strings.Cut(rest, ".")
		if strings.ContainsAny(step, "-/_") || a.names.has(step) && !a.isCommon(step) {
			break
		}
		if rest = after; slices.Contains([]string{"data", "binaryData", "labels", "annotations"}, step) {
			break
		}
	}
	return path[:len(path)-len(rest)] + a.term(rest)
}

// vocabulary holds the words of which well-known controllers, field managers, labels and tools are named.
var vocabulary = func() map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsSeq(`
		account admission agent aggregation alertmanager analysis annotation ansible api apiserver apiservice app application
		applicationset applied apply approver argo argocd attach attempt authority autoscaler aws azure backup before bundle by ca cache
		cainjector capi cert certificate certificaterequest challenge change checksum claim cleaner cleanup client cloud cloudnative
		cluster clusterissuer clusterrole collector com component config configmap configuration consolidation controller core crd create
		cronjob crossplane csr daemon daemonset default delete deployment deprovisioning detach disruption dns drift edit elasticsearch
		endpoint endpointslice event eviction expiration external fabric8 finalizer first flux garbage garbagecollection garbagecollector
		gateway gc gcp generation git go graph hash health helm horizontal horizontalpodautoscaler hpa http image ingress instance io
		issuer issuing job k8s kafka karpenter keda key keymanager kibana kopf kube kubeadm kubectl kubelet kubernetes kustomize label last
		leader lease lifecycle machine managed manager metadata metric mirroring monitoring name namespace network node nodeclaim nodepool
		notification of operation operator order orphan other part patch persistentvolume persistentvolumeclaim pg plugin pod policy pool
		postgres processing project prometheus protection provider provisioner publisher pv pvc python queue quota readiness reconcile
		reconciler reconciliation refresh release replica replicaset replicationcontroller request resource resourcequota restart revision
		role rolebinding rollout root route run runtime scale scheduler sealed secret server service serviceaccount set sh shim side signing
		source spec statefulset status store strimzi sync system taint template termination terraform thanos to token trigger trust ttl
		update upjet vault venafi version volume watch watcher webhook worker workflow`) {
		words[word] = true
	}
	return words
}()
