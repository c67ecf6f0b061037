package kube

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// denial matches the API server's refusal by RBAC. A port-forward has only its text, without a Status.
var denial = regexp.MustCompile(`User "(.*?)" cannot (\w+) resource "([\w/-]+)" in API group "([\w.-]*)"(?: in the namespace "([\w-]+)")?`)

// Explain rewords an error of the API server's as one line with the fix. It returns others as they are.
func Explain(err error) error {
	if err == nil {
		return nil
	}
	if m := denial.FindStringSubmatch(err.Error()); m != nil {
		return explainDenial(m[1], m[2], m[3], m[4], m[5])
	}
	if apierrors.IsUnauthorized(err) {
		return errors.New("the cluster refused your credentials: log in again, or choose another --context")
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		if u, parseErr := url.Parse(urlErr.URL); parseErr == nil {
			return fmt.Errorf("%s does not answer (%w): check your --context with `kubectl cluster-info`", u.Host, urlErr.Err)
		}
	}
	return err
}

func explainDenial(user, verb, resource, group, namespace string) error {
	role := "profiler-" + verb + "-" + strings.ReplaceAll(resource, "/", "-")
	if group != "" {
		resource += "." + group
	}
	kind, where, scope := "clusterrole", "across the cluster", ""
	if namespace != "" {
		kind, where, scope = "role", "in namespace "+namespace, " -n "+namespace
	}
	return fmt.Errorf("you may not %s %s %s: an administrator can allow it with "+
		"`kubectl create %s %s%s --verb=%[1]s --resource=%[2]s && kubectl create %[4]sbinding %[5]s%[6]s --%[4]s=%[5]s --user='%[7]s'`",
		verb, resource, where, kind, role, scope, strings.ReplaceAll(user, "'", `'\''`))
}
