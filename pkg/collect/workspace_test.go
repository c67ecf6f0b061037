package collect

import (
	"strings"
	"testing"
)

func TestWorkspaceNamesItsOneResource(t *testing.T) {
	dir := t.TempDir()
	writeWorkFile(t, dir, "main.tf.json", `{"provider":{"aws":{"secret_key":"fake-key"}},"resource":{"aws_s3_bucket":{"assets\u001b":{"bucket":"b"}}}}`)
	if got, err := ReadWorkspace(dir); got != (Workspace{"aws_s3_bucket", "assets"}) || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestWorkspaceErrorsQuoteNothing(t *testing.T) {
	for content, want := range map[string]string{
		`{"provider":{"aws":{"secret_key":"fake-k`:     "not complete JSON",
		`{"resource":{"a":{"fake-1":{},"fake-2":{}}}}`: "has 2 resources",
		`{"resource":"fake-key"}`:                      "has 0 resources",
		strings.Repeat("[", 200_000):                   "not complete JSON",
		strings.Repeat(" ", maxObjectBytes+1):          "too large",
	} {
		dir := t.TempDir()
		writeWorkFile(t, dir, "main.tf.json", content)
		if _, err := ReadWorkspace(dir); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "fake") {
			t.Errorf("%.30s: %v, want %q", content, err, want)
		}
	}
}
