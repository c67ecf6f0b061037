package attribute

import (
	"cmp"
	"slices"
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

// readQualifiedRef is readRef for a field such as key or request, where a single word is more likely a token than a name.
func readQualifiedRef(v logline.Value, o *Object) bool {
	return (v.IsObject() || strings.Contains(v.String(), "/")) && readRef(v, o)
}

// comesFirst reports whether a line has a field, and not another before it. A logger's context comes before the caller's fields.
func comesFirst(l *logline.Line, key, other string) bool {
	i := slices.IndexFunc(l.Fields(), func(f logline.Field) bool { return f.Key == key || f.Key == other })
	return i >= 0 && l.Fields()[i].Key == key
}

// readKey reads a work queue's key: "namespace/name", "/name" or "name". It is
// strict, because fields called key or request also hold secrets and URLs.
func readKey(key string, o *Object) bool {
	namespace, name, found := strings.Cut(key, "/")
	if !found {
		namespace, name = "", key
	}
	named := Object{Kind: o.Kind, Namespace: namespace, Name: name}
	if !named.HasValidName() {
		return false
	}
	o.Namespace, o.Name = namespace, name
	return true
}

// readKeyBefore reads the key that is all of s up to some words.
func readKeyBefore(s, words string, o *Object) bool {
	key, _, found := strings.Cut(s, words)
	return found && readKey(key, o)
}

func isKind(s string) bool { return isCapitalized(s) && consistsOf(s, alnum) }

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
	if group, version, found := strings.Cut(apiVersion, "/"); found && isAPIVersion(version) {
		return group
	}
	return ""
}

const (
	digits     = "0123456789"
	lowerCase  = "abcdefghijklmnopqrstuvwxyz"
	letters    = lowerCase + "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	lowerAlnum = lowerCase + digits
	alnum      = letters + digits
)

// leading is the longest start of s that consists of the alphabet.
func leading(s, alphabet string) string { return s[:len(s)-len(strings.TrimLeft(s, alphabet))] }

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}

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

// errorText is the line's error, which JSON layouts for Java, Rust and Elastic's schema nest.
func errorText(l *logline.Line) string {
	if text := l.String("error", "err", "error.message"); text != "" {
		return text
	}
	return cmp.Or(l.Get("error").Member("message").String(), l.Get("exception").Member("message").String(), l.Get("fields").Member("error").String())
}
