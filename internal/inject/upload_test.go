package inject

import (
	"fmt"
	"testing"
)

func TestUpload(t *testing.T) {
	opts := Options{Image: image, UploadURL: "s3://evidence/p", UploadSecret: "bucket", UploadEndpoint: "http://s3.storage:8333", EnvSecret: "token"}
	w, _ := injected(t, deployment(oneContainer), opts)
	for field, want := range map[string]string{"args": "--upload-url=s3://evidence/p", "env": "AWS_ENDPOINT_URL_S3", "envFrom": "name: bucket"} {
		expectIn(t, w.sidecar().Get(field).Literal(), want)
	}
	expectIn(t, w.sidecar().Get("envFrom").Literal(), "name: token")
	out, _ := run(t, Add, deployment(oneContainer), opts)
	expectIn(t, documents(t, out)[1].Get("rules").Literal(), "verbs: [create, list]")

	for want, opts := range map[string]Options{
		"--upload-url: want a URL":      {UploadURL: "evidence"},
		"are for --upload-url":          {UploadSecret: "bucket"},
		"--upload-endpoint: want a URL": {UploadURL: "s3://evidence", UploadEndpoint: "s3.storage:8333"},
		"not a valid Kubernetes name":   {UploadURL: "s3://evidence", UploadSecret: "My Secret"},
		"contradicts --serve-pprof":     {ServePprof: true, NoReadMemory: true},
	} {
		opts.Image = image
		expectIn(t, fmt.Sprint(opts.Check()), want)
	}
}

func TestAnAttachedProfilerIsPromisedNoWebIdentity(t *testing.T) {
	pod := parseLive(t, "{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: ns}, spec: {containers: [{name: manager}]}}")
	result, err := pod.Ephemeral(Options{Image: image, UploadURL: "s3://evidence"})
	if err != nil {
		t.Fatal(err)
	}
	expectIn(t, fmt.Sprint(result.Notes), "not given the service account's")
}

func TestScrapeAnnotations(t *testing.T) {
	// The operator takes the sidecar's usual port, and already has its goroutines and CPU scraped.
	input := deployment("containers: [{name: manager, ports: [{containerPort: 7071}]}]") +
		"    metadata:\n      annotations:\n        profiles.grafana.com/goroutine.port_name: pprof\n        profiles.grafana.com/cpu.scrape: \"true\"\n"
	w, notes := injected(t, input, Options{ServePprof: true})
	expectIn(t, w.sidecar().Get("args").Literal(), "--serve-pprof")
	expectIn(t, notes, "its own profiles.grafana.com/goroutine.* annotations")
	for key, want := range map[string]string{
		"profiles.grafana.com/memory.scrape": "true", "profiles.grafana.com/memory.port": "7073", "profiles.grafana.com/goroutine.port": "",
		"profiles.grafana.com/cpu.scrape": "true", "profiles.grafana.com/block.scrape": "false", "parca.dev/scrape": "true", "parca.dev/port": "7073",
	} {
		expect(t, key, want, w.podMetadata("annotations", key).Text())
	}
	for _, input := range []string{input, deployment(oneContainer)} {
		out, _ := run(t, Add, input, Options{Image: image, ServePprof: true, UploadURL: "s3://evidence"})
		removed, _ := run(t, Remove, out, Options{})
		expect(t, "after removal", input, removed)
	}
}
