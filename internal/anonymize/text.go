package anonymize

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Remedies and errors name things that no field does.
var (
	serviceAccount = regexp.MustCompile(`serviceaccount[=:]([a-z0-9-]+):([a-z0-9.-]*[a-z0-9])`)
	urlHost        = regexp.MustCompile(`\b([a-z][a-z0-9]*)://([A-Za-z0-9.-]*[A-Za-z0-9])(?:/([\w./-]*\w))?`)
	// An object that a finding quotes can have left the recording since.
	kindAndKey = regexp.MustCompile(`\b([A-Z][A-Za-z0-9]*) ([a-z][a-z0-9-]*)/([a-z0-9.-]*[a-z0-9])`)
)

// learnText learns the service accounts, remote hosts, buckets and objects in a sentence.
func (a *Anonymizer) learnText(text string) {
	if !strings.ContainsAny(text, "/:") {
		return
	}
	for _, match := range serviceAccount.FindAllStringSubmatch(text, -1) {
		a.Learn(match[1:]...)
	}
	for _, match := range urlHost.FindAllStringSubmatch(text, -1) {
		switch scheme, host, path := match[1], match[2], match[3]; {
		case scheme == "s3":
			a.Learn(host, path)
		case host != "localhost" && !strings.HasPrefix(host, "127."):
			a.Learn(host)
		}
	}
	for _, match := range kindAndKey.FindAllStringSubmatch(text, -1) {
		if a.kinds[strings.ToLower(match[1])] {
			a.Learn(match[2:]...)
		}
	}
}

// Text replaces each learned name or term that is not part of a longer word or number,
// taking the longest where several start in one place.
func (a *Anonymizer) Text(text string) string {
	var out strings.Builder
	copied := 0
	for i := 0; i < len(text); i++ {
		if !isBoundary(text, i) {
			continue
		}
		if length, role := a.longestAt(text, i); length > 0 {
			out.WriteString(text[copied:i])
			out.WriteString(a.Replace(role, text[i:i+length]))
			copied = i + length
			i = copied - 1
		}
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}

func (a *Anonymizer) longestAt(text string, i int) (length int, role Role) {
	for length = min(len(a.lengths)-1, len(text)-i); length > 0; length-- {
		if !a.lengths[length] || !isBoundary(text, i+length) {
			continue
		}
		if a.names.has(text[i : i+length]) {
			return length, Name
		}
		if role, known := a.terms[text[i:i+length]]; known {
			return length, role
		}
	}
	return 0, Keep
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

var goFunction = regexp.MustCompile(`^(?:main|runtime)\.|[/(]`)

// program spares functions and well-known tools, which an object called "main", or a lease called "cert-manager", would otherwise hide.
func (a *Anonymizer) program(s string) string {
	if goFunction.MatchString(s) || a.replaceWords(s, a.isCommon) == s {
		return s
	}
	return a.Text(s)
}
