package family

var _ = register(&Family{
	Name: "cainjector", Language: Go, Library: controllerRuntime,
	Signs: Signs{
		Modules:  []string{"github.com/cert-manager/cert-manager/cainjector-binary"},
		Images:   []string{"cert-manager-cainjector"},
		Commands: []string{"cainjector"},
	},
	User: &User{65532, 65532}, FormerUser: certManagerFormerUser,
	Metrics: Endpoint{Port: 9402},
	Pprof:   Endpoint{Port: 6060, Off: true},
	Settings: map[*Topic]Setting{
		Workers:    {},
		LogLevel:   {Flag: "--v=5"},
		ServePprof: {Flag: "--enable-profiling"},
	},
})
