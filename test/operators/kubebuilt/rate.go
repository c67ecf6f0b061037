package main

import (
	"io"
	"net/http"
	"time"

	"k8s.io/client-go/rest"
)

// limitReads makes each of the API server's answers arrive at a steady number of bytes a second.
func limitReads(config *rest.Config, rate float64) {
	config.DisableCompression = true
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return pacedTransport{next, rate} })
}

type pacedTransport struct {
	next http.RoundTripper
	rate float64
}

func (t pacedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err == nil {
		response.Body = &pacedBody{ReadCloser: response.Body, rate: t.rate, due: time.Now()}
	}
	return response, err
}

type pacedBody struct {
	io.ReadCloser
	rate float64
	due  time.Time
}

func (b *pacedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.due = b.due.Add(time.Duration(float64(n) / b.rate * float64(time.Second)))
	time.Sleep(time.Until(b.due))
	return n, err
}
