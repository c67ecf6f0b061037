package collect

import (
	"fmt"
	"net/netip"

	"github.com/shirou/gopsutil/v3/process"
)

// A Server is what a process shows of the TCP ports that it may serve.
type Server struct {
	Argv []string
	// Ports are those that its flags and its environment name.
	Ports []Port
}

// ReadServer reads a process's command line and, where that is allowed, its environment.
func ReadServer(pid int) (Server, error) {
	p := process.Process{Pid: int32(pid)}
	argv, err := p.CmdlineSlice()
	if err != nil {
		return Server{}, fmt.Errorf("reading the command line of process %d: %w", pid, err)
	}
	env, _ := p.Environ() // denied to another user, who still has the flags
	return Server{Argv: argv, Ports: append(flagPorts(argv), envPorts(env)...)}, nil
}

// An Ownership tells whether a socket is a given process's.
type Ownership int

// The degrees of ownership.
const (
	// NotOwned means that the socket is another process's.
	NotOwned Ownership = iota
	// MaybeOwned means that the process's descriptors cannot be read, and nothing else rules it out.
	MaybeOwned
	// Owned means that the process holds the socket.
	Owned
)

// A Listener is a TCP socket that accepts connections.
type Listener struct {
	Addr      netip.AddrPort
	Ownership Ownership
}
