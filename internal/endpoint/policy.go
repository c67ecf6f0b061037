package endpoint

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

// webhookPort is controller-runtime's default.
const webhookPort = 9443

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

func purposeOf(name string) purpose {
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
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

// A policy decides which ports may be asked, from what the operator, its manifest and its family say.
type policy struct {
	// visible is set where the operator's process can be seen.
	visible  bool
	identity family.Identity
	// own are the ports that the operator's flags, environment and container name.
	own, foreign []collect.Port
	hostNetwork  bool
}

func newPolicy(server collect.Server, known knowledge) policy {
	p := policy{visible: server.Argv != nil, identity: known.identity, own: slices.Clone(server.Ports)}
	for _, port := range known.declared {
		p.hostNetwork = p.hostNetwork || port.Host
		if port.Foreign {
			p.foreign = append(p.foreign, port)
		} else {
			p.own = append(p.own, port)
		}
	}
	return p
}

// names reports whether the operator says that the port has the purpose.
func (p policy) names(number int, use purpose) bool {
	return slices.ContainsFunc(p.own, func(port collect.Port) bool { return port.Number == number && purposeOf(port.Name) == use })
}

// announced returns the port that the operator means to open for the purpose, or zero.
// Its flags come first, and can turn off a port that the manifest still declares.
func (p policy) announced(use purpose) int {
	number := -1
	for _, port := range p.own {
		if purposeOf(port.Name) == use && (number < 0 || port.Number == 0) {
			number = port.Number
		}
	}
	return max(number, 0)
}

// endpoint returns what the operator's family says of its server for the purpose.
func (p policy) endpoint(use purpose) family.Endpoint {
	if use == forPprof {
		return p.identity.Facts().Pprof
	}
	return p.identity.Facts().Metrics
}

// usual reports whether the family serves the purpose on the port, unless the operator names another.
// Unlike an announced port it is not waited for, since a config file can move it or turn it off.
func (p policy) usual(number int, use purpose) bool {
	e := p.endpoint(use)
	switch {
	case p.announced(use) != 0:
		return false
	case e.OnMetricsPort:
		return p.names(number, forMetrics) || p.usual(number, forMetrics)
	}
	return e.Port == number
}

func (p policy) usualForEither(number int) bool {
	return p.usual(number, forMetrics) || p.usual(number, forPprof)
}

// owns reports whether a listener is known to be in the operator's container.
func (p policy) owns(l listener) bool {
	has := func(port collect.Port) bool { return port.Number == int(l.addr.Port()) }
	switch {
	case l.ownership != maybeOwned:
		return l.ownership == owned
	case slices.ContainsFunc(p.foreign, has):
		return false
	case !p.visible && p.hostNetwork:
		return false // not even the socket's user distinguishes it from one of the node's
	}
	return slices.ContainsFunc(p.own, has) || p.visible && p.usualForEither(int(l.addr.Port()))
}

// mayAsk reports whether one of the operator's ports may be asked for pprof and metrics.
func (p policy) mayAsk(number int) bool {
	switch {
	case p.isAPIProxy(number), p.names(number, forWebhook):
		return false
	case p.names(number, forPprof), p.names(number, forMetrics), p.usualForEither(number):
		return true // kubeadm calls kube-controller-manager's only port "probe-port"
	case p.names(number, forProxy), p.names(number, forHealth), number == p.identity.Facts().Probes:
		return false
	}
	// A program that is built on a family's packages can have any name.
	return number != webhookPort && !isProxyOfAFamily(number)
}

// isAPIProxy reports whether a port is, or may be, that of a proxy to the API server, such as ansible-operator's.
// What looks like the operator's pprof there is the API server's.
func (p policy) isAPIProxy(number int) bool {
	if i := slices.IndexFunc(p.own, func(port collect.Port) bool { return port.Name == "proxy-port" }); i >= 0 {
		return number == p.own[i].Number
	}
	unexamined := !p.visible || p.identity.Family == ""
	return isProxyOfAFamily(number) && (unexamined || number == p.identity.Facts().Proxy)
}

func isProxyOfAFamily(number int) bool {
	return number != 0 && slices.ContainsFunc(family.All(), func(f *family.Family) bool { return f.Proxy == number })
}

// schemes lists those to try on a port, in order. A Go server logs plain text on a TLS
// port, but not TLS on a plain one; other languages' servers can do the opposite.
func (p policy) schemes(number int) []string {
	saysTLS := slices.ContainsFunc(p.own, func(port collect.Port) bool { return port.Number == number && strings.Contains(port.Name, "https") })
	// A port for pprof alone is passed on before it has answered, so the likely scheme comes first.
	pprofAlone := p.names(number, forPprof) && !p.names(number, forMetrics)
	if !saysTLS && (pprofAlone || p.identity.NotGo()) {
		return []string{"http", "https"}
	}
	return []string{"https", "http"}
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
