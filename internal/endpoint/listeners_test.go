package endpoint

import (
	"net"
	"os"
	"slices"
	"testing"
)

func listenOnLoopback(t *testing.T) *net.TCPAddr {
	t.Helper()
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { socket.Close() })
	return socket.Addr().(*net.TCPAddr)
}

func TestListenersTellsWhoseASocketIs(t *testing.T) {
	addr := listenOnLoopback(t)
	for pid, want := range map[int]ownership{os.Getpid(): owned, os.Getppid(): notOwned, 0: notOwned} {
		listeners, err := listListeners(pid)
		if err != nil {
			t.Fatal(err)
		}
		got := notOwned
		if i := slices.IndexFunc(listeners, func(l listener) bool { return l.addr.String() == addr.String() }); i >= 0 {
			got = listeners[i].ownership
		}
		if got != want {
			t.Errorf("for process %d, the test's socket has ownership %d, want %d", pid, got, want)
		}
	}
}
