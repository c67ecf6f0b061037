package inject

import (
	"cmp"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/operator-profiler/operator-profiler/internal/bucket"
)

func (o Options) checkUpload() error {
	if o.UploadURL == "" {
		if o.UploadSecret != "" || o.UploadEndpoint != "" {
			return errors.New("--upload-secret and --upload-endpoint are for --upload-url")
		}
		return nil
	}
	if _, err := bucket.ParseURL(o.UploadURL); err != nil {
		return fmt.Errorf("--upload-url: %w", err)
	}
	if _, err := bucket.ParseEndpoint(o.UploadEndpoint); err != nil && o.UploadEndpoint != "" {
		return fmt.Errorf("--upload-endpoint: %w", err)
	}
	return checkName("--upload-secret", o.UploadSecret, validation.IsDNS1123Subdomain)
}

// upload gives the sidecar its bucket.
func (in *injection) upload() {
	if in.UploadURL == "" {
		return
	}
	in.flag("upload-url", in.UploadURL)
	if in.UploadEndpoint != "" {
		in.setEnv("AWS_ENDPOINT_URL_S3", in.UploadEndpoint)
	}
	switch {
	case cmp.Or(in.UploadSecret, in.EnvSecret) != "":
	case in.ephemeral: // the webhooks that add a web identity act only when a pod is created
		in.note("without --upload-secret, uploads need a role for the node, since an attached profiler is not given the service account's")
	default:
		in.note("without --upload-secret, uploads need a role for the service account %s or for the node", in.serviceAccount())
	}
}
