package family

var _ = register(&Family{
	Name: "argocd", Language: Go,
	Signs: Signs{
		Modules:  []string{"github.com/argoproj/argo-cd"},
		Images:   []string{"argoproj/argocd"},
		Commands: []string{"argocd-application-controller"},
		Metrics:  []string{"argocd_app_reconcile"},
		Only:     []string{"argocd-application-controller"}, // every component is the same binary
	},
	User:    &User{999, 999},
	Metrics: Endpoint{Port: 8082},
	Pprof:   Endpoint{Port: 8082, OnMetricsPort: true, Off: true},
	MetricNames: map[string]Metric{
		"argocd_app_reconcile_count": {Measure: Reconciles, Controller: "app_reconciliation_queue"},
		"argocd_app_reconcile_sum":   {Measure: ReconcileSeconds, Controller: "app_reconciliation_queue"},
	},
	Settings: map[*Topic]Setting{
		Workers:    {Flag: "--status-processors={value}", Total: true},
		LogLevel:   {Flag: "--loglevel=info", Default: true},
		ServePprof: {Step: `set controller.profile.enabled: "true" in the ConfigMap argocd-cmd-params-cm`, Note: "it needs no restart"},
		Resync:     {Step: "set timeout.reconciliation: {value} in the ConfigMap argocd-cm"},
	},
})
