package collect

import "net/http"

// An Endpoint is an HTTP server of the operator's.
type Endpoint struct {
	// URL is the base, with no slash at its end: "http://127.0.0.1:8082".
	URL string
	// Client adds a token where one is due. It follows no redirect, uses no
	// proxy and has no timeout: give each request a deadline.
	Client *http.Client
}

// A Port is a TCP port that a pod's manifest declares.
type Port struct {
	Name   string
	Number int
	// Foreign is set where a container other than the operator's declares it.
	Foreign bool
}
