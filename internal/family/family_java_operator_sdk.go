package family

var _ = register(&Family{
	Name: "java-operator-sdk", Scope: Framework, Language: Java,
	Signs: Signs{Metrics: []string{"operator_sdk_"}, Dialects: []string{"josdk"}},
	Pprof: Endpoint{Absent: true},
	MetricNames: map[string]Metric{
		"operator_sdk_controllers_execution_reconcile_seconds_count": {Measure: Reconciles},
		"operator_sdk_controllers_execution_reconcile_seconds_sum":   {Measure: ReconcileSeconds},
		"operator_sdk_controllers_execution_reconcile_failure_total": {Measure: Errors},
	},
	Settings: map[*Topic]Setting{
		Workers:      {Code: "call withConcurrentReconciliationThreads({value}) on the operator's configuration"},
		LogLevel:     {Step: "set the logger io.javaoperatorsdk to DEBUG in its logging configuration", Universal: true},
		Resync:       {Code: "set maxReconciliationInterval, or rescheduleAfter, to {value}"},
		StopLoop:     {Code: "look for a write on every pass or a short rescheduleAfter, and leave generationAwareEventProcessing on"},
		IgnoreStatus: {Code: "return UpdateControl.noUpdate() when the status has not changed, and leave generationAwareEventProcessing on"},
	},
})
