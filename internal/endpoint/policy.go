package endpoint

import (
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/model"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// The defaults of ansible-operator and controller-runtime.
const (
	ansibleProxyPort  = 8888
	webhookPort       = 9443
	secureMetricsPort = 8443
)

// A purpose is what a port's name says that it is for.
type purpose int

const (
	forUnknown purpose = iota
	forPprof
	forMetrics
	forWebhook
	forProxy
	forHealth
)

func purposeOf(port collect.Port) purpose {
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(port.Name, word) })
	}
	switch {
	case has("pprof", "profiling", "profiler"):
		return forPprof
	case has("metric", "prometheus", "http-prom"):
		return forMetrics
	case has("webhook", "admission"):
		return forWebhook
	case has("proxy"):
		return forProxy
	case has("health", "probe", "readyz", "readiness", "liveness"):
		return forHealth
	}
	return forUnknown
}

// A policy decides which ports may be asked, from what the operator and its manifest say.
type policy struct {
	// argv is nil where the operator's process is out of sight.
	argv []string
	// own are the ports that the operator's flags, environment and container name.
	own, foreign []collect.Port
	hostNetwork  bool
}

func newPolicy(server collect.Server, declared []collect.Port) policy {
	p := policy{argv: server.Argv, own: slices.Clone(server.Ports)}
	for _, port := range declared {
		p.hostNetwork = p.hostNetwork || port.Host
		if port.Foreign {
			p.foreign = append(p.foreign, port)
		} else {
			p.own = append(p.own, port)
		}
	}
	return p
}

// names tells whether the operator says that the port has the purpose.
func (p policy) names(number int, use purpose) bool {
	return slices.ContainsFunc(p.own, func(port collect.Port) bool { return port.Number == number && purposeOf(port) == use })
}

// announced returns the port that the operator means to open for the purpose, or zero.
// Its flags come first, and can turn off a port that the manifest still declares.
func (p policy) announced(use purpose) int {
	number := -1
	for _, port := range p.own {
		if purposeOf(port) == use && (number < 0 || port.Number == 0) {
			number = port.Number
		}
	}
	return max(number, 0)
}

// owns tells whether a listener is known to be in the operator's container.
func (p policy) owns(l listener) bool {
	has := func(port collect.Port) bool { return port.Number == int(l.addr.Port()) }
	switch {
	case l.ownership != maybeOwned:
		return l.ownership == owned
	case slices.ContainsFunc(p.foreign, has):
		return false
	case p.argv == nil && p.hostNetwork:
		return false // not even the socket's user tells it from one of the node's
	}
	return slices.ContainsFunc(p.own, has)
}

// mayAsk tells whether one of the operator's ports may be asked for pprof and metrics.
func (p policy) mayAsk(number int) bool {
	switch {
	case p.isAPIProxy(number), p.names(number, forWebhook):
		return false
	case p.names(number, forPprof), p.names(number, forMetrics):
		return true
	}
	// A program built on ansible-operator's packages can have any name.
	return number != ansibleProxyPort && number != webhookPort && !p.names(number, forProxy) && !p.names(number, forHealth)
}

// isAPIProxy tells whether a port is, or may be, that of ansible-operator's proxy.
// What looks like the operator's pprof there is the API server's.
func (p policy) isAPIProxy(number int) bool {
	if i := slices.IndexFunc(p.own, func(port collect.Port) bool { return port.Name == "proxy-port" }); i >= 0 {
		return number == p.own[i].Number
	}
	return number == ansibleProxyPort && (p.argv == nil || p.isAnsible())
}

func (p policy) isAnsible() bool {
	return p.runs("ansible-operator") || slices.ContainsFunc(p.argv, func(arg string) bool { return strings.HasPrefix(arg, "--ansible-") })
}

func (p policy) isNotGo() bool { return len(p.argv) > 0 && model.IsOtherRuntime(path.Base(p.argv[0])) }

func (p policy) runs(program string) bool {
	return len(p.argv) > 0 && strings.HasPrefix(path.Base(p.argv[0]), program)
}

// schemes lists those to try on a port, in order. The wrong one first would put a failed
// handshake in the operator's log. A port that speaks TLS unannounced is likely a webhook.
func (p policy) schemes(number int) []string {
	metrics := p.names(number, forMetrics)
	secure := slices.Contains(p.argv, "--metrics-secure") || slices.Contains(p.argv, "--metrics-secure=true")
	https := slices.ContainsFunc(p.own, func(port collect.Port) bool { return port.Number == number && strings.Contains(port.Name, "https") })
	switch {
	case number == secureMetricsPort, metrics && (secure || https):
		return []string{"https", "http"}
	case metrics, p.names(number, forPprof):
		return []string{"http", "https"}
	}
	return []string{"http"}
}

// ownListeners returns where each of the operator's ports is reached. A number is left
// out if a stranger listens on it too, at another address, since "localhost" can be either.
func (p policy) ownListeners(listeners []listener) map[int]netip.AddrPort {
	own := map[int]netip.AddrPort{}
	for _, l := range listeners {
		if _, seen := own[int(l.addr.Port())]; !seen {
			own[int(l.addr.Port())] = reachable(l.addr)
		}
	}
	for _, l := range listeners {
		if !p.owns(l) {
			delete(own, int(l.addr.Port()))
		}
	}
	return own
}

// reachable turns "all addresses" into loopback. Go's listeners on [::] take IPv4 too.
func reachable(addr netip.AddrPort) netip.AddrPort {
	if addr.Addr().IsUnspecified() {
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), addr.Port())
	}
	return addr
}
