package family

var _ = register(&Family{
	Name: "crossplane", Language: Go, Library: controllerRuntime,
	Signs: Signs{
		Modules:  []string{"github.com/crossplane/crossplane"},
		Images:   []string{"crossplane/crossplane"},
		Commands: []string{"crossplane"},
		Except:   []string{"rbac", "init"},
	},
	User:    &User{65532, 65532},
	Metrics: Endpoint{Port: 8080},
	Pprof:   Endpoint{Off: true},
	Settings: map[*Topic]Setting{
		Workers:    {Flag: "--max-concurrent-reconciles={value}", Since: "2.1"},
		LogLevel:   {Flag: "--debug"},
		ServePprof: {Flag: "--profile=127.0.0.1:8082", Since: "1.13"},
		Pause:      crossplanePause,
	},
})
