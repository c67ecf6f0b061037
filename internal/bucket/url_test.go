package bucket

import (
	"strings"
	"testing"
)

func TestParseURL(t *testing.T) {
	for text, want := range map[string]string{
		"s3://evidence":             "s3://evidence",
		"s3://evidence/":            "s3://evidence",
		" S3://my.bucket-1//a/b/\n": "s3://my.bucket-1/a/b",
		"s3://evidence/a b/ü%20#":   "s3://evidence/a b/ü%20#",

		"evidence/profiler":                         "want a URL",
		"https://s3.example.com/evidence":           "AWS_ENDPOINT_URL",
		"s3://":                                     "3 to 63",
		"s3:///prefix":                              "3 to 63",
		"s3://minio:9000/evidence":                  "AWS_ variables",
		"s3://key:hunter2@evidence":                 "AWS_ variables",
		"s3://key:hun/ter2@evidence":                "AWS_ variables",
		"s3://evidence?secret=hunter2":              "AWS_ variables",
		"s3://evidence/a/../b":                      `".."`,
		"s3://evidence/a\x1b[2J":                    "printable",
		"s3://evidence/" + strings.Repeat("a", 401): "longer than 400",
	} {
		u, err := ParseURL(text)
		switch {
		case strings.HasPrefix(want, "s3://") && (err != nil || u.String() != want):
			t.Errorf("%q: got %v, %v; want %s", text, u, err, want)
		case !strings.HasPrefix(want, "s3://") && (err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "ter2")):
			t.Errorf("%q: got the error %v, want one with %q", text, err, want)
		}
	}
}
