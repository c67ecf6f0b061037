package family

// Its chart runs it as 1000, and says so in the manifest.
var _ = register(&Family{
	Name: "external-secrets", Language: Go, Library: controllerRuntime,
	Signs: Signs{
		Modules:  []string{"github.com/external-secrets/external-secrets"},
		Images:   []string{"external-secrets/external-secrets"},
		Commands: []string{"external-secrets"},
		Metrics:  []string{"externalsecret_"},
		Except:   []string{"webhook", "certcontroller"},
	},
	User:    &User{65534, 65534},
	Metrics: Endpoint{Port: 8080},
	Pprof:   Endpoint{Absent: true},
	Settings: map[*Topic]Setting{
		Workers:    {Flag: "--concurrent={value}"},
		LogLevel:   {Flag: "--loglevel=debug", Note: "it logs outcomes, and no starts"},
		ServePprof: {},
		Resync:     {Step: "set spec.refreshInterval: {value} on its ExternalSecrets"},
	},
})
