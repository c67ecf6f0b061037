//go:build !linux

package endpoint

import (
	"fmt"
	"net/netip"

	"github.com/shirou/gopsutil/v3/net"
)

// listListeners lists the TCP sockets on which process pid listens. A pid of zero has none.
func listListeners(pid int) ([]listener, error) {
	if pid == 0 {
		return nil, nil
	}
	sockets, err := net.ConnectionsPid("tcp", int32(pid))
	if err != nil {
		return nil, fmt.Errorf("listing the sockets of process %d: %w", pid, err)
	}
	var listeners []listener
	for _, socket := range sockets {
		if socket.Status != "LISTEN" {
			continue
		}
		addr, err := netip.ParseAddr(socket.Laddr.IP)
		if err != nil { // lsof prints "*"
			addr = netip.IPv4Unspecified()
		}
		listeners = append(listeners, listener{netip.AddrPortFrom(addr, uint16(socket.Laddr.Port)), owned})
	}
	return listeners, nil
}
