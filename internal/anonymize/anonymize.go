// Package anonymize replaces the names of namespaces, objects, pods, nodes and hosts with
// pseudonyms, wherever they occur. Kinds, tools, functions and UIDs stay.
package anonymize

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// An Anonymizer replaces the names that it has learned. It is for one goroutine.
type Anonymizer struct {
	salt  []byte
	names map[string]bool
	// lengths holds the lengths of the names, in rising order.
	lengths []int
}

// New returns an Anonymizer whose pseudonyms follow from the salt, and cannot be
// checked against a guess without it.
func New(salt []byte) *Anonymizer {
	return &Anonymizer{salt: salt, names: map[string]bool{}}
}

// Learn adds names for Text to replace.
func (a *Anonymizer) Learn(names ...string) {
	for _, name := range names {
		if name == "" {
			continue
		}
		a.names[name] = true
		if i, found := slices.BinarySearch(a.lengths, len(name)); !found {
			a.lengths = slices.Insert(a.lengths, i, len(name))
		}
	}
}

// Remedies and errors name things that no field does.
var (
	serviceAccount = regexp.MustCompile(`serviceaccount[=:]([a-z0-9-]+):([a-z0-9.-]*[a-z0-9])`)
	urlHost        = regexp.MustCompile(`https?://([A-Za-z0-9.-]*[A-Za-z0-9])`)
)

// learnText learns the service accounts and remote hosts in a sentence.
func (a *Anonymizer) learnText(text string) {
	for _, match := range serviceAccount.FindAllStringSubmatch(text, -1) {
		a.Learn(match[1:]...)
	}
	for _, match := range urlHost.FindAllStringSubmatch(text, -1) {
		if host := match[1]; host != "localhost" && !strings.HasPrefix(host, "127.") {
			a.Learn(host)
		}
	}
}

// Name returns the pseudonym of a name, learned or not. The empty name stays so.
func (a *Anonymizer) Name(name string) string {
	if name == "" {
		return ""
	}
	return "anon-" + a.ID(name)
}

// ID returns a stand-in for an identifier that may have been built from names.
func (a *Anonymizer) ID(id string) string {
	mac := hmac.New(sha256.New, a.salt)
	mac.Write([]byte(id))
	return hex.EncodeToString(mac.Sum(nil)[:5])
}

// Text replaces each learned name that is not part of a longer word or number,
// taking the longest where several start in one place.
func (a *Anonymizer) Text(text string) string {
	var out strings.Builder
	copied := 0
	for i := 0; i < len(text); i++ {
		if !isBoundary(text, i) {
			continue
		}
		for _, length := range slices.Backward(a.lengths) {
			if end := i + length; end <= len(text) && isBoundary(text, end) && a.names[text[i:end]] {
				out.WriteString(text[copied:i])
				out.WriteString(a.Name(text[i:end]))
				copied, i = end, end-1
				break
			}
		}
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}

// isBoundary reports whether i is outside any run of letters and digits.
func isBoundary(text string, i int) bool {
	if i < len(text) && !utf8.RuneStart(text[i]) {
		return false
	}
	before, _ := utf8.DecodeLastRuneInString(text[:i])
	after, _ := utf8.DecodeRuneInString(text[i:])
	return !inWord(before) || !inWord(after)
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// link replaces the names in the query of an API route, where they are escaped.
func (a *Anonymizer) link(route string) string {
	path, query, found := strings.Cut(route, "?")
	values, err := url.ParseQuery(query)
	if !found || err != nil {
		return path
	}
	for key := range values {
		switch key {
		case "name", "namespace":
			values.Set(key, a.Name(values.Get(key)))
		case "q":
			values.Set(key, a.Text(values.Get(key)))
		}
	}
	return path + "?" + values.Encode()
}
