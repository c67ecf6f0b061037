// Package anonymize replaces the names of namespaces, objects, pods, nodes and hosts with
// pseudonyms, wherever they occur. Kinds, tools, functions and UIDs stay.
//
// Every string of a record declares its [Role] in an anon tag, and one that declares none is
// replaced whole. A first pass learns the names, so that the second can find them in sentences.
package anonymize

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"strings"
)

// A Role is what a string stands for, and so how it is anonymized.
type Role string

// The roles. Any other, the empty one included, is treated as Name.
const (
	// Keep is for the profiler's own words and IDs, API groups and function names.
	Keep Role = "keep"
	// Name is for a namespace, object, pod, node, image or host.
	Name Role = "name"
	// Text is for a sentence, or anything else that may have a name in it.
	Text Role = "text"
	// Term is for a kind, a controller or a field manager. Some operators name those after objects.
	Term Role = "term"
	// Field is for the path of an object's field, which can end in the key of a map.
	Field Role = "field"
	// Program is for a tool, its phase, or a function.
	Program Role = "program"
	// ID is for an identifier that was built from names.
	ID Role = "id"
	// Link is for a route of the API, with its query.
	Link Role = "link"
)

// An Anonymizer replaces the names that it has learned. It is for one goroutine.
type Anonymizer struct {
	salt  []byte
	names nameSet
	// kinds holds them in lower case.
	kinds map[string]bool
	// terms holds the terms and fields of several words, so that a sentence spells each as its own field does.
	terms map[string]Role
	// lengths marks the lengths of the names and terms.
	lengths []bool
}

// maxTerms bounds the kinds and the terms. Further ones are treated as names.
const maxTerms = 8192

// New returns an Anonymizer whose pseudonyms follow from the salt, and cannot be
// checked against a guess without it.
func New(salt []byte) *Anonymizer {
	return &Anonymizer{salt: salt, names: newNameSet(), kinds: map[string]bool{}, terms: map[string]Role{}}
}

// Learn adds names for Text to replace.
func (a *Anonymizer) Learn(names ...string) {
	for _, name := range names {
		if name != "" {
			a.names.add(name)
			a.markLength(name)
		}
	}
}

func (a *Anonymizer) markLength(s string) {
	a.lengths = append(a.lengths, make([]bool, max(len(s)+1-len(a.lengths), 0))...)
	a.lengths[len(s)] = true
}

// LearnAs learns the names in a string that has a role.
func (a *Anonymizer) LearnAs(role Role, s string) {
	switch role {
	case Keep, Program, ID:
	case Text:
		a.learnText(s)
	case Term, Field:
		a.learnTerm(role, s)
	case Link:
		_, query := splitLink(s)
		for key := range query {
			a.LearnAs(parameterRoles[key], query.Get(key))
		}
	default:
		a.Learn(s)
	}
}

// Replace returns a string that has a role, without its names.
func (a *Anonymizer) Replace(role Role, s string) string {
	switch role {
	case Keep:
		return s
	case Text:
		return a.Text(s)
	case Term:
		return a.term(s)
	case Field:
		return a.field(s)
	case Program:
		return a.program(s)
	case ID:
		return a.ID(s)
	case Link:
		return a.link(s)
	default:
		return a.Name(s)
	}
}

// Name returns the pseudonym of a name, learned or not. The empty name stays so.
func (a *Anonymizer) Name(name string) string {
	if name == "" {
		return ""
	}
	return "anon-" + a.ID(name)
}

// ID returns a stand-in for an identifier that may have been built from names. The empty one stays so.
func (a *Anonymizer) ID(id string) string {
	if id == "" {
		return ""
	}
	mac := hmac.New(sha256.New, a.salt)
	mac.Write([]byte(id))
	return hex.EncodeToString(mac.Sum(nil)[:5])
}

// parameterRoles are those of a link's query. A parameter that is not listed is a name.
var parameterRoles = map[string]Role{
	"from": Keep, "to": Keep, "at": Keep, "clip": Keep, "cleared": Keep, "limit": Keep, "order": Keep, "sort": Keep,
	"type": Keep, "result": Keep, "group": Keep, "kind": Term, "controller": Term, "uid": Text, "task": Text,
}

// splitLink drops the parameters that do not parse.
func splitLink(link string) (path string, query url.Values) {
	path, encoded, _ := strings.Cut(link, "?")
	query, _ = url.ParseQuery(encoded)
	return path, query
}

func (a *Anonymizer) link(link string) string {
	path, query := splitLink(link)
	if id, found := strings.CutPrefix(path, "findings/"); found {
		path = "findings/" + a.ID(id)
	}
	if len(query) == 0 {
		return path
	}
	for key := range query {
		query.Set(key, a.Replace(parameterRoles[key], query.Get(key)))
	}
	return path + "?" + query.Encode()
}
