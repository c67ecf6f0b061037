package family

var _ = register(&Family{
	Name: "cluster-api", Language: Go, Library: controllerRuntime,
	Signs: Signs{
		Modules: []string{"sigs.k8s.io/cluster-api"},
		Images:  []string{"cluster-api-controller", "kubeadm-bootstrap-controller", "kubeadm-control-plane-controller"},
	},
	User:    &User{65532, 65532},
	Metrics: Endpoint{Port: 8443, TLS: true, Authorized: true},
	Pprof:   Endpoint{Port: 8443, OnMetricsPort: true, TLS: true, Authorized: true},
	Settings: map[*Topic]Setting{
		Workers:    {Step: "set that kind's concurrency flag, which its help text lists, to {value}"},
		LogLevel:   {Flag: "--v=5"},
		ServePprof: {Flag: "--profiler-address=127.0.0.1:8082"},
		Resync:     {Flag: "--sync-period={value}"},
		Pause:      {Step: "annotate the object with cluster.x-k8s.io/paused"},
	},
})
