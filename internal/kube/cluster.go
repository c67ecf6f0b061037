// Package kube is the kubectl plugin's access to a cluster: it finds a workload's pods, and reaches the profiler in them.
// The sidecar's own access is in package cluster, which avoids the typed API to save memory.
package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// FieldManager marks what the plugin writes.
const FieldManager = "kubectl-profiler"

// A Cluster sends and receives plain JSON, so that a field that this build does not know survives an edit.
type Cluster struct {
	// Namespace is the one that the flags or the context name.
	Namespace string
	config    *rest.Config
	rest      *rest.RESTClient
}

// Connect prepares a client, and sends no request. The API server's warnings go to the writer.
func Connect(loader clientcmd.ClientConfig, warnings io.Writer) (*Cluster, error) {
	config, err := loader.ClientConfig()
	// Without a kubeconfig, kubectl's libraries fall back on a server at localhost:8080.
	if clientcmd.IsEmptyConfig(err) || err == nil && config.Host == clientcmd.ClusterDefaults.Server {
		return nil, errors.New("no cluster is chosen: give --context or --kubeconfig, or run `kubectl config use-context NAME`")
	}
	if err != nil {
		return nil, fmt.Errorf("%w: `kubectl config get-contexts` lists the contexts", err)
	}
	config = dynamic.ConfigFor(config)
	config.QPS, config.Burst = 50, 100
	config.WarningHandler = rest.NewWarningWriter(warnings, rest.WarningWriterOptions{Deduplicate: true})
	c := &Cluster{config: config}
	if c.Namespace, _, err = loader.Namespace(); err != nil {
		return nil, err
	}
	c.rest, err = rest.UnversionedRESTClientFor(config)
	return c, err
}

// A Ref names an object of a built-in kind. Without a name it stands for all, and without a namespace for those of every one.
type Ref struct{ Kind, Namespace, Name string }

func (r Ref) String() string { return strings.ToLower(r.Kind) + "/" + r.Name }

// Args is the ref as arguments of kubectl.
func (r Ref) Args() string { return "-n " + r.Namespace + " " + r.String() }

func (r Ref) resource() string {
	if r.Kind == "NetworkPolicy" {
		return "networkpolicies"
	}
	return strings.ToLower(r.Kind) + "s"
}

// APIVersion spares the plugin a discovery.
func (r Ref) APIVersion() string {
	switch r.Kind {
	case "Deployment", "StatefulSet", "DaemonSet":
		return "apps/v1"
	case "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding":
		return "rbac.authorization.k8s.io/v1"
	case "Lease":
		return "coordination.k8s.io/v1"
	case "NetworkPolicy":
		return "networking.k8s.io/v1"
	}
	return "v1"
}

func (r Ref) locate(req *rest.Request) *rest.Request {
	root := "/apis"
	if r.APIVersion() == "v1" {
		root = "/api"
	}
	req = req.AbsPath(root, r.APIVersion()).NamespaceIfScoped(r.Namespace, r.Namespace != "").Resource(r.resource())
	if r.Name != "" {
		req = req.Name(r.Name)
	}
	return req
}

// do sends a body, if there is one, and decodes the answer into result, if there is one.
func do(ctx context.Context, req *rest.Request, body, result any) error {
	if body != nil {
		data, err := json.Marshal(body)
		if err != nil {
			return err
		}
		req = req.Body(data)
	}
	answer := req.Do(ctx)
	if err := answer.Error(); err != nil || result == nil {
		return err
	}
	data, _ := answer.Raw() // its error is the one above
	return json.Unmarshal(data, result)
}

// Get reads an object.
func (c *Cluster) Get(ctx context.Context, ref Ref, result any) error {
	return do(ctx, ref.locate(c.rest.Get()), nil, result)
}

// Create adds an object, whose name is in its own metadata.
func (c *Cluster) Create(ctx context.Context, ref Ref, object, result any) error {
	ref.Name = ""
	return do(ctx, ref.locate(c.rest.Post()).Param("fieldManager", FieldManager), object, result)
}

// Replace overwrites an object.
func (c *Cluster) Replace(ctx context.Context, ref Ref, object any) error {
	return do(ctx, ref.locate(c.rest.Put()).Param("fieldManager", FieldManager), object, nil)
}

// Delete removes an object.
func (c *Cluster) Delete(ctx context.Context, ref Ref) error {
	return do(ctx, ref.locate(c.rest.Delete()), nil, nil)
}

// A Patch is a change to an object, or to one of its subresources.
type Patch struct {
	Type        types.PatchType
	Body        any
	Subresource string
	// DryRun has the API server check the change, and keep nothing.
	DryRun bool
}

// Patch changes an object.
func (c *Cluster) Patch(ctx context.Context, ref Ref, p Patch, result any) error {
	req := ref.locate(c.rest.Patch(p.Type)).SubResource(p.Subresource).Param("fieldManager", FieldManager)
	if p.DryRun {
		req = req.Param("dryRun", metav1.DryRunAll)
	}
	return do(ctx, req, p.Body, result)
}

// Each visits the objects that match a label selector, a page at a time.
func Each[T any](ctx context.Context, c *Cluster, all Ref, selector string, visit func(*T)) error {
	for next := ""; ; {
		var page struct {
			Metadata metav1.ListMeta
			Items    []*T
		}
		req := all.locate(c.rest.Get()).Param("labelSelector", selector).Param("limit", "500").Param("continue", next)
		if err := do(ctx, req, nil, &page); err != nil {
			return err
		}
		for _, item := range page.Items {
			visit(item)
		}
		if next = page.Metadata.Continue; next == "" {
			return nil
		}
	}
}

// Version returns the API server's.
func (c *Cluster) Version(ctx context.Context) (*version.Version, error) {
	var info struct{ GitVersion string }
	if err := do(ctx, c.rest.Get().AbsPath("/version"), nil, &info); err != nil {
		return nil, err
	}
	return version.ParseGeneric(info.GitVersion)
}
