package family

var _ = register(&Family{
	Name: "prometheus-operator", Language: Go,
	Signs: Signs{
		Modules:  []string{"github.com/prometheus-operator/prometheus-operator"},
		Images:   []string{"prometheus-operator"},
		Metrics:  []string{"prometheus_operator_"},
		Dialects: []string{"prometheus-operator"},
		Except:   []string{"prometheus-config-reloader", "admission-webhook"},
	},
	User:    &User{65534, 65534},
	Metrics: Endpoint{Port: 8080},
	Pprof:   Endpoint{Port: 8080, OnMetricsPort: true},
	MetricNames: map[string]Metric{
		"prometheus_operator_reconcile_operations_total":      {Measure: Reconciles},
		"prometheus_operator_reconcile_errors_total":          {Measure: Errors},
		"prometheus_operator_reconcile_duration_seconds_sum":  {Measure: ReconcileSeconds},
		"prometheus_operator_workqueue_depth":                 {Measure: QueueDepth},
		"prometheus_operator_workqueue_latency_seconds_count": {Measure: Dequeued},
		"prometheus_operator_workqueue_latency_seconds_sum":   {Measure: QueueSeconds},
		"prometheus_operator_workqueue_retries_total":         {Measure: Retries},
	},
	Settings: map[*Topic]Setting{
		Workers:  {Note: "it has one worker for each kind"},
		LogLevel: {Flag: "--log-level=info", Default: true},
		Pause:    {Step: "set spec.paused: true on the object"},
	},
})
