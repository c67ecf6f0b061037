package collect

import (
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// A Port is a TCP port that a manifest declares, or that a flag or variable names.
type Port struct {
	// Name is the manifest's name for it, or that of the flag or variable in lower case.
	Name string
	// Number is zero where a flag turns the port off.
	Number int
	// Foreign is set where a container other than the operator's declares it.
	Foreign bool
	// Host is set where the pod shares the node's network.
	Host bool
}

// flagPorts finds the flags that name a local port, such as
// --pprof-bind-address=:8082 and --proxy-port 8888, also inside a "sh -c" string.
func flagPorts(argv []string) []Port {
	var ports []Port
	words := strings.Fields(strings.Join(argv, " "))
	for i, word := range words {
		if !strings.HasPrefix(word, "-") {
			continue
		}
		name, value, joined := strings.Cut(strings.TrimLeft(word, "-"), "=")
		if !joined && i+1 < len(words) {
			value = words[i+1]
		}
		if port, ok := namedPort(name, value); ok {
			ports = append(ports, port)
		}
	}
	return ports
}

// envPorts finds the variables that name a local port, such as PPROF_BIND_ADDRESS=:8082.
func envPorts(env []string) []Port {
	var ports []Port
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		// Kubelet describes each Service in such variables, and PROFILER_ ones are ours.
		if strings.Contains(name, "_SERVICE_PORT") || strings.Contains(name, "_TCP_") || strings.HasPrefix(name, "PROFILER_") {
			continue
		}
		if port, ok := namedPort(name, value); ok {
			ports = append(ports, port)
		}
	}
	return ports
}

// isBindHost distinguishes an address to listen on from that of a server elsewhere, to which the operator sends.
func isBindHost(name, host string) bool {
	addr, err := netip.ParseAddr(host)
	if err != nil {
		return host == "" || host == "localhost"
	}
	return addr.IsLoopback() || addr.IsUnspecified() || strings.Contains(name, "bind") || strings.Contains(name, "listen")
}

func namedPort(name, value string) (Port, bool) {
	name, value = strings.ToLower(name), strings.Trim(value, `"'`)
	if host, number, err := net.SplitHostPort(value); err == nil {
		if !isBindHost(name, host) {
			return Port{}, false
		}
		value = number
	} else if !strings.HasSuffix(name, "port") && (value != "0" || !strings.Contains(name, "addr")) {
		return Port{}, false
	}
	number, err := strconv.ParseUint(value, 10, 16)
	return Port{Name: label(name), Number: int(number)}, err == nil
}
