package family

var crossplaneProvider = register(&Family{
	Name: "crossplane-runtime", Scope: Framework, Language: Go, Library: controllerRuntime,
	Signs: Signs{
		Dependencies: []string{"github.com/crossplane/crossplane-runtime"},
		Controllers:  []string{"managed/", "providerconfig/"},
		Dialects:     []string{"crossplane"},
	},
	Metrics:  Endpoint{Port: 8080},
	Settings: providerSettings,
})

var crossplanePause = Setting{Step: `annotate the object with crossplane.io/paused: "true"`, Universal: true}

var reconcileRate = Setting{Flag: "--max-reconcile-rate={value}", CapsRate: true, Note: "it also limits the whole provider to that many reconciles a second"}

// providerSettings are those of the providers' template.
var providerSettings = map[*Topic]Setting{
	Workers:  reconcileRate,
	LogLevel: {Flag: "--debug"},
	Resync:   {Flag: "--poll={value}", Optional: true}, // provider-palette, for one, has none
	Pause:    crossplanePause,
	StopLoop: {Step: "look for a field of its spec that the external API rewrites, so that it never seems up to date", Universal: true},
	ChildTimeout: {
		Step: "check that the provider can reach its API, and what the external resource is doing: creating some takes many minutes", Universal: true,
	},
}
