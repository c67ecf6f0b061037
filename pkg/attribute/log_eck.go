package attribute

import (
	"strings"

	"github.com/operator-profiler/operator-profiler/pkg/attribute/internal/logline"
)

// eckKinds gives the kind that each of the operator's keys names.
var eckKinds = map[string]Object{
	"es_name":     {Group: "elasticsearch.k8s.elastic.co", Kind: "Elasticsearch"},
	"kibana_name": {Group: "kibana.k8s.elastic.co", Kind: "Kibana"},
	"as_name":     {Group: "apm.k8s.elastic.co", Kind: "ApmServer"},
	"ent_name":    {Group: "enterprisesearch.k8s.elastic.co", Kind: "EnterpriseSearch"},
	"beat_name":   {Group: "beat.k8s.elastic.co", Kind: "Beat"},
	"agent_name":  {Group: "agent.k8s.elastic.co", Kind: "Agent"},
	"maps_name":   {Group: "maps.k8s.elastic.co", Kind: "ElasticMapsServer"},
	"ls_name":     {Group: "logstash.k8s.elastic.co", Kind: "Logstash"},
	"policy_name": {Group: "stackconfigpolicy.k8s.elastic.co", Kind: "StackConfigPolicy"},
}

// readECK reads Elastic Cloud on Kubernetes, which numbers each controller's reconciles as iterations.
func readECK(l *logline.Line, e *LogEvent) bool {
	if !l.Has("iteration") || l.Has("reconcileID") {
		return false
	}
	for _, f := range l.Fields() {
		kind, known := eckKinds[f.Key]
		if known || strings.HasSuffix(f.Key, "_name") && l.String("service.type") == "eck" {
			e.Object = kind
			e.Namespace, e.Name = l.String("namespace"), f.String()
			break
		}
	}
	switch {
	case e.Name == "":
		return false
	case hasPhrase(l.Message, "Starting reconciliation run", "Start reconcile iteration"):
		e.Event, e.Controller, e.endExpected = EventStart, l.Logger, true
	case hasPhrase(l.Message, "Ending reconciliation run", "End reconcile iteration"):
		e.Event, e.Controller, e.Duration = EventEnd, l.Logger, l.Get("took").Duration()
	default:
		e.Event = EventActivity
	}
	return true
}
