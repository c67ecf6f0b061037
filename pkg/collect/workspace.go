package collect

import (
	"fmt"
	"path/filepath"
)

// A Workspace is the one resource that an upjet workspace manages.
type Workspace struct {
	// Type is Terraform's, such as "aws_s3_bucket". Name is the Kubernetes object's.
	Type, Name string
}

// ReadWorkspace reads the resource's type and name from main.tf.json, and none of the credentials beside them.
func ReadWorkspace(dir string) (Workspace, error) {
	var main struct {
		Resource map[string]map[string]struct{} `json:"resource"`
	}
	file := filepath.Join(dir, "main.tf.json")
	if err := readJSONFile(file, maxObjectBytes, &main); err != nil {
		return Workspace{}, err
	}
	var found []Workspace
	for resourceType, names := range main.Resource {
		for name := range names {
			found = append(found, Workspace{label(resourceType), label(name)})
		}
	}
	if len(found) != 1 {
		return Workspace{}, fmt.Errorf("%s has %d resources, so it names no object", file, len(found))
	}
	return found[0], nil
}
