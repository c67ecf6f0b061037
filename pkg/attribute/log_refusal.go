package attribute

import (
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/pkg/attribute/internal/logline"
	"github.com/operator-profiler/operator-profiler/pkg/internal/names"
)

var apiVerbs = []string{"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection", "impersonate", "bind", "escalate"}

// plainQuotes spells quotes plainly, however often a client library and a logger have escaped them.
var plainQuotes = strings.NewReplacer(`\u0022`, `"`, `&#34;`, `"`, `&quot;`, `"`, `\`, "", `'`, `"`)

// readRefusal reads the API server's own sentence, which the clients of every language pass on:
//
//	User "u" cannot list resource "pods" in API group "" in the namespace "a"
//	User "u" cannot list deployments.apps at the cluster scope      (before Kubernetes 1.12)
func readRefusal(text string, r *Refusal) bool {
	_, sentence, found := strings.Cut(text, "orbidden: User ")
	if !found {
		return false
	}
	sentence = plainQuotes.Replace(sentence)
	user, rest, _ := strings.Cut(strings.ReplaceAll(sentence, `"`, ""), " cannot ")
	verb, rest, _ := strings.Cut(rest, " ")
	rest, modern := strings.CutPrefix(rest, "resource ")
	resource, rest, _ := strings.Cut(rest, " ")
	var group string
	if modern {
		group, rest, _ = strings.Cut(strings.TrimPrefix(rest, "in API group "), " ")
	} else {
		qualified, subresource, _ := strings.Cut(resource, "/")
		resource, group, _ = strings.Cut(qualified, ".")
		resource = strings.TrimSuffix(resource+"/"+subresource, "/")
	}
	var namespace string
	if strings.HasPrefix(rest, "in the namespace ") {
		namespace = between(sentence, `in the namespace "`, `"`)
	}
	if !slices.Contains(apiVerbs, verb) || resource == "" || !consistsOf(resource, lowerAlnum+"-/") || !consistsOf(group, lowerAlnum+"-.") ||
		!names.IsNamespace(namespace) && !strings.HasPrefix(rest, "at the cluster scope") {
		return false
	}

	*r = Refusal{Verb: verb, Group: group, Resource: resource, Namespace: namespace}
	if account, found := strings.CutPrefix(user, "system:serviceaccount:"); found && readKey(strings.Replace(account, ":", "/", 1), &r.Account) {
		r.Account.Kind = "ServiceAccount"
	}
	return true
}

// readRefusedWatch reads the kind from a reflector's `failed to list *v1.Secret`, or from its type field.
func readRefusedWatch(l *logline.Line, e *LogEvent) {
	watched := l.String("type")
	for _, text := range [...]string{l.Prose(), errorText(l)} {
		for _, opening := range [...]string{"ailed to list ", "ailed to watch "} {
			if _, rest, found := strings.Cut(text, opening); found && watched == "" {
				watched = rest
			}
		}
	}
	watched, _, _ = strings.Cut(watched, ": ")
	if readWatchedType(watched, &e.Object); isKind(e.Kind) {
		e.Object = Object{Group: e.Refusal.Group, Kind: e.Kind}.valid()
	} else {
		e.Object = Object{}
	}
}
