package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

const (
	pageSize     = 250
	maxPageBytes = 32 << 20
	// acceptMetadata has no fallback, so that a server that cannot leave out the spec sends nothing.
	acceptMetadata = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
)

var errUnknownKind = errors.New("the API server has no such kind")

// A lister reads the metadata of one kind's objects, a page at a time.
type lister struct {
	groupKind
	// resource is filled in by the first call of page.
	resource apiResource
	// namespace is set where the account may list only its own.
	namespace string
	// next continues a list that has more pages.
	next string
	// denied is set once the kind could be listed in neither scope.
	denied bool
}

// page calls each for the objects of the next page, and reports whether it was the last.
func (l *lister) page(ctx context.Context, pod collect.Pod, each func(attribute.Object)) (last bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if l.resource.Name == "" {
		if err := l.resolve(ctx, pod.API); err != nil {
			return false, err
		}
	}
	body, err := pod.API.Get(ctx, l.path(), acceptMetadata)
	if statusCode(err) == http.StatusForbidden && l.resource.Namespaced {
		l.switchScope(pod.Namespace)
	}
	if statusCode(err) == http.StatusGone && l.next != "" {
		l.next = "" // the list's snapshot has expired
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer body.Close()
	next, err := l.decode(io.LimitReader(body, maxPageBytes), each)
	if err != nil {
		return false, fmt.Errorf("reading a list of %s: %w", l.resource.Name, err)
	}
	l.next = next
	return next == "", nil
}

// switchScope makes the next attempt list one namespace in place of all, or the reverse.
func (l *lister) switchScope(namespace string) {
	if l.namespace != "" {
		namespace = ""
	}
	l.namespace, l.next = namespace, ""
}

func (l *lister) path() string {
	query := url.Values{"limit": {strconv.Itoa(pageSize)}}
	if l.next != "" {
		query.Set("continue", l.next)
	}
	return l.resource.path(l.namespace) + "?" + query.Encode()
}

// resolve finds the kind's resource by asking about its group alone.
func (l *lister) resolve(ctx context.Context, api collect.Endpoint) error {
	for r, err := range resourcesOf(ctx, api, l.group) {
		if err != nil || strings.EqualFold(r.Kind, l.kind) {
			l.resource = r
			return err
		}
	}
	return errUnknownKind
}

// decode reads a list one item at a time, since metadata can be large: an annotation may hold a whole manifest.
func (l *lister) decode(r io.Reader, each func(attribute.Object)) (next string, err error) {
	in := json.NewDecoder(r)
	if _, err := in.Token(); err != nil {
		return "", err
	}
	var metadata struct{ Continue string }
	for in.More() {
		key, err := in.Token()
		switch {
		case err != nil:
		case key == "metadata":
			err = in.Decode(&metadata)
		case key == "items":
			err = l.decodeItems(in, each)
		default:
			err = in.Decode(new(json.RawMessage))
		}
		if err != nil {
			return "", err
		}
	}
	_, err = in.Token()
	return metadata.Continue, err
}

func (l *lister) decodeItems(in *json.Decoder, each func(attribute.Object)) error {
	if open, err := in.Token(); err != nil || open == nil { // an empty list can be null
		return err
	}
	for in.More() {
		var item struct {
			Metadata struct{ Namespace, Name, UID string }
		}
		if err := in.Decode(&item); err != nil {
			return err
		}
		m := item.Metadata
		each(attribute.Object{Group: l.group, Kind: l.resource.Kind, Namespace: m.Namespace, Name: m.Name, UID: m.UID})
	}
	_, err := in.Token()
	return err
}
