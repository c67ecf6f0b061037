// Package bucket is the object store that keeps evidence beyond a pod's end: the
// client for S3, and the format of what is kept there. Package upload writes that
// format, and package history reads it.
package bucket

import (
	"errors"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	scheme = "s3://"
	// maxPrefix leaves room for the rest of a key, which S3 limits to 1,024 bytes.
	maxPrefix = 400
)

var bucketName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]+[A-Za-z0-9]$`)

// A URL is a directory in a bucket. The zero value is none.
type URL struct {
	Bucket string
	// Prefix has no slash at either end.
	Prefix string
}

// IsURL reports whether an argument is meant as a bucket's URL, and not as a file.
func IsURL(text string) bool { return strings.HasPrefix(strings.ToLower(text), scheme) }

// ParseURL reads s3://BUCKET/PREFIX. Its errors do not quote the text, which may hold a password.
func ParseURL(text string) (URL, error) {
	if text = strings.TrimSpace(text); !IsURL(text) {
		return URL{}, errors.New("want a URL such as s3://my-bucket/profiler; a server other than Amazon's goes in AWS_ENDPOINT_URL")
	}
	name, prefix, _ := strings.Cut(text[len(scheme):], "/")
	parts := strings.FieldsFunc(prefix, func(r rune) bool { return r == '/' })
	switch {
	case strings.ContainsAny(text, "@?") || strings.Contains(name, ":"):
		return URL{}, errors.New("want s3://BUCKET/PREFIX alone; the credentials, endpoint and region go in AWS_ variables")
	case !bucketName.MatchString(name) || len(name) > 63:
		return URL{}, errors.New("the bucket's name must have 3 to 63 letters, digits, dots and hyphens")
	case len(prefix) > maxPrefix:
		return URL{}, errors.New("the prefix is longer than 400 bytes")
	case slices.Contains(parts, ".") || slices.Contains(parts, "..") || !utf8.ValidString(prefix) || strings.ContainsFunc(prefix, unicode.IsControl):
		return URL{}, errors.New(`the prefix must be printable, and have no "." or ".." between its slashes`)
	}
	return URL{Bucket: name, Prefix: strings.Join(parts, "/")}, nil
}

func (u URL) String() string { return scheme + path.Join(u.Bucket, u.Prefix) }

// ParseEndpoint reads the URL of a server. Its error does not quote the text, which may hold a password.
func ParseEndpoint(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || strings.Trim(u.Path, "/") != "" || u.RawQuery != "" {
		return nil, errors.New("want a URL such as https://s3.example.com:9000, with no path and no password")
	}
	return u, nil
}
