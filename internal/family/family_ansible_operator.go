package family

var _ = register(&Family{
	Name: "ansible-operator", Language: Go,
	Signs: Signs{
		// It used to share helm-operator's module.
		Modules:  []string{"github.com/operator-framework/ansible-operator-plugins", "github.com/operator-framework/operator-sdk/cmd/ansible-operator"},
		Images:   []string{"operator-framework/ansible-operator"},
		Commands: []string{"ansible-operator"},
		Metrics:  []string{"ansible_operator_"},
		Dialects: []string{"ansible"},
		Children: []string{"ansible-"},
	},
	User:         &User{1001, 0},
	Metrics:      Endpoint{Port: 8443},
	Pprof:        Endpoint{Absent: true},
	Proxy:        8888,
	DatesObjects: true,
	Settings: map[*Topic]Setting{
		Workers:      {Flag: "--max-concurrent-reconciles={value}"},
		LogLevel:     {Flag: "--zap-log-level=info", Default: true},
		ServePprof:   {},
		ServeMetrics: {Flag: "--metrics-bind-address=127.0.0.1:8080"},
		Resync:       watchesResync,
		StopLoop: {
			Step: "check the object's ansible.sdk.operatorframework.io/reconcile-period annotation",
			Code: "find the task that reports changed on every run and make it idempotent, since each change to a dependent resource " +
				"starts the next run; or set watchDependentResources: false in watches.yaml",
		},
		ChildTimeout: {Code: "give the task a limit, such as timeout: 60, so that it fails and frees its worker"},
	},
})

// watchesResync is shared with helm-operator.
var watchesResync = Setting{
	Flag: "--reconcile-period={value}",
	Note: "reconcilePeriod in watches.yaml overrides it; if the period is that long already, dependent resources start the runs, which watchDependentResources: false stops",
}
