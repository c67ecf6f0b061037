package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/attribute"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

const (
	// acceptOneMetadata, like acceptMetadata, has no fallback to the whole object.
	acceptOneMetadata = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
	maxMetadataBytes  = 2 << 20
	// maxKindsTried bounds the kinds that are asked for an object of a name, and the custom ones that are searched for what it owns.
	maxKindsTried = 8
)

var errNotFound = errors.New("not exactly one kind that may be watched has the object")

// A looping object is one that a finding names, as the API server knows it.
type looping struct {
	attribute.Object
	resource apiResource
	// others are the kinds of the groups that may be watched, those of its own group first.
	others []apiResource
}

// findLooping finds a finding's object in the groups that may be watched. A work queue
// gives no kind, and then the controller's name stands in, or else the object's own.
func findLooping(ctx context.Context, api collect.Endpoint, groups []string, f model.Finding) (looping, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	o := f.Object
	// The names are from the operator's text or memory, and go into a path.
	if o.Name == "." || o.Name == ".." || strings.ContainsAny(o.Name, "/%") || o.Namespace != "" && len(validation.IsDNS1123Label(o.Namespace)) > 0 {
		return looping{}, errNotFound
	}
	all, err := watchable(ctx, api, groups)
	if err != nil {
		return looping{}, err
	}
	var found []looping
	var refusal error
	for _, r := range likelyKinds(all, o, f.Controller) {
		switch m, err := getMetadata(ctx, api, r.path(o.Namespace)+"/"+url.PathEscape(o.Name)); {
		case err == nil && (o.UID == "" || o.UID == m.UID):
			found = append(found, looping{Object: m.object(r), resource: r})
		case err != nil && statusCode(err) != http.StatusNotFound:
			refusal = err
		}
	}
	if len(found) != 1 {
		return looping{}, cmp.Or(refusal, errNotFound)
	}
	for _, ownGroup := range []bool{true, false} {
		for _, r := range all {
			if (r.group == found[0].Group) == ownGroup {
				found[0].others = append(found[0].others, r)
			}
		}
	}
	return found[0], nil
}

// watchable returns the kinds of the groups, passing over a group that the cluster lacks.
func watchable(ctx context.Context, api collect.Endpoint, groups []string) (all []apiResource, _ error) {
	for _, group := range groups {
		if group == model.CoreGroup {
			group = ""
		} else if len(validation.IsDNS1123Subdomain(group)) > 0 {
			continue
		}
		for r, err := range resourcesOf(ctx, api, group) {
			if err == nil {
				all = append(all, r)
			} else if statusCode(err) != http.StatusNotFound {
				return nil, err
			}
		}
	}
	return all, nil
}

// likelyKinds returns the kinds that fit the strongest hint that any fits.
func likelyKinds(all []apiResource, o attribute.Object, controller string) []apiResource {
	if named := kindOfController(controller); o.Kind == "" && named.kind != "" {
		o.Group, o.Kind = named.group, named.kind
	}
	name := letters(cmp.Or(o.Kind, controller))
	hints := []func(apiResource) bool{
		func(r apiResource) bool { return name == letters(r.Kind) || name == r.Name },
		func(r apiResource) bool { return o.Kind == "" && strings.Contains(name, letters(r.Kind)) },
		func(apiResource) bool { return o.Kind == "" },
	}
	for _, hint := range hints {
		kinds := slices.DeleteFunc(slices.Clone(all), func(r apiResource) bool {
			return !hint(r) || r.Namespaced != (o.Namespace != "") || o.Group != "" && o.Group != r.group
		})
		if len(kinds) > maxKindsTried {
			break
		} else if len(kinds) > 0 {
			return kinds
		}
	}
	return nil
}

// letters spells "replica_set" and "ReplicaSet" alike.
func letters(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// metadata is as much of an object's as is decoded. It has neither labels nor annotations.
type metadata struct {
	Namespace, Name, UID, ResourceVersion string
	Generation                            int64
	OwnerReferences                       []ownerReference
	ManagedFields                         []struct {
		Manager, Subresource, Time string
		FieldsV1                   json.RawMessage
	}
}

type ownerReference struct{ UID string }

func (m metadata) object(r apiResource) attribute.Object {
	return attribute.Object{Group: r.group, Kind: r.Kind, Namespace: m.Namespace, Name: m.Name, UID: m.UID}
}

func getMetadata(ctx context.Context, api collect.Endpoint, path string) (metadata, error) {
	var object struct{ Metadata metadata }
	body, err := api.Get(ctx, path, acceptOneMetadata)
	if err != nil {
		return object.Metadata, err
	}
	defer body.Close()
	err = json.NewDecoder(io.LimitReader(body, maxMetadataBytes)).Decode(&object)
	return object.Metadata, err
}
