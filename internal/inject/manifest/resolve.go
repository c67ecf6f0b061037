package manifest

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxAliased bounds the values that aliases may stand for, since a few lines of them can stand for billions.
const maxAliased = 200_000

// A resolver turns syntax into Nodes, copying what aliases and merge keys refer to.
type resolver struct {
	aliases []*yaml.Node // those being followed, outermost first
	aliased int
}

func (r *resolver) resolve(syntax *yaml.Node) (*Node, error) {
	if len(r.aliases) > 0 {
		if r.aliased++; r.aliased > maxAliased {
			return nil, fmt.Errorf("line %d: aliases stand for more than %d values", r.aliases[0].Line, maxAliased)
		}
	}
	n := &Node{kind: syntax.Kind, source: syntax}
	switch syntax.Kind {
	case yaml.AliasNode:
		return r.follow(syntax)
	case yaml.MappingNode:
		return n, r.fill(n, syntax)
	case yaml.SequenceNode:
		for _, item := range syntax.Content {
			value, err := r.resolve(item)
			if err != nil {
				return nil, err
			}
			n.values = append(n.values, value)
		}
	default:
		n.tag, n.value = syntax.Tag, syntax.Value
		n.plain = syntax.Style == 0 && !strings.Contains(n.value, "\n")
	}
	return n, nil
}

func (r *resolver) follow(alias *yaml.Node) (*Node, error) {
	if slices.Contains(r.aliases, alias) {
		return nil, fmt.Errorf("line %d: broken YAML: an anchor contains its own alias", alias.Line)
	}
	r.aliases = append(r.aliases, alias)
	n, err := r.resolve(alias.Alias)
	r.aliases = r.aliases[:len(r.aliases)-1]
	if err != nil {
		return nil, err
	}
	n.source = alias
	return n, nil
}

// fill reads a mapping. Of two equal keys the last counts, even a merged one: kubectl departs from the standard there.
func (r *resolver) fill(n *Node, syntax *yaml.Node) error {
	index := make(map[string]int, len(syntax.Content)/2)
	add := func(key, value *Node) {
		if i, ok := index[key.value]; !ok {
			index[key.value] = len(n.keys)
			n.keys, n.values = append(n.keys, key), append(n.values, value)
		} else {
			n.values[i] = value
		}
	}
	for pair := range slices.Chunk(syntax.Content, 2) {
		key, err := r.resolve(pair[0])
		if err != nil {
			return err
		}
		if key.kind != yaml.ScalarNode {
			return errTemplate(key.Line()) // "{{ x }}" is a mapping whose key is a mapping
		}
		value, err := r.resolve(pair[1])
		if err != nil {
			return err
		}
		if pair[0].Tag != tagMerge {
			if value.IsEmpty() && pair[1].Line > pair[0].Line {
				value.hanging = pair[1].Column - 1
			}
			add(key, value)
			continue
		}
		for _, merged := range slices.Backward(mergedMaps(value)) {
			if !merged.IsMap() {
				return fmt.Errorf("line %d: broken YAML: only mappings can be merged with <<", key.Line())
			}
			for i, key := range merged.keys {
				add(key, merged.values[i])
			}
		}
	}
	return nil
}

// mergedMaps returns the mappings that the value of a merge key names.
func mergedMaps(value *Node) []*Node {
	if value.IsSeq() {
		return value.values
	}
	return []*Node{value}
}

// meaning resolves syntax that has been resolved without error before.
func meaning(syntax *yaml.Node) *Node {
	n, _ := new(resolver).resolve(syntax)
	return n
}
