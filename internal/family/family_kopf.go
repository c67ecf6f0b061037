package family

// The flags are those of "kopf run". A program that embeds kopf is known only by its log, and may lack them.
var _ = register(&Family{
	Name: "kopf", Language: Python,
	Signs:   Signs{Commands: []string{"kopf"}, Dialects: []string{"kopf"}},
	Metrics: Endpoint{Absent: true},
	Pprof:   Endpoint{Absent: true},
	Settings: map[*Topic]Setting{
		Workers:  {Code: "set settings.execution.max_workers = {value} in a startup handler"},
		LogLevel: {Flag: "--verbose", Note: "after kopf run and its other arguments, which args in a manifest must repeat"},
		Resync:   {Code: "set the interval of its @kopf.timer handlers to {value}"},
		StopLoop: {Code: "look for a handler that returns or patches something new each time, a short timer, or a short delay in kopf.TemporaryError"},
	},
})
