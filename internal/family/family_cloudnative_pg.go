package family

// It accepts --zap-log-level, and overrides it.
var _ = register(&Family{
	Name: "cloudnative-pg", Language: Go, Library: controllerRuntime,
	Signs: Signs{
		Modules: []string{"github.com/cloudnative-pg/cloudnative-pg"},
		Images:  []string{"cloudnative-pg/cloudnative-pg"},
		Except:  []string{"instance", "bootstrap", "pgbouncer"},
	},
	User:    &User{65532, 65532},
	Metrics: Endpoint{Port: 8080},
	Pprof:   Endpoint{Port: 6060, Off: true},
	Settings: map[*Topic]Setting{
		Workers:     {Flag: "--max-concurrent-reconciles={value}", Since: "1.25"},
		LogLevel:    {Flag: "--log-level=debug", Note: "it logs the reconciles of Clusters alone"},
		ServePprof:  {Flag: "--pprof-server=true", Note: "it listens on all addresses"},
		Lease:       {Flag: "--leader-lease-duration=60 --leader-renew-deadline=40", Since: "1.25"},
		NarrowCache: {Step: "set WATCH_NAMESPACE in its environment to the namespaces that have Clusters, with commas between them"},
		Pause:       {Step: "annotate the Cluster with cnpg.io/reconciliationLoop: disabled"},
	},
})
