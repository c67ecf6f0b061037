package main

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"time"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

// discoverFromAfar asks for one API group after another, as controller-runtime's
// first RESTMapper did, of a server that is a round trip away.
func discoverFromAfar(config *rest.Config, roundTrip time.Duration) error {
	proxy, err := startDelayingProxy(config, roundTrip)
	if err != nil {
		return err
	}
	server, err := discovery.NewDiscoveryClientForConfig(&rest.Config{Host: proxy})
	if err != nil {
		return err
	}
	groups, err := server.ServerGroups()
	if err != nil {
		return err
	}
	for _, group := range groups.Groups {
		for _, version := range group.Versions {
			if _, err := server.ServerResourcesForGroupVersion(version.GroupVersion); err != nil {
				return err
			}
		}
	}
	return nil
}

// startDelayingProxy returns the URL of a proxy to the API server, on loopback.
func startDelayingProxy(config *rest.Config, delay time.Duration) (string, error) {
	target, err := url.Parse(config.Host)
	if err != nil {
		return "", err
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	if proxy.Transport, err = rest.TransportFor(config); err != nil {
		return "", err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(delay)
		proxy.ServeHTTP(w, r)
	})}
	go func() { fmt.Fprintln(os.Stderr, "kubebuilt:", server.Serve(listener)) }()
	return "http://" + listener.Addr().String(), nil
}
