package anonymize

import (
	"bytes"
	"encoding/json"
	"net/url"
	"strings"
)

// A role is what a string in a record stands for.
type role int

const (
	// roleText is the default, so that a field added later is covered.
	roleText role = iota
	roleName
	roleKept
	roleID
	roleLink
)

// roleOf tells a string's role by its key and the other keys of its record.
func roleOf(key string, record map[string]any) role {
	has := func(key string) bool { _, ok := record[key]; return ok }
	switch key {
	case "namespace", "node", "lease", "image":
		return roleName
	case "name":
		if has("namespace") {
			return roleName
		}
		if has("value") || has("why") { // a function, an ability or a rule
			return roleKept
		}
	case "id":
		if has("code") { // a finding
			return roleID
		}
		return roleKept
	case "symptom_of", "finding":
		return roleID
	case "path":
		if has("title") {
			return roleLink
		}
	case "time", "start", "end", "started", "raised", "cleared", "first", "last", "last_active", "last_fired", "from", "to",
		"uid", "reconcile", "reconcile_id", "captures", "baseline",
		"group", "kind", "controller", "type", "tool", "detail", "version", "caller", "reconciler", "stack", "waits_for",
		"account", "helper", "result", "effect", "state", "profile", "trigger", "rule", "reason", "code", "severity", "mode",
		"source", "family", "matched_by", "language", "controller_runtime", "flags", "condition",
		"cause", "error_class", "verb", "resource", "watch_loops":
		return roleKept
	case "evidence":
		if has("result") { // a reconcile's, which is one of three words
			return roleKept
		}
	}
	return roleText
}

// walk replaces each string in a decoded JSON value.
func walk(value any, r role, replace func(string, role) string) any {
	switch v := value.(type) {
	case string:
		return replace(v, r)
	case []any:
		for i := range v {
			v[i] = walk(v[i], r, replace)
		}
	case map[string]any:
		for key := range v {
			v[key] = walk(v[key], roleOf(key, v), replace)
		}
	}
	return value
}

func parse(data []byte) (value any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}

// LearnJSON learns the names in any of the API's records.
func (a *Anonymizer) LearnJSON(data []byte) error {
	value, err := parse(data)
	walk(value, roleText, func(s string, r role) string {
		switch r {
		case roleName:
			a.Learn(s)
		case roleText:
			a.learnText(s)
		case roleLink:
			_, query, _ := strings.Cut(s, "?")
			values, _ := url.ParseQuery(query) // what does not parse is dropped from the link
			a.Learn(values.Get("namespace"), values.Get("name"))
		}
		return s
	})
	return err
}

// JSON replaces the names in any of the API's records, or in a value made of them.
func (a *Anonymizer) JSON(data []byte) ([]byte, error) {
	value, err := parse(data)
	if err != nil {
		return nil, err
	}
	return json.Marshal(walk(value, roleText, func(s string, r role) string {
		switch r {
		case roleText:
			return a.Text(s)
		case roleName:
			return a.Name(s)
		case roleID:
			return a.ID(s)
		case roleLink:
			return a.link(s)
		}
		return s
	}))
}

// Value returns a copy of v without names, by way of its JSON form.
func Value[T any](a *Anonymizer, v T) (anonymized T, err error) {
	data, err := json.Marshal(v)
	if err == nil {
		err = a.LearnJSON(data)
	}
	if err == nil {
		data, err = a.JSON(data)
	}
	if err == nil {
		err = json.Unmarshal(data, &anonymized)
	}
	return anonymized, err
}
