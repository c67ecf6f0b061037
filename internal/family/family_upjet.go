package family

var _ = register(&Family{
	Name: "upjet", Language: Go, Library: crossplaneProvider,
	Signs: Signs{
		Dependencies: []string{"github.com/crossplane/upjet", "github.com/upbound/upjet"},
		Named:        "provider",
		Images:       []string{"upbound/provider-aws*", "upbound/provider-azure*", "upbound/provider-gcp*", "provider-family-*", "provider-upjet-*"},
		Metrics:      []string{"upjet_"},
	},
	Metrics:  Endpoint{Port: 8080},
	Pprof:    Endpoint{Absent: true},
	Settings: providerSettings,
})
