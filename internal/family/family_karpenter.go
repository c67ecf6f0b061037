package family

var _ = register(&Family{
	Name: "karpenter", Language: Go, Library: controllerRuntime,
	Signs: Signs{
		Modules: []string{"github.com/aws/karpenter-provider-aws"},
		Images:  []string{"karpenter/controller"},
		Metrics: []string{"karpenter_"},
	},
	Metrics: Endpoint{Port: 8080},
	Pprof:   Endpoint{Port: 8080, OnMetricsPort: true, Off: true},
	Settings: map[*Topic]Setting{
		Workers:    {Note: "its workers scale with its CPU request"},
		LogLevel:   {Note: "its most verbose level does not log each reconcile"},
		ServePprof: {Flag: "--enable-profiling"},
	},
})
