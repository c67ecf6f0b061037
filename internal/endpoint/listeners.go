package endpoint

import "net/netip"

// An ownership reports whether a socket is a given process's.
type ownership int

const (
	// notOwned means that the socket is another process's.
	notOwned ownership = iota
	// maybeOwned means that the process's descriptors cannot be read, and nothing else rules it out.
	maybeOwned
	// owned means that the process holds the socket.
	owned
)

// A listener is a TCP socket that accepts connections.
type listener struct {
	addr      netip.AddrPort
	ownership ownership
}
