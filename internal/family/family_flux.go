package family

var _ = register(&Family{
	Name: "flux", Language: Go, Library: controllerRuntime,
	Signs: Signs{
		Modules:  []string{"github.com/fluxcd/kustomize-controller", "github.com/fluxcd/helm-controller", "github.com/fluxcd/source-controller"},
		Images:   []string{"fluxcd/kustomize-controller", "fluxcd/helm-controller", "fluxcd/source-controller"},
		Commands: []string{"kustomize-controller", "source-controller"}, // k3s has a helm-controller too
		Metrics:  []string{"gotk_"},
	},
	User:    &User{65534, 65534},
	Metrics: Endpoint{Port: 8080},
	Pprof:   Endpoint{Port: 8080, OnMetricsPort: true},
	Settings: map[*Topic]Setting{
		Workers:  {Flag: "--concurrent={value}"},
		LogLevel: {Note: "its most verbose level does not log each reconcile"},
		Resync:   {Step: "set spec.interval: {value} on its objects"},
		Pause:    {Step: "set spec.suspend: true on the object"},
		Timeout:  {Step: "check that the object's source or cluster can be reached, and shorten its spec.timeout"},
	},
})
