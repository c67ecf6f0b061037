package family

var _ = register(&Family{
	Name: "sealed-secrets", Language: Go,
	Signs: Signs{
		Modules:  []string{"github.com/bitnami/sealed-secrets", "github.com/bitnami-labs/sealed-secrets"},
		Images:   []string{"sealed-secrets-controller"},
		Metrics:  []string{"sealed_secrets_controller_"},
		Dialects: []string{"sealed-secrets"},
	},
	User:    &User{UID: 1001},
	Metrics: Endpoint{Port: 8081},
	Pprof:   Endpoint{Absent: true},
	MetricNames: map[string]Metric{
		"sealed_secrets_controller_unseal_requests_total": {Measure: Reconciles, Controller: "sealedsecret"},
		"sealed_secrets_controller_unseal_errors_total":   {Measure: Errors, Controller: "sealedsecret"},
	},
	Settings: map[*Topic]Setting{
		Workers:    {Note: "it has one worker"},
		LogLevel:   {Flag: "--log-level=INFO", Default: true},
		ServePprof: {},
		ClientRate: {Flag: "--kubeclient-qps={value} --kubeclient-burst={value}", Since: "0.34"},
	},
})
