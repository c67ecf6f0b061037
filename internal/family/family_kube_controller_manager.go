package family

var _ = register(&Family{
	Name: "kube-controller-manager", Language: Go,
	Signs: Signs{
		Modules:  []string{"k8s.io/kubernetes"},
		Images:   []string{"kube-controller-manager", "kube-controller-manager-a[mr]*"},
		Commands: []string{"kube-controller-manager"},
		Only:     []string{"kube-controller-manager"},
	},
	Metrics: Endpoint{Port: 10257, TLS: true, Authorized: true},
	Pprof:   Endpoint{Port: 10257, OnMetricsPort: true, TLS: true, Authorized: true},
	Settings: map[*Topic]Setting{
		Workers:      {Step: "set that controller's concurrent syncs, which its help text lists, to {value}"},
		LogLevel:     {Flag: "--v=4"},
		ServePprof:   {Flag: "--profiling=true", Default: true},
		ServeMetrics: {Flag: "--secure-port=10257", Default: true},
		ClientRate:   {Flag: "--kube-api-qps={value} --kube-api-burst={value}"},
		Lease:        {Flag: "--leader-elect-lease-duration=60s --leader-elect-renew-deadline=40s"},
	},
})
