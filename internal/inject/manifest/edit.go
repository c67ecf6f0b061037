package manifest

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// An editor compares the syntax that was read with the nodes that are wanted,
// and collects the splices that turn one into the other.
type editor struct {
	source
	json     bool
	document block // the style of the current document
	quoted   bool  // the current document is JSON, even if the file is YAML
	splices  []splice
	// stale holds the anchored nodes that changed, whose aliases must be written out.
	stale map[*yaml.Node]bool
}

type splice struct {
	from, to int
	text     string
}

// An entry is a key and its value, a sequence's item or a document, with what
// it should become: nil if it should go.
type entry struct {
	key, value *yaml.Node
	want       *Node
}

func (f *File) edit() (string, error) {
	e := editor{source: newSource(f.text), json: f.json, stale: map[*yaml.Node]bool{}}
	roots := make([]*yaml.Node, len(f.syntax))
	for i, document := range f.syntax {
		roots[i] = document.Content[0]
	}
	entries, added := matchItems(roots, f.Documents)
	style, step := kubectlStyle, ""
	for i, document := range entries {
		if document.want == nil {
			e.deleteDocument(f.syntax[i])
			continue
		}
		e.document = e.blockStyle(document.value, kubectlStyle)
		e.quoted = jsonStart.MatchString(e.text[e.start(document.value):])
		before := len(e.splices)
		if !e.update(document.value, document.want) {
			e.splice(e.start(document.value), e.end(document.value), e.flow(document.value).render(document.want, ""))
		}
		// New documents follow the style of the one that they were added for.
		if i == 0 || len(e.splices) > before {
			style, step = e.document, e.flowStep(document.value)
		}
	}
	for _, document := range added.values {
		text := "---\n" + style.render(document, 0)
		if f.json {
			text = flow{json: true, step: step}.render(document, "") + "\n"
		}
		e.splice(len(e.text), len(e.text), text)
	}
	return e.apply()
}

func (e *editor) deleteDocument(document *yaml.Node) {
	e.forget(document)
	end := e.end(document.Content[0])
	if !e.json || e.text[end] == '\n' {
		end = e.nextLine(end)
	}
	e.splice(e.start(document), end, "")
}

func (e *editor) splice(from, to int, text string) {
	e.splices = append(e.splices, splice{from, to, text})
}

func (e *editor) apply() (string, error) {
	// Of two insertions at one place, the inner was made first and stays first.
	slices.SortStableFunc(e.splices, func(a, b splice) int { return cmp.Or(a.from-b.from, a.to-b.to) })
	var out strings.Builder
	at := 0
	for _, s := range e.splices {
		if s.from < at || s.to < s.from {
			return "", ErrLayout
		}
		out.WriteString(e.text[at:s.from])
		out.WriteString(s.text)
		at = s.to
	}
	return out.String() + e.text[at:], nil
}

// update edits old in place, or reports false if its parent must replace it whole.
func (e *editor) update(old *yaml.Node, want *Node) bool {
	before := len(e.splices)
	var done bool
	if len(old.Content) == 0 {
		done = !e.stale[old.Alias] && meaning(old).Equal(want)
	} else {
		done = old.Kind == want.kind && e.updateCollection(old, want)
	}
	if !done {
		e.forget(old)
	} else if old.Anchor != "" && len(e.splices) > before {
		e.stale[old] = true
	}
	return done
}

func (e *editor) updateCollection(old *yaml.Node, want *Node) bool {
	var entries []entry
	var added *Node
	if want.IsMap() {
		entries, added = e.matchKeys(old, want)
	} else {
		// New items may precede the first old one.
		first := max(0, slices.IndexFunc(want.values, func(n *Node) bool { return n.source == old.Content[0] }))
		e.prepend(old, Seq(want.values[:first]...))
		entries, added = matchItems(old.Content, want.values[first:])
	}
	if !slices.ContainsFunc(entries, func(en entry) bool { return en.want != nil }) {
		return false
	}
	if isFlow(old) {
		e.updateFlow(old, entries, added)
	} else {
		e.updateBlock(old, entries, added)
	}
	return true
}

// forget marks the anchors in syntax that is about to go.
func (e *editor) forget(n *yaml.Node) {
	if n.Anchor != "" {
		e.stale[n] = true
	}
	for _, child := range n.Content {
		e.forget(child)
	}
}

// matchItems pairs old items with the nodes that were read from them, or that took their place.
func matchItems(old []*yaml.Node, want []*Node) (entries []entry, added *Node) {
	isOld, isKept := map[*yaml.Node]bool{}, map[*yaml.Node]bool{}
	for _, item := range old {
		isOld[item] = true
	}
	for _, item := range want {
		isKept[item.source] = true
	}
	for _, item := range old {
		en := entry{value: item}
		if len(want) > 0 && (want[0].source == item || !isKept[item] && !isOld[want[0].source]) {
			en.want, want = want[0], want[1:]
		}
		entries = append(entries, en)
	}
	return entries, Seq(want...)
}

// matchKeys pairs a mapping's entries with the wanted values. A merge key
// stays while all that it brings is still wanted; else that is written out.
func (e *editor) matchKeys(old *yaml.Node, want *Node) (entries []entry, added *Node) {
	wanted := maps.Collect(want.Fields())
	written := map[string]bool{}
	for _, pair := range slices.Backward(slices.Collect(slices.Chunk(old.Content, 2))) {
		en, key := entry{key: pair[0], value: pair[1]}, meaning(pair[0]).value
		switch {
		case en.key.Tag == tagMerge:
			if merged := meaning(en.value); mergeHolds(merged, wanted, written) {
				en.want = merged
			}
		case written[key]:
			en.want = meaning(en.value) // a later key hides it
		case wanted[key] != nil:
			en.want, written[key] = wanted[key], true
		}
		entries = append(entries, en)
	}
	slices.Reverse(entries)
	added = Map()
	for i, key := range want.keys {
		if !written[key.value] {
			added.keys, added.values = append(added.keys, key), append(added.values, want.values[i])
		}
	}
	return entries, added
}

// mergeHolds reports whether a merge brings only wanted values, and if so counts them as written.
func mergeHolds(merged *Node, wanted map[string]*Node, written map[string]bool) bool {
	brought := map[string]bool{}
	for _, m := range mergedMaps(merged) {
		for key, value := range m.Fields() {
			if written[key] || brought[key] {
				continue
			}
			if !value.Equal(wanted[key]) {
				return false
			}
			brought[key] = true
		}
	}
	maps.Copy(written, brought)
	return true
}
