package collect

import (
	"os"
	"slices"
	"testing"
)

func TestPortsNamedByFlagsAndVariables(t *testing.T) {
	got := slices.Concat(flagPorts([]string{
		"/manager", "--leader-elect", "--metrics-bind-address=:8443", "-pprof-addr", "localhost:6060", "--proxy-port=7777",
		"--health-probe-bind-address=0", "--workers=8", "--statsd=collector:8125", "--metrics-sink=10.0.0.5:8125", "--port=99999",
		`exec /x --web.listen-address="[::1]:9090"`,
	}), envPorts([]string{
		"PPROF_PORT=6061", "PASSWORD=1234", "APP_METRICS_SERVICE_PORT=8443", "APP_PORT_8443_TCP_PORT=8443", "APP_PORT=tcp://10.0.0.1:8443", "PROFILER_LISTEN=:7070",
	}))
	want := []Port{
		{Name: "metrics-bind-address", Number: 8443}, {Name: "pprof-addr", Number: 6060}, {Name: "proxy-port", Number: 7777},
		{Name: "health-probe-bind-address"}, {Name: "web.listen-address", Number: 9090}, {Name: "pprof_port", Number: 6061},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestReadServer(t *testing.T) {
	if server, err := ReadServer(os.Getpid()); err != nil || !slices.Equal(server.Argv, os.Args) {
		t.Errorf("got %q, %v; want %q", server.Argv, err, os.Args)
	}
}
