package bucket

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"syscall"

	"github.com/minio/minio-go/v7"
)

// errorCode matches codes such as "NoSuchBucket", and not an access key.
var errorCode = regexp.MustCompile(`^(?:[A-Z]+[a-z]+){1,8}[A-Z]{0,3}$`)

// explain turns the library's error into an *Error. The action is the permission that the request needs.
func (s *s3) explain(err error, action string) error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	host := s.client.EndpointURL().Host
	if answer, ok := errors.AsType[minio.ErrorResponse](err); ok && answer.StatusCode != 0 {
		why := fmt.Sprintf("%s answers HTTP %d", host, answer.StatusCode)
		if errorCode.MatchString(answer.Code) {
			why += " " + answer.Code
		}
		return &Error{Why: why, Remedy: s.remedy(answer, action), Status: answer.StatusCode}
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return &Error{Why: "the certificate of " + host + " is not trusted", Remedy: "check the endpoint's host name, or name its certificate authority's file in AWS_CA_BUNDLE"}
	}
	if cause := systemCause(err); cause != "" {
		return &Error{Why: host + " does not answer: " + cause, Remedy: "check that the server is up, and that no NetworkPolicy or firewall is in the way"}
	}
	return &Error{Why: host + " does not answer as S3 does", Remedy: "check the endpoint's port, and whether it takes http or https"}
}

func (s *s3) remedy(answer minio.ErrorResponse, action string) string {
	switch answer.Code {
	case "NoSuchBucket":
		return "create the bucket " + s.bucket + ", or correct the URL"
	case "InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken":
		return "the server refuses the credentials: correct or renew them (a pod reads its Secret only as it starts)"
	case "RequestTimeTooSkewed":
		return "correct this machine's clock"
	case "PermanentRedirect", "AuthorizationHeaderMalformed", "InvalidRegion", "IllegalLocationConstraintException":
		return "set AWS_REGION to the bucket's region"
	}
	switch answer.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden:
		return "check the credentials, and that they are allowed " + action + " in the bucket " + s.bucket
	case http.StatusMovedPermanently:
		return "set AWS_REGION to the bucket's region"
	}
	return "check the endpoint, and the server's own log"
}

// systemCause returns why a connection or a file failed, in words that stay the same from one attempt to the next.
// It is empty for other errors.
func systemCause(err error) string {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "its name does not resolve"
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return "the request timed out"
	}
	if errors.Is(err, context.Canceled) {
		return "the request was canceled"
	}
	return ""
}
