package attribute

import (
	"strings"

	"github.com/operator-profiler/operator-profiler/pkg/attribute/internal/logline"
)

// The ways in which programs print an object, a kind and a phrase.

// readRef reads {"name":…,"namespace":…} or "namespace/name", and reports whether v is either.
func readRef(v logline.Value, o *Object) bool {
	if !v.IsObject() {
		return readKey(v.String(), o)
	}
	name := v.Member("name").String()
	if name != "" {
		o.Namespace, o.Name = v.Member("namespace").String(), name
	}
	return name != ""
}

// readKey reads a work queue's key: "namespace/name", "/name" or "name". It is
// strict, because fields called key or request also hold secrets and URLs.
func readKey(key string, o *Object) bool {
	namespace, name, found := strings.Cut(key, "/")
	if !found {
		namespace, name = "", key
	}
	if name == "" || !consistsOf(namespace, lowerAlnum+"-") || !consistsOf(name, lowerAlnum+"-.:") {
		return false
	}
	o.Namespace, o.Name = namespace, name
	return true
}

// readObjectReference reads a core/v1 ObjectReference, as in an Event or a line of kopf's.
func readObjectReference(v logline.Value, o *Object) bool {
	kind := v.Member("kind").String()
	if kind == "" || !readRef(v, o) {
		return false
	}
	o.Group, o.Kind, o.UID = apiGroup(v.Member("apiVersion").String()), kind, v.Member("uid").String()
	return true
}

// readGVK reads "group/version, Kind=Widget", and reports whether it names a kind.
func readGVK(s string, o *Object) bool {
	apiVersion, kind, _ := strings.Cut(s, ", ")
	kind, found := cutPrefixFold(kind, "kind=")
	if !found || kind == "" {
		return false
	}
	o.Group, o.Kind = apiGroup(apiVersion), kind
	return true
}

// apiGroup is the group of "group/version", and empty for the core group's "v1".
func apiGroup(apiVersion string) string {
	if group, _, found := strings.Cut(apiVersion, "/"); found {
		return group
	}
	return ""
}

const (
	digits     = "0123456789"
	lowerAlnum = "abcdefghijklmnopqrstuvwxyz" + digits
	alnum      = lowerAlnum + "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

func consistsOf(s, alphabet string) bool { return strings.TrimLeft(s, alphabet) == "" }

func isCapitalized(s string) bool { return s != "" && 'A' <= s[0] && s[0] <= 'Z' }

// isAPIVersion reports whether s is like v1 or v2beta1.
func isAPIVersion(s string) bool {
	return len(s) > 1 && s[0] == 'v' && consistsOf(s[1:2], digits) && consistsOf(s, lowerAlnum)
}

func cutPrefixFold(s, prefix string) (rest string, found bool) {
	if len(s) < len(prefix) || !strings.EqualFold(s[:len(prefix)], prefix) {
		return s, false
	}
	return s[len(prefix):], true
}

// cutPhrase takes the first of the phrases that s starts with off it. A phrase
// matches whole words in any case, and the blanks after it go too.
func cutPhrase(s string, phrases ...string) (rest string, found bool) {
	for _, phrase := range phrases {
		if rest, found := cutPrefixFold(s, phrase); found && (rest == "" || !consistsOf(rest[:1], alnum)) {
			return strings.TrimLeft(rest, " "), true
		}
	}
	return s, false
}

func hasPhrase(s string, phrases ...string) bool {
	_, found := cutPhrase(s, phrases...)
	return found
}

// firstWord is s up to a space, without the punctuation that ends it.
func firstWord(s string) string {
	word, _, _ := strings.Cut(s, " ")
	return strings.TrimRight(word, ",.:;!\n")
}

// lastName is the last part of a logger's dotted or slashed name.
func lastName(logger string) string { return logger[strings.LastIndexAny(logger, "./")+1:] }

func errorText(l *logline.Line) string { return l.String("error", "err") }
