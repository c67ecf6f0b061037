// Package names says which strings from an operator are fit to keep as names. A field
// that should hold one can as well hold a token, a URL or a password.
package names

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// The longest names that the API server accepts.
const (
	MaxLabel     = 63
	MaxSubdomain = 253
)

func isLabel(s string) bool {
	return s != "" && s[0] != '-' && s[len(s)-1] != '-' &&
		!strings.ContainsFunc(s, func(c rune) bool { return (c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '-' })
}

// IsNamespace reports whether s is a DNS label.
func IsNamespace(s string) bool { return len(s) <= MaxLabel && isLabel(s) }

// IsSubdomain reports whether s is a DNS subdomain, as an API group and the name of most kinds of object must be.
func IsSubdomain(s string) bool {
	for label := range strings.SplitSeq(s, ".") {
		if !isLabel(label) {
			return false
		}
	}
	return len(s) <= MaxSubdomain
}

// IsObject reports whether s can name an object of a kind, which may be unknown. RBAC's kinds allow nearly
// any text, of which only subdomains joined by colons are admitted, and for an unknown kind only after "system:".
func IsObject(kind, s string) bool {
	if strings.HasSuffix(kind, "Role") || strings.HasSuffix(kind, "RoleBinding") || kind == "" && strings.HasPrefix(s, "system:") {
		s = strings.ReplaceAll(s, ":", ".")
	}
	return IsSubdomain(s)
}

// IsKind reports whether s is a kind, in either case, or a Terraform resource type.
func IsKind(s string) bool {
	isLetter := func(c rune) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
	return s != "" && isLetter(rune(s[0])) && len(s) <= 2*MaxLabel &&
		!strings.ContainsFunc(s, func(c rune) bool { return !isLetter(c) && (c < '0' || c > '9') && c != '_' })
}

// IsUID reports whether s is a UUID in lower case.
func IsUID(s string) bool {
	return len(s) == 36 && s[8] == '-' && s[13] == '-' && s[18] == '-' && s[23] == '-' && strings.TrimLeft(s, "0123456789abcdef-") == ""
}

// Controller returns the name of a controller or a field manager. No rule binds those, so only one that has
// the punctuation of an address or of credentials gives way to a stand-in, which is the same from any source.
func Controller(s string) string {
	if strings.ContainsAny(strings.ReplaceAll(s, "::", ""), ":@?") {
		return "unnamed-" + Digest(s)
	}
	return s
}

// Digest stands in for a string that must be recognised again, and may not be kept.
func Digest(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:5])
}
