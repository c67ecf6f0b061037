package cluster

import (
	"context"
	"encoding/json"
	"io"
	"iter"
	"net/url"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

const (
	// maxDiscoveryBytes bounds the description of one API group.
	maxDiscoveryBytes = 1 << 20
	maxVersions       = 4
)

// An apiResource is a kind, as one version of its group serves it.
type apiResource struct {
	group, version string
	Name, Kind     string
	Namespaced     bool
}

// path leads to its objects in a namespace, or with "" to all.
func (r apiResource) path(namespace string) string {
	path := groupPath(r.group) + "/" + url.PathEscape(r.version)
	if namespace != "" {
		path += "/namespaces/" + url.PathEscape(namespace)
	}
	return path + "/" + url.PathEscape(r.Name)
}

func groupPath(group string) string {
	if group == "" {
		return "/api"
	}
	return "/apis/" + url.PathEscape(group)
}

// resourcesOf asks about one group alone, and yields each of its kinds in the preferred version that has it.
// Of the core group it yields only those that may be watched.
func resourcesOf(ctx context.Context, api collect.Endpoint, group string) iter.Seq2[apiResource, error] {
	return func(yield func(apiResource, error) bool) {
		versions, err := versionsOf(ctx, api, group)
		seen := map[string]bool{}
		for i := 0; i < len(versions) && err == nil; i++ {
			var list struct{ Resources []apiResource }
			err = getJSON(ctx, api, groupPath(group)+"/"+url.PathEscape(versions[i]), &list)
			for _, r := range list.Resources {
				if seen[r.Name] || strings.Contains(r.Name, "/") || group == "" && !slices.Contains(model.CoreResources, r.Name) {
					continue
				}
				seen[r.Name], r.group, r.version = true, group, versions[i]
				if !yield(r, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(apiResource{}, err)
		}
	}
}

// versionsOf returns a group's first versions, in order of preference.
func versionsOf(ctx context.Context, api collect.Endpoint, group string) (versions []string, err error) {
	if group == "" {
		return []string{"v1"}, nil
	}
	var described struct{ Versions []struct{ Version string } }
	err = getJSON(ctx, api, groupPath(group), &described)
	for _, v := range described.Versions[:min(len(described.Versions), maxVersions)] {
		versions = append(versions, v.Version)
	}
	return versions, err
}

func getJSON(ctx context.Context, api collect.Endpoint, path string, v any) error {
	body, err := api.Get(ctx, path, "application/json")
	if err != nil {
		return err
	}
	defer body.Close()
	return json.NewDecoder(io.LimitReader(body, maxDiscoveryBytes)).Decode(v)
}
