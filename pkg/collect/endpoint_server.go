package collect

import (
	"fmt"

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
