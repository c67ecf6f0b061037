package manifest

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	tagString = "!!str"
	tagNull   = "!!null"
	tagMerge  = "!!merge"
)

// A Node is a mapping, a sequence or a scalar. Aliases and merge keys are
// already resolved, so changing one node never changes another.
//
// Methods that only read accept a nil Node, which stands for a missing value.
type Node struct {
	kind    yaml.Kind
	tag     string
	value   string
	plain   bool // the scalar needs no quotes
	hanging int  // the indent of a value that has a line to itself, below its key
	keys    []*Node
	values  []*Node
	source  *yaml.Node // where it was read; nil for a new node
}

// Map makes a mapping from alternating keys and values. A value is a string,
// a bool, an int, an int64 or a *Node; a nil *Node is left out.
func Map(pairs ...any) *Node {
	n := &Node{kind: yaml.MappingNode}
	for pair := range slices.Chunk(pairs, 2) {
		if value := nodeOf(pair[1]); value != nil {
			n.Set(pair[0].(string), value)
		}
	}
	return n
}

// Seq makes a sequence of the same values that Map takes.
func Seq[T any](items ...T) *Node {
	n := &Node{kind: yaml.SequenceNode}
	for _, item := range items {
		n.Append(item)
	}
	return n
}

func nodeOf(v any) *Node {
	switch v := v.(type) {
	case *Node:
		return v
	case string:
		encoded, err := yaml.Marshal(v)
		return &Node{kind: yaml.ScalarNode, tag: tagString, value: v, plain: err == nil && string(encoded) == v+"\n" && v != "<<"}
	case bool:
		return &Node{kind: yaml.ScalarNode, tag: "!!bool", value: strconv.FormatBool(v), plain: true}
	case int, int64:
		return &Node{kind: yaml.ScalarNode, tag: "!!int", value: fmt.Sprint(v), plain: true}
	}
	panic(fmt.Sprintf("manifest: no node for a %T", v))
}

// Literal returns a small value's spelling, such as "[]", "~" or "false".
func (n *Node) Literal() string {
	text := flow{}.render(n, "")
	if n.IsNull() {
		text = n.value
	}
	if n.hanging > 0 {
		return "\n" + strings.Repeat(" ", n.hanging) + text
	}
	return text
}

// FromLiteral is the inverse of Literal.
func FromLiteral(text string) (*Node, error) {
	file, err := Parse([]byte("key: " + text))
	if err != nil {
		return nil, err
	}
	return file.Documents[0].Get("key"), nil
}

// IsMap reports whether n is a mapping.
func (n *Node) IsMap() bool { return n != nil && n.kind == yaml.MappingNode }

// IsSeq reports whether n is a sequence.
func (n *Node) IsSeq() bool { return n != nil && n.kind == yaml.SequenceNode }

// IsNull reports whether n is missing or null.
func (n *Node) IsNull() bool { return n == nil || n.tag == tagNull }

// IsEmpty reports whether n is missing, null or a collection of nothing.
func (n *Node) IsEmpty() bool {
	return n.IsNull() || n.kind != yaml.ScalarNode && len(n.values) == 0
}

// Line is the line on which n was read, or 0.
func (n *Node) Line() int {
	if n == nil || n.source == nil {
		return 0
	}
	return n.source.Line
}

// Text returns a scalar's value, and "" for anything else.
func (n *Node) Text() string {
	if n.IsNull() {
		return ""
	}
	return n.value
}

// Bool reads n as Kubernetes does, for which "yes" and "off" are booleans too.
func (n *Node) Bool() (value, ok bool) {
	ok = n.Text() != "" && yaml.Unmarshal([]byte(n.value), &value) == nil
	return value, ok
}

// Int reads n as an integer.
func (n *Node) Int() (int64, bool) {
	value, err := strconv.ParseInt(n.Text(), 0, 64)
	return value, err == nil
}

// Get follows a path of keys, and returns nil where it leads nowhere.
func (n *Node) Get(path ...string) *Node {
	for _, key := range path {
		i := n.index(key)
		if i < 0 {
			return nil
		}
		n = n.values[i]
	}
	return n
}

func (n *Node) index(key string) int {
	if n == nil {
		return -1
	}
	return slices.IndexFunc(n.keys, func(k *Node) bool { return k.value == key })
}

// Fields iterates over a mapping, in order.
func (n *Node) Fields() iter.Seq2[string, *Node] {
	return func(yield func(string, *Node) bool) {
		if n == nil {
			return
		}
		for i, key := range n.keys {
			if !yield(key.value, n.values[i]) {
				return
			}
		}
	}
}

// Items returns a sequence's items.
func (n *Node) Items() []*Node {
	if !n.IsSeq() {
		return nil
	}
	return n.values
}

// Set gives a mapping's key a value. A new key goes last.
func (n *Node) Set(key string, value any) {
	if i := n.index(key); i >= 0 {
		n.values[i] = nodeOf(value)
		return
	}
	n.keys = append(n.keys, nodeOf(key))
	n.values = append(n.values, nodeOf(value))
}

// Delete removes a key, if n has it.
func (n *Node) Delete(key string) {
	if i := n.index(key); i >= 0 {
		n.keys = slices.Delete(n.keys, i, i+1)
		n.values = slices.Delete(n.values, i, i+1)
	}
}

// Append adds an item to a sequence.
func (n *Node) Append(item any) { n.values = append(n.values, nodeOf(item)) }

// Prepend puts strings before a sequence's items.
func (n *Node) Prepend(items ...string) { n.values = slices.Concat(Seq(items...).values, n.values) }

// DeleteItems removes the items of a sequence that match, and reports whether there were any.
func (n *Node) DeleteItems(match func(*Node) bool) bool {
	if !slices.ContainsFunc(n.Items(), match) {
		return false
	}
	n.values = slices.DeleteFunc(n.values, match)
	return true
}

// Replace gives n the content of another node, in n's place.
func (n *Node) Replace(with *Node) {
	source := n.source
	*n = *with
	n.source = source
}

// Clone returns a deep copy.
func (n *Node) Clone() *Node {
	if n == nil {
		return nil
	}
	clone := *n
	clone.keys = slices.Clone(n.keys)
	clone.values = make([]*Node, len(n.values))
	for i, value := range n.values {
		clone.values[i] = value.Clone()
	}
	return &clone
}

// Equal reports whether two nodes mean the same, whatever their style and the order of their keys.
func (n *Node) Equal(other *Node) bool {
	switch {
	case n == nil || other == nil:
		return n == other
	case n.kind != other.kind || len(n.values) != len(other.values):
		return false
	case n.kind == yaml.ScalarNode:
		return n.tag == other.tag && (n.value == other.value || n.IsNull())
	}
	for i, value := range n.values {
		counterpart := other.values[i]
		if n.IsMap() && n.keys[i].value != other.keys[i].value {
			counterpart = other.Get(n.keys[i].value)
		}
		if !value.Equal(counterpart) {
			return false
		}
	}
	return true
}
