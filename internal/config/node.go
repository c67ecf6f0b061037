package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A reader stores one node's value. yaml's own decoding cannot say on which line a value is wrong.
type reader func(*yaml.Node) error

// keys gives the reader of each key that a mapping may have.
type keys map[string]reader

// A lineError is a fault that already names its line.
type lineError struct {
	line    int
	message string
}

func (e lineError) Error() string { return fmt.Sprintf("line %d: %s", e.line, e.message) }

func errorAt(n *yaml.Node, format string, args ...any) error {
	return lineError{n.Line, strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", `\n`)}
}

func isEmpty(n *yaml.Node) bool { return n == nil || n.ShortTag() == "!!null" }

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// mapping reads known keys in any case, with or without hyphens. An empty value keeps the default.
func mapping(known keys) reader {
	return func(n *yaml.Node) error {
		if isEmpty(n) {
			return nil
		}
		if resolve(n).Kind != yaml.MappingNode {
			return errorAt(n, "expected keys with values, such as %q", known.names()[0]+": …")
		}
		entries, err := entriesOf(n)
		if err != nil {
			return err
		}
		seen := map[string]int{}
		for _, e := range entries {
			name, err := known.find(e.key, e.at)
			if err != nil {
				return err
			}
			if line, twice := seen[name]; twice {
				return errorAt(e.at, "%s is already set on line %d", name, line)
			}
			seen[name] = e.at.Line
			if err := known.read(name, e.value); err != nil {
				return err
			}
		}
		return nil
	}
}

// An entry is a key with its value, and the node that gives its line.
type entry struct {
	key       string
	at, value *yaml.Node
}

// entriesOf lists a mapping's own keys in order, and then those that "<<" merges into it.
func entriesOf(n *yaml.Node) ([]entry, error) {
	var entries []entry
	merges := false
	for pair := range slices.Chunk(resolve(n).Content, 2) {
		if pair[0].ShortTag() == "!!merge" {
			merges = true
		} else {
			entries = append(entries, entry{pair[0].Value, pair[0], pair[1]})
		}
	}
	if !merges {
		return entries, nil
	}
	var all map[string]yaml.Node
	if err := n.Decode(&all); err != nil {
		return nil, errorAt(n, "%v", err)
	}
	for _, own := range entries {
		delete(all, own.key)
	}
	for _, key := range slices.Sorted(maps.Keys(all)) {
		value := all[key]
		entries = append(entries, entry{key, &value, &value})
	}
	return entries, nil
}

func (k keys) read(name string, value *yaml.Node) error {
	if isEmpty(value) {
		return nil
	}
	err := k[name](resolve(value))
	if _, placed := errors.AsType[lineError](err); err != nil && !placed {
		return errorAt(value, "%s: %v", name, err)
	}
	return err
}

func (k keys) names() []string { return slices.Sorted(maps.Keys(k)) }

// find returns the name that key spells, or an error that helps to fix it.
func (k keys) find(key string, at *yaml.Node) (string, error) {
	const nearEnough = 2
	fold := strings.NewReplacer("-", "", "_", "")
	closest, least := "", nearEnough+1
	for _, name := range k.names() {
		if d := editDistance(strings.ToLower(fold.Replace(name)), strings.ToLower(fold.Replace(key))); d < least {
			closest, least = name, d
		}
	}
	switch {
	case least == 0:
		return closest, nil
	case closest != "":
		return "", errorAt(at, "unknown key %q: did you mean %q?", key, closest)
	}
	return "", errorAt(at, "unknown key %.40q: the keys here are %s", key, strings.Join(k.names(), ", "))
}

// editDistance is Levenshtein's.
func editDistance(a, b string) int {
	row := make([]int, len(a)+1)
	for i := range row {
		row[i] = i
	}
	for j := range len(b) {
		diagonal := row[0]
		row[0]++
		for i := range len(a) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[i+1] = row[i+1], min(diagonal, row[i]+1, row[i+1]+1)
		}
	}
	return row[len(a)]
}

func scalar[T any](into *T, parse func(string) (T, error)) reader {
	return func(n *yaml.Node) (err error) {
		if n.Kind != yaml.ScalarNode {
			return errors.New("expected a single value; quote one that starts with [ or {")
		}
		*into, err = parse(n.Value)
		return err
	}
}

// optional is scalar for a setting whose zero differs from its absence.
func optional[T any](into **T, parse func(string) (T, error)) reader {
	return scalar(into, func(s string) (*T, error) {
		value, err := parse(s)
		return &value, err
	})
}
