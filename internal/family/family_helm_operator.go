package family

var _ = register(&Family{
	Name: "helm-operator", Language: Go,
	Signs: Signs{
		Modules:  []string{"github.com/operator-framework/operator-sdk"},
		Images:   []string{"operator-framework/helm-operator"},
		Commands: []string{"helm-operator"},
		Dialects: []string{"helm"},
		Except:   []string{"ansible-operator", "operator-sdk"},
	},
	User:    &User{1001, 0},
	Metrics: Endpoint{Port: 8080},
	Pprof:   Endpoint{Absent: true},
	Settings: map[*Topic]Setting{
		Workers:      {Flag: "--max-concurrent-reconciles={value}"},
		LogLevel:     {Flag: "--zap-log-level=debug"},
		ServePprof:   {},
		ServeMetrics: {Flag: "--metrics-bind-address=127.0.0.1:8080"},
		Resync:       watchesResync,
		StopLoop: {
			Step: "look for a resource that another controller changes back",
			Code: "look for a template that renders differently each time (randAlphaNum, now), or set watchDependentResources: false in watches.yaml",
		},
	},
})
