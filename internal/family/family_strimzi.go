package family

var _ = register(&Family{
	Name: "strimzi", Language: Java,
	Signs: Signs{
		Images:   []string{"strimzi/operator"},
		Commands: []string{"cluster_operator_run.sh"},
		Metrics:  []string{"strimzi_"},
		Dialects: []string{"strimzi"},
		Except:   []string{"topic_operator_run.sh", "user_operator_run.sh"},
	},
	Metrics: Endpoint{Port: 8080},
	Pprof:   Endpoint{Absent: true},
	MetricNames: map[string]Metric{
		"strimzi_reconciliations_total":                {Measure: Reconciles, Label: "kind"},
		"strimzi_reconciliations_failed_total":         {Measure: Errors, Label: "kind"},
		"strimzi_reconciliations_duration_seconds_sum": {Measure: ReconcileSeconds, Label: "kind"},
	},
	Settings: map[*Topic]Setting{
		Workers: {Step: "set STRIMZI_OPERATIONS_THREAD_POOL_SIZE to {value} in its environment", Total: true},
		Resync:  {Step: "set STRIMZI_FULL_RECONCILIATION_INTERVAL_MS in its environment to {value}, in milliseconds"},
		Timeout: {Step: "check the pods that it waits for; STRIMZI_OPERATION_TIMEOUT_MS in its environment bounds each wait"},
		Pause:   {Step: `annotate the object with strimzi.io/pause-reconciliation: "true"`},
	},
})
