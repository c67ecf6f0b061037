package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

const (
	pageSize     = 250
	maxPageBytes = 32 << 20
	// maxDiscoveryBytes bounds the description of one API group.
	maxDiscoveryBytes = 1 << 20
	// acceptMetadata has no fallback, so that a server that cannot leave out the spec sends nothing.
	acceptMetadata = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
)

var errUnknownKind = errors.New("the API server has no such kind")

// A lister reads the metadata of one kind's objects, a page at a time.
type lister struct {
	groupKind
	// resource is filled in by the first call of page.
	resource apiResource
	version  string
	// namespace is set where the account may list only its own.
	namespace string
	// next continues a list that has more pages.
	next string
	// denied is set once the kind could be listed in neither scope.
	denied bool
}

type apiResource struct {
	Name, Kind string
	Namespaced bool
}

// page calls each for the objects of the next page, and tells whether it was the last.
func (l *lister) page(ctx context.Context, pod collect.Pod, each func(attribute.Object)) (last bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if l.version == "" {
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
	path := "/apis/" + l.group + "/" + url.PathEscape(l.version)
	if l.namespace != "" {
		path += "/namespaces/" + url.PathEscape(l.namespace)
	}
	query := url.Values{"limit": {strconv.Itoa(pageSize)}}
	if l.next != "" {
		query.Set("continue", l.next)
	}
	return path + "/" + url.PathEscape(l.resource.Name) + "?" + query.Encode()
}

// resolve finds the kind's resource by asking about its group alone.
func (l *lister) resolve(ctx context.Context, api collect.Endpoint) error {
	var group struct{ Versions []struct{ Version string } } // in order of preference
	if err := getJSON(ctx, api, "/apis/"+l.group, &group); err != nil {
		return err
	}
	for _, v := range group.Versions[:min(len(group.Versions), 4)] {
		var list struct{ Resources []apiResource }
		if err := getJSON(ctx, api, "/apis/"+l.group+"/"+url.PathEscape(v.Version), &list); err != nil {
			return err
		}
		if i := slices.IndexFunc(list.Resources, func(r apiResource) bool {
			return strings.EqualFold(r.Kind, l.kind) && !strings.Contains(r.Name, "/")
		}); i >= 0 {
			l.resource, l.version = list.Resources[i], v.Version
			return nil
		}
	}
	return errUnknownKind
}

func getJSON(ctx context.Context, api collect.Endpoint, path string, v any) error {
	body, err := api.Get(ctx, path, "application/json")
	if err != nil {
		return err
	}
	defer body.Close()
	return json.NewDecoder(io.LimitReader(body, maxDiscoveryBytes)).Decode(v)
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
