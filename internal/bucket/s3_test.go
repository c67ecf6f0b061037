package bucket

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// The servers here stand in for S3, STS and the metadata services. test/e2e has a real S3 server.

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// setEnv replaces all the AWS_ variables, so that no request can go anywhere but to a test's own servers.
func setEnv(t *testing.T, endpoint string, variables map[string]string) {
	t.Helper()
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HOME", t.TempDir())
	t.Setenv("AWS_ENDPOINT_URL", endpoint)
	t.Setenv("AWS_REGION", "eu-west-1")
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	for name, value := range variables {
		t.Setenv(name, value)
	}
}

func put(t *testing.T) error {
	t.Helper()
	store, err := Connect("evidence")
	if err != nil {
		return err
	}
	return store.Put(t.Context(), "key", []byte("data"))
}

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// mockSTS exchanges the token "token-N" for the key "WEBN", which lasts that long.
func mockSTS(t *testing.T, lifetime time.Duration) string {
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		n, trusted := strings.CutPrefix(r.FormValue("WebIdentityToken"), "token-")
		if !trusted || r.FormValue("Action") != "AssumeRoleWithWebIdentity" || r.FormValue("RoleArn") != "arn:aws:iam::1:role/profiler" {
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, `<ErrorResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><Error><Code>InvalidIdentityToken</Code>
				<Message>bad token %s</Message></Error></ErrorResponse>`, n)
			return
		}
		fmt.Fprintf(w, `<AssumeRoleWithWebIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><AssumeRoleWithWebIdentityResult><Credentials>
			<AccessKeyId>WEB%s</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>session</SessionToken><Expiration>%s</Expiration>
			</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`, n, time.Now().Add(lifetime).UTC().Format(time.RFC3339))
	})
}

func webIdentity(t *testing.T, sts, token string) map[string]string {
	return map[string]string{"AWS_WEB_IDENTITY_TOKEN_FILE": writeFile(t, token), "AWS_ROLE_ARN": "arn:aws:iam::1:role/profiler", "AWS_ENDPOINT_URL_STS": sts}
}

// recordSigner returns a server, and a function that gives the key, region and session token of its last request.
func recordSigner(t *testing.T) (string, func() any) {
	var last atomic.Value
	return serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, credential, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
		scope := strings.Split(credential+"//", "/")
		last.Store(scope[0] + " " + scope[2] + " " + r.Header.Get("X-Amz-Security-Token"))
	}), last.Load
}

func TestCredentialChain(t *testing.T) {
	endpoint, signer := recordSigner(t)
	metadata := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch key := filepath.Base(r.URL.Path); key {
		case "token", "security-credentials":
			fmt.Fprint(w, "NODE")
		default:
			fmt.Fprintf(w, `{"Code": "Success", "AccessKeyId": %q, "SecretAccessKey": "s", "Token": "session", "Expiration": "2999-01-01T00:00:00Z"}`, key)
		}
	})
	// Each source is added to those before it, and must win over them.
	variables := map[string]string{}
	for _, source := range []struct {
		want      string
		variables map[string]string
	}{
		{"NODE eu-west-1 session", map[string]string{"AWS_EC2_METADATA_DISABLED": "", "AWS_EC2_METADATA_SERVICE_ENDPOINT": metadata}},
		{"POD eu-west-1 session", map[string]string{"AWS_CONTAINER_CREDENTIALS_FULL_URI": metadata + "/POD", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": writeFile(t, "t")}},
		{"FILE eu-west-1 ", map[string]string{"AWS_SHARED_CREDENTIALS_FILE": writeFile(t, "[default]\naws_access_key_id=FILE\naws_secret_access_key=s\n")}},
		{"WEB1 eu-west-1 session", webIdentity(t, mockSTS(t, time.Hour), "token-1")},
		{"ENV us-west-2 ", map[string]string{"AWS_ACCESS_KEY_ID": "ENV\n", "AWS_SECRET_ACCESS_KEY": "s\n", "AWS_REGION": "", "AWS_DEFAULT_REGION": "us-west-2"}},
	} {
		maps.Copy(variables, source.variables)
		setEnv(t, endpoint, variables)
		if err := put(t); err != nil || signer() != source.want {
			t.Errorf("signed as %q (%v), want %q", signer(), err, source.want)
		}
	}
}

func TestWebIdentityIsRenewedWithTheNewToken(t *testing.T) {
	endpoint, signer := recordSigner(t)
	variables := webIdentity(t, mockSTS(t, -time.Second), "token-1")
	setEnv(t, endpoint, variables)
	store, err := Connect("evidence")
	if err != nil {
		t.Fatal(err)
	}
	for _, n := range []string{"1", "2"} {
		if err := os.WriteFile(variables["AWS_WEB_IDENTITY_TOKEN_FILE"], []byte("token-"+n), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := store.Put(t.Context(), "key", []byte("data")); err != nil || signer() != "WEB"+n+" eu-west-1 session" {
			t.Errorf("with token %s, signed as %q (%v)", n, signer(), err)
		}
	}
}

func TestFailuresSayWhyAndKeepNoSecret(t *testing.T) {
	const secret = "HUNTER2"
	keys := func(more ...string) map[string]string {
		variables := map[string]string{"AWS_ACCESS_KEY_ID": secret, "AWS_SECRET_ACCESS_KEY": secret}
		for pair := range slices.Chunk(more, 2) {
			variables[pair[0]] = pair[1]
		}
		return variables
	}
	refusing := func(status int, code string) string {
		return serve(t, func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(status)
			fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, r.Header.Get("Authorization"))
		})
	}
	working, _ := recordSigner(t)
	closed := httptest.NewServer(nil)
	closed.Close()
	private := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	private.Config.ErrorLog = log.New(io.Discard, "", 0)
	private.StartTLS()
	defer private.Close()

	for _, test := range []struct {
		endpoint  string
		variables map[string]string
		want      string
	}{
		{refusing(403, "InvalidAccessKeyId"), keys(), "HTTP 403 InvalidAccessKeyId; the server refuses the credentials"},
		{refusing(403, "AccessDenied"), keys(), "allowed s3:PutObject in the bucket evidence"},
		{refusing(403, secret), keys(), "HTTP 403; check the credentials"},
		{refusing(404, "NoSuchBucket"), keys(), "create the bucket evidence"},
		{refusing(301, "PermanentRedirect"), keys(), "set AWS_REGION"},
		{closed.URL, keys(), "does not answer: connection refused"},
		{private.URL, keys(), "is not trusted"},
		{strings.Replace(working, "http", "https", 1), keys(), "whether it takes http or https"},
		{strings.Replace(working, "//", "//user:"+secret+"@", 1), keys(), "no password"},
		{working, keys("AWS_CA_BUNDLE", writeFile(t, secret)), "AWS_CA_BUNDLE names no readable file"},
		{working, keys("AWS_SECRET_ACCESS_KEY", ""), "only one of"},
		{working, nil, "no credentials were found;"},
		{working, webIdentity(t, mockSTS(t, time.Hour), secret), "web identity token: InvalidIdentityToken"},
		{working, map[string]string{"AWS_PROFILE": "x", "AWS_SHARED_CREDENTIALS_FILE": writeFile(t, "[x]\n"+secret+"\n")}, "the profile in AWS_PROFILE"},
	} {
		setEnv(t, test.endpoint, test.variables)
		if err := put(t); err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), secret) {
			t.Errorf("got %v, want %q", err, test.want)
		}
	}

	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: private.Certificate().Raw})
	setEnv(t, private.URL, keys("AWS_CA_BUNDLE", writeFile(t, string(authority))))
	if err := put(t); err != nil {
		t.Errorf("with its authority in AWS_CA_BUNDLE: %v", err)
	}
}
