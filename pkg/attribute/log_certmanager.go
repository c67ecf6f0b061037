package attribute

import (
	"strings"

	"github.com/operator-profiler/operator-profiler/pkg/attribute/internal/logline"
)

// readCertManager reads its controllers' lines. Elsewhere in it, a field called key can hold a secret.
func readCertManager(l *logline.Line, e *LogEvent) bool {
	if !strings.HasPrefix(l.Logger, "cert-manager") || l.Has("reconcileID") {
		return false
	}
	e.Controller = certManagerController(l.Logger)
	key := l.String("key")
	// Only two of its kinds have no namespace. Newer versions do not say which controller logs.
	if !strings.Contains(key, "/") && e.Controller != "" && !hasPhrase(e.Controller, "clusterissuers", "certificatesigningrequests") {
		key = ""
	}
	switch {
	case l.Message == "syncing item":
		e.Event, e.endExpected = EventStart, true
	case hasPhrase(l.Message, "finished processing work item"):
		e.Event = EventEnd
	case hasPhrase(l.Message, "re-queuing item"):
		e.Event = EventError
	case l.Has("resource_name"):
		e.Event, key = EventActivity, ""
	case isCertManagerWorker(l.Logger, e.Controller) && strings.Contains(key, "/") && readKey(key, &e.Object):
		e.Event = EventActivity
	default:
		return false
	}
	if !readKey(key, &e.Object) {
		e.Kind, e.Namespace, e.Name = l.String("resource_kind"), l.String("resource_namespace"), l.String("resource_name")
	}
	return true
}

// isCertManagerWorker reports whether a logger is one that has the queue's key. Newer versions call them all "controller".
func isCertManagerWorker(logger, controller string) bool {
	return logger == "cert-manager.controller" ||
		hasPhrase(controller, "certificates", "certificaterequests", "orders", "challenges", "issuers", "ingress-shim", "gateway-shim")
}

// certManagerController finds the controller in "cert-manager/controller/orders/more" or "cert-manager.orders".
func certManagerController(logger string) string {
	for name := range strings.FieldsFuncSeq(strings.TrimPrefix(logger, "cert-manager"), func(r rune) bool { return r == '/' || r == '.' }) {
		if name != "controller" {
			return name
		}
	}
	return ""
}

// readTrustManager reads what controller-runtime does not log: trust-manager returns
// no error for a Bundle that it cannot build, and waits for the Bundle or a source to change.
func readTrustManager(l *logline.Line, e *LogEvent) bool {
	if l.String("controller") != "bundles" || !l.Has("bundle") || !readControllerRuntime(l, e) {
		return false
	}
	e.Group, e.Kind = "trust.cert-manager.io", "Bundle" // which its controller does not declare
	if l.Message == "syncing bundle" {
		e.Event = EventStart
	}
	e.Abandoned = hasPhrase(l.Message, "bundle source was not found", "bundle has Secret targets but the feature is disabled")
	return true
}
