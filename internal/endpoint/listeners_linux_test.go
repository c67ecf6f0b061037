package endpoint

import (
	"os"
	"slices"
	"testing"
)

// listListeners prefers sock_diag, so its fallback needs a test of its own.
func TestProcNetTCPShowsAListener(t *testing.T) {
	addr := listenOnLoopback(t)
	sockets, err := procListeners()
	if err != nil {
		t.Fatal(err)
	}
	held, err := heldSockets(os.Getpid())
	if err != nil {
		t.Fatal(err)
	}
	if !slices.ContainsFunc(sockets, func(s tcpListener) bool {
		return s.addr.String() == addr.String() && int(s.uid) == os.Geteuid() && held[s.inode]
	}) {
		t.Errorf("%v is not among %+v", addr, sockets)
	}
}
