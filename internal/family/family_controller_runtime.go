package family

// controllerRuntime is kubebuilder's scaffold, and whatever else is built on the library.
// Each has only the flags that its author kept, so this names none.
var controllerRuntime = register(&Family{
	Name: "controller-runtime", Scope: Foundation, Language: Go,
	Signs: Signs{
		Dependencies: []string{"sigs.k8s.io/controller-runtime"},
		Metrics:      []string{"controller_runtime_"},
		Dialects:     []string{"controller-runtime"},
	},
	MetricNames: map[string]Metric{
		"controller_runtime_active_workers":             {Measure: ActiveWorkers},
		"controller_runtime_max_concurrent_reconciles":  {Measure: MaxWorkers},
		"controller_runtime_reconcile_total":            {Measure: Reconciles},
		"controller_runtime_reconcile_errors_total":     {Measure: Errors},
		"controller_runtime_reconcile_time_seconds_sum": {Measure: ReconcileSeconds},
	},
	Settings: map[*Topic]Setting{
		Workers:      {Code: "set MaxConcurrentReconciles: {value} in controller.Options"},
		LogLevel:     {Code: "let its logger reach verbosity 5, where controller-runtime logs every reconcile", Since: "0.16"},
		ServePprof:   {Code: `set PprofBindAddress: "127.0.0.1:8082" in the manager's options`, Since: "0.15"},
		ServeMetrics: {Code: "give the metrics server an address in the manager's options"},
		Resync:       {Code: "set RequeueAfter (or the cache's SyncPeriod) to {value}"},
		ClientRate:   {Code: "set QPS: {value} and Burst: {value} in its rest.Config, or QPS: -1, which leaves the pacing to the API server"},
		Lease:        {Code: "lengthen LeaseDuration and RenewDeadline in the manager's options"},
		StopLoop: {Code: "look for a write on every pass, such as a timestamp in its status, or a short RequeueAfter; " +
			"predicate.GenerationChangedPredicate keeps status updates from starting a reconcile"},
		IgnoreStatus: {Code: "write the status only when it has changed, and add predicate.GenerationChangedPredicate to the watch"},
		BackOff: {Code: "return the error without RequeueAfter, and keep status updates from queueing the object " +
			"(predicate.GenerationChangedPredicate), so that the pause doubles each time"},
		Timeout:      {Code: "pass the reconcile's context to every call that can block, and bound it with context.WithTimeout"},
		ChildTimeout: {Code: "start the command with exec.CommandContext and a deadline, such as 60 s, so that it fails and frees its worker"},
		NewFirst:     {Code: "set UsePriorityQueue in the controller's options, which puts new objects before the initial list", Since: "0.20"},
		NarrowCache: {Since: "0.15", Code: "cache only the objects that it needs, with cache.Options{ByObject: {&{value}{}: {Label: labels.SelectorFromSet(…)}}}, " +
			"or watch with builder.OnlyMetadata if names and labels are enough"},
		NarrowNodeCache: {Since: "0.15", Code: "cache only the Node that it needs, with " +
			`cache.Options{ByObject: {&Node{}: {Field: fields.OneTermEqualSelector("metadata.name", nodeName)}}}`},
		BypassCache:     {Since: "0.15", Code: "keep the type out of the cache, with client.CacheOptions{DisableFor: {&{value}{}}} or by reading through mgr.GetAPIReader()"},
		TrimCache:       {Since: "0.18", Code: "set cache.Options{DefaultTransform: cache.TransformStripManagedFields()}"},
		LazyDiscovery:   {Code: "use a lazy RESTMapper, which asks only for the groups in use: apiutil.NewDynamicRESTMapper, the default from controller-runtime 0.15"},
		SharedDiscovery: {Code: "share the manager's client and RESTMapper (mgr.GetClient(), mgr.GetRESTMapper()), or wrap discovery in memory.NewMemCacheClient"},
	},
})
