package endpoint

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

func TestWhichPortsAreAsked(t *testing.T) {
	const owned, maybe, not = owned, maybeOwned, notOwned
	manager, ansible := []string{"/manager"}, []string{"/usr/local/bin/ansible-operator", "run"}
	type ports = []collect.Port
	for name, c := range map[string]struct {
		argv            []string
		flags, declared ports
		port            uint16
		ownership       ownership
		want            bool
	}{
		"its own port":                      {argv: manager, port: 6060, ownership: owned, want: true},
		"a stranger's port that it names":   {argv: manager, flags: ports{{Name: "metrics-addr", Number: 8080}}, port: 8080, ownership: not},
		"ansible's proxy":                   {argv: ansible, port: 8888, ownership: owned},
		"ansible's proxy, declared metrics": {argv: ansible, declared: ports{{Name: "metrics", Number: 8888}}, port: 8888, ownership: owned},
		"ansible's proxy, moved":            {argv: ansible, flags: ports{{Name: "proxy-port", Number: 7777}}, port: 7777, ownership: owned},
		"a renamed ansible's proxy":         {argv: manager, port: 8888, ownership: owned},
		"another program's pprof on 8888":   {argv: manager, flags: ports{{Name: "pprof-addr", Number: 8888}}, port: 8888, ownership: owned, want: true},
		"the default webhook":               {argv: manager, port: 9443, ownership: owned},
		"a declared webhook":                {argv: manager, declared: ports{{Name: "webhook-server", Number: 8443}}, port: 8443, ownership: owned},
		"its health probes":                 {argv: manager, flags: ports{{Name: "health-probe-bind-address", Number: 8081}}, port: 8081, ownership: owned},
		"another UID, a flag's port":        {argv: manager, flags: ports{{Name: "pprof-addr", Number: 8082}}, port: 8082, ownership: maybe, want: true},
		"another UID, an unnamed port":      {argv: manager, port: 8082, ownership: maybe},
		"another UID, another container's": {
			argv: manager, flags: ports{{Name: "metrics-addr", Number: 8443}}, declared: ports{{Name: "https", Number: 8443, Foreign: true}}, port: 8443, ownership: maybe,
		},
		"out of sight, a declared port":   {declared: ports{{Name: "metrics", Number: 8080}}, port: 8080, ownership: maybe, want: true},
		"out of sight, a declared 8888":   {declared: ports{{Name: "metrics", Number: 8888}}, port: 8888, ownership: maybe},
		"out of sight, on the node's own": {declared: ports{{Name: "metrics", Number: 8080, Host: true}}, port: 8080, ownership: maybe},
	} {
		p := newPolicy(collect.Server{Argv: c.argv, Ports: c.flags}, c.declared)
		own := p.ownListeners([]listener{{addr: netip.AddrPortFrom(netip.IPv6Unspecified(), c.port), ownership: c.ownership}})
		if got := own[int(c.port)].IsValid() && p.mayAsk(int(c.port)); got != c.want {
			t.Errorf("%s: asked is %v, want %v", name, got, c.want)
		}
	}
}

func TestAPortSharedWithAStrangerIsNotOwn(t *testing.T) {
	own := policy{argv: []string{"/manager"}}.ownListeners([]listener{
		{addr: netip.MustParseAddrPort("127.0.0.1:8443"), ownership: owned},
		{addr: netip.MustParseAddrPort("[::1]:8443"), ownership: notOwned},
	})
	if len(own) > 0 {
		t.Errorf("own ports are %v", own)
	}
}

func TestAFlagTurnsOffADeclaredPort(t *testing.T) {
	declared := []collect.Port{{Name: "metrics", Number: 8080}}
	if got := newPolicy(collect.Server{}, declared).announced(forMetrics); got != 8080 {
		t.Errorf("announced %d, want 8080", got)
	}
	if got := newPolicy(collect.Server{Ports: []collect.Port{{Name: "metrics-bind-address"}}}, declared).announced(forMetrics); got != 0 {
		t.Errorf("announced %d, want none", got)
	}
}

func TestTLSIsTriedOnlyWhereItIsExpected(t *testing.T) {
	p := newPolicy(collect.Server{Argv: []string{"/manager", "--metrics-secure"}, Ports: []collect.Port{{Name: "metrics-addr", Number: 9090}}}, nil)
	for port, want := range map[int][]string{9090: {"https", "http"}, 8443: {"https", "http"}, 10250: {"http"}} {
		if got := p.schemes(port); !slices.Equal(got, want) {
			t.Errorf("port %d is tried with %q, want %q", port, got, want)
		}
	}
}

func TestURLsAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]string{
		" http://127.0.0.1:8082/\r\n": "http://127.0.0.1:8082",
		"HTTP://localhost:8082":       "http://localhost:8082",
		"localhost:8082":              "http://localhost:8082",
		":8082":                       "http://127.0.0.1:8082",
		"ftp://localhost":             "",
		"http://":                     "",
		"http://local host":           "",
	} {
		if got, err := parseURL(text); (err != nil) != (want == "") || err == nil && got.String() != want {
			t.Errorf("%q gives %v, %v; want %q", text, got, err, want)
		}
	}
}
