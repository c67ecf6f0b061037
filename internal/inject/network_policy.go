package inject

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/operator-profiler/operator-profiler/internal/inject/manifest"
)

// checkNetworkPolicies says if the input's policies isolate the pod, and none admits the sidecar's
// metrics port. It opens nothing, since only the user knows whom to admit.
func (in *injection) checkNetworkPolicies(port int64) {
	var verdicts []string
	for _, o := range in.b.neighbours(in.w, "NetworkPolicy") {
		types := texts(o.Get("spec", "policyTypes").Items())
		if !strings.HasPrefix(o.apiVersion(), "networking.k8s.io/") || len(types) > 0 && !slices.Contains(types, "Ingress") ||
			!in.w.matches(o.Get("spec", "podSelector")) {
			continue
		}
		var admitted []string
		for _, rule := range o.Get("spec", "ingress").Items() {
			ports := rule.Get("ports").Items()
			if len(ports) == 0 || slices.ContainsFunc(ports, func(p *manifest.Node) bool { return admits(p, port) }) {
				return
			}
			for _, p := range ports {
				admitted = append(admitted, describePort(p))
			}
		}
		verdict := "nothing"
		if len(admitted) > 0 {
			verdict = "only port " + strings.Join(slices.Compact(admitted), ", ")
		}
		verdicts = append(verdicts, "NetworkPolicy "+o.name()+" admits "+verdict)
	}
	if len(verdicts) > 0 {
		in.note("%s, so the sidecar's metrics on port %d cannot be scraped until a policy admits that; port-forward works all the same",
			strings.Join(verdicts, " and "), port)
	}
}

// admits reports whether a NetworkPolicyPort covers the sidecar's.
func admits(p *manifest.Node, port int64) bool {
	first, _ := p.Get("port").Int()
	last, _ := p.Get("endPort").Int()
	return cmp.Or(p.Get("protocol").Text(), "TCP") == "TCP" &&
		(p.Get("port").IsNull() || p.Get("port").Text() == sidecarName || first <= port && port <= max(first, last))
}

func describePort(p *manifest.Node) string {
	ports := strings.TrimSuffix(p.Get("port").Text()+"-"+p.Get("endPort").Text(), "-")
	return strings.TrimSuffix(ports+"/"+cmp.Or(p.Get("protocol").Text(), "TCP"), "/TCP")
}

// matches reports whether a label selector takes the pod, once it has the sidecar.
func (w *workload) matches(selector *manifest.Node) bool {
	parsed := &metav1.LabelSelector{MatchLabels: labelSet(selector.Get("matchLabels"))}
	for _, e := range selector.Get("matchExpressions").Items() {
		parsed.MatchExpressions = append(parsed.MatchExpressions, metav1.LabelSelectorRequirement{
			Key: e.Get("key").Text(), Operator: metav1.LabelSelectorOperator(e.Get("operator").Text()), Values: texts(e.Get("values").Items()),
		})
	}
	pod := labelSet(w.podMetadata("labels"))
	pod[podLabel] = "true"
	matcher, err := metav1.LabelSelectorAsSelector(parsed)
	return err == nil && matcher.Matches(pod)
}

func labelSet(n *manifest.Node) labels.Set {
	set := labels.Set{}
	for key, value := range n.Fields() {
		set[key] = value.Text()
	}
	return set
}
