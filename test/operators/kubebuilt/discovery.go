package main

import (
	"net/http"
	"net/http/httputil"
	"net/url"
	"time"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

// discoverInSeries asks for one API group after another, as controller-runtime's first RESTMapper did.
func discoverInSeries(host string) error {
	server, err := discovery.NewDiscoveryClientForConfig(&rest.Config{Host: host})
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

// serveFromAfar is a proxy to the API server that makes it seem a round trip away.
func serveFromAfar(config *rest.Config, roundTrip time.Duration) error {
	target, err := url.Parse(config.Host)
	if err != nil {
		return err
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	if proxy.Transport, err = rest.TransportFor(config); err != nil {
		return err
	}
	server := &http.Server{Addr: ":8001", ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(roundTrip)
		proxy.ServeHTTP(w, r)
	})}
	return server.ListenAndServe()
}
