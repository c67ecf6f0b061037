package diagnose

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
)

// A link leads to one record by its ID, to a table at a moment, or to a list over the range whose rows the finding quotes.

// linkRecord takes a path such as "incidents/ID".
func (d *draft) linkRecord(title, path string) {
	d.Links = append(d.Links, model.Link{Title: title, Path: path})
}

func (d *draft) linkAt(title, route string, at time.Time) {
	d.linkRecord(title, route+"?"+url.Values{"at": {stamp(at)}}.Encode())
}

// linkRange takes filters as pairs of a key and a value, and leaves out those without a value.
func (d *draft) linkRange(title, route string, r model.Range, filters ...string) {
	values := url.Values{}
	for pair := range slices.Chunk(filters, 2) {
		if pair[1] != "" {
			values.Set(pair[0], pair[1])
		}
	}
	d.Links = append(d.Links, withRange(model.Link{Title: title, Path: route + "?" + values.Encode()}, r))
}

func (d *draft) linkSpan(title, route string, from, to time.Time) {
	d.linkRange(title, route, model.Range{From: from, To: to})
}

func (d *draft) linkProcesses(at time.Time) { d.linkAt("The processes", "processes", at) }

func (d *draft) linkCapture(c model.Capture) {
	d.linkRecord("The "+c.Profile+" profile", "captures/"+c.ID)
}

// linkRows leads to the rows of one kind, or of one object.
func (w *window) linkRows(d *draft, title, route string, r model.Range, o attribute.Object) {
	if o.Name != "" {
		o.UID = ""
	}
	d.linkRange(title, route, r, "group", w.groupFilter(o), "kind", o.Kind, "namespace", o.Namespace, "name", o.Name, "uid", o.UID)
}

// groupFilter is the value of a query's group that distinguishes an object's kind from others of its name.
func (w *window) groupFilter(o attribute.Object) string {
	if o.Group == "" && w.kindNames.Shared(o.Kind) {
		return model.CoreGroup
	}
	return o.Group
}

// withRange ties a link to a list to a range, unless it has its own.
func withRange(l model.Link, r model.Range) model.Link {
	route, query, _ := strings.Cut(l.Path, "?")
	values, err := url.ParseQuery(query)
	if err != nil || strings.Contains(route, "/") || values.Has("at") {
		return l
	}
	if !values.Has("from") {
		values.Set("from", stamp(r.From))
		values.Set("to", stamp(r.To))
	}
	if slices.Contains([]string{"objects", "kinds", "tasks"}, route) {
		values.Set("clip", "true")
	}
	l.Path = route + "?" + values.Encode()
	return l
}

// stamp is a time in a link. It is rounded up to the millisecond, as far as a browser's clock goes, so that it includes what happened at t.
func stamp(t time.Time) string {
	return t.Add(time.Millisecond - 1).Truncate(time.Millisecond).UTC().Format(time.RFC3339Nano)
}
