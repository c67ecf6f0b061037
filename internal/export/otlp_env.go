package export

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/sdk/resource"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// settings are the standard variables that the client does not read for us, or
// passes over when they are wrong: given a bad endpoint it would send to localhost.
type settings struct {
	endpoint *url.URL
	timeout  time.Duration
	tls      *tls.Config
	resource map[string]string
}

// readSettings returns nil where no export is asked for.
func readSettings() (*settings, error) {
	name, endpoint := otlpVariable("ENDPOINT")
	if endpoint == "" || strings.EqualFold(variable("OTEL_SDK_DISABLED"), "true") ||
		strings.EqualFold(variable("OTEL_TRACES_EXPORTER"), "none") {
		return nil, nil
	}
	s := &settings{timeout: 10 * time.Second}
	var err error
	if s.endpoint, err = url.Parse(endpoint); err != nil || s.endpoint.Host == "" ||
		s.endpoint.Scheme != "http" && s.endpoint.Scheme != "https" {
		return nil, fmt.Errorf("%s is not a URL that starts with http:// or https://", name)
	}
	if s.endpoint.User != nil {
		return nil, fmt.Errorf("%s has credentials, which would not be sent: put them in OTEL_EXPORTER_OTLP_HEADERS", name)
	}
	if err := checkHeaders(otlpVariable("HEADERS")); err != nil {
		return nil, err
	}
	if name, compression := otlpVariable("COMPRESSION"); compression != "" && compression != "gzip" && compression != "none" {
		return nil, fmt.Errorf("%s is %q, not gzip or none", name, compression)
	}
	if name, protocol := otlpVariable("PROTOCOL"); protocol != "" && !strings.HasPrefix(strings.ToLower(protocol), "http/") {
		return nil, fmt.Errorf("%s is %q, and only http/protobuf and http/json are spoken", name, protocol)
	}
	if name, timeout := otlpVariable("TIMEOUT"); timeout != "" {
		milliseconds, err := strconv.ParseUint(timeout, 10, 32)
		if err != nil {
			return nil, fmt.Errorf("%s is %q, not a number of milliseconds", name, timeout)
		}
		s.timeout = time.Duration(milliseconds) * time.Millisecond
	}
	if s.tls, err = readTLS(); err != nil {
		return nil, err
	}
	s.resource = readResource()
	return s, nil
}

func readTLS() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if name, file := otlpVariable("CERTIFICATE"); file != "" {
		pem, err := readPEM(file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s: %s holds no PEM certificate", name, file)
		}
	}
	name, certificate := otlpVariable("CLIENT_CERTIFICATE")
	keyName, key := otlpVariable("CLIENT_KEY")
	if certificate == "" && key == "" {
		return config, nil
	}
	if _, err := loadKeyPair(certificate, key); err != nil {
		return nil, fmt.Errorf("%s and %s: %w", name, keyName, err)
	}
	// The pair is read for each connection, since a mounted Secret is renewed in place.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		pair, err := loadKeyPair(certificate, key)
		return &pair, err
	}
	return config, nil
}

func loadKeyPair(certificateFile, keyFile string) (tls.Certificate, error) {
	certificate, certificateErr := readPEM(certificateFile)
	key, keyErr := readPEM(keyFile)
	if err := cmp.Or(certificateErr, keyErr); err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(certificate, key)
}

// readPEM drops a byte order mark, which would hide the first block.
func readPEM(file string) ([]byte, error) {
	pem, err := os.ReadFile(file)
	if err == nil {
		pem, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), pem)
	}
	return pem, err
}

func readResource() map[string]string {
	described, err := resource.New(context.Background(), resource.WithFromEnv())
	if err != nil {
		slog.Warn("part of OTEL_RESOURCE_ATTRIBUTES is ignored", "why", err)
	}
	attributes := map[string]string{}
	for _, a := range described.Attributes() {
		attributes[string(a.Key)] = a.Value.AsString()
	}
	return attributes
}

// checkHeaders quotes none in its error, since they can be credentials.
func checkHeaders(variableName, list string) error {
	for pair := range strings.SplitSeq(list, ",") {
		if strings.TrimSpace(pair) == "" {
			continue
		}
		name, escaped, found := strings.Cut(pair, "=")
		_, err := url.PathUnescape(escaped)
		// "Authorization: Basic dXNlcg==" has an equals sign too.
		if name = strings.TrimSpace(name); name == "" || strings.ContainsAny(name, " \t") || !found || err != nil {
			return fmt.Errorf("%s is not a list of percent-encoded name=value pairs", variableName)
		}
	}
	return nil
}

// otlpVariable gives the variable that sets an option for traces: their own, else that of all signals.
func otlpVariable(option string) (name, value string) {
	name = "OTEL_EXPORTER_OTLP_TRACES_" + option
	if variable(name) == "" {
		name = "OTEL_EXPORTER_OTLP_" + option
	}
	return name, variable(name)
}

func variable(name string) string { return strings.TrimSpace(os.Getenv(name)) }
