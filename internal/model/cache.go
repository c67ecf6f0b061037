package model

import "time"

// A CacheSample is the operator's informer caches at one moment, as read from its memory. It holds until the next one.
type CacheSample struct {
	Time   time.Time `json:"time"`
	Caches []Cache   `json:"items"`
}

// A Cache is the objects of one type that the operator's informers hold.
type Cache struct {
	// Type is the Go type, as in "v1.Secret" or "unstructured.Unstructured". Kind is known for the latter too,
	// but is the resource, as in "secrets", where client-go's metadata informers know no more.
	Type  string `json:"type" anon:"keep"`
	Group string `json:"group" anon:"keep"`
	Kind  string `json:"kind" anon:"term"`
	Count int    `json:"count"`
	Bytes int64  `json:"bytes"`
	// Estimated is set where the bytes and namespaces are scaled up from a sample of the objects.
	Estimated bool `json:"estimated"`
	// Filling is set until the informer has its first full list. While a LIST is being read,
	// the count is zero and the bytes are what the heap has gained.
	Filling bool `json:"filling,omitempty"`
	// Unhandled is set where no event handler listens to the informers, so that only reads use the cache.
	Unhandled bool `json:"unhandled,omitempty"`
	// ManagedFieldsBytes and LastAppliedBytes are parts of Bytes that few controllers read.
	ManagedFieldsBytes int64 `json:"managed_fields_bytes"`
	LastAppliedBytes   int64 `json:"last_applied_bytes"`
	// Namespaces are the few that hold the most, largest first.
	Namespaces []CachedNamespace `json:"namespaces,omitempty"`
}

// A CachedNamespace is one namespace's part of a Cache.
type CachedNamespace struct {
	Namespace string `json:"namespace" anon:"name"`
	Count     int    `json:"count"`
	Bytes     int64  `json:"bytes"`
}
