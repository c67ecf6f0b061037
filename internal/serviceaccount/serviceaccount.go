// Package serviceaccount reads the credentials that kubelet mounts in a container.
package serviceaccount

import (
	"encoding/base64"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
)

// A Mount is the directory that holds them. The zero value is the standard one.
type Mount string

// MountRemedy fixes a missing token.
const MountRemedy = "set `automountServiceAccountToken: true` in the pod's spec, or run `profiler inject` again with `--mount-token`, which mounts one in the sidecar alone"

// TokenFile is the path of the token, which kubelet replaces before it expires.
func (m Mount) TokenFile() string { return m.path("token") }

// CAFile is the path of the cluster's certificate authority.
func (m Mount) CAFile() string { return m.path("ca.crt") }

func (m Mount) path(name string) string {
	if m == "" {
		m = "/var/run/secrets/kubernetes.io/serviceaccount"
	}
	return filepath.Join(string(m), name)
}

// Token reads the present token.
func (m Mount) Token() (string, error) {
	token, err := os.ReadFile(m.TokenFile())
	return strings.TrimSpace(string(token)), err
}

// Account returns the namespace and name of the service account, as its token
// states them. They are for remedies, so where unknown they are placeholders.
func (m Mount) Account() (namespace, name string) {
	token, _ := m.Token()
	if parts := strings.Split(token, "."); len(parts) == 3 {
		var claims struct{ Sub string }
		payload, err := base64.RawURLEncoding.DecodeString(parts[1])
		if err == nil && json.Unmarshal(payload, &claims) == nil {
			account, _ := strings.CutPrefix(claims.Sub, "system:serviceaccount:")
			if namespace, name, ok := strings.Cut(account, ":"); ok {
				return namespace, name
			}
		}
	}
	return "NAMESPACE", "SERVICE_ACCOUNT"
}

// Grant returns the command that gives the account one more right in its namespace.
// The rule is in the flags of `kubectl create role`.
func (m Mount) Grant(purpose, rule string) string {
	namespace, name := m.Account()
	return grant("kubectl -n "+namespace+" create role", "role", name+"-profiler-"+purpose, rule, namespace+":"+name)
}

// GrantInCluster is Grant for a right that no namespace holds.
func (m Mount) GrantInCluster(purpose, rule string) string {
	namespace, name := m.Account()
	return grant("kubectl create clusterrole", "clusterrole", namespace+"-"+name+"-profiler-"+purpose, rule, namespace+":"+name)
}

func grant(create, kind, role, rule, account string) string {
	return create + " " + role + " " + rule + " && " +
		create + "binding " + role + " --" + kind + "=" + role + " --serviceaccount=" + account
}
