// Package image builds the sidecar's image and pushes it, without a container engine. The image matches the Dockerfile's.
package image

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// passwd gives the sidecar the GID of a distroless operator: the kubelet passes on only
// the UID of the image's user, and the runtime looks its GID up here.
const passwd = "nonroot:x:65532:65532::/:\nnobody:x:65534:65534::/:\n"

var config = v1.Config{
	Entrypoint: []string{"/profiler"},
	Cmd:        []string{"watch"},
	Env:        []string{"HOME=/data", "PROFILER_DATA_DIR=/data"},
	User:       "65532:65532",
	Labels:     map[string]string{"org.opencontainers.image.title": "operator-profiler", "org.opencontainers.image.licenses": "Apache-2.0"},
}

// ParseTag reads an image's name. With plainHTTP its registry need not have TLS.
func ParseTag(text string, plainHTTP bool) (name.Tag, error) {
	var options []name.Option
	if plainHTTP {
		options = append(options, name.Insecure)
	}
	tag, err := name.NewTag(text, options...)
	if err != nil || text[len(text)-1] == ':' {
		return tag, fmt.Errorf("%q is not an image's name and tag, such as registry.example.com/profiler:v1", text)
	}
	return tag, nil
}

// Push builds the image for each architecture around the program that it is given, and returns the digest of their index.
// The credentials are those of docker login, podman login and their helpers.
func Push(ctx context.Context, tag name.Tag, architectures []string, program func(arch string) ([]byte, error)) (v1.Hash, error) {
	// Compiling takes minutes, so a wrong name or password is found first.
	if err := remote.CheckPushPermission(tag, authn.DefaultKeychain, remote.DefaultTransport); err != nil {
		return v1.Hash{}, explain(tag, err)
	}
	var index v1.ImageIndex = empty.Index
	for _, arch := range architectures {
		binary, err := program(arch)
		if err != nil {
			return v1.Hash{}, err
		}
		platform := v1.Platform{OS: "linux", Architecture: arch}
		img, err := build(platform, binary)
		if err != nil {
			return v1.Hash{}, err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: img, Descriptor: v1.Descriptor{Platform: &platform}})
	}
	if err := remote.WriteIndex(tag, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return v1.Hash{}, explain(tag, err)
	}
	return index.Digest()
}

func explain(tag name.Tag, err error) error {
	registry := tag.RegistryStr()
	if refusal, ok := errors.AsType[*transport.Error](err); ok && (refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden) {
		return fmt.Errorf("%s does not let you push to %s: log in with `docker login %[1]s` or `podman login %[1]s`", registry, tag.RepositoryStr())
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("%s does not answer (%w): check the name, and give --plain-http for a registry without TLS", registry, urlErr.Err)
	}
	return fmt.Errorf("pushing %s: %w", tag, err)
}

// build makes an image without times or owners, so that the same program gives the same digest.
func build(platform v1.Platform, program []byte) (v1.Image, error) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, file := range []struct {
		name string
		mode int64
		data []byte
	}{
		// The sidecar runs as the operator's UID, whichever that is, and when attached it has no volume.
		{"data/", 0o1777, nil},
		{"etc/", 0o755, nil},
		{"etc/passwd", 0o644, []byte(passwd)},
		{"etc/ssl/", 0o755, nil},
		{"etc/ssl/certs/", 0o755, nil},
		{"etc/ssl/certs/ca-certificates.crt", 0o644, rootCertificates()},
		{"profiler", 0o755, program},
	} {
		// The writer takes a name that ends in a slash for a directory's.
		if err := w.WriteHeader(&tar.Header{Name: file.name, Mode: file.mode, Size: int64(len(file.data))}); err != nil {
			return nil, err
		}
		if _, err := w.Write(file.data); err != nil {
			return nil, err
		}
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{OS: platform.OS, Architecture: platform.Architecture, Config: config, RootFS: v1.RootFS{Type: "layers"}})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

// rootCertificates returns Mozilla's, which are Debian's too: not every workstation has its own in a file.
// A root that is trusted only up to a date is left out, since PEM cannot say so.
func rootCertificates() (certificates []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			certificates = append(certificates, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return certificates
}
