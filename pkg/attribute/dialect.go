package attribute

import (
	"github.com/operator-profiler/operator-profiler/pkg/attribute/internal/logline"
)

// A dialect is one framework's or operator's way to log. Its reader reports whether
// a line is of the dialect, which may be a reason to ignore the line.
type dialect struct {
	name string
	read func(*logline.Line, *LogEvent) bool
}

// The dialects that are treated specially.
const (
	dialectAnsible = "ansible"
	dialectKopf    = "kopf"
)

// dialects are tried in order, from the most specific. Those that any operator logs have no name.
var dialects = [...]dialect{
	{"", readClientGo},
	{"", readWatch},
	{dialectAnsible, readAnsible},
	{"knative", readKnative},
	{"eck", readECK},
	{"strimzi", readStrimzi},
	{"josdk", readJavaOperatorSDK},
	{"kube-rs", readKubeRS},
	{dialectKopf, readKopf},
	{"crossplane", readCrossplane},
	{"helm", readHelm},
	{"flux-helm-operator", readFluxHelmOperator},
	{"argo-rollouts", readArgoRollouts},
	{"cert-manager", readCertManager},
	{"trust-manager", readTrustManager},
	{"prometheus-operator", readPrometheusOperator},
	{"sealed-secrets", readSealedSecrets},
	{"argocd", readArgoCD},
	{"workqueue", readWorkqueue},
	{"", readRecordedEvent},
	{"controller-runtime", readControllerRuntime},
}

// readDialect has the first dialect that knows the line read it.
func readDialect(l *logline.Line, e *LogEvent) {
	for _, d := range dialects {
		if d.read(l, e) {
			e.Dialect = d.name
			break
		}
		*e = LogEvent{Event: EventNone}
	}
}
