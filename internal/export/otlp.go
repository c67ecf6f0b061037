package export

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/operator-profiler/operator-profiler/internal/model"
)

const (
	settingRemedy = "correct that variable in the profiler's environment; see docs/traces.md"
	traceRemedy   = "set OTEL_EXPORTER_OTLP_ENDPOINT to an OTLP/HTTP receiver, as in http://collector:4318; see docs/traces.md"
	// maxAnswerBytes is ample for a status or a partial success.
	maxAnswerBytes = 64 << 10
)

// A receiver is the other end of the export, reached through OpenTelemetry's own client.
type receiver struct {
	// name is the endpoint without the parts that can hold a secret.
	name      string
	query     string
	resource  map[string]string
	client    otlptrace.Client
	transport *http.Transport
	emit      model.Emit
}

// newReceiver returns nil where no export is asked for.
func newReceiver(emit model.Emit) (*receiver, error) {
	settings, err := readSettings()
	if settings == nil {
		return nil, err
	}
	r := &receiver{
		name:      settings.endpoint.Scheme + "://" + settings.endpoint.Host,
		query:     settings.endpoint.RawQuery,
		resource:  settings.resource,
		transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: settings.tls, IdleConnTimeout: time.Minute},
		emit:      emit,
	}
	r.client = otlptracehttp.NewClient(
		// With a client of ours the timeout is for each attempt. Otherwise it
		// is for all of them together, and cuts a longer Retry-After short.
		otlptracehttp.WithHTTPClient(&http.Client{
			Transport: r,
			Timeout:   settings.timeout,
			// The headers hold credentials, which are for the endpoint alone.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}),
		otlptracehttp.WithRetry(otlptracehttp.RetryConfig{Enabled: true, InitialInterval: time.Second, MaxInterval: 30 * time.Second}),
		otlptracehttp.WithMaxResponseSize(maxAnswerBytes),
	)
	return r, nil
}

// RoundTrip reports how each attempt went, since an upload retries for as long as the protocol allows.
func (r *receiver) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.URL.RawQuery = r.query // the client keeps only the endpoint's path
	response, err := r.transport.RoundTrip(request)
	switch {
	case err != nil:
		r.emit(model.Missing(model.AbilityTraces, "no answer from "+r.name+": "+rootCause(err).Error(), traceRemedy))
	case response.StatusCode/100 != 2:
		why := fmt.Sprintf("%s answered %d %s", r.name, response.StatusCode, http.StatusText(response.StatusCode))
		r.emit(model.Missing(model.AbilityTraces, why, remedyFor(response.StatusCode)))
	default:
		r.emit(model.Working(model.AbilityTraces, "exporting to "+r.name))
	}
	return response, err
}

func remedyFor(status int) string {
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return "put the receiver's credentials in OTEL_EXPORTER_OTLP_HEADERS"
	case status == http.StatusTooManyRequests || status >= http.StatusInternalServerError:
		return "look at the receiver's own log and limits"
	default:
		return traceRemedy
	}
}

// rootCause drops the wrapping, whose port numbers would make each failure look new.
func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

// upload sends spans, backing off while the failure may pass, and says how many of them the receiver rejected.
func (r *receiver) upload(ctx context.Context, spans *trace.ResourceSpans) (rejected int64, err error) {
	err = r.client.UploadTraces(ctx, []*trace.ResourceSpans{spans})
	if err == nil {
		return 0, nil
	}
	// The client reports a partial success with an error of an internal type.
	if text := err.Error(); strings.HasPrefix(text, "OTLP partial success") {
		_, err = fmt.Sscanf(text[strings.LastIndex(text, "(")+1:], "%d spans rejected", &rejected)
	}
	return rejected, err
}

func (r *receiver) close() { r.transport.CloseIdleConnections() }
