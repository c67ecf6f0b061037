package family

var _ = register(&Family{
	Name: "kube-rs", Scope: Framework, Language: Rust,
	Signs: Signs{Dialects: []string{"kube-rs"}},
	Pprof: Endpoint{Absent: true},
	Settings: map[*Topic]Setting{
		Workers:      {Code: "set controller::Config::default().concurrency({value})"},
		Resync:       {Code: "return Action::requeue with {value}"},
		StopLoop:     {Code: "look for a status patch on every pass or a short Action::requeue; predicate_filter with predicates::generation ignores status updates"},
		IgnoreStatus: {Code: "patch the status only when it has changed, and add predicate_filter with predicates::generation to the watch"},
		BackOff:      {Code: "have error_policy return a longer Action::requeue after each failure"},
		Timeout:      {Code: "wrap every call that can block in tokio::time::timeout"},
	},
})
