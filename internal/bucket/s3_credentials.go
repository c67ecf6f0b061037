package bucket

import (
	"cmp"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
)

const (
	credentialsTimeout = 5 * time.Second
	giveCredentials    = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, as `profiler inject --upload-secret` does, or give the service account a role"
)

// chain looks for credentials where the AWS SDKs do, and in their order. The library's own chain
// would hide why a source failed, go on unsigned, and ignore AWS_EC2_METADATA_DISABLED.
type chain struct {
	client *http.Client
	// source gave the present credentials.
	source credentials.Provider
}

func (c *chain) IsExpired() bool { return c.source == nil || c.source.IsExpired() }

func (c *chain) Retrieve() (credentials.Value, error) { return c.RetrieveWithCredContext(nil) }

func (c *chain) RetrieveWithCredContext(cc *credentials.CredContext) (credentials.Value, error) {
	c.source = nil
	if id, secret := env("AWS_ACCESS_KEY_ID"), env("AWS_SECRET_ACCESS_KEY"); id != "" || secret != "" {
		return c.use(cc, &credentials.Static{Value: credentials.Value{
			AccessKeyID: id, SecretAccessKey: secret, SessionToken: env("AWS_SESSION_TOKEN"), SignerType: credentials.SignatureV4,
		}}, "only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set", "set both")
	}
	if env("AWS_WEB_IDENTITY_TOKEN_FILE") != "" {
		sts := &credentials.IAM{Client: c.client, Region: region(), Endpoint: cmp.Or(env("AWS_ENDPOINT_URL_STS"), env("AWS_ENDPOINT_URL"))}
		return c.use(cc, sts, "STS gave no credentials for the web identity token",
			"check that the pod can reach STS, and that the role in AWS_ROLE_ARN trusts this service account")
	}
	value, err := c.use(cc, &credentials.FileAWSCredentials{}, "the profile in AWS_PROFILE gave no credentials",
		"run `aws sso login` or, for a profile that assumes a role, `eval $(aws configure export-credentials --format env)`")
	switch {
	case err == nil || env("AWS_PROFILE") != "":
		return value, err
	case env("AWS_CONTAINER_CREDENTIALS_FULL_URI") != "" || env("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") != "":
		return c.use(cc, &credentials.IAM{Client: c.client}, "the container credentials endpoint gave no credentials",
			"check the service account's Pod Identity association, and that the agent runs on the node")
	case strings.EqualFold(env("AWS_EC2_METADATA_DISABLED"), "true"):
		return value, &Error{Why: "no credentials were found", Remedy: giveCredentials}
	}
	return c.use(cc, &credentials.IAM{Client: c.client, Endpoint: env("AWS_EC2_METADATA_SERVICE_ENDPOINT")},
		"no credentials were found, and the instance metadata service gave none", giveCredentials)
}

func (c *chain) use(cc *credentials.CredContext, source credentials.Provider, failure, remedy string) (credentials.Value, error) {
	value, err := source.RetrieveWithCredContext(cc)
	if err == nil && value.AccessKeyID != "" && value.SecretAccessKey != "" {
		c.source = source
		return value, nil
	}
	// Other errors can quote a token, or a line of the credentials file.
	if refusal, ok := errors.AsType[credentials.ErrorResponse](err); ok && errorCode.MatchString(refusal.STSError.Code) {
		failure += ": " + refusal.STSError.Code
	} else if cause := systemCause(err); cause != "" {
		failure += ": " + cause
	}
	return credentials.Value{}, &Error{Why: failure, Remedy: remedy}
}
