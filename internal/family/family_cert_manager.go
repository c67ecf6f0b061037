package family

var _ = register(&Family{
	Name: "cert-manager", Language: Go,
	Signs: Signs{
		Modules:  []string{"github.com/cert-manager/cert-manager/controller-binary"},
		Images:   []string{"cert-manager-controller"},
		Metrics:  []string{"certmanager_controller_"},
		Dialects: []string{"cert-manager"},
	},
	User: &User{65532, 65532}, FormerUser: certManagerFormerUser,
	Metrics: Endpoint{Port: 9402},
	Pprof:   Endpoint{Port: 6060, Off: true},
	MetricNames: map[string]Metric{
		"certmanager_controller_sync_call_count":  {Measure: Reconciles},
		"certmanager_controller_sync_error_count": {Measure: Errors},
	},
	Settings: map[*Topic]Setting{
		Workers:    {Flag: "--concurrent-workers={value}", Since: "1.12"},
		LogLevel:   {Flag: "--v=4"},
		ServePprof: {Flag: "--enable-profiling"},
		ClientRate: {Flag: "--kube-api-qps={value} --kube-api-burst={value}"},
	},
})

var certManagerFormerUser = &FormerUser{User{UID: 1000}, "1.20"}
