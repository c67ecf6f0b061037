package bucket

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"iter"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

const (
	// requestTimeout is short enough that history which meets a dead connection still goes up within the minute.
	requestTimeout = 20 * time.Second
	// pageSize keeps a page of a listing well under a megabyte of memory.
	pageSize = 500
	// amazonEndpoint needs no region, since the client finds the regional host by itself.
	amazonEndpoint = "https://s3.amazonaws.com"
)

// s3 is a Store on minio-go. The AWS SDK takes nearly all of the 1 MiB that this feature may cost unused, and four times the code.
type s3 struct {
	client *minio.Client
	bucket string
}

// Connect returns the bucket at the server that the AWS_ variables name. It makes no request.
func Connect(name string) (Store, error) {
	endpoint, err := ParseEndpoint(cmp.Or(env("AWS_ENDPOINT_URL_S3"), env("AWS_ENDPOINT_URL"), amazonEndpoint))
	if err != nil {
		return nil, &Error{Why: "the endpoint in AWS_ENDPOINT_URL_S3 or AWS_ENDPOINT_URL is malformed", Remedy: err.Error()}
	}
	transport, err := newTransport()
	if err != nil {
		return nil, err
	}
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds:  credentials.New(&chain{client: &http.Client{Transport: transport, Timeout: credentialsTimeout}}),
		Secure: endpoint.Scheme == "https", Region: region(), Transport: transport, MaxRetries: 2,
	})
	if err != nil {
		return nil, &Error{Why: "the endpoint's host is malformed", Remedy: "correct AWS_ENDPOINT_URL_S3 or AWS_ENDPOINT_URL"}
	}
	client.SetS3EnableDualstack(strings.EqualFold(env("AWS_USE_DUALSTACK_ENDPOINT"), "true"))
	s := &s3{client: client, bucket: name}
	return methods{s.Put, s.Get, s.List, s.Delete}, nil
}

// methods keeps the client out of any interface value. The linker would otherwise keep every one of its
// methods, since text/template could call them, and the sidecar's RSS follows the size of its code.
type methods struct {
	put    func(context.Context, string, []byte) error
	get    func(context.Context, string, io.Writer) error
	list   func(context.Context, string) iter.Seq2[Object, error]
	delete func(context.Context, string) error
}

func (m methods) Put(ctx context.Context, key string, data []byte) error {
	return m.put(ctx, key, data)
}
func (m methods) Get(ctx context.Context, key string, to io.Writer) error { return m.get(ctx, key, to) }
func (m methods) List(ctx context.Context, dir string) iter.Seq2[Object, error] {
	return m.list(ctx, dir)
}
func (m methods) Delete(ctx context.Context, key string) error { return m.delete(ctx, key) }

// env drops the newline that a Secret's value often ends in.
func env(name string) string { return strings.TrimSpace(os.Getenv(name)) }

func region() string { return cmp.Or(env("AWS_REGION"), env("AWS_DEFAULT_REGION")) }

func newTransport() (*http.Transport, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout, transport.DisableCompression, transport.MaxIdleConnsPerHost = requestTimeout, true, 16
	if file := env("AWS_CA_BUNDLE"); file != "" {
		roots := x509.NewCertPool()
		if pem, err := os.ReadFile(file); err != nil || !roots.AppendCertsFromPEM(pem) {
			return nil, &Error{Why: "AWS_CA_BUNDLE names no readable file of certificates", Remedy: "give it the path of a PEM file"}
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	return transport, nil
}

func (s *s3) Put(ctx context.Context, key string, data []byte) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	// A checksum in a header is what every server understands. Signed chunks are not.
	_, err := s.client.PutObject(ctx, s.bucket, key, bytes.NewReader(data), int64(len(data)),
		minio.PutObjectOptions{ContentType: "application/gzip", SendContentMd5: true, DisableContentSha256: true})
	return s.explain(err, "s3:PutObject")
}

func (s *s3) Get(ctx context.Context, key string, to io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, 6*requestTimeout)
	defer cancel()
	body, _, _, err := minio.Core{Client: s.client}.GetObject(ctx, s.bucket, key, minio.GetObjectOptions{})
	if err == nil {
		defer body.Close()
		_, err = io.Copy(to, body)
	}
	return s.explain(err, "s3:GetObject")
}

func (s *s3) List(ctx context.Context, dir string) iter.Seq2[Object, error] {
	options := minio.ListObjectsOptions{Prefix: strings.TrimPrefix(dir+"/", "/"), Recursive: true, MaxKeys: pageSize}
	return func(yield func(Object, error) bool) {
		for o := range s.client.ListObjectsIter(ctx, s.bucket, options) {
			if !yield(Object{Key: o.Key, Size: o.Size, Modified: o.LastModified}, s.explain(o.Err, "s3:ListBucket")) || o.Err != nil {
				return
			}
		}
		if ctx.Err() != nil { // the client ends such a listing as if it were whole
			yield(Object{}, s.explain(ctx.Err(), "s3:ListBucket"))
		}
	}
}

func (s *s3) Delete(ctx context.Context, key string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return s.explain(s.client.RemoveObject(ctx, s.bucket, key, minio.RemoveObjectOptions{}), "s3:DeleteObject")
}
