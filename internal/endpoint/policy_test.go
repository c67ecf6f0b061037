package endpoint

import (
	"net/netip"
	"testing"

	"github.com/operator-profiler/operator-profiler/internal/family"
	"github.com/operator-profiler/operator-profiler/pkg/collect"
)

func policyOf(argv []string, flags, declared []collect.Port) policy {
	return newPolicy(collect.Server{Argv: argv, Ports: flags}, knowledge{declared, family.Detect(family.Evidence{Argv: argv})})
}

func TestWhichPortsAreAsked(t *testing.T) {
	const owned, maybe, not = owned, maybeOwned, notOwned
	manager, ansible := []string{"/manager"}, []string{"/usr/local/bin/ansible-operator", "run"}
	controllerManager, trustManager := []string{"kube-controller-manager"}, []string{"/ko-app/trust-manager"}
	type ports = []collect.Port
	for name, c := range map[string]struct {
		argv            []string
		flags, declared ports
		port            uint16
		ownership       ownership
		want            bool
	}{
		"its own port":                           {argv: manager, port: 6060, ownership: owned, want: true},
		"a stranger's port that it names":        {argv: manager, flags: ports{{Name: "metrics-addr", Number: 8080}}, port: 8080, ownership: not},
		"ansible's proxy":                        {argv: ansible, port: 8888, ownership: owned},
		"ansible's proxy, declared metrics":      {argv: ansible, declared: ports{{Name: "metrics", Number: 8888}}, port: 8888, ownership: owned},
		"ansible's proxy, moved":                 {argv: ansible, flags: ports{{Name: "proxy-port", Number: 7777}}, port: 7777, ownership: owned},
		"a renamed ansible's proxy":              {argv: manager, port: 8888, ownership: owned},
		"another program's pprof on 8888":        {argv: manager, flags: ports{{Name: "pprof-addr", Number: 8888}}, port: 8888, ownership: owned, want: true},
		"the default webhook":                    {argv: manager, port: 9443, ownership: owned},
		"a declared webhook":                     {argv: manager, declared: ports{{Name: "webhook-server", Number: 8443}}, port: 8443, ownership: owned},
		"its health probes":                      {argv: manager, flags: ports{{Name: "health-probe-bind-address", Number: 8081}}, port: 8081, ownership: owned},
		"its family's health probes":             {argv: trustManager, port: 6060, ownership: owned},
		"its family's port, named for probes":    {argv: controllerManager, declared: ports{{Name: "probe-port", Number: 10257}}, port: 10257, ownership: owned, want: true},
		"its family's port, named for a webhook": {argv: ansible, declared: ports{{Name: "webhook", Number: 8443}}, port: 8443, ownership: owned},
		"another UID, its family's port":         {argv: controllerManager, port: 10257, ownership: maybe, want: true},
		"another UID, its family's port, moved":  {argv: trustManager, flags: ports{{Name: "metrics-port", Number: 80}}, port: 9402, ownership: maybe},
		"another UID, a flag's port":             {argv: manager, flags: ports{{Name: "pprof-addr", Number: 8082}}, port: 8082, ownership: maybe, want: true},
		"another UID, an unnamed port":           {argv: manager, port: 8082, ownership: maybe},
		"another UID, another container's": {
			argv: manager, flags: ports{{Name: "metrics-addr", Number: 8443}}, declared: ports{{Name: "https", Number: 8443, Foreign: true}}, port: 8443, ownership: maybe,
		},
		"not visible, a declared port":   {declared: ports{{Name: "metrics", Number: 8080}}, port: 8080, ownership: maybe, want: true},
		"not visible, a declared 8888":   {declared: ports{{Name: "metrics", Number: 8888}}, port: 8888, ownership: maybe},
		"not visible, on the node's own": {declared: ports{{Name: "metrics", Number: 8080, Host: true}}, port: 8080, ownership: maybe},
	} {
		p := policyOf(c.argv, c.flags, c.declared)
		own := p.ownListeners([]listener{{addr: netip.AddrPortFrom(netip.IPv6Unspecified(), c.port), ownership: c.ownership}})
		if got := own[int(c.port)].IsValid() && p.mayAsk(int(c.port)); got != c.want {
			t.Errorf("%s: asked is %v, want %v", name, got, c.want)
		}
	}
}

func TestAPortSharedWithAStrangerIsNotOwn(t *testing.T) {
	own := policy{visible: true}.ownListeners([]listener{
		{addr: netip.MustParseAddrPort("127.0.0.1:8443"), ownership: owned},
		{addr: netip.MustParseAddrPort("[::1]:8443"), ownership: notOwned},
	})
	if len(own) > 0 {
		t.Errorf("own ports are %v", own)
	}
}

func TestAFlagTurnsOffADeclaredPort(t *testing.T) {
	declared := []collect.Port{{Name: "metrics", Number: 8080}}
	if got := policyOf(nil, nil, declared).announced(forMetrics); got != 8080 {
		t.Errorf("announced %d, want 8080", got)
	}
	if got := policyOf(nil, []collect.Port{{Name: "metrics-bind-address"}}, declared).announced(forMetrics); got != 0 {
		t.Errorf("announced %d, want none", got)
	}
}

func TestAProxysPortIsNotAskedBeforeTheOperatorIsExamined(t *testing.T) {
	p := newPolicy(collect.Server{Argv: []string{"/manager"}}, knowledge{declared: []collect.Port{{Name: "metrics", Number: 8888}}})
	if p.mayAsk(8888) {
		t.Error("port 8888 may be asked")
	}
}

func TestWhichSchemeComesFirst(t *testing.T) {
	for _, c := range []struct{ program, portName, want string }{
		{"/manager", "", "https"}, {"/manager", "metrics", "https"}, {"/manager", "pprof", "http"},
		{"python3", "", "http"}, {"java", "https", "https"},
	} {
		got := policyOf([]string{c.program}, nil, []collect.Port{{Name: c.portName, Number: 7000}}).schemes(7000)
		if len(got) != 2 || got[0] != c.want {
			t.Errorf("the port %q of %s is tried with %q, want %s first", c.portName, c.program, got, c.want)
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
