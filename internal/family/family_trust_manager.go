package family

var _ = register(&Family{
	Name: "trust-manager", Language: Go, Library: controllerRuntime,
	Signs: Signs{
		Modules:  []string{"github.com/cert-manager/trust-manager"},
		Images:   []string{"trust-manager"},
		Commands: []string{"trust-manager"},
	},
	User:    &User{65532, 65532},
	Metrics: Endpoint{Port: 9402},
	Pprof:   Endpoint{Absent: true},
	Probes:  6060,
	Settings: map[*Topic]Setting{
		Workers:    {},
		LogLevel:   {Flag: "--log-level=5", Note: "in its chart, app.logLevel"},
		ServePprof: {},
	},
})
